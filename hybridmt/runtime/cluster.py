"""Shards on the workers of a Dask scheduler, which share the step cache's file system with this process.

Dask waits for ever for a silent scheduler or for workers that never come. So its client runs on an event
loop of ours, where every wait has an end.
"""

import asyncio
import logging
import pickle
import re
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Coroutine, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from typing import Any

from hybridmt.runtime.errors import UserError
from hybridmt.runtime.parallel import Result, Shard
from hybridmt.runtime.scratch import scratch_folder
from hybridmt.runtime.tasks import SAME_VERSION, name_of, publish, task_for

CONNECT_SECONDS = 10.0
WORKER_SECONDS = 30.0  # for a first worker to come, or a dead one to be restarted
SILENCE_SECONDS = 60.0  # a busy scheduler may be slow to answer
_POLL_SECONDS, _CLOSE_SECONDS = 0.5, 2.0
_ADDRESS = re.compile(r"(?:(?:tcp|tls)://)?(?:[\w.-]+|\[[0-9a-fA-F:.]+\]):(\d{1,5})", re.ASCII)


def _checked(address: str) -> str:
    """Given anything less, Dask would look for a scheduler elsewhere, or start one."""
    match = _ADDRESS.fullmatch(address.strip().removesuffix("/"))
    if not match or not 0 < int(match[1]) < 1 << 16:
        raise UserError(f"{address!r} is not a scheduler's address. Write it as tcp://HOST:PORT.")
    return match[0]


def _is_working(worker: dict[str, Any]) -> bool:
    """Dask pauses a worker that is short of memory, which then only finishes what it has begun."""
    return worker["status"] == "running" or bool(worker["metrics"].get("task_counts", {}).get("executing"))


class Cluster(ExitStack):
    def __init__(self, address: str) -> None:
        super().__init__()
        self.address = _checked(address)
        try:
            import dask
            from distributed.utils import silence_logging_cmgr
        except ImportError as error:
            raise UserError("--scheduler needs Dask. Run: pip install 'hybridmt[cluster]'") from error
        with ExitStack() as stack:
            stack.enter_context(silence_logging_cmgr(logging.CRITICAL + 1))  # we say what went wrong
            stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}))
            self._loop = asyncio.new_event_loop()
            self._loop.set_exception_handler(lambda loop, context: None)  # of waits that were given up
            stack.callback(self._loop.close)
            thread = threading.Thread(target=self._loop.run_forever, daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(self._loop.call_soon_threadsafe, self._loop.stop)
            self._client: Any = None
            stack.callback(lambda: self._wait(self._disconnect()))
            self._wait(self._connect())
            deque(self.map(int, [0]))  # what is wrong with the workers shows now, and not an hour on
            self.push(stack.pop_all())

    def map(self, work: Callable[[Shard], Result], shards: Iterable[Shard]) -> Iterator[Result]:
        """Results in input order. Each stays on its worker until its turn, so only one is held here."""
        with scratch_folder() as folder:
            publish(work, folder)
            name, ahead = name_of(work), 3 * max(self._wait(self._working_threads()), 2)
            pending: deque[Any] = deque()
            try:
                for shard in shards:
                    # A task is a pickle to load, so that the scheduler itself needs no hybridmt.
                    key = f"{name}-{secrets.token_hex(16)}"
                    pending.append(self._client.submit(pickle.loads, task_for(folder, shard), key=key))
                    if len(pending) >= ahead:
                        yield pickle.loads(self._wait(self._result(pending.popleft())))
                while pending:
                    yield pickle.loads(self._wait(self._result(pending.popleft())))
            finally:
                for future in pending:
                    future.release()

    def _wait(self, coroutine: Coroutine[Any, Any, Result]) -> Result:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def _lost(self) -> UserError:
        return UserError(
            f"The scheduler at {self.address} stopped answering. Start it again, and run the same command."
        )

    async def _connect(self) -> None:
        from distributed import Client

        try:
            self._client = Client(
                self.address,
                asynchronous=True,
                set_as_default=False,
                direct_to_workers=False,
                timeout=CONNECT_SECONDS,
            )
            await asyncio.wait_for(self._client, CONNECT_SECONDS)
        except Exception as error:  # another kind of server may answer anything
            raise UserError(
                f"No Dask scheduler answers at {self.address}. Start one with `dask scheduler`, and give "
                "the address that it prints, not its dashboard's."
            ) from error

    async def _disconnect(self) -> None:
        if self._client:
            with suppress(Exception):
                await asyncio.wait_for(self._client.close(), _CLOSE_SECONDS)
        if others := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in others:
                task.cancel()
            await asyncio.wait(others, timeout=_CLOSE_SECONDS)

    async def _working_threads(self) -> int:
        if self._client.status != "running":
            raise self._lost()
        try:
            state = await asyncio.wait_for(self._client.scheduler.identity(n_workers=-1), SILENCE_SECONDS)
        except OSError as error:
            raise self._lost() from error
        return sum(worker["nthreads"] for worker in state["workers"].values() if _is_working(worker))

    async def _watch(self) -> None:
        """Raise once there is no one left to wait for."""
        last_seen = time.monotonic()
        while time.monotonic() - last_seen < WORKER_SECONDS:
            await asyncio.sleep(_POLL_SECONDS)
            if await self._working_threads():
                last_seen = time.monotonic()
        raise UserError(
            f"The scheduler at {self.address} has had no running worker for {WORKER_SECONDS:g} seconds. "
            f"Start some with `dask worker {self.address} --memory-limit 0`, or see their logs."
        )

    async def _result(self, future: Any) -> bytes:
        from distributed import KilledWorker
        from distributed.comm import CommClosedError

        fetch, watch = asyncio.ensure_future(future), asyncio.ensure_future(self._watch())
        try:
            await asyncio.wait([fetch, watch], return_when=asyncio.FIRST_COMPLETED)
            if not fetch.done():
                watch.result()  # it ends only by raising
            return fetch.result()
        except KilledWorker as error:
            raise UserError(
                f"Every worker that took a shard of {future.key.rpartition('-')[0]} died, perhaps for lack "
                "of memory. Give the workers more memory or fewer threads, or see their logs."
            ) from error
        except ImportError as error:
            raise UserError(f"A worker cannot import {error.name or error}. {SAME_VERSION}") from error
        except (CommClosedError, asyncio.CancelledError, CancelledError) as error:
            raise self._lost() from error
        finally:
            fetch.cancel()
            watch.cancel()
            future.release()
