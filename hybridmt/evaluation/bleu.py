"""BLEU (Papineni et al. 2002) as sacreBLEU computes it, on arrays."""

from collections.abc import Sequence

import numpy as np

from hybridmt.evaluation.ngrams import count_matches, count_ngrams, matched_ngrams
from hybridmt.evaluation.statistics import ratio
from hybridmt.text.ragged import Ragged

ORDER = 4


def bleu_statistics(output: Ragged, references: Sequence[Ragged]) -> np.ndarray:
    """Per sentence: the closest reference's length, the matches by order, and the n-grams by order."""
    # Being matched in any reference clips an n-gram at its highest count among them.
    matched = np.bitwise_or.reduce([matched_ngrams(output, reference, ORDER) for reference in references])
    lengths = np.sort([reference.lengths() for reference in references], axis=0)  # the shorter wins a tie
    closest = lengths[np.abs(lengths - output.lengths()).argmin(axis=0), np.arange(output.row_count)]
    return np.column_stack([closest, count_matches(output, matched, ORDER), count_ngrams(output, ORDER)])


def bleu(sums: np.ndarray, order: int = ORDER) -> np.ndarray:
    matches, ngrams = sums[..., 1 : 1 + order], sums[..., 1 + ORDER : 1 + ORDER + order]
    # NIST's smoothing: the k-th order without a match counts 1 / 2^k of one.
    smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=-1))
    precision = np.exp(np.log(smoothed / np.maximum(ngrams, 1)).mean(axis=-1))
    brevity_penalty = np.exp(np.minimum(1 - ratio(sums[..., 0], ngrams[..., 0]), 0))
    return np.where(matches.any(axis=-1) & ngrams.all(axis=-1), 100 * brevity_penalty * precision, 0.0)
