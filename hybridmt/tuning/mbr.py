"""Minimum Bayes risk: choose the translation that agrees best with the model's other likely ones.

BLEU is taken of the expected n-gram matches (DeNero, Chiang and Knight 2009), so the time is linear in the
list's size, where comparing every pair would be quadratic.
"""

import numpy as np

from hybridmt.core.nbest import NBestLists
from hybridmt.tuning.bleu import bleu, bleu_statistics


def best_of_each(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The index of each list's highest value; the first, where several share it."""
    highest = np.repeat(np.maximum.reduceat(values, offsets[:-1]), np.diff(offsets))
    winners = np.flatnonzero(values == highest)
    return winners[np.searchsorted(winners, offsets[:-1])]


def choose_by_mbr(lists: NBestLists, scale: float = 1.0, threads: int = 1) -> np.ndarray:
    """One hypothesis per sentence. Scores times `scale` are taken as log probabilities."""
    firsts, sizes = lists.offsets[:-1], np.diff(lists.offsets)
    posteriors = np.exp(scale * (lists.scores - np.repeat(lists.scores[firsts], sizes)))
    posteriors /= np.repeat(np.add.reduceat(posteriors, firsts), sizes)
    expected = bleu_statistics(lists.words, lists.offsets, lists.words, lists.offsets, posteriors, threads)
    return best_of_each(bleu(expected, smoothing=1), lists.offsets)
