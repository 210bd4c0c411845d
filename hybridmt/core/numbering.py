"""Numbering and grouping 64-bit keys in linear time, where sorting them would cost too much."""

import numpy as np

from hybridmt.runtime.hashing import home_slot, mix, next_slot
from hybridmt.runtime.kernels import kernel
from hybridmt.text.ragged import Ragged

_FREE = -1


class Numbering:
    """Numbers keys from 0 in the order in which they are first seen."""

    def __init__(self, capacity: int = 1024) -> None:
        self._allocate(max(capacity, 1))

    def _allocate(self, capacity: int) -> None:
        self._keys = np.empty(capacity, dtype=np.int64)
        self._slots = np.full(2 * capacity, _FREE, dtype=np.int32)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    @property
    def keys(self) -> np.ndarray:
        """The key of each number."""
        return self._keys[: self._count]

    def numbers(self, keys: np.ndarray) -> np.ndarray:
        """Each key's number. Threads may ask at once only for keys that have one."""
        keys = np.ascontiguousarray(keys, dtype=np.int64)
        numbers = np.empty(len(keys), dtype=np.int32)
        done = 0
        while True:
            done, self._count = _number(keys, done, self._slots, self._keys, self._count, numbers)
            if done == len(keys):
                return numbers
            known = self.keys
            self._allocate(2 * len(known))
            self.numbers(known)


@kernel
def _number(
    keys: np.ndarray, first: int, slots: np.ndarray, known: np.ndarray, count: int, numbers: np.ndarray
) -> tuple[int, int]:
    """Number the keys from `first` on, until `known` is full. Returns how far it came, and the new count."""
    for at in range(first, len(keys)):
        slot = home_slot(mix(0, keys[at]), len(slots))
        while slots[slot] != _FREE and known[slots[slot]] != keys[at]:
            slot = next_slot(slot, len(slots))
        if slots[slot] == _FREE:
            if count == len(known):
                return at, count
            slots[slot], known[count] = count, keys[at]
            count += 1
        numbers[at] = slots[slot]
    return len(keys), count


def grouped(numbers: np.ndarray, count: int) -> Ragged:
    """Row `n` holds, in ascending order, the places where `numbers` is `n`. All must be below `count`."""
    places, offsets = np.empty(len(numbers), dtype=np.int32), np.zeros(count + 2, dtype=np.int64)
    _group(np.ascontiguousarray(numbers, dtype=np.int32), places, offsets)
    return Ragged(places, offsets[:-1])


@kernel
def _group(numbers: np.ndarray, places: np.ndarray, offsets: np.ndarray) -> None:
    for number in numbers:
        offsets[number + 2] += 1
    for row in range(2, len(offsets)):
        offsets[row] += offsets[row - 1]
    for place in range(len(numbers)):  # each row's start moves on to its end, which is the next one's start
        places[offsets[numbers[place] + 1]] = place
        offsets[numbers[place] + 1] += 1
