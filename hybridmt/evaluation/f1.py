"""The n-gram F1 of Biçici (2011), pooled over the features of 1 to N tokens."""

from collections.abc import Sequence

import numpy as np

from hybridmt.corpora.ngrams import pack
from hybridmt.evaluation.ngrams import count_ngrams, count_shared
from hybridmt.evaluation.statistics import against_best_reference, ratio
from hybridmt.text.ragged import Ragged, offsets_of

ORDER = 4
LONGEST_GAP = 3


def f1_statistics(
    output: Ragged, references: Sequence[Ragged], order: int = ORDER, *, gapped: bool = False
) -> np.ndarray:
    """Per sentence and order: the shared features, then the output's and the reference's together."""
    count = _count_gapped if gapped else _count_contiguous
    by_reference = [count(output, reference, order) for reference in references]
    return against_best_reference(by_reference, lambda sums: f1(sums, order))


def f1(sums: np.ndarray, order: int = ORDER) -> np.ndarray:
    shared, features = (half[..., :order].sum(axis=-1) for half in np.split(sums, 2, axis=-1))
    return ratio(2 * shared, features)


def _count_contiguous(output: Ragged, reference: Ragged, order: int) -> np.ndarray:
    features = count_ngrams(output, order) + count_ngrams(reference, order)
    return np.hstack([count_shared(output, reference, order), features])


def _count_gapped(output: Ragged, reference: Ragged, order: int) -> np.ndarray:
    both, sentences = Ragged.concatenate([output, reference]), output.row_count
    counts = np.zeros((sentences, 2, order), dtype=np.int64)
    for size in range(1, order + 1):
        features = _gapped_features(both, size)
        given, wanted = features.span(range(sentences)), features.span(range(sentences, 2 * sentences))
        counts[:, 0, size - 1] = count_shared(given, wanted, 1)[:, 0]
        counts[:, 1, size - 1] = given.lengths() + wanted.lengths()
    return counts.reshape(sentences, 2 * order)


def _gapped_features(text: Ragged, size: int) -> Ragged:
    """An id for each choice of `size` tokens with at most one gap. The gap leaves no mark on the id."""
    steps = np.arange(size)
    gaps = [steps + gap * (steps >= cut) for cut in range(1, size) for gap in range(1, LONGEST_GAP + 1)]
    shapes = np.array([steps, *gaps])
    rows = np.repeat(np.arange(text.row_count), text.lengths())
    room = text.offsets[rows + 1] - np.arange(len(rows))
    starts, shape = np.nonzero(shapes[:, -1] < room[:, None])
    ids = np.zeros(len(starts), dtype=np.int64)
    for step in steps:
        ids = np.unique(pack(ids, text.values[starts + shapes[shape, step]]), return_inverse=True)[1]
    return Ragged(ids.astype(np.int32), offsets_of(np.bincount(rows[starts], minlength=text.row_count)))
