"""chrF (Popović 2015) as sacreBLEU computes it, on arrays."""

from collections.abc import Sequence

import numpy as np

from hybridmt.evaluation.ngrams import count_ngrams, count_shared
from hybridmt.evaluation.statistics import against_best_reference, ratio
from hybridmt.text.ragged import Ragged

ORDER = 6
BETA = 2


def chrf_statistics(output: Ragged, references: Sequence[Ragged]) -> np.ndarray:
    """Per sentence and order: the shared character n-grams, the output's, and the reference's."""
    by_reference = []
    for reference in references:
        wanted = count_ngrams(reference, ORDER)
        given = np.where(wanted > 0, count_ngrams(output, ORDER), 0)
        by_reference.append(np.hstack([count_shared(output, reference, ORDER), given, wanted]))
    return against_best_reference(by_reference, chrf)


def chrf(sums: np.ndarray) -> np.ndarray:
    shared, given, wanted = np.split(sums, 3, axis=-1)
    orders = (given > 0).sum(axis=-1)
    precision = ratio(ratio(shared, given).sum(axis=-1), orders)
    recall = ratio(ratio(shared, wanted).sum(axis=-1), orders)
    return 100 * ratio((1 + BETA**2) * precision * recall, BETA**2 * precision + recall)
