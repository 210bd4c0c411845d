"""Workers that last through all stages of a selection, since loading numba costs each half a second."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from queue import SimpleQueue

from hybridmt.runtime.parallel import Result, Shard, thread_map
from hybridmt.runtime.processes import SpawnPool, explaining_dead_workers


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
        self._idle: SimpleQueue[SpawnPool | None] = SimpleQueue()
        for number in range(count):
            self._idle.put(self._spawn() if spawn and number else None)

    def _spawn(self) -> SpawnPool:
        process = self.enter_context(SpawnPool(1))
        process.submit(_load_kernels)
        return process

    def map(self, work: Callable[[Shard], Result], shards: Iterable[Shard]) -> Iterator[Result]:
        """Results in input order. `work` must be importable from a module, and shards small."""

        def run(shard: Shard) -> Result:
            process = self._idle.get()
            try:
                with explaining_dead_workers("Try fewer --threads or more --shards."):
                    return process.submit(work, shard).result() if process else work(shard)
            finally:
                self._idle.put(process)

        return thread_map(run, shards, self.count)
