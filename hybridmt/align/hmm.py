"""Forward-backward for the HMM alignment model, in one direction.

The tokens of one sentence are *observed* in order. Each comes from a *position* in the other sentence,
counted from 1, or from no word at all, which leaves the position as it was. A path starts at position 0
and ends with a jump to just past the last word. A jump is near, with a probability for each distance,
or far, landing anywhere with equal probability; so a step costs time linear in the sentence length.
"""

from typing import NamedTuple

import numpy as np

from hybridmt.runtime.kernels import inlined, inner

# A row of the jump table holds the near jumps, from -BACK to NEAR - BACK - 1, and then the far jump.
BACK = 7
NEAR = 16
FAR = NEAR
# The most frequent observed words each have a row, and the rest share the last, as the final jump does.
JUMP_ROWS = 256
SHARED_ROW = JUMP_ROWS - 1

_MARGIN = NEAR  # zeros on both sides of the positions, so that near jumps need no bounds checks
_LANES = 16  # rows are processed in whole SIMD vectors
_NEGLIGIBLE = np.float32(0.01)


class Lattice(NamedTuple):
    """Working memory for one sentence pair, indexed by observed token, then position."""

    emission: np.ndarray  # input: p(token | the word at the position)
    null_emission: np.ndarray  # input: the weight of the token coming from no word
    posterior: np.ndarray  # output: p(the token comes from the position | both sentences)
    forward: np.ndarray  # p(position | the tokens before this one), after a margin
    scale: np.ndarray  # what made each forward row sum to 1
    backward: np.ndarray  # for the current token only
    landing: np.ndarray  # the weight of all that follows a jump to each position, after a margin


def new_lattice(tokens: int, positions: int) -> Lattice:
    """Room for up to so many observed tokens, and words that they may come from."""
    width = positions + 1 + _LANES

    def zeros(*shape: int) -> np.ndarray:
        return np.zeros(shape, dtype=np.float32)

    return Lattice(
        emission=zeros(tokens, width),
        null_emission=zeros(tokens),
        posterior=zeros(tokens, width),
        forward=zeros(tokens + 1, width + 2 * _MARGIN),
        scale=zeros(tokens),
        backward=zeros(width),
        landing=zeros(width + 2 * _MARGIN),
    )


@inner
def forward_backward(
    lattice: Lattice, observed: np.ndarray, length: int, jumps: np.ndarray, jump_counts: np.ndarray
) -> None:
    """Fill `lattice.posterior` for positions 1 to `length`, and add the expected jumps to `jump_counts`."""
    width = (length + _LANES) // _LANES * _LANES
    _forward(lattice, observed, length, width, jumps)
    _backward(lattice, observed, length, width, jumps, jump_counts)


@inlined
def _padded(position: int) -> np.uint64:
    """Unsigned, because numba's allowance for negative indices would turn vector loads into gathers."""
    return np.uint64(_MARGIN + position)


@inlined
def _forward(lattice: Lattice, observed: np.ndarray, length: int, width: int, jumps: np.ndarray) -> None:
    for index in range(width + 2 * _MARGIN):
        lattice.forward[0, index] = index == _MARGIN
    for token in range(len(observed)):
        jump = jumps[min(observed[token], SHARED_ROW)]
        far = jump[FAR] / np.float32(length)
        before, after = lattice.forward[token], lattice.forward[token + 1]
        emission, null = lattice.emission[token], lattice.null_emission[token]
        arriving = lattice.posterior[token]  # the backward pass turns this into the posterior
        for lane in range(_LANES):  # what a longer sentence left behind
            emission[np.uint64(length + 1 + lane)] = 0
            after[_padded(width + lane)] = 0
        for position in range(width):
            mass = far
            for k in range(NEAR):
                mass += jump[k] * before[_padded(position + BACK - k)]
            arriving[position] = mass
        total = np.float32(0)
        for position in range(width):
            total += emission[position] * arriving[position]
        scale = lattice.scale[token] = np.float32(1) / (total + null)
        for position in range(width):
            mass = emission[position] * arriving[position] + null * before[_padded(position)]
            after[_padded(position)] = mass * scale


@inlined
def _backward(
    lattice: Lattice,
    observed: np.ndarray,
    length: int,
    width: int,
    jumps: np.ndarray,
    jump_counts: np.ndarray,
) -> None:
    backward, landing = lattice.backward, lattice.landing
    _jump_to_end(lattice.forward[len(observed)], length, width, jumps[SHARED_ROW], backward)
    for lane in range(_LANES):
        landing[_padded(width + lane)] = 0
    for token in range(len(observed) - 1, -1, -1):
        row = min(observed[token], SHARED_ROW)
        jump, counts = jumps[row], jump_counts[row]
        far = jump[FAR] / np.float32(length)
        before, emission, posterior = (
            lattice.forward[token],
            lattice.emission[token],
            lattice.posterior[token],
        )
        scale = lattice.scale[token]
        for position in range(width):
            weight = emission[position] * backward[position] * scale
            landing[_padded(position)] = weight
            posterior[position] *= weight
        total = np.float32(0)
        for position in range(length + 1):
            weight = landing[_padded(position)]
            total += weight
            if posterior[position] > _NEGLIGIBLE:
                counts[FAR] += weight * far
                for k in range(NEAR):
                    counts[k] += weight * jump[k] * before[_padded(position + BACK - k)]
        null = lattice.null_emission[token] * scale
        for position in range(width):
            mass = far * total + null * backward[position]
            for k in range(NEAR):
                mass += jump[k] * landing[_padded(position - BACK + k)]
            backward[position] = mass


@inlined
def _jump_to_end(
    forward: np.ndarray, length: int, width: int, jump: np.ndarray, backward: np.ndarray
) -> None:
    total = np.float32(0)
    for position in range(width):
        k = length + 1 - position + BACK
        backward[position] = jump[FAR] / np.float32(length) + (jump[k] if 0 <= k < NEAR else np.float32(0))
        total += backward[position] * forward[_padded(position)]
    for position in range(width):
        backward[position] /= total
