"""A scratch file of 32-bit arrays, which any thread or machine can read pieces of."""

from pathlib import Path
from threading import Lock

import numpy as np

from hybridmt.core.arrays import read_into

_ITEM_BYTES = 4
_appending = Lock()


class Spool:
    """An array's place in the file is a `range`, and a slice of that is the place of its slice.

    Pieces are read and not mapped, so only those in use take memory.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._size = path, 0
        path.touch()

    def append(self, array: np.ndarray) -> range:
        with _appending:
            place = range(self._size, self._size + len(array))
            self._size = place.stop
        self.write(place, array)
        return place

    def write(self, place: range, array: np.ndarray) -> None:
        with self._path.open("r+b") as file:
            file.seek(place.start * _ITEM_BYTES)
            file.write((array if array.itemsize == _ITEM_BYTES else array.astype(np.int32)).data)

    def read(self, place: range, dtype: type = np.int32) -> np.ndarray:
        array: np.ndarray = np.empty(len(place), dtype=dtype)
        read_into(array, self._path, place.start * _ITEM_BYTES)
        return array
