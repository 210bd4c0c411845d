"""Where a heavy stage's shards run: on this machine, or on the workers of a Dask scheduler."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from hybridmt.runtime.parallel import Result, Shard, thread_map
from hybridmt.runtime.tasks import in_task

LocalMap = Callable[[Callable[[Shard], Result], Iterable[Shard], int], Iterator[Result]]

_cluster: Any = None
_address: str | None = None


@contextmanager
def scheduled_by(address: str | None) -> Iterator[None]:
    """Send shards to the scheduler at `address`. `None`, or the address in force, changes nothing."""
    global _cluster, _address
    if address is None or address == _address:
        yield
        return
    from hybridmt.runtime.cluster import Cluster

    enclosing = _cluster, _address
    with Cluster(address) as cluster:
        try:
            _cluster, _address = cluster, address
            yield
        finally:
            _cluster, _address = enclosing


def on_cluster() -> bool:
    return _cluster is not None and not in_task()


def shard_map(
    work: Callable[[Shard], Result], shards: Iterable[Shard], threads: int, local: LocalMap = thread_map
) -> Iterator[Result]:
    """`work` on each shard, with results in order: on the cluster if there is one, and else by `local`.

    `work` is a module's function, or a `partial` of one over what all shards share. Those arguments reach
    each worker once, through the file system. Stored arrays and their slices go by path, so nothing may have
    been assigned to them. A shard may run twice, so `work` only returns its result.
    """
    return _cluster.map(work, shards) if on_cluster() else local(work, shards, threads)
