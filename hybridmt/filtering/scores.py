"""A ranking of noisy pairs, and the ways to cut it."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hybridmt.core.arrays import load_array, save_array


@dataclass(frozen=True)
class PairScores:
    values: np.ndarray  # finite, and higher is cleaner
    threshold: float  # below it, a pair is probably noise
    rejected: dict[str, np.ndarray]  # the rows that each rule was the first to reject

    @classmethod
    def ranking_last(
        cls, rejected: dict[str, np.ndarray], values: np.ndarray, threshold: float
    ) -> "PairScores":
        """Rejected pairs get one value, below the threshold and every other pair."""
        passes = passing(rejected, len(values))
        return cls(np.where(passes, values, values[passes].min(initial=threshold) - 1), threshold, rejected)

    def save(self, folder: Path) -> None:
        for name, array in [("values", self.values), *enumerate(self.rejected.values())]:
            save_array(folder / f"{name}.npy", array)
        (folder / "scores.json").write_text(json.dumps([self.threshold, *self.rejected]), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "PairScores":
        threshold, *reasons = json.loads((folder / "scores.json").read_text(encoding="utf-8"))
        rejected = {reason: load_array(folder / f"{number}.npy") for number, reason in enumerate(reasons)}
        return cls(load_array(folder / "values.npy"), threshold, rejected)

    def _ranking(self) -> np.ndarray:
        rows = np.flatnonzero(passing(self.rejected, len(self.values)))
        return rows[np.argsort(-self.values[rows], kind="stable")]

    def best(self, share: float | None = None) -> np.ndarray:
        """The sorted rows of this share of all pairs, or of those that look clean; never a rejected one."""
        if share is None:
            return np.flatnonzero(self.values >= self.threshold)
        return np.sort(self._ranking()[: round(share * len(self.values))])

    def best_words(self, lengths: np.ndarray, words: int) -> np.ndarray:
        """The sorted rows of the best pairs whose `lengths` add up to at most `words`."""
        ranking = self._ranking()
        return np.sort(ranking[np.cumsum(lengths[ranking]) <= words])

    def dropped(self, kept: np.ndarray) -> dict[str, np.ndarray]:
        """By reason, the rows that are not in `kept`."""
        rest = np.setdiff1d(self._ranking(), kept)
        is_noise = self.values[rest] < self.threshold
        by_score = {
            "scored as noise": rest[is_noise],
            "looks clean, but is beyond the amount to keep": rest[~is_noise],
        }
        return self.rejected | {reason: rows for reason, rows in by_score.items() if len(rows)}


def passing(rejected: dict[str, np.ndarray], count: int) -> np.ndarray:
    """For each of `count` pairs, whether no rule rejected it."""
    passes = np.ones(count, dtype=bool)
    for rows in rejected.values():
        passes[rows] = False
    return passes
