"""Pairs of ids as sorted keys, and the trie of such keys in which a phrase table looks up word sequences."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hybridmt.text.ragged import Ragged, offsets_of

ROOT = 0  # the node of the empty word sequence
MISSING = -1


def pack(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    """Two arrays of 32-bit ids as one array of keys that sort by `high`, then by `low`."""
    keys = high.astype(np.int64)
    keys <<= 32
    keys |= low
    return keys


def unpack(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


def run_starts(ordered: np.ndarray) -> np.ndarray:
    """True where a value differs from the one before it."""
    starts = np.ones(len(ordered), dtype=np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:])
    return starts


def find_sorted(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The index of each wanted value among the sorted keys, or MISSING."""
    if not len(keys):
        return np.full(len(wanted), MISSING)
    places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[places] == wanted, places, MISSING)


class Trie(NamedTuple):
    """A set of word sequences and all their prefixes, each with a number: its node.

    `keys[node]` is pack(parent node, last word). Nodes are numbered level by level, so the keys are sorted.
    """

    keys: np.ndarray

    @classmethod
    def from_levels(cls, keys: list[np.ndarray]) -> Trie:
        return cls(np.concatenate([np.array([-1], dtype=np.int64), *keys]))

    def children(self, nodes: np.ndarray, words: np.ndarray) -> np.ndarray:
        """The node that each word leads to, or MISSING. From MISSING, every word leads to MISSING."""
        return find_sorted(self.keys, pack(nodes, words))

    def find(self, rows: Ragged) -> np.ndarray:
        """Each row's node, or MISSING."""
        lengths = rows.lengths()
        nodes = np.full(rows.row_count, ROOT)
        for depth in range(lengths.max(initial=0)):
            longer = np.flatnonzero(lengths > depth)
            nodes[longer] = self.children(nodes[longer], rows.values[rows.offsets[longer] + depth])
        return nodes

    def spell(self, nodes: np.ndarray) -> Ragged:
        """The words that lead to each node."""
        rows = np.arange(len(nodes))
        lengths = np.zeros(len(nodes), dtype=np.int64)
        from_the_end = []
        while (unfinished := nodes != ROOT).any():
            rows = rows[unfinished]
            nodes, words = unpack(self.keys[nodes[unfinished]])
            lengths[rows] += 1
            from_the_end.append((rows, words))
        offsets = offsets_of(lengths)
        values = np.empty(offsets[-1], dtype=np.int32)
        for distance, (rows, words) in enumerate(from_the_end, start=1):
            values[offsets[rows + 1] - distance] = words
        return Ragged(values, offsets)
