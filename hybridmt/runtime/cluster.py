"""Shards on the workers of a Dask scheduler, which share the step cache's file system with this process."""

import functools
import pickle
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from hybridmt.runtime.errors import UserError
from hybridmt.runtime.parallel import Result, Shard, ordered_map
from hybridmt.runtime.scratch import scratch_folder

_WORK = "work.pickle"


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise UserError("--scheduler needs Dask. Run: pip install 'hybridmt[cluster]'") from error
        self._client = Client(address, set_as_default=False)

    def close(self) -> None:
        self._client.close()

    def map(self, work: Callable[[Shard], Result], shards: Iterable[Shard]) -> Iterator[Result]:
        with scratch_folder() as folder:
            _publish(work, folder)
            ahead = 2 * max(sum(self._client.nthreads().values()), 1)
            executor = self._client.get_executor(pure=False)
            yield from ordered_map(executor, functools.partial(_run, folder), shards, ahead)


def _publish(work: Callable[..., Any], folder: Path) -> None:
    """Arrays get files of their own, which workers map and do not copy."""
    buffers: list[pickle.PickleBuffer] = []
    (folder / _WORK).write_bytes(pickle.dumps(work, protocol=5, buffer_callback=buffers.append))
    for number, buffer in enumerate(buffers):
        np.save(folder / f"{number:06}.npy", np.frombuffer(buffer.raw(), dtype=np.uint8))


@functools.lru_cache(maxsize=1)
def _published(folder: Path) -> Callable[..., Any]:
    buffers = [np.load(path, mmap_mode="c") for path in sorted(folder.glob("*.npy"))]
    return pickle.loads((folder / _WORK).read_bytes(), buffers=buffers)


def _run(folder: Path, shard: Any) -> Any:
    return _published(folder)(shard)
