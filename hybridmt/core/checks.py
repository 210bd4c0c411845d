"""What stored arrays must be like before a kernel, which checks no index, may use them.

Checksums cannot stand in for this: early systems have none, and a stranger's may match arrays that are wrong.
Every check takes linear time, and memory for one block.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from hybridmt.core.arrays import chunks, load_array, rows_within
from hybridmt.runtime.errors import UserError

LARGEST_SCORE = 1e12  # even sums of products of such numbers are finite in float32
_BLOCK_BYTES = 1 << 20


class _UnsoundError(Exception):
    pass


@contextmanager
def checking(folder: Path) -> Iterator[None]:
    """Blame `folder` for what `require` finds."""
    try:
        yield
    except _UnsoundError as error:
        raise UserError(
            f"The arrays in {folder} do not fit each other: {error}. Copy or build the system again."
        ) from error


def require(holds: bool | np.bool_, fault: str) -> None:
    if not holds:
        raise _UnsoundError(fault)


def blocks(array: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Runs of rows that fit the processor's cache, each with its first row's number."""
    rows = rows_within(array, _BLOCK_BYTES)
    return zip(count(0, rows), chunks(array, rows) if array.size else ())


def require_form(array: np.ndarray, dtype: DTypeLike, shape: tuple[int | None, ...] = (None,)) -> None:
    """`None` stands for any length."""
    fits = array.ndim == len(shape) and all(
        wanted in (None, length) for length, wanted in zip(array.shape, shape, strict=True)
    )
    require(fits and array.dtype == dtype and array.flags.c_contiguous, "one has the wrong type or shape")


def is_within(values: np.ndarray, low: float, high: float) -> bool:
    """Whether `low <= value < high` for all. NaN is within nothing."""
    return not values.size or bool(low <= values.min() and values.max() < high)


def require_range(array: np.ndarray, low: float, high: float) -> None:
    require(all(is_within(block, low, high) for _, block in blocks(array)), "a value is out of range")


def require_scores(array: np.ndarray, shape: tuple[int | None, ...] = (None,)) -> None:
    require_form(array, np.float32, shape)
    require_range(array, -LARGEST_SCORE, LARGEST_SCORE)


def require_sorted(array: np.ndarray) -> None:
    ordered = ((block <= array[1 + start :][: len(block)]).all() for start, block in blocks(array[:-1]))
    require(all(ordered), "values are out of order")


def require_offsets(offsets: np.ndarray, total: int, rows: int | None = None) -> None:
    """They must cut `total` values into rows."""
    require_form(offsets, np.int64, (None if rows is None else rows + 1,))
    require(len(offsets) > 0 and offsets[0] == 0 and offsets[-1] == total, "offsets miss the ends")
    require_sorted(offsets)


def load_word_list(path: Path) -> np.ndarray:
    """The array of `text.vocabulary.words_to_array`, which is sure to be one."""
    array = load_array(path)
    with checking(path.parent):
        require_form(array, np.uint8)
        content = array.tobytes()
        is_text = content.decode(errors="replace").encode() == content and content[-1:] in b"\n"
        require(is_text, f"{path.name} is no list of words")
    return array
