"""Where a heavy stage's shards run: on this machine, or on the workers of a Dask scheduler."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from hybridmt.runtime.parallel import Result, Shard, thread_map

if TYPE_CHECKING:
    from hybridmt.runtime.cluster import Cluster

LocalMap = Callable[[Callable[[Shard], Result], Iterable[Shard], int], Iterator[Result]]

_cluster: "Cluster | None" = None


@contextmanager
def scheduled_by(address: str | None) -> Iterator[None]:
    """Send shards to the scheduler at `address`. `None` changes nothing."""
    global _cluster
    if address is None:
        yield
        return
    from hybridmt.runtime.cluster import Cluster

    enclosing = _cluster
    with closing(Cluster(address)) as _cluster:
        try:
            yield
        finally:
            _cluster = enclosing


def on_cluster() -> bool:
    return _cluster is not None


def shard_map(
    work: Callable[[Shard], Result], shards: Iterable[Shard], threads: int, local: LocalMap = thread_map
) -> Iterator[Result]:
    """`work` on each shard, with results in order: on the cluster if there is one, and else by `local`.

    `work` is a module's function, or a `partial` of one over what all shards share. Those arguments reach
    each worker once, through the file system. A shard may run twice, so `work` only returns its result.
    """
    return _cluster.map(work, shards) if _cluster else local(work, shards, threads)
