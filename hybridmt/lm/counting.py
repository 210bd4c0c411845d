"""Counting n-grams in partitions that can be smoothed one by one.

A partition has the n-grams whose contexts end in certain words. That keeps together an n-gram, the others
with its context, its suffixes down to the bigram, and all that extend it to the left.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hybridmt.lm.ngrams import MAX_ORDER
from hybridmt.runtime.kernels import int64, kernel
from hybridmt.text.ragged import Ragged
from hybridmt.text.vocabulary import END, START

# A token, then those before it, nearest first. <s> fills what is left at the start of a sentence.
WINDOW = np.dtype([("words", "<i4", (MAX_ORDER,))])
# `context` and `suffix` count within the partition. A bigram's suffix is its last word.
_NGRAM = np.dtype([("context", "<i4"), ("word", "<i4"), ("suffix", "<i4"), ("count", "<i4")], align=True)


class Level(NamedTuple):
    """A partition's n-grams of one length, sorted by their contexts read backwards, and then by word."""

    ngrams: np.ndarray  # _NGRAM
    shorter: np.ndarray  # for each context, the one that lacks its first word


def windows_of(sentences: Ragged) -> np.ndarray:
    """A WINDOW for each word and for each sentence's end."""
    windows = np.empty((len(sentences.values) + sentences.row_count, MAX_ORDER), dtype=np.int32)
    _fill_windows(sentences, windows)
    return windows.reshape(-1).view(WINDOW)


@kernel
def _fill_windows(sentences: Ragged, windows: np.ndarray) -> None:
    for sentence in range(len(sentences.offsets) - 1):
        start, end = sentences.offsets[sentence], sentences.offsets[sentence + 1]
        for token in range(start, end + 1):
            window = windows[token + sentence]
            window[0] = sentences.values[token] if token < end else END
            for back in range(1, MAX_ORDER):
                window[back] = sentences.values[token - back] if token - back >= start else START


class _Groups(NamedTuple):
    """Windows by context. Those of one context are sorted by their token."""

    rows: np.ndarray
    offsets: np.ndarray


def count_levels(partition: np.ndarray, order: int) -> Iterator[Level]:
    """The distinct bigrams, then trigrams and so on, with how often each occurs."""
    windows = partition.view(np.int32).reshape(-1, MAX_ORDER)
    size, word_limit = len(windows), int(windows.max(initial=0)) + 1
    ngram_of_row = windows[:, 0].copy()
    keys = ngram_of_row.astype(np.int64) << 32 | np.arange(size)
    keys.sort()
    groups = _Groups(keys.astype(np.int32), np.array([0, size], dtype=np.int32))
    for back in range(1, order):
        keys = keys[: groups.offsets[-1]]
        _fill_keys(windows, back, word_limit, groups, keys)
        keys.sort()
        level = Level(np.empty(len(keys), dtype=_NGRAM), np.empty(len(keys), dtype=np.int32))
        finer = _Groups(np.empty(len(keys), dtype=np.int32), np.empty(len(keys) + 1, dtype=np.int32))
        ngrams, contexts = _split(windows, word_limit, groups, keys, ngram_of_row, level, finer)
        groups = _Groups(finer.rows, finer.offsets[: contexts + 1])
        yield Level(level.ngrams[:ngrams], level.shorter[:contexts])


@kernel
def _fill_keys(windows: np.ndarray, back: int, word_limit: int, groups: _Groups, keys: np.ndarray) -> None:
    """Keys that sort by group, by one more word of context, and by place in the group.

    A group gets a range of keys in proportion to its size, so that all three always fit into one integer.
    """
    for group in range(len(groups.offsets) - 1):
        start, end = int64(groups.offsets[group]), int64(groups.offsets[group + 1])
        for place in range(end - start):
            word = windows[groups.rows[start + place], back]
            keys[start + place] = start * word_limit + word * (end - start) + place


@kernel
def _split(
    windows: np.ndarray,
    word_limit: int,
    groups: _Groups,
    keys: np.ndarray,
    ngram_of_row: np.ndarray,
    level: Level,
    finer: _Groups,
) -> tuple[int, int]:
    """Read the longer contexts and their n-grams off the sorted keys, and return how many there are."""
    ngrams = contexts = kept = 0
    for group in range(len(groups.offsets) - 1):
        start, end = int64(groups.offsets[group]), int64(groups.offsets[group + 1])
        last_word = last_suffix = -1
        for index in range(start, end):
            word, place = divmod(keys[index] - start * word_limit, end - start)
            row = groups.rows[start + place]
            if word != last_word:
                level.shorter[contexts], finer.offsets[contexts] = group, kept
                contexts += 1
                last_word, last_suffix = word, -1
            if ngram_of_row[row] != last_suffix:
                last_suffix = ngram_of_row[row]
                ngram = level.ngrams[ngrams]
                ngram["context"], ngram["word"] = contexts - 1, windows[row, 0]
                ngram["suffix"], ngram["count"] = last_suffix, 0
                ngrams += 1
            level.ngrams[ngrams - 1]["count"] += 1
            ngram_of_row[row] = ngrams - 1
            finer.rows[kept] = row
            kept += word != START  # nothing comes before it
    finer.offsets[contexts] = kept
    return ngrams, contexts
