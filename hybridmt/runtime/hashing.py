"""Hashing for the open-addressed tables inside kernels."""

import numpy as np

from hybridmt.runtime.kernels import inlined, int64

_MULTIPLIER = int64(-7046029254386353131)  # 2**64 divided by the golden ratio


@inlined
def mix(hashed: int, value: int) -> int:
    """The hash of a sequence, from the hash of all but its last value."""
    product = (int64(hashed) + int64(value) + 1) * _MULTIPLIER
    return product ^ ((product >> 29) & 0x7FFFFFFFF)


@inlined
def home_slot(hashed: int, size: int) -> int:
    """Where the search for a key starts, in a table of fewer than 2**31 slots."""
    return (((hashed >> 32) & 0xFFFFFFFF) * size) >> 32


@inlined
def next_slot(slot: int, size: int) -> int:
    return slot + 1 if slot + 1 < size else 0


@inlined
def clear(table: np.ndarray) -> None:
    for slot in range(len(table)):
        table[slot] = 0


@inlined
def add_new(table: np.ndarray, hashed: int) -> bool:
    """Put a hash into a set whose free slots are 0. False if it was there already."""
    slot = home_slot(hashed, len(table))
    while table[slot]:
        if table[slot] == hashed | 1:
            return False
        slot = next_slot(slot, len(table))
    table[slot] = hashed | 1
    return True
