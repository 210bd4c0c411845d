"""Numbering phrases: the trie of some spans of a text, and one trie joined from those of many blocks."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hybridmt.core.arrays import ArrayWriter, chunks, load_array
from hybridmt.corpora.ngrams import ROOT, Trie
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.kernels import inner, int64, kernel
from hybridmt.text.ragged import Ragged, offsets_of

MOST_NODES = np.iinfo(np.int32).max
_ROOT_KEY = -1
_LOW_HALF = 0xFFFFFFFF
_FEW = 40  # up to so many entries are sorted by insertion


class Numbered(NamedTuple):
    trie: Trie
    level_offsets: np.ndarray  # phrases of n words are the nodes level_offsets[n] : level_offsets[n + 1]
    nodes: np.ndarray  # of each span

    def level(self, length: int) -> slice:
        return slice(*self.level_offsets[length : length + 2])


def number_rows(rows: Ragged) -> Numbered:
    """The trie of rows that are not empty."""
    lengths = rows.lengths()
    keys = np.empty(len(rows.values) + 1, dtype=np.int64)
    level_offsets = np.zeros(lengths.max(initial=0) + 2, dtype=np.int64)
    nodes = np.full(rows.row_count, ROOT, dtype=np.int32)
    entries, spare = np.arange(rows.row_count), np.empty(rows.row_count, dtype=np.int64)
    _number_levels(rows, entries, spare, np.empty(256, dtype=np.int64), keys, level_offsets, nodes)
    return Numbered(Trie(keys[: level_offsets[-1]].copy()), level_offsets, nodes)


def number_spans(tokens: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> Numbered:
    """The trie of spans of a long text. They are copied together first, so that the rest stays in cache."""
    offsets = offsets_of(lengths)
    rows = Ragged(np.empty(offsets[-1], dtype=np.int32), offsets)
    _copy_spans(tokens, starts.astype(np.int64), rows)
    return number_rows(rows)


@kernel
def _copy_spans(tokens: np.ndarray, starts: np.ndarray, rows: Ragged) -> None:
    values, offsets = rows
    for row in range(len(starts)):  # on their own, these reads from far apart overlap in time
        values[offsets[row]] = tokens[starts[row]]
    for row in range(len(starts)):
        for word in range(1, offsets[row + 1] - offsets[row]):
            values[offsets[row] + word] = tokens[starts[row] + word]


@kernel
def _number_levels(
    rows: Ragged,
    entries: np.ndarray,
    spare: np.ndarray,
    tally: np.ndarray,
    keys: np.ndarray,
    level_offsets: np.ndarray,
    nodes: np.ndarray,
) -> None:
    """`entries` holds the unfinished rows by node. Those of each node are sorted by their next word."""
    values, offsets = rows
    keys[ROOT], level_offsets[1] = _ROOT_KEY, ROOT + 1
    unfinished, node = len(entries), ROOT
    for depth in range(len(level_offsets) - 2):
        for at in range(unfinished):
            entries[at] |= int64(values[offsets[entries[at]] + depth]) << 32
        start = kept = 0
        while start < unfinished:
            parent, end = int64(nodes[entries[start] & _LOW_HALF]), start + 1
            while end < unfinished and nodes[entries[end] & _LOW_HALF] == parent:
                end += 1
            if end - start > 1:
                _sort_by_word(entries[start:end], spare, tally)
            for at in range(start, end):
                key, row = parent << 32 | entries[at] >> 32, entries[at] & _LOW_HALF
                node += key != keys[node]
                keys[node], nodes[row], entries[kept] = key, node, row
                kept += offsets[row + 1] - offsets[row] > depth + 1
            start = end
        unfinished, level_offsets[depth + 2] = kept, node + 1


@inner
def _sort_by_word(entries: np.ndarray, spare: np.ndarray, tally: np.ndarray) -> None:
    """Sort by the high half: by insertion, or else byte by byte, skipping the bytes that all share."""
    if len(entries) <= _FEW:
        for at in range(1, len(entries)):
            entry, place = entries[at], at
            while place > 0 and entries[place - 1] > entry:
                entries[place] = entries[place - 1]
                place -= 1
            entries[place] = entry
        return
    differing = 0
    for at in range(len(entries)):
        differing |= entries[at] ^ entries[0]
    for shift in range(32, 64, 8):
        if not differing >> shift & 0xFF:
            continue
        for byte in range(len(tally)):
            tally[byte] = 0
        for at in range(len(entries)):
            spare[at] = entries[at]
            tally[entries[at] >> shift & 0xFF] += 1
        total = 0
        for byte in range(len(tally)):
            tally[byte], total = total, total + tally[byte]
        for at in range(len(entries)):
            byte = spare[at] >> shift & 0xFF
            entries[tally[byte]] = spare[at]
            tally[byte] += 1


class _Levels:
    """An array with an entry per node, which grows at the end of each level."""

    def __init__(self, files: ExitStack, folder: Path, depth: int) -> None:
        self.writers = {
            length: files.enter_context(ArrayWriter(folder / f"{length}.npy", np.int64))
            for length in range(1, depth + 1)
        }

    def pieces(self) -> Iterator[tuple[int, np.ndarray]]:
        """Once the files are closed: each level's entries, with its length."""
        for length, writer in self.writers.items():
            for chunk in chunks(load_array(writer.path)):
                yield length, chunk


class TrieJoiner(ExitStack):
    """Joins the tries of blocks, which come in dictionary order, in files under `folder`.

    A node's number is known only after the `with` block. Until then it has a rank within its level.
    """

    def __init__(self, folder: Path, depth: int) -> None:
        super().__init__()
        self._keys = _Levels(self, folder / "keys", depth)
        self._values = _Levels(self, folder / "values", depth)
        self._last_word = _ROOT_KEY

    @property
    def level_offsets(self) -> np.ndarray:
        return offsets_of([1, *(writer.rows for writer in self._keys.writers.values())])

    def add(self, block: Numbered, values: np.ndarray | None = None) -> np.ndarray:
        """Returns, by length, what to add to the block's nodes to get ranks. `values` has one per node."""
        shifts = np.zeros(len(block.level_offsets) - 1, dtype=np.int64)
        for length in range(1, len(shifts)):
            level, writer = block.level(length), self._keys.writers[length]
            keys = block.trie.keys[level] + (shifts[length - 1] << 32)
            known = 0
            if length == 1:  # a frequent word begins the phrases of several blocks
                known, self._last_word = int(keys[0] == self._last_word), keys[-1]
            shifts[length] = writer.rows - known - level.start
            writer.append(keys[known:])
            if values is not None:
                self._values.writers[length].append(values[level][known:])
        if self.level_offsets[-1] > MOST_NODES:
            raise UserError(f"There are over {MOST_NODES:,} phrases. Train on less, as --select does.")
        return shifts

    def save_keys(self, path: Path) -> None:
        level_offsets = self.level_offsets
        with ArrayWriter(path, np.int64) as writer:
            writer.append(np.array([_ROOT_KEY]))
            for length, keys in self._keys.pieces():
                writer.append(keys + (level_offsets[length - 1] << 32))

    def values(self) -> Iterator[np.ndarray]:
        """The values of all nodes but the root, in order."""
        return (values for _, values in self._values.pieces())
