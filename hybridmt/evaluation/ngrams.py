"""Clipped n-gram matching, which BLEU, chrF, F1 and the report all count with."""

import numpy as np

from hybridmt.runtime.hashing import home_slot, mix, next_slot
from hybridmt.runtime.kernels import inlined, kernel
from hybridmt.text.ragged import Ragged

_EMPTY = -1


@inlined
def _find_slot(keys: np.ndarray, size: int, key: int) -> int:
    slot = home_slot(mix(0, key), size)
    while keys[slot] != _EMPTY and keys[slot] != key:
        slot = next_slot(slot, size)
    return slot


@kernel
def _match(
    text: Ragged, other: Ragged, order: int, keys: np.ndarray, unused: np.ndarray, matched: np.ndarray
) -> None:
    # The other sentence's n-grams form a trie in a hash table. A key is a prefix's slot and one symbol more.
    for row in range(len(text.offsets) - 1):
        first, last = other.offsets[row], other.offsets[row + 1]
        size = 2 * order * (last - first) + 1
        for slot in range(size):
            keys[slot] = _EMPTY
            unused[slot] = 0
        for start in range(first, last):
            slot = -1
            for position in range(start, min(start + order, last)):
                key = (slot + 1) << 32 | other.values[position]
                slot = _find_slot(keys, size, key)
                keys[slot] = key
                unused[slot] += 1
        last = text.offsets[row + 1]
        for start in range(text.offsets[row], last):
            slot = -1
            for position in range(start, min(start + order, last)):
                slot = _find_slot(keys, size, (slot + 1) << 32 | text.values[position])
                if keys[slot] == _EMPTY:
                    break
                if unused[slot] > 0:
                    unused[slot] -= 1
                    matched[start] |= 1 << (position - start)


def matched_ngrams(text: Ragged, other: Ragged, order: int) -> np.ndarray:
    """A byte per symbol of `text`. Bit n - 1 says that the n-gram starting there is in `other`'s row too.

    An n-gram that `other` has k times is matched at its first k places only.
    """
    if text.row_count != other.row_count or not 1 <= order <= 8:
        raise ValueError("Matching needs equally many rows and an order from 1 to 8")
    slots = 2 * order * int(other.lengths().max(initial=0)) + 1
    matched = np.zeros(len(text.values), dtype=np.uint8)
    _match(text, other, order, np.empty(slots, dtype=np.int64), np.empty(slots, dtype=np.int32), matched)
    return matched


def count_matches(text: Ragged, matched: np.ndarray, order: int) -> np.ndarray:
    """How many n-grams of each sentence are `matched`: sentences by orders."""
    counts = np.zeros((text.row_count, order), dtype=np.int64)
    filled = np.flatnonzero(text.lengths())
    for bit in range(order):
        counts[filled, bit] = np.add.reduceat(matched >> bit & 1, text.offsets[filled], dtype=np.int32)
    return counts


def count_shared(text: Ragged, other: Ragged, order: int) -> np.ndarray:
    """How many n-grams each sentence shares with its counterpart: sentences by orders."""
    return count_matches(text, matched_ngrams(text, other, order), order)


def count_ngrams(text: Ragged, order: int) -> np.ndarray:
    """How many n-grams each sentence has: sentences by orders."""
    return np.maximum(text.lengths()[:, None] - np.arange(order), 0)
