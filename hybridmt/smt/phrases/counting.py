"""Counting: from all the occurrences of some target phrases to their distinct pairs."""

from typing import NamedTuple

import numpy as np

from hybridmt.core.numbering import Numbering, grouped
from hybridmt.runtime.hashing import mix
from hybridmt.runtime.kernels import inlined, inner, kernel
from hybridmt.smt.phrases.extraction import MAX_PHRASE_LENGTH
from hybridmt.smt.phrases.table import ORIENTATIONS
from hybridmt.smt.phrases.tries import Numbered, number_spans
from hybridmt.text.ragged import Ragged

_FIRST_COLUMN = 0x0101010101010101

PAIR = np.dtype(
    [
        ("source_start", "<u4"),
        ("target", "<i4"),  # its node in the block, and later its rank among all targets of its length
        ("count", "<u4"),
        ("target_count", "<u4"),
        ("target_partners", "<u4"),  # how many pairs have this target
        ("source_weight", "<f4"),
        ("target_weight", "<f4"),
        ("links", "<i4"),  # these two rows are filled in when the blocks are joined
        ("reordering", "<i4"),
        ("source_length", "u1"),
        ("target_length", "u1"),
    ],
    align=True,
)


class Counted(NamedTuple):
    """A row per distinct pair."""

    pairs: np.ndarray
    source_blocks: np.ndarray
    grids: np.ndarray  # the commonest links
    orientation_counts: np.ndarray  # [pair, ORIENTATIONS * direction + orientation]
    orientation_hashes: np.ndarray


def count_pairs(occurrences: np.ndarray, target_tokens: np.ndarray) -> tuple[Counted, Numbered]:
    """The pairs, and the trie of their targets."""
    targets = number_spans(target_tokens, occurrences["target_start"], occurrences["target_length"])
    # Two of 100,000 pairs have the same 64 bits once in four thousand million blocks.
    numbering = Numbering(len(occurrences))
    groups = grouped(numbering.numbers(occurrences["source_hash"] + targets.nodes), len(numbering))
    counted = Counted(
        np.empty(groups.row_count, dtype=PAIR),
        np.empty(groups.row_count, dtype=np.int32),
        np.empty(groups.row_count, dtype=np.int64),
        np.zeros((groups.row_count, 2 * ORIENTATIONS), dtype=np.uint32),
        np.empty(groups.row_count, dtype=np.int64),
    )
    variants = np.empty((groups.lengths().max(), 2), dtype=np.int64)
    totals = np.zeros((len(targets.trie.keys), 2), dtype=np.uint32)
    _summarise(occurrences, occurrences["grid"].copy(), targets.nodes, groups, variants, totals, counted)
    return counted, targets


@kernel
def _summarise(
    occurrences: np.ndarray,
    grids: np.ndarray,
    targets: np.ndarray,
    groups: Ragged,
    variants: np.ndarray,
    totals: np.ndarray,
    counted: Counted,
) -> None:
    for number in range(len(counted.pairs)):
        pair, group = (
            counted.pairs[number],
            groups.values[groups.offsets[number] : groups.offsets[number + 1]],
        )
        forward = backward = group[0]
        if len(group) > 1:
            forward, backward = _commonest_links(grids, group, variants)
        chosen = occurrences[forward]
        pair["source_start"], pair["source_length"] = chosen["source_start"], chosen["source_length"]
        pair["target"], pair["target_length"] = targets[forward], chosen["target_length"]
        pair["source_weight"] = occurrences[backward]["source_weight"]
        pair["target_weight"] = chosen["target_weight"]
        pair["count"] = len(group)
        counted.source_blocks[number], counted.grids[number] = chosen["source_block"], grids[forward]
        totals[targets[forward], 0] += len(group)
        totals[targets[forward], 1] += 1
        for member in group:
            orientations = occurrences[member]["orientations"]
            counted.orientation_counts[number, orientations // ORIENTATIONS] += 1
            counted.orientation_counts[number, ORIENTATIONS + orientations % ORIENTATIONS] += 1
    for number in range(len(counted.pairs)):
        pair, hashed = counted.pairs[number], 0
        pair["target_count"], pair["target_partners"] = totals[pair["target"], 0], totals[pair["target"], 1]
        for orientation in range(2 * ORIENTATIONS):
            hashed = mix(hashed, counted.orientation_counts[number, orientation])
        counted.orientation_hashes[number] = hashed


@inner
def _commonest_links(grids: np.ndarray, group: np.ndarray, variants: np.ndarray) -> tuple[int, int]:
    """An occurrence with the pair's most frequent links, for each direction: they break ties differently."""
    distinct = 0  # variants holds an occurrence and a count for each distinct grid
    for member in group:
        variant = 0
        while variant < distinct and grids[variants[variant, 0]] != grids[member]:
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
            grid = grids[member]
            if _sorts_after(grid, grids[by_target], MAX_PHRASE_LENGTH, 0xFF):
                by_target = member
            if _sorts_after(grid, grids[by_source], 1, _FIRST_COLUMN):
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
