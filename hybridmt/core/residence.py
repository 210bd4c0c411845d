"""Keeping stored arrays that are read at random within the memory budget.

One read maps all the pages around it, so a few sentences soon make most of a model resident. Neither kernels
nor numpy can stop to look, so a thread watches from outside.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from hybridmt.core.arrays import release
from hybridmt.runtime.memory import memory_budget, memory_room
from hybridmt.runtime.polling import polling

_POLL_SECONDS = 0.002


def _size(item: np.ndarray | tuple) -> int:
    return sum(map(_size, item)) if isinstance(item, tuple) else item.nbytes


@contextmanager
def within_budget(*items: np.ndarray | tuple) -> Iterator[None]:
    """While the block runs, release these arrays whenever their pages have taken half of the room."""
    if _size(items) < memory_room() // 2:
        yield
        return
    least_room = memory_budget() // 2

    def look() -> None:
        nonlocal least_room
        if memory_room() <= least_room:
            release(items)
            least_room = memory_room() // 2

    try:
        with polling(look, _POLL_SECONDS):
            yield
    finally:
        if memory_room() < memory_budget() // 2:
            release(items)
