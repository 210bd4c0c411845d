import math
import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from hybridmt.align.links import pack_link, unpack_link
from hybridmt.core.arrays import digest_arrays
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.memory import limited_memory
from hybridmt.smt.phrases import blocks, shards, training
from hybridmt.text.ragged import Ragged
from tests.phrase_tables import phrase_table
from tests.references import lexical_weight, phrase_statistics


@st.composite
def linked_pairs(draw):
    source, target = (draw(st.lists(st.integers(40, 42), min_size=1, max_size=9)) for _ in range(2))
    points = st.tuples(st.integers(0, len(source) - 1), st.integers(0, len(target) - 1))
    return source, target, draw(st.sets(points, max_size=7))


def train(corpus, limit, threads=1, **settings):
    sources, targets, links = zip(*corpus, strict=True)
    packed = [sorted(pack_link(*link) for link in row) for row in links]
    return phrase_table(*map(Ragged.from_rows, (sources, targets, packed)), limit, threads, **settings)


def spelt_pairs(table):
    sources = table.sources.spell(np.repeat(np.arange(len(table.offsets) - 1), np.diff(table.offsets)))
    targets = table.targets.spell(table.pairs.targets)
    return list(zip(map(tuple, sources.rows()), map(tuple, targets.rows()), strict=True))


@given(st.lists(linked_pairs(), min_size=1, max_size=5), st.integers(1, 8), st.sampled_from([1, 4, 1000]))
def test_the_table_equals_one_made_from_the_definitions(corpus, limit, block_tokens):
    expected = phrase_statistics(corpus, limit)
    assume(expected)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "_BLOCK_TOKENS", block_tokens)
        patch.setattr(blocks, "_SAMPLES_PER_BLOCK", 1)
        table = train(corpus, limit)
    assert (np.diff(table.sources.keys) > 0).all() and (np.diff(table.targets.keys) > 0).all()
    pairs = spelt_pairs(table)
    assert sorted(pairs) == sorted(expected)
    mirrored = [(target, source, {(t, s) for s, t in links}) for source, target, links in corpus]
    for row, (source, target) in list(enumerate(pairs))[:40]:
        seen = expected[source, target]
        inverse, inverse_lexical, direct, lexical = table.pairs.scores[row]
        assert table.pairs.counts[row] == len(seen)
        assert math.exp(-direct) * len(seen) == pytest.approx(
            sum(len(v) for p, v in expected.items() if p[0] == source), 1e-5
        )
        assert math.exp(-inverse) * len(seen) == pytest.approx(
            sum(len(v) for p, v in expected.items() if p[1] == target), 1e-5
        )
        variants = Counter(links for links, _ in seen)
        commonest = [links for links in variants if variants[links] == max(variants.values())]
        links = frozenset(map(unpack_link, table.link_sets.row(table.pairs.links[row]).tolist()))
        assert links in commonest
        assert lexical == pytest.approx(lexical_weight(corpus, source, target, links), abs=1e-4)
        allowed = [lexical_weight(mirrored, target, source, {(t, s) for s, t in each}) for each in commonest]
        assert min(abs(inverse_lexical - weight) for weight in allowed) < 1e-4
        counts = [sum(turns[side] == turn for _, turns in seen) for side in (0, 1) for turn in range(3)]
        assert np.exp(table.reordering[table.pairs.reordering[row]]) == pytest.approx(
            (np.array(counts) + 0.5) / (len(seen) + 1.5), 1e-5
        )
    for node in range(len(table.offsets) - 1):
        assert (np.diff(table.pairs.counts[table.offsets[node] : table.offsets[node + 1]]) <= 0).all()


def random_corpus(size=60):
    random = np.random.default_rng(1)
    return [
        (
            *(40 + random.zipf(1.5, (2, 6)) % 50).tolist(),
            {(at, at) for at in range(6) if random.random() < 0.7},
        )
        for _ in range(size)
    ]


def test_smoothing_is_kneser_ney_and_changes_nothing_else():
    corpus = random_corpus()
    counts = {pair: len(seen) for pair, seen in phrase_statistics(corpus, 2).items()}
    n = Counter(counts.values())
    plain, table = train(corpus, 2), train(corpus, 2, smoothed=True)
    for row, pair in enumerate(spelt_pairs(table)):
        level = min(counts[pair], 3)
        discount = level - (level + 1) * n[1] / (n[1] + 2 * n[2]) * n[level + 1] / n[level]
        alike = [[count for other, count in counts.items() if other[side] == pair[side]] for side in (0, 1)]
        for column, given_side, other_side in ((2, *alike), (0, *alike[::-1])):
            freed = discount * len(given_side) / sum(given_side)
            expected = (counts[pair] - discount) / sum(given_side) + freed * len(other_side) / len(counts)
            assert math.exp(table.pairs.scores[row, column]) == pytest.approx(expected, 1e-5)
    table.pairs.scores[:, ::2] = plain.pairs.scores[:, ::2]
    assert digest_arrays(table) == digest_arrays(plain)


def test_shards_memory_and_threads_do_not_change_the_table(monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_TOKENS", 64)
    whole = digest_arrays(train(random_corpus(), 4))
    monkeypatch.setattr(shards, "_SHARD_TOKENS", 40)
    monkeypatch.setattr(training, "_SPILL_MEMORY", (1000, 1000))
    assert digest_arrays(train(random_corpus(), 4, threads=3)) == whole


def test_a_corpus_too_large_for_the_memory_is_refused_at_once():
    side = Ragged(np.broadcast_to(np.int32(40), 1 << 28), np.array([0, 1 << 28]))
    with limited_memory("1G"), pytest.raises(UserError, match="Raise --memory"):
        phrase_table(side, side, Ragged.from_rows([[]]))


def test_a_corpus_without_links_is_refused():
    with pytest.raises(UserError, match="No phrase pair"):
        train([([40], [41], set())], 7)


def test_shards_may_be_sent_to_other_processes(monkeypatch):
    def far_away(work, pieces, _):
        return (pickle.loads(pickle.dumps(work))(pickle.loads(pickle.dumps(piece))) for piece in pieces)

    whole = digest_arrays(train(random_corpus(), 4))
    monkeypatch.setattr(training, "shard_map", far_away)
    assert digest_arrays(train(random_corpus(), 4)) == whole
