"""Phrase extraction: every pair of spans that is consistent with the word links (Koehn 2010, chapter 5)."""

from typing import NamedTuple

import numpy as np

from hybridmt.runtime.hashing import mix
from hybridmt.runtime.kernels import inlined, int64, kernel
from hybridmt.smt.phrases.blocks import Blocks, block_of
from hybridmt.smt.phrases.lexicon import LinkCounts, TokenWeights
from hybridmt.smt.phrases.shards import Shard
from hybridmt.smt.phrases.table import DISCONTINUOUS, MONOTONE, ORIENTATIONS, SWAP
from hybridmt.text.ragged import offsets_of

MAX_PHRASE_LENGTH = 8  # the links inside a pair are the bits of an 8 by 8 grid
USUAL_OCCURRENCES = 5  # per source token, and seldom exceeded

OCCURRENCE = np.dtype(
    [
        ("grid", "<i8"),  # bit 8 * t + s is set where the pair's target word t is linked to its source word s
        ("source_hash", "<i8"),  # of its words
        ("source_start", "<u4"),  # among all tokens of the corpus
        ("target_start", "<u4"),
        ("source_weight", "<f4"),  # log lex(f|e)
        ("target_weight", "<f4"),
        ("source_block", "<i2"),
        ("target_block", "<i2"),
        ("source_length", "u1"),
        ("target_length", "u1"),
        ("orientations", "u1"),  # ORIENTATIONS * (to the previous phrase) + (to the next)
    ],
    align=True,
)


class LinkedCorpus(NamedTuple):
    """Word links between positions among all tokens of each side of a shard."""

    source_offsets: np.ndarray  # of the sentences
    target_offsets: np.ndarray
    link_offsets: np.ndarray  # token s is linked to linked_targets[link_offsets[s] : link_offsets[s + 1]]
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


class Extractor(NamedTuple):
    """What all shards share."""

    link_counts: LinkCounts
    source_blocks: Blocks
    target_blocks: Blocks
    max_length: int


def extract(extractor: Extractor, shard: Shard) -> np.ndarray:
    """An OCCURRENCE for each consistent pair of spans, in corpus order."""
    linked = shard.linked_tokens()
    corpus = LinkedCorpus.from_links(shard.source.offsets, shard.target.offsets, *linked)
    found = np.empty(USUAL_OCCURRENCES * len(shard.source.values), dtype=OCCURRENCE)
    while (count := _extract(corpus, extractor.max_length, found)) > len(found):
        found = np.empty(count, dtype=OCCURRENCE)
    weights = extractor.link_counts.token_weights(shard, *linked)
    _describe(found[:count], shard, weights, extractor.source_blocks, extractor.target_blocks)
    return found[:count]


@kernel
def _describe(
    found: np.ndarray, shard: Shard, weights: TokenWeights, source_blocks: Blocks, target_blocks: Blocks
) -> None:
    """Note all that is needed of each occurrence's words, now that they are at hand."""
    for number in range(len(found)):
        occurrence = found[number]
        start, target_start = int64(occurrence["source_start"]), int64(occurrence["target_start"])
        end, target_end = start + occurrence["source_length"], target_start + occurrence["target_length"]
        hashed, source_weight, target_weight = 0, 0.0, 0.0
        for source in range(start, end):
            hashed = mix(hashed, shard.source.values[source])
            source_weight += weights.source[source]
        for target in range(target_start, target_end):
            target_weight += weights.target[target]
        occurrence["source_hash"] = hashed
        occurrence["source_weight"], occurrence["target_weight"] = source_weight, target_weight
        occurrence["source_block"] = block_of(source_blocks, shard.source.values, start, end)
        occurrence["target_block"] = block_of(target_blocks, shard.target.values, target_start, target_end)
        occurrence["source_start"] = shard.first_source + start
        occurrence["target_start"] = shard.first_target + target_start


@kernel
def _extract(corpus: LinkedCorpus, max_length: int, found: np.ndarray) -> int:
    """Count the occurrences, and note the spans and links of as many as `found` has room for."""
    count = 0
    for pair in range(len(corpus.source_offsets) - 1):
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


@inlined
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
        grid = _grid(corpus, start, end, target_start)
        previous = _orientation(corpus, pair, start - 1, end, target_start - 1)
        for target_end in range(high, min(highest, target_start + max_length) + 1):
            if count < len(found):
                occurrence, following = found[count], _orientation(corpus, pair, end, start - 1, target_end)
                occurrence["source_start"], occurrence["target_start"] = start, target_start
                occurrence["source_length"] = end - start
                occurrence["target_length"] = target_end - target_start
                occurrence["grid"], occurrence["orientations"] = grid, ORIENTATIONS * previous + following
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


@inlined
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
