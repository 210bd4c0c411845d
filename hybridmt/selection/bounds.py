"""The BLEU of a translation that is perfect but for the words that the data does not cover."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hybridmt.evaluation.bleu import bleu, bleu_statistics
from hybridmt.text.ragged import Ragged

INSTANCES, REPEATS = 500, 10
_UNKNOWN = 0


class Bounds(NamedTuple):
    """For n = 1 to 5."""

    single: list[float]  # from the tcov of n-grams
    combined: list[float]  # from the geometric mean of the tcovs up to n

    @property
    def headline(self) -> float:
        """The bound that systems are held against. Longer n-grams are too sparse to bound anything."""
        return self.combined[1]


def corpus_bleu(output: Ragged, reference: Ragged) -> float:
    """BLEU on rows of word hashes."""
    ids = np.unique(np.concatenate([output.values, reference.values]), return_inverse=True)[1].astype(
        np.int32
    )
    ours, theirs = np.split(ids, [len(output.values)])
    sums = bleu_statistics(Ragged(ours, output.offsets), [Ragged(theirs, reference.offsets)]).sum(axis=0)
    return float(bleu(sums))


def blanked(text: Ragged, coverage: float, random: np.random.Generator) -> Ragged:
    """The text with round((1 - coverage) * length) random words of each row made unknown."""
    lengths = text.lengths()
    rows = np.repeat(np.arange(text.row_count), lengths)
    shuffled = np.argsort(rows + random.random(len(rows)) / 2)
    is_lost = np.arange(len(rows)) - text.offsets[rows] < np.rint((1 - coverage) * lengths)[rows]
    values = text.values.copy()
    values[shuffled[is_lost]] = _UNKNOWN
    return Ragged(values, text.offsets)


def bleu_bound(reference: Ragged, coverage: float, seed: int) -> float:
    random, filled = np.random.default_rng(seed), np.flatnonzero(reference.lengths())
    scores = []
    for _ in range(REPEATS):
        sample = reference.take(random.choice(filled, INSTANCES, replace=len(filled) < INSTANCES))
        scores.append(corpus_bleu(blanked(sample, coverage, random), sample))
    return float(np.mean(scores))


def bleu_bounds(reference: Ragged, tcov: Sequence[float], seed: int) -> Bounds:
    means = np.cumprod(tcov) ** (1 / np.arange(1, len(tcov) + 1))
    return Bounds(*([bleu_bound(reference, share, seed) for share in shares] for shares in (tcov, means)))
