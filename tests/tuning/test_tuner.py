import numpy as np
import pytest

from hybridmt.core.nbest import FeatureLayout, NBestLists
from hybridmt.core.protocols import Source
from hybridmt.text.ragged import Ragged
from hybridmt.tuning import tuner
from hybridmt.tuning.bleu import TOTALS
from hybridmt.tuning.expected_bleu import fit_expected_bleu, log_expected_bleu
from hybridmt.tuning.pool import Pool
from hybridmt.tuning.pro import fit_ranker

WORDS = [f"w{number}" for number in range(13)]
START = {"quality": [0.1], "noise": [1.0], "length": [0.0], "fixed": [1.0]}
SENTENCES, CANDIDATES = 40, 150


class ListEngine:
    """An engine that only reranks: each candidate is the reference with some words spoilt."""

    layout = FeatureLayout(dict.fromkeys(START, 1))

    def __init__(self, spoilt=0.3):
        random = np.random.default_rng(0)
        wrong = random.random((SENTENCES, CANDIDATES, 12)) < spoilt
        self.words = np.where(wrong, 12, np.arange(12))
        self.features = np.zeros((SENTENCES, CANDIDATES, 4), dtype=np.float32)
        self.features[..., 0], self.features[..., 1] = -wrong.sum(axis=2), random.normal(size=wrong.shape[:2])
        self.features[..., 2] = -12
        self.sizes = []

    def nbest(self, sources, weights, size, effort=1.0):
        self.sizes.append(size)
        scores = self.features @ self.layout.flatten(weights)
        rows = np.repeat(np.arange(SENTENCES), size), np.argsort(-scores, axis=1)[:, :size].ravel()
        words = Ragged.from_rows(self.words[rows].tolist())
        return NBestLists(
            np.arange(SENTENCES + 1) * size, words, WORDS, self.features[rows], scores[rows], self.layout
        )


def run(engine, **options):
    sources, references = [Source(["x"])] * SENTENCES, [WORDS[:12]] * SENTENCES
    return tuner.tune(engine, sources, references, START, length_feature="length", fixed=["fixed"], **options)


def test_expected_bleu_climbs_from_bad_weights_without_a_collapse():
    weights, history = run(ListEngine(), method="expected-bleu")
    assert weights["quality"][0] > 4 * START["quality"][0]
    assert history[-1] > history[0] + 25 and np.diff(history).min() > -1


def test_tuning_finds_the_useful_feature_with_growing_lists_and_stops_early():
    engine = ListEngine()
    weights, history = run(engine)
    assert weights["quality"][0] > 2 * abs(weights["noise"][0])
    assert weights["fixed"] == [1.0]
    assert max(history) > history[0] + 25
    assert engine.sizes == sorted(engine.sizes) and engine.sizes[0] < engine.sizes[-1]
    assert len(history) < 21


def test_the_seed_fixes_the_weights_at_any_thread_count():
    assert run(ListEngine(), threads=1) == run(ListEngine(), threads=3) != run(ListEngine(), seed=2)


@pytest.mark.parametrize("learnt", [[0, 0, 0], [np.nan, 1, 0], [np.inf, 1, 0], [-1, 0, 0]])
def test_the_best_iteration_is_kept_when_tuning_collapses_or_gets_worse(monkeypatch, learnt):
    answers = iter([[1, 0, 0]])
    monkeypatch.setattr(tuner, "fit_ranker", lambda _: np.array(next(answers, learnt), dtype=float))
    engine = ListEngine()
    weights, history = run(engine)
    lists = engine.nbest(None, weights, 1)
    assert (
        Pool.from_lists(lists, [WORDS[:12]] * SENTENCES).corpus_bleu(lists.scores)
        == max(history)
        == history[1]
    )


@pytest.mark.parametrize("method", ["pro", "expected-bleu"])
def test_a_dev_set_that_teaches_nothing_leaves_the_starting_weights(caplog, method):
    assert run(ListEngine(spoilt=1), method=method).weights == START
    assert "nothing more to learn" in caplog.text


def test_the_ranker_recovers_the_weights_that_made_the_labels():
    random = np.random.default_rng(0)
    truth, differences = np.array([1.0, -2.0, 0.0]), random.normal(size=(20_000, 3))
    signs = np.where(random.random(20_000) < 1 / (1 + np.exp(-differences @ truth)), 1, -1)
    assert fit_ranker(differences * signs[:, None]) == pytest.approx(truth, abs=0.08)


@pytest.mark.parametrize("reference_length", [11, 12, 14])
def test_expected_bleu_has_its_gradient_and_tends_to_the_best_rows_bleu(reference_length):
    random, lists = np.random.default_rng(0), ListEngine().nbest(None, START, 10)
    pool = Pool.from_lists(lists, [[*WORDS[:12], "y", "z"][:reference_length]] * SENTENCES)
    pool.statistics[:, TOTALS] += random.integers(-1, 2, size=(len(pool.features), 1))
    weights = np.array([0.3, -0.5, 0.1, 0])
    slopes = [
        (log_expected_bleu(pool, weights + step)[0] - log_expected_bleu(pool, weights - step)[0]) / 0.02
        for step in 0.01 * np.eye(4)
    ]
    assert log_expected_bleu(pool, weights)[1] == pytest.approx(slopes, abs=2e-4)
    sharpest = 100 * np.exp(log_expected_bleu(pool, 1e4 * weights)[0])
    assert sharpest == pytest.approx(pool.corpus_bleu(pool.scores(weights)), rel=5e-3)


def test_expected_bleu_leaves_a_weight_that_the_pool_says_little_about():
    lists = ListEngine().nbest(None, START, 20)
    pool = Pool.from_lists(lists, [WORDS[:12]] * SENTENCES)
    pool.features[:, 3] = np.random.default_rng(1).normal(size=len(pool.features)) / 10
    fitted = fit_expected_bleu(pool, np.array([0.3, 0, 0.2, 0.5]))
    assert fitted[3] > 0.5 * fitted[0] > 0 and fitted[2] > 0


def test_merging_adds_only_new_hypotheses():
    engine, references = ListEngine(), [WORDS[:12]] * SENTENCES
    short, long = (Pool.from_lists(engine.nbest(None, START, size), references) for size in (5, 8))
    assert np.diff(short.merge(long).offsets).tolist() == [8] * SENTENCES


def test_the_length_weight_moves_to_where_corpus_bleu_peaks():
    # Under the given weights the short candidate wins by a little, and the brevity penalty strikes.
    statistics = np.array([[6, 5, 4, 3, 6, 5, 4, 3, 10], [9, 8, 7, 6, 10, 9, 8, 7, 10]], dtype=np.float32)
    pool = Pool(np.array([0, 2]), np.array([[0.1, -6], [0, -10]], dtype=np.float32), statistics)
    weights = tuner.fit_length(pool, np.array([1.0, 0.0]), np.array([False, True]))
    assert pool.scores(weights).argmax() == 1
