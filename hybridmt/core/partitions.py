"""Dealing more records than memory holds into partitions, each of which it does hold."""

from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from hybridmt.core.arrays import read_into
from hybridmt.runtime.kernels import kernel


class Partitions:
    """Each partition has an equal share of `memory` bytes, and goes to a file in `folder` when that is full.

    A partition's records keep the order in which they were added, so `memory` changes no result.
    """

    def __init__(self, folder: Path, dtype: DTypeLike, count: int, memory: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._pages = np.empty((count, max(memory // (count * np.dtype(dtype).itemsize), 1)), dtype=dtype)
        self._held = np.zeros(count, dtype=np.int64)
        self._spilled = np.zeros(count, dtype=np.int64)

    def __len__(self) -> int:
        return len(self._pages)

    def sizes(self) -> np.ndarray:
        return self._held + self._spilled

    def add(self, records: np.ndarray, partitions: np.ndarray) -> None:
        """Put each record in the partition with its number. Only one thread may add."""
        records = np.ascontiguousarray(records, dtype=self._pages.dtype)
        partitions = np.ascontiguousarray(partitions, dtype=np.int32)
        if len(partitions) != len(records) or ((partitions < 0) | (partitions >= len(self))).any():
            raise ValueError("Each record needs the number of a partition.")
        dealt = 0
        while (dealt := _deal(records, partitions, dealt, self._pages, self._held)) < len(records):
            full = partitions[dealt]
            with (self._folder / str(full)).open("ab") as file:
                file.write(self._pages[full].view(np.uint8).data)
            self._spilled[full] += self._held[full]
            self._held[full] = 0

    def take(self, partition: int) -> np.ndarray:
        """Remove a partition's records and return them. Threads may take different partitions at once."""
        spilled, held = self._spilled[partition], self._held[partition]
        records = np.empty(spilled + held, dtype=self._pages.dtype)
        if spilled:
            path = self._folder / str(partition)
            read_into(records[:spilled], path)
            path.unlink()
        records[spilled:].view(np.uint8)[:] = self._pages[partition, :held].view(np.uint8)
        self._spilled[partition] = self._held[partition] = 0
        return records


@kernel
def _deal(
    records: np.ndarray, partitions: np.ndarray, first: int, pages: np.ndarray, held: np.ndarray
) -> int:
    """Deal from `first` on, and return the first record that finds its page full."""
    for number in range(first, len(records)):
        partition = partitions[number]
        if held[partition] == pages.shape[1]:
            return number
        pages[partition, held[partition]] = records[number]
        held[partition] += 1
    return len(records)
