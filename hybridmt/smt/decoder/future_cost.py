"""Future costs: an estimate of the score that a hypothesis has yet to gain (Koehn 2010, section 6.3)."""

import numpy as np

from hybridmt.corpora.ngrams import MISSING
from hybridmt.runtime.kernels import inlined, inner
from hybridmt.text.ragged import Ragged


@inner
def fill_span_estimates(phrase_at: np.ndarray, best: Ragged, options: np.ndarray, spans: np.ndarray) -> None:
    """spans[start, end]: the best sum of options' estimates over all ways to cut that span into phrases."""
    length, width = phrase_at.shape
    for start in range(length, -1, -1):
        spans[start, start] = 0
        for end in range(start + 1, length + 1):
            spans[start, end] = -np.inf
        for cut in range(start + 1, min(start + width, length) + 1):
            phrase = phrase_at[start, cut - start - 1]
            if phrase != MISSING:
                first = options[best.values[best.offsets[phrase]]]["estimate"]
                for end in range(cut, length + 1):
                    spans[start, end] = max(spans[start, end], first + spans[cut, end])


@inlined
def future_score(spans: np.ndarray, gap: int, window: int, length: int) -> float:
    """The sum of the estimates of all stretches that the coverage leaves open."""
    total, start = 0.0, gap
    for position in range(gap, length):
        if not window:
            break
        if window & 1:
            total += spans[start, position]
            start = position + 1
        window >>= 1
    return total + spans[start, length]
