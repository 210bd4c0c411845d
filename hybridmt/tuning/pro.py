"""Pairwise ranking optimisation (Hopkins and May 2011): learn weights that order pairs as BLEU does."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from hybridmt.core.logistic import logistic_loss
from hybridmt.runtime.parallel import shard_ranges, thread_map
from hybridmt.tuning.bleu import REFERENCE_LENGTH, bleu
from hybridmt.tuning.pool import Pool

_KEPT_PAIRS = 50  # per sentence
_REGULARISATION = 1.0
_SHARD_SENTENCES = 32


def sentence_gains(statistics: np.ndarray) -> np.ndarray:
    """BLEU+1, with the reference a word longer too: plain BLEU+1 favours short output (Nakov et al. 2012)."""
    statistics = statistics.copy()
    statistics[:, REFERENCE_LENGTH] += 1
    return bleu(statistics, smoothing=1)


def sample_differences(
    pool: Pool, seed: Sequence[int], threads: int = 1, *, sampled: int = 5000, least_gap: float = 0.05
) -> np.ndarray:
    """A row per kept pair: the features of the better hypothesis minus those of the worse.

    Of each sentence's `sampled` pairs, those are kept whose gains are furthest apart.
    """

    def sample(sentences: range) -> np.ndarray:
        offsets = pool.offsets[sentences.start : sentences.stop + 1]
        gains = sentence_gains(pool.statistics[offsets[0] : offsets[-1]])
        draws = np.random.default_rng([*seed, sentences.start]).random((2, len(sentences), sampled))
        pairs = (draws * np.diff(offsets)[:, None]).astype(np.int64) + (offsets[:-1] - offsets[0])[:, None]
        gaps = gains[pairs[0]] - gains[pairs[1]]
        widest = np.argpartition(np.abs(gaps), -_KEPT_PAIRS, axis=1)[:, -_KEPT_PAIRS:]
        first, second, gaps = (np.take_along_axis(each, widest, axis=1).ravel() for each in (*pairs, gaps))
        differences = pool.features[offsets[0] + first] - pool.features[offsets[0] + second]
        return (differences * np.sign(gaps)[:, None])[np.abs(gaps) > least_gap]

    shards = shard_ranges(len(pool.offsets) - 1, _SHARD_SENTENCES)
    return np.concatenate(list(thread_map(sample, shards, threads)))


def fit_ranker(differences: np.ndarray) -> np.ndarray:
    """Logistic regression for weights under which the differences score above zero."""
    columns = np.ascontiguousarray(differences.T, dtype=np.float64)
    loss = partial(logistic_loss, columns=columns, penalty=_REGULARISATION)

    def curvature(weights: np.ndarray) -> np.ndarray:
        errors = expit(-np.einsum("fp,f->p", columns, weights))
        spread = np.einsum("fp,gp->fg", columns * errors * (1 - errors), columns)
        return spread + _REGULARISATION * np.eye(len(weights))

    return minimize(loss, np.zeros(len(columns)), jac=True, hess=curvature, method="trust-exact", tol=1e-2).x
