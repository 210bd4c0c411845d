"""Writing a phrase table piece by piece, in the files that `load_struct` reads."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np

from hybridmt.align.links import pack_link
from hybridmt.core.arrays import ArrayWriter, chunks
from hybridmt.core.numbering import Numbering
from hybridmt.core.stored_rows import RaggedWriter
from hybridmt.smt.phrases.counting import Counted
from hybridmt.smt.phrases.extraction import MAX_PHRASE_LENGTH
from hybridmt.smt.phrases.scoring import SCORES, Scored, reordering_scores
from hybridmt.smt.phrases.table import NO_REORDERING, ORIENTATIONS, PhrasePairs
from hybridmt.smt.phrases.tries import TrieJoiner
from hybridmt.text.ragged import Ragged, offsets_of

_GRIDS_AT_ONCE = 1 << 16


class SharedRows(ExitStack):
    """Link sets and reordering scores. Few are distinct, so each is stored once and pairs name its row."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder, self._grids, self._orientations = folder, Numbering(), Numbering()
        writer = ArrayWriter(folder / "reordering.npy", np.float32, (2 * ORIENTATIONS,))
        self._reordering = self.enter_context(writer)
        self._reordering.write_at(NO_REORDERING, np.zeros((1, 2 * ORIENTATIONS)))

    def fill_in(self, counted: Counted) -> None:
        """Give the pairs their rows."""
        counted.pairs["links"] = self._grids.numbers(counted.grids)
        rows = self._orientations.numbers(counted.orientation_hashes) + NO_REORDERING + 1
        counted.pairs["reordering"] = rows
        new = np.flatnonzero(rows >= self._reordering.rows)
        new = new[np.unique(rows[new], return_index=True)[1]]
        self._reordering.append(reordering_scores(counted.orientation_counts[new]))

    def save_link_sets(self) -> None:
        with RaggedWriter(self._folder, "link_sets") as writer:
            for grids in chunks(self._grids.keys, _GRIDS_AT_ONCE):
                bits = np.unpackbits(grids.astype("<i8").view(np.uint8), bitorder="little").view(np.bool_)
                by_source = bits.reshape(-1, MAX_PHRASE_LENGTH, MAX_PHRASE_LENGTH).swapaxes(1, 2)
                rows, cells = np.divmod(np.flatnonzero(by_source), MAX_PHRASE_LENGTH**2)
                links = pack_link(*np.divmod(cells, MAX_PHRASE_LENGTH))
                writer.append(Ragged(links, offsets_of(np.bincount(rows))))


class PairWriter(ExitStack):
    """The pairs, by source node. Nodes go by length first, so a block has a stretch of rows per length."""

    def __init__(self, folder: Path, pairs_by_length: np.ndarray) -> None:
        super().__init__()
        self._next_row = offsets_of(pairs_by_length)
        self._columns = [
            self.enter_context(
                ArrayWriter(
                    folder / f"pairs.{name}.npy",
                    np.float32 if name in ("scores", "counts") else np.int32,
                    (SCORES,) if name == "scores" else (),
                )
            )
            for name in PhrasePairs._fields
        ]

    def add(self, block: Scored) -> None:
        starts = block.offsets[block.sources.level_offsets]
        for length in range(1, len(starts) - 1):
            for writer, column in zip(self._columns, block.pairs, strict=True):
                writer.write_at(self._next_row[length], column[starts[length] : starts[length + 1]])
            self._next_row[length] += starts[length + 1] - starts[length]


def save_offsets(path: Path, sources: TrieJoiner) -> None:
    """From a trie whose values are its nodes' numbers of pairs."""
    with ArrayWriter(path, np.int64) as writer:
        writer.append(offsets := np.zeros(2, dtype=np.int64))  # the root has no pairs
        for sizes in sources.values():
            writer.append(offsets := offsets[-1] + np.cumsum(sizes))
