"""Running shards on several cores, with results in input order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from hybridmt.runtime.errors import UserError

Shard = TypeVar("Shard")
Result = TypeVar("Result")


def thread_count(requested: int | None = None) -> int:
    """`requested`, or the number of cores that this process may use."""
    if requested and requested < 0:
        raise UserError(
            f"There cannot be {requested} threads. Give 1 or more, or leave it out for all cores."
        )
    if requested:
        return requested
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def ordered_map(
    executor: Executor, work: Callable[[Shard], Result], shards: Iterable[Shard], ahead: int
) -> Iterator[Result]:
    """Like `executor.map`, but at most `ahead` shards and their results are in memory at once."""
    pending: deque[Future[Result]] = deque()
    try:
        for shard in shards:
            pending.append(executor.submit(work, shard))
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def thread_map(work: Callable[[Shard], Result], shards: Iterable[Shard], threads: int) -> Iterator[Result]:
    """Map over threads. This gains only where `work` releases the GIL, as kernels and numpy do."""
    if threads == 1:
        yield from map(work, shards)
        return
    with ThreadPoolExecutor(threads) as executor:
        yield from ordered_map(executor, work, shards, ahead=4 * threads)


def batches(items: Iterable[Shard], size: int) -> Iterator[list[Shard]]:
    """Lists of `size` items, and one of the rest."""
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])


def shard_ranges(count: int, size: int) -> list[range]:
    """Cut `range(count)` into pieces of `size`. The data alone fixes them, never the thread count."""
    return [range(start, min(start + size, count)) for start in range(0, count, size)]
