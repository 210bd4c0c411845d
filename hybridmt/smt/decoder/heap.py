"""A priority queue in a plain array. An entry is one integer: a priority and the index of an item."""

import numpy as np

from hybridmt.runtime.kernels import inlined, inner, int64

_INDEX_MASK = 0x7FFFFFFF


@inlined
def entry(priority: float, index: int) -> int:
    """Entries compare as their priorities do, and the lower index wins a tie."""
    bits = int(np.float32(priority).view(np.int32))
    ordered = bits ^ ((bits >> 31) & 0x7FFFFFFF)
    return int64(ordered) << 32 | (_INDEX_MASK - index)


@inlined
def index_of(item: int) -> int:
    return _INDEX_MASK - (item & _INDEX_MASK)


@inner
def push(heap: np.ndarray, size: int, item: int) -> int:
    """Add an entry and return the new size."""
    place = size
    while place > 0 and heap[(place - 1) >> 1] < item:
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place] = item
    return size + 1


@inner
def drop_top(heap: np.ndarray, size: int) -> int:
    """Remove heap[0], the best entry, and return the new size."""
    # The hole sinks to a leaf without a branch to mispredict, and the last entry rises from there.
    size -= 1
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        child += heap[child + 1] > heap[child]
        heap[place] = heap[child]
        place = child
    if place < size:
        push(heap, place, heap[size])
    return size
