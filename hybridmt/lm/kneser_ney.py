"""The arithmetic of interpolated modified Kneser-Ney smoothing (Chen and Goodman 1998)."""

from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from hybridmt.lm.counting import Level
from hybridmt.lm.discounts import FALLBACK_DISCOUNTS, estimate_discounts
from hybridmt.runtime.kernels import kernel
from hybridmt.runtime.progress import log

_MANY = 5  # discounts depend on how many n-grams have each count below this
_ENOUGH_NGRAMS = 1000


class Tally(NamedTuple):
    """How many n-grams of one length have each count."""

    plain: np.ndarray
    # lmplz tallies one n-gram of each length by its raw count: the last when they are sorted by suffix.
    # Adding this gives its discounts on small texts too.
    correction: np.ndarray | None


def tally(counts: np.ndarray, raw_counts: np.ndarray, last: np.ndarray) -> Tally:
    """`last` has the index of the n-gram that lmplz treats apart, or is empty."""

    def histogram(values: np.ndarray) -> np.ndarray:
        return np.bincount(np.minimum(values, _MANY), minlength=_MANY + 1)

    return Tally(
        histogram(counts), histogram(raw_counts[last]) - histogram(counts[last]) if len(last) else None
    )


def adjust_counts(levels: Iterator[Level], last_word: int) -> Iterator[tuple[Level, Tally]]:
    """Below the top order, an n-gram counts once per distinct word before it, unless it begins with <s>."""
    last = np.array([last_word])
    for level, longer in pairwise(chain(levels, [None])):
        assert level is not None
        counts = raw_counts = level.ngrams["count"]
        if longer is not None:
            continuations = np.bincount(longer.ngrams["suffix"], minlength=len(counts))
            counts = np.where(continuations > 0, continuations, counts)
        last = np.flatnonzero(level.ngrams["suffix"] == last[0])[-1:] if len(last) else last
        tallied = tally(counts, raw_counts, last)
        level.ngrams["count"] = counts
        yield level, tallied


def choose_discounts(tallies: list[np.ndarray]) -> list[np.ndarray]:
    """For each length, what to take off counts of 0, 1, 2 and more."""
    found = [estimate_discounts(tallied) if tallied.any() else FALLBACK_DISCOUNTS for tallied in tallies]
    lacking = [str(length) for length, discounts in enumerate(found, start=1) if discounts is None]
    # A long text over few words, such as classes, has no rare unigrams either, and is not too little.
    if lacking and (lacking != ["1"] or tallies[-1].sum() < _ENOUGH_NGRAMS):
        log.info(
            "Too little text for Kneser-Ney discounts of order %s: using fallback ones.", ", ".join(lacking)
        )
    return [FALLBACK_DISCOUNTS if discounts is None else discounts for discounts in found]


def interpolate(
    contexts: np.ndarray, counts: np.ndarray, suffix_probs: np.ndarray, discounts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each n-gram's probability and each context's back-off weight. Contexts count up from 0."""
    probs = suffix_probs.astype(np.float32)
    backoffs = np.empty(contexts[-1] + 1 if len(contexts) else 0, dtype=np.float32)
    _interpolate(contexts.astype(np.int32), counts.astype(np.int32), discounts, probs, backoffs)
    return probs, backoffs


@kernel
def _interpolate(
    contexts: np.ndarray, counts: np.ndarray, discounts: np.ndarray, probs: np.ndarray, backoffs: np.ndarray
) -> None:
    end = 0
    for context in range(len(backoffs)):
        start, total, taken = end, 0, 0.0
        while end < len(contexts) and contexts[end] == context:
            total += counts[end]
            taken += discounts[min(counts[end], 3)]
            end += 1
        backoffs[context] = taken / total
        for ngram in range(start, end):
            discounted = (counts[ngram] - discounts[min(counts[ngram], 3)]) / total
            probs[ngram] = discounted + backoffs[context] * probs[ngram]


def logarithms(values: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):  # a discount of 0 can leave nothing to back off with
        return np.maximum(np.log10(values), -99)
