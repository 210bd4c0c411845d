"""The E step for both directions at once: a link counts as far as the two models agree on it."""

from typing import NamedTuple

import numpy as np

from hybridmt.align.hmm import (
    FAR,
    JUMP_ROWS,
    Lattice,
    Sentences,
    Shape,
    forward_backward,
    model1,
    new_lattice,
    new_sentences,
)
from hybridmt.runtime.kernels import inlined, inner, kernel
from hybridmt.runtime.simd import LANES, load, new_rows, splat, store, zero_up_to
from hybridmt.text.ragged import Ragged, offsets_of

_NEGLIGIBLE = 1e-4
_LENGTH_CLASSES = np.array([*range(1, 12), 12, 14, 16, 18, 21, 24, 28, 32, 37, 43, 50, 60, 75, 100, 150, 250])


class Side(NamedTuple):
    """The parameters that go with one language's words."""

    normaliser: np.ndarray  # turns a slot's weight into p(the other word | this word)
    null_emission: np.ndarray  # the weight of this word coming from no word
    jumps: np.ndarray  # the jump table of the HMM that observes this side


class Model(NamedTuple):
    """Both directions learn from the same link counts, so one weight a slot serves both."""

    weights: np.ndarray
    source: Side
    target: Side


class Shard(NamedTuple):
    """No sentence may be empty."""

    source: Ragged
    target: Ragged
    slots: np.ndarray  # by cell


class Counts(NamedTuple):
    """Expected links, and the expected jumps of the HMM that observes each side."""

    by_slot: np.ndarray
    by_source_word: np.ndarray
    by_target_word: np.ndarray
    jumps: np.ndarray


def new_counts(model: Model) -> Counts:
    by_word = (np.zeros(len(side.normaliser)) for side in (model.source, model.target))
    return Counts(
        np.zeros(len(model.weights), np.float32),
        next(by_word),
        next(by_word),
        np.zeros((2, JUMP_ROWS, FAR + 1)),
    )


class _Batches(NamedTuple):
    """A shard's pairs, `LANES` at a time, and the memory for one such batch."""

    pairs: np.ndarray  # sorted so that a batch's lengths are alike
    first_cells: np.ndarray  # by pair
    weights: np.ndarray  # by source token and target token, then by lane
    source: Sentences
    target: Sentences
    lattice: Lattice
    shares: np.ndarray  # of a link, for the cells of one source token
    linked: np.ndarray  # their sums: for each target token, and last for that source token


def _batches(shard: Shard) -> _Batches:
    heights, widths = shard.source.lengths(), shard.target.lengths()
    classes = np.searchsorted(_LENGTH_CLASSES, heights, side="right")
    # Up and down by turns, so that a batch across two classes has like widths too.
    pairs = np.argsort(
        (classes << 10 | np.where(classes % 2, widths, ~widths) & 1023).astype(np.uint16), kind="stable"
    )
    height, width = (
        np.maximum.reduceat(each[pairs], np.arange(0, len(pairs), LANES)) for each in (heights, widths)
    )
    longest, cells = max(height.max(), width.max()), (height * width).max()
    return _Batches(
        pairs,
        offsets_of(heights * widths),
        new_rows(cells),
        new_sentences(longest, cells),
        new_sentences(longest, cells),
        new_lattice(longest, cells),
        new_rows(longest),
        new_rows(longest + 1),
    )


def cell_posteriors(model: Model, shard: Shard) -> np.ndarray:
    """By cell, those of the HMM that observes the source, and those of the one that observes the target."""
    found, no_counts = np.empty((2, len(shard.slots)), dtype=np.float32), np.empty(0)
    counts = Counts(no_counts.astype(np.float32), no_counts, no_counts, np.empty((2, 0, 0)))
    _expect(model, shard, _batches(shard), True, counts, found)
    return found


def expected_counts(model: Model, shard: Shard, *, with_order: bool) -> Counts:
    """Without word order, the two models are IBM Model 1, and no jumps are counted."""
    counts = new_counts(model)
    _expect(model, shard, _batches(shard), with_order, counts, np.empty((2, 0), dtype=np.float32))
    return counts


@kernel
def _expect(
    model: Model, shard: Shard, work: _Batches, with_order: bool, counts: Counts, found: np.ndarray
) -> None:
    """Fill `found` with posteriors, or add to `counts` if it has no room."""
    source, target, weights, lattice = work.source, work.target, work.weights, work.lattice
    for first in range(0, len(work.pairs), LANES):
        pairs = work.pairs[first : first + LANES]
        height = _fill_side(source, shard.source, pairs, model.source)
        width = _fill_side(target, shard.target, pairs, model.target)
        _fill_weights(work, pairs, height, width, shard.slots, model.weights)
        for side, jumps in enumerate((model.source.jumps, model.target.jumps)):
            observed, other = (target, source) if side else (source, target)
            shape = Shape(width, height, 1, width) if side else Shape(height, width, width, 1)
            if with_order:
                forward_backward(weights, observed, other, shape, jumps, lattice, counts.jumps[side])
            else:
                model1(weights, observed, other, shape, jumps, lattice)
        if found.size:
            _copy_posteriors(work, pairs, height, width, found)
        else:
            _add_links(work, pairs, height, width, shard.slots, with_order, counts)


@inner
def _fill_side(sentences: Sentences, text: Ragged, pairs: np.ndarray, side: Side) -> int:
    """Returns the greatest length."""
    longest = 0
    for lane in range(LANES):
        length = text.offsets[pairs[lane] + 1] - text.offsets[pairs[lane]] if lane < len(pairs) else 0
        sentences.lengths[lane], longest = length, max(longest, length)
    for token in range(longest):
        store(sentences.null_emission, token, splat(1))
    for lane in range(len(pairs)):
        for token in range(sentences.lengths[lane]):
            word = sentences.words[token, lane] = np.uint32(text.values[text.offsets[pairs[lane]] + token])
            sentences.normaliser[token, lane] = side.normaliser[word]
            sentences.null_emission[token, lane] = side.null_emission[word]
    return longest


@inlined
def _row(work: _Batches, pairs: np.ndarray, lane: int, i: int) -> tuple[np.uint64, np.uint64]:
    """The first cell and the number of cells of a lane's source token. Unsigned indices cost no test."""
    size = work.target.lengths[lane]
    return np.uint64(work.first_cells[pairs[lane]] + i * size), np.uint64(
        size if i < work.source.lengths[lane] else 0
    )


@inlined
def _fill_weights(
    work: _Batches, pairs: np.ndarray, height: int, width: int, slots: np.ndarray, weights: np.ndarray
) -> None:
    for i in range(height):
        row = np.uint64(i * width)
        for j in range(width):
            store(work.weights, i * width + j, splat(0))
        for lane in range(len(pairs)):
            cell, size = _row(work, pairs, lane, i)
            for column in range(size):
                work.weights[row + column, lane] = weights[slots[cell + column]]


@inlined
def _copy_posteriors(work: _Batches, pairs: np.ndarray, height: int, width: int, found: np.ndarray) -> None:
    for i in range(height):
        row = np.uint64(i * width)
        for lane in range(len(pairs)):
            cell, size = _row(work, pairs, lane, i)
            for column in range(size):
                found[0, cell + column] = work.source.posterior[row + column, lane]
                found[1, cell + column] = work.target.posterior[row + column, lane]


@inlined
def _add_links(
    work: _Batches,
    pairs: np.ndarray,
    height: int,
    width: int,
    slots: np.ndarray,
    are_few: bool,
    counts: Counts,
) -> None:
    """Add each cell's share of a link to the counts."""
    source, target, shares, linked = work.source, work.target, work.shares, work.linked
    for j in range(width):
        store(linked, j, splat(0))
    for i in range(height):
        total = splat(0)
        for j in range(width):
            agreed = load(source.posterior, i * width + j) * load(target.posterior, i * width + j)
            agreed = zero_up_to(agreed, splat(_NEGLIGIBLE))
            store(shares, j, agreed)
            store(linked, j, load(linked, j) + agreed)
            total += agreed
        store(linked, width, total)
        for lane in range(len(pairs)):
            cell, size = _row(work, pairs, lane, i)
            for column in range(size):
                if not are_few or shares[column, lane] > 0:  # where they are many, the test costs more
                    counts.by_slot[slots[cell + column]] += shares[column, lane]
            if size:
                counts.by_source_word[source.words[i, lane]] += linked[width, lane]
    for lane in range(len(pairs)):
        for j in range(target.lengths[lane]):
            counts.by_target_word[target.words[j, lane]] += linked[j, lane]
