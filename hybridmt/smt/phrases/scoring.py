"""Scoring: from the occurrences of phrase pairs to translation and reordering probabilities."""

from typing import NamedTuple

import numpy as np

from hybridmt.corpora.ngrams import pack, run_starts, unpack
from hybridmt.runtime.kernels import inlined, inner, int64, kernel
from hybridmt.smt.phrases.extraction import MAX_PHRASE_LENGTH
from hybridmt.smt.phrases.lexicon import TokenWeights
from hybridmt.smt.phrases.table import LOG_FLOOR, ORIENTATIONS

_ORIENTATION_SMOOTHING = 0.5
_FIRST_COLUMN = 0x0101010101010101


class ScoredPairs(NamedTuple):
    """A row per distinct pair, by source phrase and then by falling count."""

    sources: np.ndarray
    targets: np.ndarray
    scores: np.ndarray
    counts: np.ndarray
    grids: np.ndarray
    orientations: np.ndarray  # as in OCCURRENCE; meaningful for the pairs that occur once
    repeated_reordering: np.ndarray  # a row per pair that occurs more often


def reordering_scores(orientation_counts: np.ndarray) -> np.ndarray:
    """Smoothed log probabilities from counts of shape (pairs, 2 directions, ORIENTATIONS)."""
    smoothed = orientation_counts + _ORIENTATION_SMOOTHING
    probs = smoothed / smoothed.sum(axis=2, keepdims=True)
    return np.log(probs).astype(np.float32).reshape(-1, 2 * ORIENTATIONS)


def score_pairs(
    occurrences: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    target_totals: np.ndarray,
    weights: TokenWeights,
) -> ScoredPairs:
    """Score all the pairs of some source phrases. `sources` and `targets` are the occurrences' trie nodes."""
    keys = pack(sources, targets)
    order = np.argsort(keys)
    keys = keys[order]
    firsts = np.flatnonzero(run_starts(keys))
    counts = np.diff(firsts, append=len(keys))
    sources, targets = unpack(keys[firsts])
    ranking = np.argsort(pack(sources, counts.max() - counts), kind="stable")
    firsts, counts, targets = firsts[ranking], counts[ranking], targets[ranking]

    scores = np.empty((len(firsts), 4), dtype=np.float32)
    scores[:, 0] = np.log(counts / target_totals[targets])
    scores[:, 2] = np.log(counts / np.bincount(sources - sources[0], counts)[sources - sources[0]])
    chosen = np.empty(len(firsts), dtype=np.int64)
    orientation_counts = np.zeros((np.count_nonzero(counts > 1), 2, ORIENTATIONS), dtype=np.int32)
    scratch = np.empty((counts.max(), 2), dtype=np.int64)
    occurrences = occurrences.take(order)
    _summarise(occurrences, firsts, counts, weights, scratch, scores, chosen, orientation_counts)
    return ScoredPairs(
        sources,
        targets,
        np.maximum(scores, LOG_FLOOR, out=scores),
        counts.astype(np.float32),
        occurrences["grid"][chosen],
        occurrences["orientations"][chosen],
        reordering_scores(orientation_counts),
    )


@kernel
def _summarise(
    occurrences: np.ndarray,
    firsts: np.ndarray,
    counts: np.ndarray,
    weights: TokenWeights,
    scratch: np.ndarray,
    scores: np.ndarray,
    chosen: np.ndarray,
    orientation_counts: np.ndarray,
) -> None:
    """Fill in each pair's lexical weights, its representative occurrence and its orientation counts."""
    repeated = 0
    for pair in range(len(firsts)):
        forward = backward = firsts[pair]
        if counts[pair] > 1:
            group = occurrences[firsts[pair] : firsts[pair] + counts[pair]]
            by_target, by_source = _commonest_links(group, scratch)
            forward, backward = forward + by_target, backward + by_source
            for member in range(len(group)):
                orientation_counts[repeated, 0, group[member]["orientations"] // ORIENTATIONS] += 1
                orientation_counts[repeated, 1, group[member]["orientations"] % ORIENTATIONS] += 1
            repeated += 1
        chosen[pair] = forward
        source, target = occurrences[backward], occurrences[forward]
        scores[pair, 1] = _span_sum(weights.source, source["source_start"], source["source_length"])
        scores[pair, 3] = _span_sum(weights.target, target["target_start"], target["target_length"])


@inlined
def _span_sum(values: np.ndarray, start: int, length: int) -> float:
    total = 0.0
    for position in range(int64(start), int64(start) + int64(length)):
        total += values[position]
    return total


@inner
def _commonest_links(group: np.ndarray, variants: np.ndarray) -> tuple[int, int]:
    """An occurrence with the pair's most frequent links, for each direction: they break ties differently."""
    distinct = 0  # variants holds an occurrence and a count for each distinct grid
    for member in range(len(group)):
        variant = 0
        while variant < distinct and group[variants[variant, 0]]["grid"] != group[member]["grid"]:
            variant += 1
        if variant == distinct:
            variants[variant, 0], variants[variant, 1] = member, 0
            distinct += 1
        variants[variant, 1] += 1
    by_target = by_source = most = 0
    for variant in range(distinct):
        member, count = variants[variant, 0], variants[variant, 1]
        if count > most:
            by_target, by_source, most = member, member, count
        elif count == most:
            grid = int64(group[member]["grid"])
            if _sorts_after(grid, int64(group[by_target]["grid"]), MAX_PHRASE_LENGTH, 0xFF):
                by_target = member
            if _sorts_after(grid, int64(group[by_source]["grid"]), 1, _FIRST_COLUMN):
                by_source = member
    return by_target, by_source


@inlined
def _sorts_after(grid: int, other: int, stride: int, line: int) -> bool:
    """Compare grids word by word, a word's links being an ascending list. Moses keeps the later grid."""
    for word in range(MAX_PHRASE_LENGTH):
        ours, theirs = (grid >> (stride * word)) & line, (other >> (stride * word)) & line
        if ours != theirs:
            first_difference = (ours ^ theirs) & -(ours ^ theirs)
            # Whoever lacks that link comes later, unless its list ends there.
            return bool(theirs < first_difference if ours & first_difference else ours > first_difference)
    return False
