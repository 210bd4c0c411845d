"""Weighing a pair's measures: a logistic regression for each kind of noise."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from hybridmt.core.logistic import logistic_loss

_SHRINKAGE = 5.0


class Judge(NamedTuple):
    weights: np.ndarray  # [measure, kind of noise]
    biases: np.ndarray

    @classmethod
    def fit(cls, good: np.ndarray, noise: Sequence[np.ndarray]) -> "Judge":
        """From [pair, measure] arrays, in which higher is worse."""
        centre, spread = good.mean(axis=0), np.concatenate([good, *noise]).std(axis=0) + 1e-3
        fits = np.column_stack([_regress((good - centre) / spread, (bad - centre) / spread) for bad in noise])
        weights = fits[:-1] / spread[:, None]
        return cls(weights, fits[-1] - centre @ weights)

    def log_odds(self, faults: np.ndarray) -> np.ndarray:
        """Of a translation against noise, if both are equally common, and so are the kinds of noise."""
        return -logsumexp(faults @ self.weights + self.biases, axis=1, b=1 / len(self.biases))


def _regress(good: np.ndarray, bad: np.ndarray) -> np.ndarray:
    """The weights, then the bias. No weight is negative, so that no fault is a merit in unfamiliar text."""
    signed = np.concatenate(
        [sign * np.column_stack([x, np.ones(len(x))]) for sign, x in ((-1, good), (1, bad))]
    )
    loss = partial(logistic_loss, columns=np.ascontiguousarray(signed.T), penalty=_SHRINKAGE)
    bounds = [(0, None)] * good.shape[1] + [(None, None)]
    return minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds, method="L-BFGS-B").x
