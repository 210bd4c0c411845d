from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hybridmt.align.agreement import Model, Shard, Side, cell_posteriors, expected_counts
from hybridmt.align.hmm import BACK, FAR, JUMP_ROWS, NEAR, SHARED_ROW
from hybridmt.align.slots import number_cells
from hybridmt.text.ragged import Ragged


def jump_parts(row, distance, length):
    """The near and the far share of a jump's probability, laid out as a row of the jump table."""
    parts = np.zeros(NEAR + 1)
    parts[FAR] = row[FAR] / length
    if 0 <= distance + BACK < NEAR:
        parts[distance + BACK] = row[distance + BACK]
    return parts


def enumerate_paths(observed, emission, side):
    """Posteriors and expected jumps, by summing over every alignment. Position 0 is no word."""
    length = emission.shape[1]
    posteriors, jump_counts, total = np.zeros(emission.shape), np.zeros(side.jumps.shape), 0.0
    for path in product(range(length + 1), repeat=len(observed)):
        weight, position, steps = 1.0, 0, []
        for token, (word, choice) in enumerate(zip(observed, path, strict=True)):
            if choice:
                parts = jump_parts(side.jumps[word], choice - position, length)
                weight *= parts.sum() * emission[token, choice - 1]
                steps.append((token, word, choice, parts / parts.sum()))
                position = choice
            else:
                weight *= float(side.null_emission[word])
        weight *= jump_parts(side.jumps[SHARED_ROW], length + 1 - position, length).sum()
        total += weight
        for token, word, choice, shares in steps:
            posteriors[token, choice - 1] += weight
            jump_counts[word] += weight * shares
    return posteriors / total, jump_counts / total


def random_case(lengths, seed):
    """A shard and a model. No word occurs twice, so a token's id is its place in the corpus."""
    random = np.random.default_rng(seed)

    def uniform(*shape):
        return random.uniform(0.3, 1, shape).astype(np.float32)

    source, target = (
        Ragged.from_rows(np.split(np.arange(sum(side)), np.cumsum(side)[:-1]))
        for side in zip(*lengths, strict=True)
    )
    slots = number_cells(source, target)
    sides = [
        Side(uniform(len(text.values)), uniform(len(text.values)), uniform(JUMP_ROWS, NEAR + 1))
        for text in (source, target)
    ]
    model = Model(uniform(len(slots.partners.values)), *sides)
    return model, Shard(source, target, slots.of_cells)


def brute_force(model, shard, pair, observing):
    """The posteriors by source and target token, and the expected jumps, of one of the two HMMs."""
    source, target = shard.source.row(pair), shard.target.row(pair)
    cells = cells_of(shard, pair)
    weights = model.weights[shard.slots[cells]].astype(np.float64)
    if observing == "source":
        return enumerate_paths(source, weights * model.target.normaliser[target], model.source)
    posteriors, jumps = enumerate_paths(target, weights.T * model.source.normaliser[source], model.target)
    return posteriors.T, jumps


def cells_of(shard, pair):
    heights, widths = shard.source.lengths(), shard.target.lengths()
    first = heights[:pair] @ widths[:pair]
    return first + np.arange(heights[pair] * widths[pair]).reshape(heights[pair], widths[pair])


# More pairs than a batch has lanes.
LENGTHS = st.lists(st.tuples(st.integers(1, 3), st.integers(1, 4)), min_size=1, max_size=20)


@settings(max_examples=25)
@given(LENGTHS, st.integers(0, 999))
def test_both_directions_match_enumeration(lengths, seed):
    model, shard = random_case(lengths, seed)
    found, counts = cell_posteriors(model, shard), expected_counts(model, shard, with_order=True)
    for side, observing in enumerate(("source", "target")):
        jump_counts = 0
        for pair in range(len(lengths)):
            posteriors, jumps = brute_force(model, shard, pair, observing)
            np.testing.assert_allclose(found[side][cells_of(shard, pair)], posteriors, rtol=1e-4)
            jump_counts += jumps
        np.testing.assert_allclose(counts.jumps[side], jump_counts, atol=1e-5)
    agreed = found.prod(axis=0) * (found.prod(axis=0) > 1e-4)
    np.testing.assert_allclose(counts.by_slot[shard.slots], agreed)
    by_pair = [agreed[cells_of(shard, pair)] for pair in range(len(lengths))]
    for by_word, axis in ((counts.by_source_word, 1), (counts.by_target_word, 0)):
        np.testing.assert_allclose(by_word, np.concatenate([each.sum(axis) for each in by_pair]), rtol=1e-5)


@given(LENGTHS, st.integers(0, 999))
def test_model_1_is_the_hmm_with_far_jumps_only(lengths, seed):
    model, shard = random_case(lengths, seed)
    for side in (model.source, model.target):
        side.jumps[:] = 0.85 * (np.arange(NEAR + 1) == FAR)
    first, second = (expected_counts(model, shard, with_order=each).by_slot for each in (False, True))
    np.testing.assert_allclose(first, second, rtol=1e-4)


@pytest.mark.parametrize("length", [9, 15, 16, 17, 33])
def test_far_jumps_and_reused_memory_match_enumeration(length):
    model, shard = random_case([(3, 50), (2, length), (3, 5)], seed=length)
    found = cell_posteriors(model, shard)[0]
    for pair in (1, 2):
        posteriors, _ = brute_force(model, shard, pair, "source")
        np.testing.assert_allclose(found[cells_of(shard, pair)], posteriors, rtol=1e-4)
