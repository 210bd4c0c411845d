"""Workers that last through all stages of a selection, since loading numba costs each half a second."""

import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from queue import SimpleQueue
from types import ModuleType

from hybridmt.runtime.errors import UserError
from hybridmt.runtime.parallel import Result, Shard, _end_with_parent, thread_map


def _load_kernels() -> None:
    import gc

    gc.disable()  # numba's objects are many, and last for good
    import hybridmt.selection.parfda  # noqa: F401

    gc.freeze()
    gc.enable()


class Workers(ExitStack):
    """This process and `count - 1` spawned ones. Without `spawn`, for little work, all are threads here."""

    def __init__(self, count: int, *, spawn: bool = False) -> None:
        super().__init__()
        self.count = count
        self._idle: SimpleQueue[ProcessPoolExecutor | None] = SimpleQueue()
        for number in range(count):
            self._idle.put(self._spawn() if spawn and number else None)

    def _spawn(self) -> ProcessPoolExecutor:
        process = self.enter_context(ProcessPoolExecutor(1, get_context("spawn"), _end_with_parent))
        # It would run the user's script again if it could see it.
        script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            process.submit(_load_kernels)
        finally:
            sys.modules["__main__"] = script
        return process

    def map(self, work: Callable[[Shard], Result], shards: Iterable[Shard]) -> Iterator[Result]:
        """Results in input order. `work` must be importable from a module, and shards small."""

        def run(shard: Shard) -> Result:
            process = self._idle.get()
            try:
                return process.submit(work, shard).result() if process else work(shard)
            except BrokenProcessPool as error:
                raise UserError(
                    "A worker process died, perhaps for lack of memory. Try fewer --threads or more --shards."
                ) from error
            finally:
                self._idle.put(process)

        return thread_map(run, shards, self.count)
