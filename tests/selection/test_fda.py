"""parfda against a greedy search in decimal arithmetic, which has no underflow."""

import random
import threading
import time
from collections import Counter
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybridmt.runtime.errors import UserError
from hybridmt.selection import spans
from hybridmt.selection.parfda import indexed, select
from hybridmt.selection.settings import REFERENCE, Budget, Parameters, Plan
from hybridmt.selection.words import texts_of
from hybridmt.selection.workers import Workers


def ngrams(line, order):
    words = line.split()
    return [tuple(words[at : at + n]) for n in range(1, order + 1) for at in range(len(words) - n + 1)]


def brute_force(sources, targets, test, parameters):
    """Each pick's line, and the logarithm of its score."""
    order, *numbers = vars(parameters).values()
    idf, ngram, decay, exponent, length, target_decay = map(Decimal, numbers)
    features = {feature for line in test for feature in ngrams(line, order)}
    found = [[feature for feature in ngrams(line, order) if feature in features] for line in sources]
    bigrams = [list(pairwise(["", *line.split()])) for line in targets]
    words, chosen, seen = Decimal(len(" ".join(sources).split())), Counter(), set()
    first = {
        feature: ((words / count).ln() ** idf if idf else 1) * Decimal(len(feature)) ** ngram
        for feature, count in Counter(feature for row in found for feature in row).items()
    }
    left = {
        row: Decimal(len(line.split())) ** -length
        for row, line in enumerate(sources)
        if line and targets[row]
    }
    while left:
        values = {
            f: value * decay ** chosen[f] / Decimal(1 + chosen[f]) ** exponent for f, value in first.items()
        }
        scores = {}
        for row, weight in left.items():
            novelty = Decimal(1 + sum(bigram not in seen for bigram in bigrams[row])) / (
                1 + len(bigrams[row])
            )
            scores[row] = weight * sum(values[feature] for feature in found[row]) * novelty**target_decay
        top = max(scores.values())
        best = next(row for row in left if scores[row] >= top * Decimal("0.999999999999"))
        yield best, float(top.ln())
        chosen.update(found[best])
        seen.update(bigrams[best])
        del left[best]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("scratch")

    def run(sources, targets, test, plan, workers=None, excluded=()):
        *pool, wanted = (texts_of(spans.line_spans(side, scratch), None) for side in (sources, targets, test))
        workers = workers or Workers(1)
        with indexed(pool, wanted, plan, scratch, workers, excluded) as index:
            return select(index, plan, workers)

    return run


def random_lines(seed, count, words="abcdefg", longest=7, shortest=0):
    draw = random.Random(seed)
    return [" ".join(draw.choices(words, k=draw.randint(shortest, longest))) for _ in range(count)]


def assert_greedy(run, sources, targets, test, parameters):
    expected = list(brute_force(sources, targets, test, parameters))
    selection = run(sources, targets, test, Plan(Budget(len(sources)), parameters))
    assert selection.lines.tolist() == [line for line, _ in expected]
    assert selection.log_scores.tolist() == pytest.approx([score for _, score in expected], abs=1e-8)
    return selection


PARAMETERS = st.builds(
    Parameters,
    st.integers(1, 4),
    st.sampled_from([0, 1, 5.0001]),
    st.sampled_from([-4.341, 0, 1]),
    st.sampled_from([1e-200, 1e-30, 0.5, 1]),
    st.sampled_from([0, 1, 1.0924]),
    st.sampled_from([0, 1, 1.3604]),
    st.sampled_from([0, 0, 2]),
)


@given(st.integers(0, 10_000), st.integers(1, 25), PARAMETERS)
def test_the_order_is_the_greedy_one(run, seed, count, parameters):
    pool = random_lines(seed, count), random_lines(seed + 1, count, "tuvwxyz")
    assert_greedy(run, *pool, random_lines(seed + 2, 3, "abcdeq"), parameters)


def test_the_order_holds_where_halving_underflows(run):
    sources = random_lines(1, 120, "ab", longest=60, shortest=20)
    selection = assert_greedy(run, sources, ["x"] * 120, ["a b"], replace(REFERENCE, order=1))
    assert np.exp(selection.log_scores[-30:]).max() == 0 and np.isfinite(selection.log_scores).all()


def test_equal_lines_are_picked_in_their_order(run):
    assert_greedy(run, ["a b", "b a", "c"] * 30, ["x", "x", "y"] * 30, ["a b c"], Parameters(target_decay=1))


@given(st.integers(0, 10_000))
def test_equal_sources_are_ordered_by_their_targets(run, seed):
    pool = random_lines(seed, 40, "abq", longest=2), random_lines(seed + 1, 40, "uvwxyz", longest=4)
    assert_greedy(run, *pool, ["a b"], Parameters(2, 1, 0, 1, 1, 1, 2))


def test_the_sentence_that_crosses_a_word_budget_is_kept(run):
    pool = random_lines(1, 50, shortest=1), ["x"] * 50
    whole = run(*pool, ["a b c"], Plan(Budget(50), REFERENCE))
    for words, kept in ((whole.lengths[:5].sum(), 5), (whole.lengths[:5].sum() + 1, 6), (10**30, 50)):
        part = run(*pool, ["a b c"], Plan(Budget(int(words), in_words=True), REFERENCE))
        assert part.lines.tolist() == whole.lines[:kept].tolist()


@pytest.mark.parametrize("at_random", [False, True])
@given(size=st.integers(1, 70), shards=st.integers(1, 9), in_words=st.booleans())
def test_shards_fill_the_budget_with_distinct_usable_lines(run, size, shards, in_words, at_random):
    sources, targets = random_lines(1, 60), random_lines(2, 60)
    plan = Plan(Budget(size, in_words), shards=shards, at_random=at_random)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spans, "SPAN_LINES", 25)
        lines, scores, lengths = run(sources, targets, ["a b c d"], plan, excluded=[40, 3, 25])
    usable = {row for row in range(60) if sources[row] and targets[row]} - {40, 3, 25}
    assert len(set(lines)) == len(lines) and set(lines) <= usable
    assert lengths.tolist() == [len(sources[row].split()) for row in lines]
    assert scores.tolist() == sorted(scores, reverse=True)
    if in_words:
        assert lengths[:-1].sum() < size <= lengths.sum()
    else:
        assert len(lines) == min(size, len(usable))


def test_processes_threads_and_one_worker_agree(run, monkeypatch):
    monkeypatch.setattr(spans, "SPAN_LINES", 70)
    job = random_lines(1, 400), random_lines(2, 400), random_lines(3, 5), Plan(Budget(90), shards=4)
    alone = run(*job)
    for spawn in (False, True):
        with Workers(2, spawn=spawn) as workers:
            np.testing.assert_array_equal(run(*job, workers), alone)
    assert run(*job[:3], replace(job[3], seed=2)).lines.tolist() != alone.lines.tolist()


def test_only_as_many_shards_run_at_once_as_fit(monkeypatch):
    monkeypatch.setattr("hybridmt.selection.workers.memory_room", lambda: 2 << 30)
    monkeypatch.setattr("hybridmt.selection.workers.memory_reserve", lambda: 0)

    def threads_used(needs, at_least):
        together = threading.Barrier(at_least, timeout=60)

        def thread(_):
            together.wait()
            time.sleep(0.01)
            return threading.get_ident()

        return len(set(Workers(4).map(thread, range(12), needs)))

    assert Workers(64).count == 5
    assert (threads_used(1 << 30, at_least=2), threads_used(3 << 29, at_least=1)) == (2, 1)
    with pytest.raises(UserError, match=r"needs 3 GiB.*--shards"):
        threads_used(3 << 30, at_least=1)


@pytest.mark.parametrize(
    "wrong", [{"decay": 0}, {"decay": 1.5}, {"decay_exponent": -1}, {"decay": float("nan")}]
)
def test_parameters_under_which_scores_could_rise_are_refused(wrong):
    with pytest.raises(UserError, match="--decay"):
        Parameters(**wrong)
