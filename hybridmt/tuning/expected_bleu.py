"""Weights under which the corpus BLEU of the lists' expected statistics is highest.

Unlike a ranking of pairs, this looks at the top of each list, and sees the brevity penalty of the corpus.
"""

import math

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from hybridmt.runtime.kernels import kernel
from hybridmt.tuning.bleu import LENGTH, MATCHES, ORDER, REFERENCE_LENGTH, TOTALS
from hybridmt.tuning.pool import Pool

# On how far weights move, in units of their features' spread: a pool says nothing of distant weights.
_REGULARISATION = 3.0  # divided by the number of sentences
_FIRST_SHARPNESS = 10.0
_BREVITY_SHARPNESS = 200.0  # rounds off the penalty's corner
_STEPS = 30


def fit_expected_bleu(pool: Pool, start: np.ndarray) -> np.ndarray:
    """Climb from `start`, whose absolute values add up to 1. All zeros if no row beats another."""
    firsts = pool.offsets[:-1][pool.sentences()]
    if not (pool.statistics[:, MATCHES] != pool.statistics[firsts, MATCHES]).any():
        return np.zeros_like(start)
    features = pool.features - pool.features[firsts]
    spreads = np.sqrt(np.square(features).mean(axis=0, dtype=np.float64)) + 1e-3
    scaled = Pool(pool.offsets, features / spreads.astype(np.float32), pool.statistics)
    first = _FIRST_SHARPNESS * start * spreads
    penalty = _REGULARISATION / (len(pool.offsets) - 1)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = log_expected_bleu(scaled, weights)
        moved = weights - first
        return 100 * (penalty * np.square(moved).sum() / 2 - value), 100 * (penalty * moved - gradient)

    options = {"maxiter": _STEPS, "ftol": 1e-5}
    return minimize(loss, first, jac=True, method="L-BFGS-B", options=options).x / spreads


def log_expected_bleu(pool: Pool, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """And its gradient. A row's probability in its list grows with the exponential of its score."""
    chances, expected = pool.scores(weights), np.full(pool.statistics.shape[1], 1e-3)
    _expect(pool.offsets, pool.statistics, chances, expected)
    shortfall = expected[REFERENCE_LENGTH] / expected[LENGTH] - 1
    brevity = np.logaddexp(0, _BREVITY_SHARPNESS * shortfall) / _BREVITY_SHARPNESS
    slopes = np.zeros(len(expected))  # by statistic
    slopes[MATCHES], slopes[TOTALS] = 1 / (ORDER * expected[MATCHES]), -1 / (ORDER * expected[TOTALS])
    slopes[LENGTH] += expit(_BREVITY_SHARPNESS * shortfall) * (shortfall + 1) / expected[LENGTH]
    gains = np.einsum("rs,s->r", pool.statistics, slopes.astype(np.float32))
    gradient = np.zeros(len(weights))
    _add_gradient(pool.offsets, pool.features, chances, gains, gradient)
    return np.log(expected[MATCHES] / expected[TOTALS]).mean() - brevity, gradient


@kernel
def _expect(offsets: np.ndarray, statistics: np.ndarray, scores: np.ndarray, expected: np.ndarray) -> None:
    """Turn the scores into probabilities, and add up the statistics under them."""
    for sentence in range(len(offsets) - 1):
        rows, highest, total = range(offsets[sentence], offsets[sentence + 1]), -math.inf, 0.0
        for row in rows:
            highest = max(highest, scores[row])
        for row in rows:
            scores[row] = math.exp(scores[row] - highest)
            total += scores[row]
        for row in rows:
            scores[row] /= total
            for column in range(len(expected)):
                expected[column] += scores[row] * statistics[row, column]


@kernel
def _add_gradient(
    offsets: np.ndarray, features: np.ndarray, chances: np.ndarray, gains: np.ndarray, gradient: np.ndarray
) -> None:
    for sentence in range(len(offsets) - 1):
        rows, mean = range(offsets[sentence], offsets[sentence + 1]), 0.0
        for row in rows:
            mean += chances[row] * gains[row]
        for row in rows:
            pull = chances[row] * (gains[row] - mean)
            for column in range(len(gradient)):
                gradient[column] += pull * features[row, column]
