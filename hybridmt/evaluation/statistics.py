"""Helpers for sentence statistics: a row of counts per sentence, whose sum decides a corpus score.

Each metric has a function that makes those rows, and one that scores sums of them. The second works along
the last axis, so that one call scores a thousand resampled test sets.
"""

from collections.abc import Callable, Sequence

import numpy as np

Formula = Callable[[np.ndarray], np.ndarray]


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """The quotient, and 0 where the denominator is."""
    return np.where(denominator > 0, numerator / np.where(denominator > 0, denominator, 1), 0.0)


def against_best_reference(by_reference: Sequence[np.ndarray], formula: Formula) -> np.ndarray:
    """For each sentence, its statistics against the first reference that scores it highest."""
    stacked = np.stack(by_reference)
    return stacked[formula(stacked).argmax(axis=0), np.arange(stacked.shape[1])]
