"""The array store: a folder of .npy files, memory-mapped when read. Nothing in it can run code."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar, get_type_hints

import numpy as np

from hybridmt.runtime.errors import UserError

Struct = TypeVar("Struct", bound=tuple)


def save_array(path: Path, array: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path, np.ascontiguousarray(array), allow_pickle=False)


def load_array(path: Path) -> np.ndarray:
    try:
        # Copy-on-write, because a read-only array would make numba compile every kernel a second time.
        return np.asarray(np.lib.format.open_memmap(path, mode="c"))
    except (FileNotFoundError, ValueError, EOFError) as error:
        raise UserError(f"{path} is missing, cut short or damaged. Copy or build it again.") from error


def _named_arrays(struct: tuple, prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for field, value in zip(struct._fields, struct, strict=True):  # type: ignore[attr-defined]
        if isinstance(value, tuple):
            yield from _named_arrays(value, f"{prefix}{field}.")
        else:
            yield prefix + field, value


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
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
