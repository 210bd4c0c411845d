"""Keeping stored arrays that are read at random within the memory budget.

One read maps all the pages around it, so a few sentences soon make most of a model resident. Neither kernels
nor numpy can stop to look, so a thread watches from outside.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from hybridmt.core.arrays import release
from hybridmt.runtime.memory import memory_budget, memory_room

_POLL_SECONDS = 0.002


def _size(item: np.ndarray | tuple) -> int:
    return sum(map(_size, item)) if isinstance(item, tuple) else item.nbytes


@contextmanager
def within_budget(*items: np.ndarray | tuple) -> Iterator[None]:
    """While the block runs, release these arrays whenever their pages have taken half of the room."""
    if _size(items) < memory_room() // 2:
        yield
        return
    done = threading.Event()

    def watch() -> None:
        least_room = memory_budget() // 2
        while not done.wait(_POLL_SECONDS):
            if memory_room() <= least_room:
                release(items)
                least_room = memory_room() // 2

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
        if memory_room() < memory_budget() // 2:
            release(items)
