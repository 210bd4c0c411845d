"""Interpolated modified Kneser-Ney estimation (Chen and Goodman 1998), without pruning."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hybridmt.corpora.ngrams import ROOT, Trie, ngram_levels, run_starts, unpack
from hybridmt.lm.ngrams import MAX_ORDER, NGrams
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.progress import log, progress
from hybridmt.text.ragged import Ragged, offsets_of
from hybridmt.text.vocabulary import END, START, UNKNOWN

_FALLBACK_DISCOUNTS = np.array([0.0, 0.5, 1.0, 1.5])
_UNKNOWN_NODE, _START_NODE = 1 + UNKNOWN, 1 + START  # the lowest word ids are the first unigrams


class _Counted(NamedTuple):
    """The distinct n-grams of one length."""

    keys: np.ndarray
    counts: np.ndarray
    suffixes: np.ndarray  # the node of each n-gram without its first word


def estimate(sentences: Ragged, order: int) -> NGrams:
    """A model of these sentences. Its vocabulary is the words that occur in them."""
    if not 1 <= order <= MAX_ORDER:
        raise UserError(f"A language model's order is 1 to {MAX_ORDER}, not {order}.")
    if not len(sentences.values):
        raise UserError("There is no text to train a language model on. Check the input files.")
    with progress("Estimating the language model", 2 * order) as advance:
        levels = []
        for level in _count(sentences, order):
            levels.append(level)
            advance(1)
        offsets = 1 + offsets_of([len(level.keys) for level in levels])
        probs = np.empty(offsets[-1], dtype=np.float32)
        probs[ROOT] = 1 / (len(levels[0].keys) - 1)  # uniform over all that can be predicted: not <s>
        backoffs = np.ones_like(probs)
        fell_back = []
        for length, (counts, tallied) in enumerate(_adjusted_counts(levels, offsets), start=1):
            discounts = _discounts(tallied)
            if discounts is None:
                discounts = _FALLBACK_DISCOUNTS
                fell_back.append(str(length))
            _interpolate(levels[length - 1], counts, discounts, probs, backoffs, offsets[length - 1])
            advance(1)
    if fell_back:
        log.info(
            "Too little text for Kneser-Ney discounts of order %s: using fallback ones.", ", ".join(fell_back)
        )
    probs[_START_NODE] = backoffs[ROOT] = 1
    with np.errstate(divide="ignore"):  # a discount of 0 can leave nothing to back off with
        logs = [np.maximum(np.log10(values), -99) for values in (probs, backoffs)]
    return NGrams(Trie.from_levels([level.keys for level in levels]), offsets, *logs)


def _with_markers(sentences: Ragged, order: int) -> tuple[np.ndarray, np.ndarray]:
    """The text with <s> and </s> around each sentence, and the longest n-gram from each position.

    One <unk> follows the text, so that it has a unigram.
    """
    offsets = offsets_of(sentences.lengths() + 2)
    tokens = np.full(offsets[-1] + 1, UNKNOWN, dtype=np.int32)
    reach = np.full(len(tokens), order, dtype=np.int8)
    for distance in range(order - 1, 0, -1):
        reach[(offsets[1:] - distance)[offsets[1:] - distance >= offsets[:-1]]] = distance
    reach[-1] = 1
    is_word = np.ones(len(tokens), dtype=np.bool_)
    is_word[offsets] = is_word[offsets[1:] - 1] = False
    tokens[is_word] = sentences.values
    tokens[offsets[:-1]], tokens[offsets[1:] - 1] = START, END
    return tokens, reach


def _count(sentences: Ragged, order: int) -> Iterator[_Counted]:
    tokens, reach = _with_markers(sentences, order)
    shorter_at = np.full(len(tokens) + 1, ROOT, dtype=np.int32)
    for level in ngram_levels(tokens, reach):
        firsts = np.flatnonzero(run_starts(level.nodes))
        counts = np.diff(firsts, append=len(level.nodes)).astype(np.int32)
        yield _Counted(level.keys, counts, shorter_at[1:][level.starts[firsts]])
        shorter_at[level.starts] = level.nodes


def _adjusted_counts(levels: list[_Counted], offsets: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each level, the counts to smooth, and how many n-grams have the counts 0 to 4.

    Below the top order, an n-gram counts once per distinct word before it, unless it begins with <s>.
    """
    last = ROOT
    for number, level in enumerate(levels):
        counts = level.counts
        if number + 1 < len(levels):
            continuations = np.bincount(levels[number + 1].suffixes - offsets[number], minlength=len(counts))
            counts = np.where(continuations > 0, continuations, counts)
        if number == 0:
            counts[[_UNKNOWN_NODE - 1, _START_NODE - 1]] = 0
        tally = np.bincount(np.minimum(counts, 5), minlength=6)
        # lmplz tallies one n-gram of each order by its raw count: the last when they are sorted by suffix.
        # Doing likewise gives its discounts on small texts too.
        for index in np.flatnonzero(level.suffixes == last)[-1:]:
            tally[min(counts[index], 5)] -= 1
            tally[min(level.counts[index], 5)] += 1
            last = offsets[number] + index
        yield counts, tally[:5]


def _discounts(tally: np.ndarray) -> np.ndarray | None:
    """What to take off counts of 0, 1, 2 and more; None where the counts of counts do not define it."""
    if not tally[1:4].all():
        return None
    counts = np.arange(1, 4)
    discounts = counts - (counts + 1) * tally[1] / (tally[1] + 2 * tally[2]) * tally[2:5] / tally[1:4]
    return np.append(0.0, discounts) if (discounts >= 0).all() else None


def _interpolate(
    level: _Counted,
    counts: np.ndarray,
    discounts: np.ndarray,
    probs: np.ndarray,
    backoffs: np.ndarray,
    first_node: int,
) -> None:
    """Fill in the level's probabilities and its contexts' back-off weights."""
    contexts, _ = unpack(level.keys)
    firsts = np.flatnonzero(run_starts(contexts))
    sizes = np.diff(firsts, append=len(contexts))
    taken = discounts[np.minimum(counts, 3)]
    totals = np.add.reduceat(counts, firsts, dtype=np.float64)
    backoffs[contexts[firsts]] = np.add.reduceat(taken, firsts) / totals
    discounted = (counts - taken) / np.repeat(totals, sizes)
    probs[first_node : first_node + len(counts)] = discounted + backoffs[contexts] * probs[level.suffixes]
