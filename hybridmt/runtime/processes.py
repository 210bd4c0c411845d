"""Spawned worker processes, for work that holds the GIL."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context, parent_process
from types import ModuleType
from typing import Any

from hybridmt.runtime.errors import UserError
from hybridmt.runtime.parallel import Result, Shard, ordered_map


def _end_with_parent() -> None:
    """Have this worker go quietly at Ctrl-C, and not wait for ever for work from a killed parent."""

    def watch() -> None:
        parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()


class SpawnPool(ProcessPoolExecutor):
    """A pool that needs no `__main__` guard in the user's script."""

    def __init__(self, processes: int) -> None:
        super().__init__(processes, get_context("spawn"), initializer=_end_with_parent)

    def submit(self, *args: Any, **kwargs: Any) -> Future:
        # Workers start here, and would run the user's script again if they could see it.
        script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            return super().submit(*args, **kwargs)
        finally:
            sys.modules["__main__"] = script


@contextmanager
def explaining_dead_workers(remedy: str = "Try fewer --threads.") -> Iterator[None]:
    try:
        yield
    except BrokenProcessPool as error:
        raise UserError(f"A worker process died, perhaps for lack of memory. {remedy}") from error


def process_map(work: Callable[[Shard], Result], shards: Iterable[Shard], processes: int) -> Iterator[Result]:
    """Results in input order. `work` must be importable from a module."""
    with explaining_dead_workers(), SpawnPool(processes) as pool:
        yield from ordered_map(pool, work, shards, ahead=processes + 1)
