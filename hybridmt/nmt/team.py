"""The processes that torchrun starts. Without torchrun, the team is this process alone.

The leader, rank 0, runs the whole job as a single process would, and makes every decision. The others only
hold a copy of an object that it shares, and call the methods that it calls. So they read no corpus, take no
lock and write no file.
"""

import io
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

from hybridmt.nmt.devices import choose_device
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.parallel import thread_count
from hybridmt.runtime.progress import log

Result = TypeVar("Result")

# A process that ends is missed at once. A machine that vanishes is missed after this much silence.
_MOST_SILENCE = timedelta(minutes=30)
_SIGNS_OF_LIFE = 30  # from the leader in that time, however long it works alone

_orders: Any = None  # the process group for the leader's orders; sums go through the default group
_ordering = threading.Lock()


def rank() -> int:
    return distributed.get_rank() if _orders else 0


def size() -> int:
    return distributed.get_world_size() if _orders else 1


def run_together(
    job: Callable[[int | None], Result], device: str = "auto", threads: int | None = None
) -> Result | None:
    """Call `job` with a thread count, and have torchrun's other processes help with any training in it.

    Every process calls this. The leader gets the job's result, and the others get None. Under torchrun,
    `threads` is for each process, and by default they share the machine's cores.
    """
    if not distributed.is_available() or not distributed.is_torchelastic_launched():
        return job(threads)
    threads = thread_count(threads or max(thread_count() // int(os.environ["LOCAL_WORLD_SIZE"]), 1))
    own_device = _join(device, threads)
    result = None
    if rank():
        _follow(own_device)
    else:
        log.info("Each batch is shared among %d processes.", size())
        # After an error the others are told nothing: if they ended first, torchrun would kill its message.
        with _showing_life():
            result = job(threads)
        _order("stop")
    _leave()
    return result


def share(worker: object) -> None:
    """Give each of the others a copy of `worker`, with its tensors on their own devices."""
    if size() > 1:
        packed = io.BytesIO()
        torch.save(worker, packed, pickle_protocol=4)
        _order("hold", packed.getvalue())


def call(method: Callable[..., Result], *arguments: object) -> Result:
    """Call a method of the shared object in every process, and return this one's result."""
    if size() > 1:
        _order("call", method.__name__, *arguments)
    return method(*arguments)


def add_up(values: Tensor) -> Tensor:
    """Replace each process's `values` by their sum over all."""
    if size() > 1:
        with _explaining_loss():
            distributed.all_reduce(values)
    return values


def add_up_gradients(parameters: list[torch.nn.Parameter]) -> None:
    """In one message. A process whose share of a batch was empty has no gradients of its own."""
    if size() > 1:
        own = [torch.zeros_like(each) if each.grad is None else each.grad for each in parameters]
        sums = add_up(torch.nn.utils.parameters_to_vector(own)).split([each.numel() for each in own])
        for parameter, gradient in zip(parameters, sums, strict=True):
            parameter.grad = gradient.view_as(parameter)


def _join(device_name: str, threads: int) -> torch.device:
    global _orders
    device = choose_device(device_name, threads)
    if device.type == "mps":
        raise UserError("Several processes cannot train on MPS. Leave torchrun out, or give --device cpu.")
    if device.type == "cuda":
        wanted, present = int(os.environ["LOCAL_WORLD_SIZE"]), torch.cuda.device_count()
        if wanted > present:
            raise UserError(f"{wanted} processes need a GPU each. Give --nproc-per-node {present}.")
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    with _explaining_loss():
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_MOST_SILENCE)
        _orders = distributed.new_group(backend="gloo", timeout=_MOST_SILENCE)  # so no GPU spins as it waits
    return device


def _leave() -> None:
    global _orders
    _orders = None
    distributed.destroy_process_group()


def _order(*words: object) -> Any:
    """The leader's `words`, which the others wait for."""
    message = [words]
    with _ordering, _explaining_loss():
        distributed.broadcast_object_list(message, src=0, group=_orders, device=torch.device("cpu"))
    return message[0]


def _follow(device: torch.device) -> None:
    worker = None
    while True:
        match _order():
            case "hold", packed:
                worker = None  # its memory is needed for the next
                worker = torch.load(io.BytesIO(packed), map_location=device, weights_only=False)
                del packed
            case "call", name, *arguments:
                getattr(worker, name)(*arguments)
            case ("stop",):
                return


@contextmanager
def _showing_life() -> Iterator[None]:
    done = threading.Event()

    def beat() -> None:
        with suppress(UserError):  # the leader's next order meets the same loss
            while not done.wait(_MOST_SILENCE.total_seconds() / _SIGNS_OF_LIFE):
                _order("wait")

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
    thread.join()


@contextmanager
def _explaining_loss() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise UserError(
            f"Another of torchrun's processes has ended or cannot be reached ({cause}). "
            "See its message; the same command resumes."
        ) from error
