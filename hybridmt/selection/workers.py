"""Workers that last through all stages of a selection, since loading numba costs each half a second."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from queue import SimpleQueue

from hybridmt.runtime.errors import UserError
from hybridmt.runtime.memory import format_size, memory_reserve, memory_room, workers_within
from hybridmt.runtime.parallel import Result, Shard, thread_map
from hybridmt.runtime.processes import SpawnPool, explaining_dead_workers
from hybridmt.runtime.shards import on_cluster, shard_map

_PROCESS_BYTES = 150 << 20  # Python, numba and the kernels
_READER_BYTES = 400 << 20  # that, with a run of long lines being matched


def _load_kernels() -> None:
    import gc

    gc.disable()  # numba's objects are many, and last for good
    import hybridmt.selection.parfda  # noqa: F401

    gc.freeze()
    gc.enable()


class Workers(ExitStack):
    """This process and `count - 1` spawned ones. Without `spawn`, for little work, all are threads here.

    Under a scheduler, its workers take the place of all.
    """

    def __init__(self, count: int, *, spawn: bool = False) -> None:
        super().__init__()
        if on_cluster():
            count = 1
        self.count = count = workers_within(memory_room(), _READER_BYTES, count)
        self._spawned = count - 1 if spawn else 0
        self._idle: SimpleQueue[SpawnPool | None] = SimpleQueue()
        for number in range(count):
            self._idle.put(self._spawn() if spawn and number else None)

    def _spawn(self) -> SpawnPool:
        process = self.enter_context(SpawnPool(1))
        process.submit(_load_kernels)
        return process

    def map(
        self, work: Callable[[Shard], Result], shards: Iterable[Shard], needs: int = 0
    ) -> Iterator[Result]:
        """Results in input order. `work` must be importable from a module, and shards small.

        No more run at once than there is room for, if each `needs` so many bytes.
        """
        room = memory_room() - self._spawned * _PROCESS_BYTES
        if needs > (left := memory_room() + memory_reserve()) and not on_cluster():
            raise UserError(
                f"A shard of the pool needs {format_size(needs)}, and {format_size(left)} is left. "
                "Give more --memory, or run `hybridmt select` with more --shards."
            )
        return shard_map(work, shards, workers_within(room, needs, self.count), self._map_here)

    def _map_here(
        self, work: Callable[[Shard], Result], shards: Iterable[Shard], count: int
    ) -> Iterator[Result]:
        def run(shard: Shard) -> Result:
            process = self._idle.get()
            try:
                with explaining_dead_workers("Try fewer --threads or more --shards."):
                    return process.submit(work, shard).result() if process else work(shard)
            finally:
                self._idle.put(process)

        return thread_map(run, shards, count)
