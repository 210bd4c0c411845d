import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybridmt.filtering.corruption import make_noise
from hybridmt.filtering.coverage import worst_stretches
from hybridmt.filtering.judge import Judge
from hybridmt.filtering.ranking import rank_pairs
from hybridmt.filtering.scores import PairScores
from hybridmt.filtering.surface import Lines
from hybridmt.runtime.errors import UserError
from hybridmt.text.languages import Pair
from hybridmt.text.ragged import offsets_of

PAIR = Pair("de", "en")


def area(good, bad):
    return (good[:, None] > bad).mean()


def test_translations_outrank_noise_at_any_thread_count(clean, unseen):
    source, target = unseen
    longer = [f"{line[:-1]} {' '.join(target[row - 9].split()[1:6])}" for row, line in enumerate(target)]
    noisy = Lines(source * 3, target + target[5:] + target[:5] + longer)
    scores = rank_pairs(PAIR, clean, noisy, 1)
    good, unrelated, fragments = np.split(scores.values, 3)
    assert area(good, unrelated) > 0.97 and area(good, fragments) > 0.9
    assert (scores.best() < len(source)).sum() > 0.8 * len(source) > 0.6 * len(scores.best())
    assert np.array_equal(scores.values, rank_pairs(PAIR, clean, noisy, 2).values)


def test_rare_words_beat_a_fluent_stranger(clean):
    noisy = Lines(
        ["Die Quästoren rügten das Gebaren der Prokuristen.", "Die Kinder spielen heute im Garten."],
        ["The quaestors rebuked the conduct of the signatories.", "My father is reading the newspaper."],
    )
    rare, stranger = rank_pairs(PAIR, clean, noisy, 1).values
    assert rare > stranger


def test_too_few_clean_pairs_are_refused(clean):
    with pytest.raises(UserError, match="too few"):
        rank_pairs(PAIR, clean.take(np.arange(5)), clean, 1)


@given(st.lists(st.lists(st.integers(-5, 5), min_size=1, max_size=7), min_size=1, max_size=5))
def test_worst_stretches_equal_brute_force(rows):
    found = worst_stretches(np.concatenate(rows).astype(float), offsets_of([len(row) for row in rows]))
    for row, worst in zip(rows, np.transpose(found), strict=True):
        cuts = range(len(row) + 1)
        anywhere = max(sum(row[a:b]) for a in cuts for b in cuts)
        assert list(worst) == [anywhere, max(sum(row[:b]) for b in cuts), max(sum(row[a:]) for a in cuts)]


@given(st.lists(st.text("ab 孩.", min_size=1).map(str.strip).filter(bool), min_size=1, max_size=6))
def test_any_lines_can_be_spoilt(lines):
    for noise in make_noise(Lines(lines, lines)).values():
        assert all(len(side) == len(lines) and all(side) for side in noise)


def test_the_judge_finds_the_odds_of_two_gaussians_and_rewards_no_fault():
    chance = np.random.default_rng(0)
    good, bad = chance.normal(size=(2, 20_000, 2))
    judge = Judge.fit(good, [bad + np.array([2, -1])])
    assert judge.log_odds(np.array([[0, 0], [1, 0], [1, 9]])) == pytest.approx([2, 0, 0], abs=0.1)


def test_cuts_never_take_a_rejected_pair(tmp_path):
    PairScores.ranking_last({"rule": np.array([1])}, np.array([2.0, 9, -3, 1, 5]), 0).save(tmp_path)
    scores = PairScores.load(tmp_path)
    assert scores.values.argmin() == 1
    assert [list(scores.best(share)) for share in (None, 0.4, 1)] == [[0, 3, 4], [0, 4], [0, 2, 3, 4]]
    assert list(scores.best_words(np.array([4, 1, 1, 2, 3]), 8)) == [0, 4]
    assert [list(rows) for rows in scores.dropped(scores.best(0.4)).values()] == [[1], [2], [3]]
