"""Phrase extraction: every pair of spans that is consistent with the word links (Koehn 2010, chapter 5)."""

from typing import NamedTuple

import numpy as np

from hybridmt.runtime.kernels import inlined, inner, kernel
from hybridmt.runtime.parallel import shard_ranges, thread_map
from hybridmt.smt.phrases.table import DISCONTINUOUS, MONOTONE, ORIENTATIONS, SWAP
from hybridmt.text.ragged import offsets_of

MAX_PHRASE_LENGTH = 8  # the links inside a pair are the bits of an 8 by 8 grid
_SHARD_PAIRS = 5000

OCCURRENCE = np.dtype(
    [
        ("grid", "<u8"),  # bit 8 * t + s is set where the pair's target word t is linked to its source word s
        ("source_start", "<u4"),  # among all tokens of the corpus
        ("target_start", "<u4"),
        ("source_length", "u1"),
        ("target_length", "u1"),
        ("orientations", "u1"),  # ORIENTATIONS * (to the previous phrase) + (to the next)
    ]
)


class LinkedCorpus(NamedTuple):
    """Word links between positions among all tokens of each side."""

    source_offsets: np.ndarray  # of the sentences
    target_offsets: np.ndarray
    link_offsets: (
        np.ndarray
    )  # source token s is linked to linked_targets[link_offsets[s] : link_offsets[s + 1]]
    linked_targets: np.ndarray  # ascending for each source token
    first_source: np.ndarray  # per target token, the first and last source token linked to it; -1 if none
    last_source: np.ndarray

    @classmethod
    def from_links(
        cls, source_offsets: np.ndarray, target_offsets: np.ndarray, sources: np.ndarray, targets: np.ndarray
    ) -> "LinkedCorpus":
        """From links that are sorted by source position, then by target position."""
        last = np.full(target_offsets[-1], -1)
        np.maximum.at(last, targets, sources)
        first = last.copy()
        np.minimum.at(first, targets, sources)
        link_offsets = offsets_of(np.bincount(sources, minlength=source_offsets[-1]))
        return cls(source_offsets, target_offsets, link_offsets, targets, first, last)


def extract(corpus: LinkedCorpus, max_length: int, threads: int) -> np.ndarray:
    """An OCCURRENCE for each consistent pair of spans, in corpus order."""
    shards = shard_ranges(len(corpus.source_offsets) - 1, _SHARD_PAIRS)
    nowhere = np.empty(0, dtype=OCCURRENCE)

    def run(job: tuple[range, np.ndarray]) -> int:
        return _extract(corpus, job[0].start, job[0].stop, max_length, job[1])

    # Counting first lets every shard write straight into its part of one array.
    offsets = offsets_of(list(thread_map(run, [(shard, nowhere) for shard in shards], threads)))
    occurrences = np.empty(offsets[-1], dtype=OCCURRENCE)
    list(thread_map(run, zip(shards, np.split(occurrences, offsets[1:-1]), strict=False), threads))
    return occurrences


@kernel
def _extract(corpus: LinkedCorpus, first: int, last: int, max_length: int, found: np.ndarray) -> int:
    """Count the occurrences in sentence pairs `first:last`, and describe them if `found` has room."""
    count = 0
    for pair in range(first, last):
        source_limit = corpus.source_offsets[pair + 1]
        for start in range(corpus.source_offsets[pair], source_limit):
            low, high = corpus.target_offsets[pair + 1], -1  # the target tokens linked to the source span
            for end in range(start + 1, min(start + max_length, source_limit) + 1):
                if corpus.link_offsets[end] > corpus.link_offsets[end - 1]:
                    low = min(low, corpus.linked_targets[corpus.link_offsets[end - 1]])
                    high = max(high, corpus.linked_targets[corpus.link_offsets[end] - 1])
                if high - low >= max_length:
                    break
                if high >= 0 and _is_consistent(corpus, start, end, low, high + 1):
                    count = _widen(corpus, pair, start, end, low, high + 1, max_length, found, count)
    return count


@inlined
def _is_consistent(corpus: LinkedCorpus, start: int, end: int, target_start: int, target_end: int) -> bool:
    for target in range(target_start, target_end):
        if 0 <= corpus.first_source[target] < start or corpus.last_source[target] >= end:
            return False
    return True


@inner
def _widen(
    corpus: LinkedCorpus,
    pair: int,
    start: int,
    end: int,
    low: int,
    high: int,
    max_length: int,
    found: np.ndarray,
    count: int,
) -> int:
    """Pair the source span with `low:high`, and with each widening of that over unaligned target words."""
    lowest, highest = low, high
    while lowest > max(corpus.target_offsets[pair], high - max_length) and corpus.last_source[lowest - 1] < 0:
        lowest -= 1
    while (
        highest < min(corpus.target_offsets[pair + 1], low + max_length) and corpus.last_source[highest] < 0
    ):
        highest += 1
    for target_start in range(lowest, low + 1):
        for target_end in range(high, min(highest, target_start + max_length) + 1):
            if len(found):
                occurrence = found[count]
                occurrence["source_start"], occurrence["source_length"] = start, end - start
                occurrence["target_start"], occurrence["target_length"] = (
                    target_start,
                    target_end - target_start,
                )
                occurrence["grid"] = _grid(corpus, start, end, target_start)
                previous = _orientation(corpus, pair, start - 1, end, target_start - 1)
                following = _orientation(corpus, pair, end, start - 1, target_end)
                occurrence["orientations"] = ORIENTATIONS * previous + following
            count += 1
    return count


@inlined
def _grid(corpus: LinkedCorpus, start: int, end: int, target_start: int) -> int:
    grid = 0
    for source in range(start, end):
        for link in range(corpus.link_offsets[source], corpus.link_offsets[source + 1]):
            grid |= 1 << (MAX_PHRASE_LENGTH * (corpus.linked_targets[link] - target_start) + source - start)
    return grid


@inlined
def _orientation(corpus: LinkedCorpus, pair: int, in_order: int, out_of_order: int, target: int) -> int:
    """Word-based orientation: which of the span's two source neighbours is the target neighbour linked to?"""
    monotone, swap = (
        _is_linked(corpus, pair, in_order, target),
        _is_linked(corpus, pair, out_of_order, target),
    )
    if monotone == swap:
        return DISCONTINUOUS
    return MONOTONE if monotone else SWAP


@inner
def _is_linked(corpus: LinkedCorpus, pair: int, source: int, target: int) -> bool:
    """The places just before the two sentences count as linked, and so do those just after them."""
    if source < corpus.source_offsets[pair]:
        return target < corpus.target_offsets[pair]
    if source == corpus.source_offsets[pair + 1]:
        return target == corpus.target_offsets[pair + 1]
    for link in range(corpus.link_offsets[source], corpus.link_offsets[source + 1]):
        if corpus.linked_targets[link] == target:
            return True
    return False
