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
    columns = statistics.transpose(1, 0, 2).reshape(sentences, -1).astype(np.float64)
    random = np.random.default_rng(seed)
    sums = []
    # numpy tosses 32 coins at once. Blocks of a multiple of that draw what sacreBLEU does in one call.
    for block in shard_ranges(samples, 32 * max(_DRAWS_AT_ONCE // (32 * sentences), 1)):
        shape = (len(block), sentences)
        weights: np.ndarray
        if bootstrap:
            drawn = random.integers(sentences, size=shape) + sentences * np.arange(len(block))[:, None]
            weights = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(shape)
        else:
            weights = random.integers(2, size=shape, dtype=bool)
        sums.append(weights.astype(np.float64) @ columns)
    return np.concatenate(sums).reshape(samples, systems, width).transpose(1, 0, 2)


def _p_values(by_chance: np.ndarray, observed: np.ndarray) -> np.ndarray:
    return ((by_chance >= observed[:, None] - _TIE).sum(axis=1) + 1) / (by_chance.shape[1] + 1)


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


def randomisation_p_values(
    statistics: Sequence[np.ndarray], formula: Formula, trials: int, seed: int
) -> np.ndarray:
    """Each system against the first, by swapping their sentences at random (Riezler and Maxwell 2005)."""
    stacked = np.stack(statistics)
    sums = stacked.sum(axis=1)
    swapped = _weighted_sums(stacked - stacked[0], trials, seed, bootstrap=False)
    by_chance = np.array(
        [formula(own - moved) - formula(sums[0] + moved) for own, moved in zip(sums, swapped, strict=True)]
    )
    scores = formula(sums)
    return _p_values(np.abs(by_chance), np.abs(scores - scores[0]))
