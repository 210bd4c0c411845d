"""Word classes by the exchange algorithm (Kneser and Ney 1993).

Each word in turn moves to the class under which a bigram model of classes finds the text likeliest.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hybridmt.runtime.kernels import inlined, kernel
from hybridmt.text.ragged import Ragged
from hybridmt.text.vocabulary import RESERVED

if TYPE_CHECKING:
    from scipy.sparse import csr_array

RARE = 0  # the class of all words that are too rare to place, and of unknown ones
_BOUNDARY, _FIRST_CLASS = 1, 2  # the same numbers serve as ranks of words
_MOST_WORDS, _LEAST_COUNT = 30_000, 10
_PASSES = 4


class _Side(NamedTuple):
    """The bigrams as seen from one of their two words."""

    offsets: np.ndarray  # word w has the neighbours offsets[w] : offsets[w + 1]
    neighbours: np.ndarray
    counts: np.ndarray
    by_class: np.ndarray  # [neighbour's class, own class]
    of_word: np.ndarray  # the current word's count of neighbours in each class


def cluster_words(
    text: Ragged, classes: int, least_count: int = _LEAST_COUNT, passes: int = _PASSES
) -> np.ndarray:
    """The class of each word id up to the text's highest: RARE, or 1 to `classes`."""
    from scipy.sparse import coo_array  # translating needs only RARE from here

    counts = np.bincount(text.values, minlength=RESERVED)
    words = np.argsort(-counts, kind="stable")[: min(_MOST_WORDS, np.count_nonzero(counts >= least_count))]
    ranks = np.full(len(counts), RARE, dtype=np.int32)
    ranks[words] = _FIRST_CLASS + np.arange(len(words))
    tokens = np.insert(ranks[text.values], text.offsets, _BOUNDARY)
    size, width = _FIRST_CLASS + len(words), _FIRST_CLASS + max(classes, 1)
    ones = np.ones(len(tokens) - 1, dtype=np.int32)
    bigrams = coo_array((ones, (tokens[:-1], tokens[1:])), shape=(size, size)).tocsr()

    # The commonest words start in classes of their own, and all others in the last.
    class_of = np.minimum(np.arange(size, dtype=np.int32), width - 1)
    after, before = _side(bigrams, class_of, width), _side(bigrams.T.tocsr(), class_of, width)
    totals = after.by_class.sum(axis=0)
    n_log_n = np.arange(len(tokens), dtype=np.float64)
    n_log_n[1:] *= np.log(n_log_n[1:])
    for _ in range(passes):
        _exchange(class_of, after, before, totals, n_log_n, np.empty(width))
    return np.maximum(class_of[ranks] - _BOUNDARY, RARE)


def _side(bigrams: "csr_array", class_of: np.ndarray, width: int) -> _Side:
    by_class = np.zeros((width, width), dtype=np.int32)
    np.add.at(
        by_class, (class_of[bigrams.indices], np.repeat(class_of, np.diff(bigrams.indptr))), bigrams.data
    )
    offsets, neighbours = bigrams.indptr.astype(np.int64), bigrams.indices.astype(np.int32)
    return _Side(offsets, neighbours, bigrams.data, by_class, np.zeros(width, dtype=np.int32))


@kernel
def _exchange(
    class_of: np.ndarray,
    after: _Side,
    before: _Side,
    totals: np.ndarray,
    n_log_n: np.ndarray,
    gains: np.ndarray,
) -> None:
    """One pass. The log likelihood is the sum of n log n over pairs of classes, less twice over classes."""
    for word in range(_FIRST_CLASS, len(class_of)):
        _count_neighbours(before, word, class_of)
        count, repeats = _count_neighbours(after, word, class_of)
        _move(after, before, class_of[word], repeats, -1)
        totals[class_of[word]] -= count
        for own in range(len(gains)):
            gains[own] = 2 * (n_log_n[totals[own]] - n_log_n[totals[own] + count])
            # Both sides add to the pair of a class with itself, which `_add_gains` takes one at a time.
            pair, right, left = after.by_class[own, own], after.of_word[own], before.of_word[own]
            gains[own] += n_log_n[pair + right + left + repeats] + n_log_n[pair]
            gains[own] -= n_log_n[pair + right] + n_log_n[pair + left]
        _add_gains(after, n_log_n, gains)
        _add_gains(before, n_log_n, gains)
        for own in range(_FIRST_CLASS, len(gains)):
            if gains[own] > gains[class_of[word]]:
                class_of[word] = own
        _move(after, before, class_of[word], repeats, 1)
        totals[class_of[word]] += count


@inlined
def _count_neighbours(side: _Side, word: int, class_of: np.ndarray) -> tuple[int, int]:
    """Fill `of_word`, leaving the word itself out. Returns its count, and how often it follows itself."""
    for other in range(len(side.of_word)):
        side.of_word[other] = 0
    count = repeats = 0
    for at in range(side.offsets[word], side.offsets[word + 1]):
        count += side.counts[at]
        if side.neighbours[at] == word:
            repeats = side.counts[at]
        else:
            side.of_word[class_of[side.neighbours[at]]] += side.counts[at]
    return count, repeats


@inlined
def _move(after: _Side, before: _Side, own: int, repeats: int, sign: int) -> None:
    """Put the current word into a class, or take it out."""
    for side, opposite in ((after, before), (before, after)):
        side.by_class[own, own] += sign * repeats
        for other in range(len(side.of_word)):
            if side.of_word[other]:
                side.by_class[other, own] += sign * side.of_word[other]
                opposite.by_class[own, other] += sign * side.of_word[other]


@inlined
def _add_gains(side: _Side, n_log_n: np.ndarray, gains: np.ndarray) -> None:
    for other in range(len(gains)):
        count = side.of_word[other]
        if count:
            pairs = side.by_class[other]
            for own in range(len(gains)):
                gains[own] += n_log_n[pairs[own] + count] - n_log_n[pairs[own]]
