"""scov and tcov: the share of a text's distinct lowercased n-grams that the data holds."""

import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hybridmt.core.arrays import load_struct, save_struct
from hybridmt.runtime.progress import progress
from hybridmt.selection.features import Features, features_of, match
from hybridmt.selection.words import Text
from hybridmt.selection.workers import Workers

ORDER = 5


class Coverage(NamedTuple):
    """Of a text, by one side of the data."""

    lines: int
    words: int
    found: np.ndarray  # for each n-gram of the text
    orders: np.ndarray

    def measured(self) -> list[float | None]:
        """For n = 1 to 5. None where the text has no n-gram of that length."""
        return [
            float(part.mean()) if len(part := self.found[self.orders == n]) else None
            for n in range(1, ORDER + 1)
        ]

    def shares(self) -> list[float]:
        """The same for calculations: where the text has no n-gram, none is missing."""
        return [1.0 if share is None else share for share in self.measured()]

    def joined(self, other: "Coverage") -> "Coverage":
        """By both sets of data."""
        return Coverage(
            self.lines + other.lines, self.words + other.words, self.found | other.found, self.orders
        )


def _scan(folder: Path, text: Text) -> tuple[int, np.ndarray]:
    words = text.words()[0]
    return len(words.values), match(words, load_struct(folder, Features))[1] > 0


def measure_coverage(
    data: Sequence[Text], wanted: Sequence[Text], scratch: Path, workers: Workers
) -> Coverage:
    features = features_of(wanted, ORDER)
    words, found = 0, np.zeros(len(features.orders), dtype=bool)
    with (
        tempfile.TemporaryDirectory(dir=scratch) as folder,
        progress("Reading the data", len(data)) as advance,
    ):
        save_struct(Path(folder), features)
        for more_words, more_found in workers.map(partial(_scan, Path(folder)), data):
            words, found = words + more_words, found | more_found
            advance(1)
    return Coverage(sum(text.span.row_count for text in data), words, found, features.orders)
