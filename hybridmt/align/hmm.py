"""Forward-backward for the HMM alignment model, in one direction, for a sentence pair in each SIMD lane.

The tokens of one sentence are *observed* in order. Each comes from a *position* in the other sentence,
counted from 1, or from no word at all, which leaves the position as it was. A path starts at position 0
and ends with a jump to just past the last word. A jump is near, with a probability for each distance,
or far, landing anywhere with equal probability; so a step costs time linear in the sentence length.

Short sentences are padded with tokens that come from no word and emit none, which changes nothing.
"""

from typing import Any, NamedTuple

import numpy as np

from hybridmt.runtime.kernels import inlined, inner
from hybridmt.runtime.simd import LANES, load, new_rows, splat, store

# A row of the jump table holds the near jumps, from -BACK to NEAR - BACK - 1, and then the far jump.
BACK = 7
NEAR = 16
FAR = NEAR
# The most frequent observed words each have a row, and the rest share the last, as the final jump does.
JUMP_ROWS = 256
SHARED_ROW = JUMP_ROWS - 1

_MARGIN = NEAR - BACK  # zeros on both sides of the positions, so that near jumps need no bounds checks


class Sentences(NamedTuple):
    """One side of a batch. Arrays are indexed by token, then by lane."""

    lengths: np.ndarray  # by lane; 0 in one that is not used
    words: np.ndarray
    normaliser: np.ndarray  # turns a cell's weight into p(the other word | this word)
    null_emission: np.ndarray  # the weight of the token coming from no word
    posterior: np.ndarray  # output, by cell: p(this side's token comes from the other's | both sentences)


class Shape(NamedTuple):
    """A batch as one direction sees it. A cell's number is the sum of each index times its step."""

    tokens: int
    positions: int
    token_step: int
    position_step: int


class Lattice(NamedTuple):
    """Working memory."""

    jumps: np.ndarray  # each token's row of the jump table, with the far jump divided among the positions
    forward: np.ndarray  # for each token, p(position | the tokens before it), between margins
    scale: np.ndarray  # what made each of those sum to 1
    backward: np.ndarray  # for the current token only
    landing: np.ndarray  # the weight of all that follows a jump to each position, between margins
    jumped: np.ndarray  # the current token's expected jumps


def new_sentences(longest: int, cells: int) -> Sentences:
    lengths, words = np.zeros(LANES, dtype=np.int64), np.zeros((longest, LANES), dtype=np.uint32)
    return Sentences(lengths, words, new_rows(longest), new_rows(longest), new_rows(cells))


def new_lattice(longest: int, cells: int) -> Lattice:
    return Lattice(
        jumps=new_rows(longest * (NEAR + 1)),
        forward=new_rows(cells + (longest + 2) * (_MARGIN + 2) + _MARGIN),
        scale=new_rows(longest),
        backward=new_rows(longest + 1),
        landing=new_rows(longest + 1 + 2 * _MARGIN),
        jumped=new_rows(NEAR + 1),
    )


@inner
def model1(
    weights: np.ndarray,
    observed: Sentences,
    other: Sentences,
    shape: Shape,
    jumps: np.ndarray,
    lattice: Lattice,
) -> None:
    """Fill `observed.posterior` as if all jumps were far, which makes the HMM IBM Model 1."""
    linked = np.float32(0)
    for k in range(NEAR + 1):
        linked += jumps[SHARED_ROW, k]
    for lane in range(LANES):
        lattice.scale[0, lane] = max(other.lengths[lane], 1) / linked
    for token in range(shape.tokens):
        total = load(observed.null_emission, token) * load(lattice.scale, 0)
        for position in range(1, shape.positions + 1):
            total += _emission(weights, other, shape, token, position)
        scale = splat(1) / total
        for position in range(1, shape.positions + 1):
            share = _emission(weights, other, shape, token, position) * scale
            store(observed.posterior, _cell(shape, token, position), share)


@inner
def forward_backward(
    weights: np.ndarray,
    observed: Sentences,
    other: Sentences,
    shape: Shape,
    jumps: np.ndarray,
    lattice: Lattice,
    jump_counts: np.ndarray,
) -> None:
    """Fill `observed.posterior`, and add the expected jumps to `jump_counts` unless that is empty."""
    for lane in range(LANES):
        for token in range(observed.lengths[lane]):
            row, first = min(observed.words[token, lane], SHARED_ROW), token * (NEAR + 1)
            for k in range(NEAR):
                lattice.jumps[np.uint64(first + k), lane] = jumps[row, k]
            lattice.jumps[first + FAR, lane] = jumps[row, FAR] / np.float32(other.lengths[lane])
    _forward(weights, observed, other, shape, lattice)
    _jump_to_end(other.lengths, shape, jumps[SHARED_ROW], lattice)
    for index in range(shape.positions + 1 + 2 * _MARGIN):
        store(lattice.landing, index, splat(0))
    for token in range(shape.tokens - 1, -1, -1):
        total = _step_back(weights, observed, other, shape, lattice, token)
        if len(jump_counts):
            _count_jumps(observed, shape, lattice, token, total, jump_counts)


@inlined
def _cell(shape: Shape, token: int, position: int) -> int:
    return token * shape.token_step + (position - 1) * shape.position_step


@inlined
def _emission(weights: np.ndarray, other: Sentences, shape: Shape, token: int, position: int) -> Any:
    return load(weights, _cell(shape, token, position)) * load(other.normaliser, position - 1)


@inlined
def _before(shape: Shape, token: int) -> int:
    """Where `forward` has position 0 for this token."""
    return _MARGIN + token * (shape.positions + 1 + _MARGIN)


@inlined
def _near_jumps(lattice: Lattice, token: int, rows: np.ndarray, first: int, step: int) -> Any:
    """The sum of each near jump times its row. Two partial sums halve the wait for each addition."""
    even, odd = splat(0), splat(0)
    for k in range(0, NEAR, 2):
        even += load(lattice.jumps, token * (NEAR + 1) + k) * load(rows, first + k * step)
        odd += load(lattice.jumps, token * (NEAR + 1) + k + 1) * load(rows, first + (k + 1) * step)
    return even + odd


@inlined
def _forward(
    weights: np.ndarray, observed: Sentences, other: Sentences, shape: Shape, lattice: Lattice
) -> None:
    forward = lattice.forward
    for index in range(_before(shape, 1)):
        store(forward, index, splat(index == _MARGIN))
    for token in range(shape.tokens):
        before, after = _before(shape, token), _before(shape, token + 1)
        far, null = load(lattice.jumps, token * (NEAR + 1) + FAR), load(observed.null_emission, token)
        total = splat(0)
        store(forward, after, null * load(forward, before))
        for position in range(1, shape.positions + 1):
            arriving = far + _near_jumps(lattice, token, forward, before + position + BACK, -1)
            linked = arriving * _emission(weights, other, shape, token, position)
            store(observed.posterior, _cell(shape, token, position), linked)  # the way back completes it
            store(forward, after + position, linked + null * load(forward, before + position))
            total += linked
        scale = splat(1) / (total + null)
        store(lattice.scale, token, scale)
        for index in range(after, after + shape.positions + 1):
            store(forward, index, load(forward, index) * scale)
        for index in range(_MARGIN):
            store(forward, after + shape.positions + 1 + index, splat(0))


@inlined
def _jump_to_end(lengths: np.ndarray, shape: Shape, jump: np.ndarray, lattice: Lattice) -> None:
    backward, total = lattice.backward, splat(0)
    for lane in range(LANES):
        far = jump[FAR] / np.float32(max(lengths[lane], 1))
        for position in range(shape.positions + 1):
            k = lengths[lane] + 1 - position + BACK
            backward[position, lane] = far + (jump[k] if 0 <= k < NEAR else np.float32(0))
    for position in range(shape.positions + 1):
        total += load(backward, position) * load(lattice.forward, _before(shape, shape.tokens) + position)
    for position in range(shape.positions + 1):
        store(backward, position, load(backward, position) / total)


@inlined
def _step_back(
    weights: np.ndarray, observed: Sentences, other: Sentences, shape: Shape, lattice: Lattice, token: int
) -> Any:
    """Returns the weight of all that follows a far jump."""
    backward, scale, total = lattice.backward, load(lattice.scale, token), splat(0)
    for position in range(1, shape.positions + 1):
        rest, cell = load(backward, position) * scale, _cell(shape, token, position)
        store(observed.posterior, cell, load(observed.posterior, cell) * rest)
        landing = rest * _emission(weights, other, shape, token, position)
        store(lattice.landing, _MARGIN + position, landing)
        total += landing
    far, null = (
        load(lattice.jumps, token * (NEAR + 1) + FAR) * total,
        load(observed.null_emission, token) * scale,
    )
    for position in range(1, shape.positions + 1):
        near = _near_jumps(lattice, token, lattice.landing, _MARGIN + position - BACK, 1)
        store(backward, position, far + near + null * load(backward, position))
    return far


@inlined
def _count_jumps(
    observed: Sentences, shape: Shape, lattice: Lattice, token: int, far: Any, jump_counts: np.ndarray
) -> None:
    store(lattice.jumped, FAR, far)
    for k in range(0, NEAR, 2):
        even, odd = splat(0), splat(0)
        for position in range(1, shape.positions + 1):
            landing, start = (
                load(lattice.landing, _MARGIN + position),
                _before(shape, token) + position + BACK - k,
            )
            even += landing * load(lattice.forward, start)
            odd += landing * load(lattice.forward, start - 1)
        store(lattice.jumped, k, even * load(lattice.jumps, token * (NEAR + 1) + k))
        store(lattice.jumped, k + 1, odd * load(lattice.jumps, token * (NEAR + 1) + k + 1))
    for lane in range(LANES):
        if token < observed.lengths[lane]:
            row = min(observed.words[token, lane], SHARED_ROW)
            for k in range(NEAR + 1):
                jump_counts[row, k] += lattice.jumped[k, lane]
