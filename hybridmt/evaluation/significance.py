"""Confidence intervals and paired tests, from sentence statistics.

The tests are sacreBLEU's, except that a resample that ties with the observed difference counts against
it. Identical outputs then get p = 1, where sacreBLEU gives them its smallest p.
"""

from collections.abc import Sequence

import numpy as np

from hybridmt.evaluation.statistics import Formula
from hybridmt.runtime.parallel import shard_ranges

_DRAWS_AT_ONCE = 1 << 21  # bounds the memory, whatever the size of the test set
_TIE = 1e-9


def _weighted_sums(statistics: np.ndarray, samples: int, seed: int, *, bootstrap: bool) -> np.ndarray:
    """Sum `statistics` (systems, sentences, counts) with random weights, to (systems, samples, counts).

    A weight is how often a bootstrap drew the sentence, or else a coin toss. Every system gets the same
    weights, and so does every metric with the same seed.
    """
    systems, sentences, width = statistics.shape
    columns = statistics.transpose(0, 2, 1).reshape(-1, sentences).astype(np.float64)
    random = np.random.default_rng(seed)
    sums = np.empty((systems * width, samples))
    # numpy tosses 32 coins at once. Blocks of a multiple of that draw what sacreBLEU does in one call.
    for block in shard_ranges(samples, 32 * max(_DRAWS_AT_ONCE // (32 * sentences), 1)):
        shape = (len(block), sentences)
        weights: np.ndarray
        if bootstrap:
            drawn = random.integers(sentences, size=shape) + sentences * np.arange(len(block))[:, None]
            weights = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(shape)
        else:
            weights = random.integers(2, size=shape, dtype=bool)
        sums[:, block.start : block.stop] = columns @ weights.T.astype(np.float64)
    # Each count's samples lie together, which makes the formulas' sums over a few counts fast.
    return sums.reshape(systems, width, samples).transpose(0, 2, 1)


def _p_values(by_chance: np.ndarray, observed: np.ndarray) -> np.ndarray:
    return ((by_chance >= observed[..., None] - _TIE).sum(axis=-1) + 1) / (by_chance.shape[-1] + 1)


class Bootstrap:
    """Several systems' scores on the same resampled test sets (Koehn 2004)."""

    def __init__(self, statistics: Sequence[np.ndarray], formula: Formula, samples: int, seed: int) -> None:
        stacked = np.stack(statistics)
        self._scores = formula(stacked.sum(axis=1))
        self._resampled = formula(_weighted_sums(stacked, samples, seed, bootstrap=True))

    def interval(self, system: int) -> tuple[float, float]:
        """The central 95% of the system's resampled scores."""
        low, high = np.quantile(self._resampled[system], [0.025, 0.975])
        return float(low), float(high)

    def p_values(self, baseline: int) -> np.ndarray:
        """For each system, how likely its difference from `baseline` would be by chance."""
        differences = np.abs(self._resampled - self._resampled[baseline])
        centred = differences - differences.mean(axis=1, keepdims=True)
        return _p_values(centred, np.abs(self._scores - self._scores[baseline]))


class Randomisation:
    """Several systems with their sentences swapped at random (Riezler and Maxwell 2005)."""

    def __init__(self, statistics: Sequence[np.ndarray], formula: Formula, trials: int, seed: int) -> None:
        stacked = np.stack(statistics)
        self._formula, self._sums = formula, stacked.sum(axis=1)
        self._swapped = _weighted_sums(stacked, trials, seed, bootstrap=False)
        self._known = {(system, system): 1.0 for system in range(len(stacked))}

    def p_values(self, baseline: int) -> np.ndarray:
        """For each system, how likely its difference from `baseline` would be by chance."""
        return np.array([self._p_value(*sorted((baseline, system))) for system in range(len(self._sums))])

    def _p_value(self, first: int, second: int) -> float:
        if (first, second) not in self._known:
            score, one, other = self._formula, self._sums[first], self._sums[second]
            moved = self._swapped[second] - self._swapped[first]
            by_chance = np.abs(score(one + moved) - score(other - moved))
            self._known[first, second] = float(_p_values(by_chance, np.abs(score(one) - score(other))))
        return self._known[first, second]
