"""Heaps of rows, by keys that only fall. The earlier row wins a tie."""

from typing import NamedTuple

import numpy as np

from hybridmt.runtime.hashing import home_slot, mix, next_slot
from hybridmt.runtime.kernels import inlined, inner, kernel
from hybridmt.text.ragged import Ragged, offsets_of

NONE = -1


@inlined
def _before(keys: np.ndarray, row: int, other: int) -> bool:
    return keys[row] > keys[other] or (keys[row] == keys[other] and row < other)


@inner
def sink(heap: np.ndarray, size: int, place: int, keys: np.ndarray) -> None:
    row = heap[place]
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and _before(keys, heap[child + 1], heap[child]):
            child += 1
        if _before(keys, row, heap[child]):
            break
        heap[place], place = heap[child], child
    heap[place] = row


class Twins(NamedTuple):
    """Groups of rows with the same features and length, each a heap by its targets' novelty.

    Only a group's best row competes. Otherwise each pick of one twin would have all others scored again.
    """

    groups: np.ndarray  # for each row, the first row of its group, which is the group's number
    starts: np.ndarray  # of each group in `members`
    sizes: np.ndarray
    members: np.ndarray


@inlined
def reorder(twins: Twins, row: int, keys: np.ndarray) -> int:
    """The best of a group, now that the key of `row`, which was its best, has fallen."""
    if twins.sizes[row] == 1:  # most rows have no twin, and this saves them three trips to memory
        return row
    group = twins.groups[row]
    heap = twins.members[twins.starts[group] :]
    sink(heap, twins.sizes[group], 0, keys)
    return heap[0]


@inner
def remove(twins: Twins, row: int, keys: np.ndarray) -> int:
    """Take the best row out of its group. Returns the next best, or NONE."""
    group = twins.groups[row]
    heap, twins.sizes[group] = twins.members[twins.starts[group] :], twins.sizes[group] - 1
    if not twins.sizes[group]:
        return NONE
    heap[0] = heap[twins.sizes[group]]
    sink(heap, twins.sizes[group], 0, keys)
    return heap[0]


@kernel
def _group(
    features: Ragged, lengths: np.ndarray, table: np.ndarray, hashes: np.ndarray, groups: np.ndarray
) -> None:
    for row in range(len(lengths)):
        hashed = lengths[row] << 32
        for place in range(features.offsets[row], features.offsets[row + 1]):
            hashed += mix(mix(0, features.values[place]), 0)  # a sum, as their order does not matter
        hashes[row] = mix(hashed, 0)
    for row in range(len(lengths)):
        slot = home_slot(hashes[row], len(table))
        while table[slot] != NONE and hashes[table[slot]] != hashes[row]:
            slot = next_slot(slot, len(table))
        if table[slot] == NONE:
            table[slot] = row
        groups[row] = table[slot]


def find_twins(features: Ragged, lengths: np.ndarray) -> Twins:
    """The groups, for as long as all keys are equal."""
    count = len(lengths)
    hashes, groups = np.empty((2, count), dtype=np.int64)
    _group(features, lengths, np.full(2 * count + 1, NONE, dtype=np.int32), hashes, groups)
    sizes = np.bincount(groups, minlength=count).astype(np.int32)
    return Twins(groups, offsets_of(sizes), sizes, np.sort(groups << 32 | np.arange(count)) & 0xFFFFFFFF)
