"""The array store: a folder of .npy files, memory-mapped when read. Nothing in it can run code."""

import hashlib
import math
import mmap
import threading
from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError
from typing import Any, Self, TypeVar, get_type_hints

import numpy as np
from numpy.typing import DTypeLike

from hybridmt.runtime.errors import UserError

Struct = TypeVar("Struct", bound=tuple)

_CHUNK_BYTES = 1 << 24
# A header is a Python literal, and NumPy lets its parser's errors through.
_DAMAGE = (FileNotFoundError, ValueError, EOFError, SyntaxError, TokenError, TypeError, OverflowError)
# Early releases of Python 3.11 raise a SystemError when two threads parse at once (CPython's gh-106905).
_parsing = threading.Lock()


class ArrayWriter:
    """Stores an array piece by piece, and keeps none of it. The file is whole once the `with` block ends.

    It writes and does not map, so that a full disk is an OSError and not a SIGBUS.
    """

    def __init__(self, path: Path, dtype: DTypeLike, row_shape: tuple[int, ...] = ()) -> None:
        self.path, self.dtype, self.row_shape = path, np.dtype(dtype), row_shape
        self.rows = 0
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("wb")
        self._write_header()  # numpy pads it, so its size does not depend on the number of rows
        self._start = self._file.tell()

    def _write_header(self) -> None:
        description = np.lib.format.dtype_to_descr(self.dtype)
        header = {"descr": description, "fortran_order": False, "shape": (self.rows, *self.row_shape)}
        self._file.seek(0)
        np.lib.format.write_array_header_1_0(self._file, header)

    def append(self, rows: np.ndarray) -> None:
        self.write_at(self.rows, rows)

    def write_at(self, first_row: int, rows: np.ndarray) -> None:
        """Rows that are skipped hold zeros until they are written."""
        if rows.shape[1:] != self.row_shape:
            raise ValueError(f"Rows of shape {rows.shape[1:]} do not fit {self.path.name}.")
        if len(rows):
            self._file.seek(self._start + int(first_row) * self.dtype.itemsize * math.prod(self.row_shape))
            self._file.write(_bytes_of(np.ascontiguousarray(rows, dtype=self.dtype)))
            self.rows = max(self.rows, int(first_row) + len(rows))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_kind: type[BaseException] | None, *_: object) -> None:
        with self._file:
            if error_kind is None:
                self._write_header()


def _bytes_of(array: np.ndarray) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def save_array(path: Path, array: np.ndarray) -> None:
    array = np.atleast_1d(array)
    with ArrayWriter(path, array.dtype, array.shape[1:]) as writer:
        for chunk in chunks(array):
            writer.append(chunk)


def load_array(path: Path) -> np.ndarray:
    try:
        # Copy-on-write, because a read-only array would make numba compile every kernel a second time.
        with _parsing:
            mapped = np.lib.format.open_memmap(path, mode="c")
        if mapped.offset + mapped.nbytes != path.stat().st_size:
            raise ValueError("The header does not describe the whole file.")
    except _DAMAGE as error:
        raise UserError(f"{path} is missing, cut short or damaged. Copy or build it again.") from error
    return np.asarray(mapped)


def read_into(array: np.ndarray, path: Path, start: int = 0) -> None:
    """Fill a contiguous array from a scratch file of bare values, from the byte `start` on."""
    with path.open("rb") as file:
        file.seek(start)
        if file.readinto(array.view(np.uint8).data) != array.nbytes:
            raise OSError(f"{path} was cut short while it was in use")


def _named_arrays(struct: tuple, prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for field, value in zip(struct._fields, struct, strict=True):  # type: ignore[attr-defined]
        if isinstance(value, tuple):
            yield from _named_arrays(value, f"{prefix}{field}.")
        else:
            yield prefix + field, value


def release(*items: np.ndarray | tuple) -> None:
    """Stop holding the pages of stored arrays, or of NamedTuples of them. Reading brings them back.

    A slice releases its whole file, and whatever was assigned to it is lost. Other arrays are left alone.
    """
    for item in items:
        if isinstance(item, tuple):
            release(*item)
            continue
        owner: Any = item
        while isinstance(owner, np.ndarray):
            owner = owner.base
        if isinstance(owner, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):  # Windows trims by itself
            owner.madvise(mmap.MADV_DONTNEED)


def rows_within(array: np.ndarray, size: int) -> int:
    """How many of its rows fit into `size` bytes; at least one."""
    return max(size // max(array[:1].nbytes, 1), 1)


def chunks(array: np.ndarray, rows: int | None = None) -> Iterator[np.ndarray]:
    """Consecutive slices, of 16 MB by default. Of a stored array, only the current one is in memory."""
    rows = rows or rows_within(array, _CHUNK_BYTES)
    for start in range(0, len(array), rows):
        yield array[start : start + rows]
        release(array)


def save_struct(folder: Path, struct: tuple) -> None:
    """Store a NamedTuple whose fields are arrays or further such tuples, one file per array."""
    for name, array in _named_arrays(struct):
        save_array(folder / f"{name}.npy", array)


def load_struct(folder: Path, kind: type[Struct], prefix: str = "") -> Struct:
    fields = [
        load_array(folder / f"{prefix}{field}.npy")
        if field_kind is np.ndarray
        else load_struct(folder, field_kind, f"{prefix}{field}.")
        for field, field_kind in get_type_hints(kind).items()
    ]
    return kind(*fields)


def digest_arrays(*items: np.ndarray | tuple) -> str:
    """A digest of the contents of arrays, or of NamedTuples of them, for use as a step's input."""
    digest = hashlib.sha256()
    for item in items:
        for name, array in _named_arrays(item) if isinstance(item, tuple) else [("", item)]:
            digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
            for chunk in chunks(np.atleast_1d(array)):
                digest.update(_bytes_of(chunk))
    return digest.hexdigest()
