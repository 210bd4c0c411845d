"""The E step for both directions at once: a link counts as far as the two models agree on it."""

from typing import NamedTuple

import numpy as np

from hybridmt.align.hmm import FAR, JUMP_ROWS, Lattice, forward_backward, new_lattice
from hybridmt.runtime.kernels import inlined, kernel
from hybridmt.text.ragged import Ragged

_NEGLIGIBLE = 1e-4


class Side(NamedTuple):
    """The parameters that go with one language's words."""

    normaliser: np.ndarray  # turns a slot's weight into p(the other word | this word)
    null_emission: np.ndarray  # the weight of this word coming from no word
    jumps: np.ndarray  # the jump table of the HMM that observes this side


class Model(NamedTuple):
    """Both directions learn from the same link counts, so one weight a slot serves both."""

    starts: np.ndarray  # the first slot of each source word
    weights: np.ndarray
    source: Side
    target: Side


class Shard(NamedTuple):
    source: Ragged
    target: Ragged
    slots: np.ndarray


class SideExpectations(NamedTuple):
    """What the HMM that observes one side makes of a shard."""

    posteriors: np.ndarray  # by cell
    jump_counts: np.ndarray


def expect(model: Model, shard: Shard) -> tuple[SideExpectations, SideExpectations]:
    """Run the HMM that observes the source, and the one that observes the target."""
    longest_source, longest_target = shard.source.lengths().max(), shard.target.lengths().max()
    source, target = (
        SideExpectations(np.empty(len(shard.slots), np.float32), np.zeros((JUMP_ROWS, FAR + 1), np.float32))
        for _ in range(2)
    )
    lattices = new_lattice(longest_source, longest_target), new_lattice(longest_target, longest_source)
    _expect(model, shard, *lattices, source, target)
    return source, target


@kernel
def _expect(
    model: Model,
    shard: Shard,
    source_lattice: Lattice,
    target_lattice: Lattice,
    source_result: SideExpectations,
    target_result: SideExpectations,
) -> None:
    cell = 0
    for pair in range(len(shard.source.offsets) - 1):
        source = shard.source.values[shard.source.offsets[pair] : shard.source.offsets[pair + 1]]
        target = shard.target.values[shard.target.offsets[pair] : shard.target.offsets[pair + 1]]
        _fill_emissions(model, source, target, shard.slots[cell:], source_lattice, target_lattice)
        forward_backward(source_lattice, source, len(target), model.source.jumps, source_result.jump_counts)
        forward_backward(target_lattice, target, len(source), model.target.jumps, target_result.jump_counts)
        for i in range(len(source)):
            by_source, by_target = source_result.posteriors[cell:], target_result.posteriors[cell:]
            for j in range(len(target)):
                by_source[j] = source_lattice.posterior[i, j + 1]
                by_target[j] = target_lattice.posterior[j, i + 1]
            cell += len(target)


@inlined
def _fill_emissions(
    model: Model,
    source: np.ndarray,
    target: np.ndarray,
    slots: np.ndarray,
    source_lattice: Lattice,
    target_lattice: Lattice,
) -> None:
    for i in range(len(source)):
        source_lattice.null_emission[i] = model.source.null_emission[source[i]]
        weights, row_slots = model.weights[model.starts[source[i]] :], slots[i * len(target) :]
        # A loop of its own, so that many cache misses are under way at once.
        for j in range(len(target)):
            source_lattice.emission[i, j + 1] = weights[row_slots[j]]
    for j in range(len(target)):
        target_lattice.null_emission[j] = model.target.null_emission[target[j]]
        normaliser = model.target.normaliser[target[j]]
        for i in range(len(source)):
            weight = source_lattice.emission[i, j + 1]
            source_lattice.emission[i, j + 1] = weight * normaliser
            target_lattice.emission[j, i + 1] = weight * model.source.normaliser[np.uint32(source[i])]


class LinkCounts(NamedTuple):
    by_slot: np.ndarray
    by_source_word: np.ndarray
    by_target_word: np.ndarray


@kernel
def add_links(counts: LinkCounts, starts: np.ndarray, shard: Shard, agreed: np.ndarray) -> None:
    """Add each cell's share of a link to the counts."""
    cell = 0
    for pair in range(len(shard.source.offsets) - 1):
        target = shard.target.values[shard.target.offsets[pair] : shard.target.offsets[pair + 1]]
        for token in range(shard.source.offsets[pair], shard.source.offsets[pair + 1]):
            word = shard.source.values[token]
            by_slot, slots, shares = counts.by_slot[starts[word] :], shard.slots[cell:], agreed[cell:]
            total = 0.0
            for j in range(len(target)):
                if shares[j] > _NEGLIGIBLE:
                    by_slot[slots[j]] += shares[j]
                    counts.by_target_word[target[j]] += shares[j]
                    total += shares[j]
            counts.by_source_word[word] += total
            cell += len(target)
