"""Rows of ids and lines of text that live on disk, and pass through memory a block at a time."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any, Self, overload

import numpy as np
from numpy.typing import DTypeLike

from hybridmt.core.arrays import ArrayWriter, load_struct, release
from hybridmt.text.ragged import Ragged

BLOCK_VALUES = 1 << 20
_SCATTERED_ROWS = 100  # reading one row may bring in far more than its own page


class RaggedWriter:
    """Stores a Ragged block by block, as `save_struct` stores a field called `name`."""

    def __init__(self, folder: Path, name: str, dtype: DTypeLike = np.int32) -> None:
        self._folder, self._name = folder, name
        with ExitStack() as files:
            self._values = files.enter_context(ArrayWriter(folder / f"{name}.values.npy", dtype))
            self._offsets = files.enter_context(ArrayWriter(folder / f"{name}.offsets.npy", np.int64))
            self._offsets.append(np.zeros(1, dtype=np.int64))
            self._files = files.pop_all()

    @property
    def row_count(self) -> int:
        return self._offsets.rows - 1

    def append(self, block: Ragged) -> None:
        self._offsets.append(block.offsets[1:] + self._values.rows)
        self._values.append(block.values)

    def stored(self) -> Ragged:
        """The rows, once the `with` block has ended."""
        return load_struct(self._folder, Ragged, f"{self._name}.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._files.__exit__(*error)


def block_ranges(offsets: np.ndarray, rows: range, size: int) -> Iterator[range]:
    """Cut `rows` after the row with which a piece reaches `size` values, or as many rows."""
    start = rows.start
    while start < rows.stop:
        stop = min(int(np.searchsorted(offsets, offsets[start] + size)), start + size, rows.stop)
        yield range(start, stop)
        start = stop


def row_blocks(text: Ragged, rows: range | np.ndarray | None = None) -> Iterator[Ragged]:
    """Blocks of all rows, or of some in rising order. Of stored rows, only the current block is in memory."""
    if isinstance(rows, np.ndarray):
        for block in block_ranges(text.offsets, range(text.row_count), BLOCK_VALUES):
            if len(own := rows[slice(*np.searchsorted(rows, [block.start, block.stop]))]):
                yield text.take(own)
            release(text)
    else:
        for block in block_ranges(
            text.offsets, range(text.row_count) if rows is None else rows, BLOCK_VALUES
        ):
            yield text.span(block)
            release(text)


def id_counts(text: Ragged, rows: np.ndarray | None = None, size: int = 0) -> np.ndarray:
    """How often each id occurs in `row_blocks(text, rows)`: up to the highest, and at least `size` ids."""
    total = np.zeros(size, dtype=np.int64)
    for block in row_blocks(text, rows):
        counts = np.bincount(block.values)
        if len(counts) > len(total):
            total, counts = counts, total
        total[: len(counts)] += counts
    return total


class LineWriter(RaggedWriter):
    """Stores lines as rows of UTF-8, each with its line feed."""

    def __init__(self, folder: Path, name: str) -> None:
        super().__init__(folder, name, np.uint8)

    def extend(self, lines: Iterable[str]) -> None:
        """No line may hold a line feed."""
        data = np.frombuffer("\n".join([*lines, ""]).encode(), dtype=np.uint8)
        self.append(Ragged(data, np.append(0, np.flatnonzero(data == ord("\n")) + 1)))


class StoredLines(Sequence[str]):
    """Some `rows` of what a LineWriter stored. A slice is a list."""

    def __init__(self, text: Ragged, rows: range | None = None) -> None:
        self.text, self.rows = text, range(text.row_count) if rows is None else rows

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[str]:
        blocks = row_blocks(self.text, self.rows)
        return chain.from_iterable(str(block.values.data, "utf-8").split("\n")[:-1] for block in blocks)

    @overload
    def __getitem__(self, index: int) -> str: ...

    @overload
    def __getitem__(self, index: slice) -> list[str]: ...

    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return self.take(range(len(self))[index])
        return str(self.text.row(self.rows[index])[:-1].data, "utf-8")

    def take(self, numbers: Iterable[int]) -> list[str]:
        lines = []
        for count, number in enumerate(numbers, start=1):
            lines.append(self[number])
            if count % _SCATTERED_ROWS == 0:
                release(self.text)
        release(self.text)
        return lines
