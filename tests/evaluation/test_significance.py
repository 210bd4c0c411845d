import random
from itertools import product

import numpy as np
import pytest
from sacrebleu.metrics import BLEU
from sacrebleu.significance import PairedTest

from hybridmt.corpora.lines import read_lines
from hybridmt.data import sample_folder
from hybridmt.evaluation.catalogue import HEADLINE, choose_metrics
from hybridmt.evaluation.inputs import EvaluationSet, Output
from hybridmt.evaluation.results import Comparison, Resampling
from hybridmt.evaluation.significance import Randomisation
from hybridmt.text.languages import Pair

REFERENCE = list(read_lines(sample_folder() / "test.en"))


def damaged(rate, seed):
    chance = random.Random(seed).random
    return [" ".join("x" if chance() < rate else word for word in line.split()) for line in REFERENCE]


def compare(outputs, metrics=("bleu",), **resampling):
    test = EvaluationSet("test", Pair("de", "en"), REFERENCE, [REFERENCE])
    named = [Output(f"system{number}", lines) for number, lines in enumerate(outputs)]
    return Comparison(test, named, choose_metrics(metrics), Resampling(**resampling))


@pytest.mark.parametrize(("kind", "key"), [("bs", "p_value"), ("ar", "p_value_ar")])
def test_p_values_and_intervals_agree_with_sacrebleu(kind, key, monkeypatch):
    monkeypatch.setattr("hybridmt.evaluation.significance._DRAWS_AT_ONCE", 10_000)  # several blocks
    outputs = [damaged(0.2, 1), damaged(0.2, 2), damaged(0.22, 3), damaged(0.4, 4)]
    test = PairedTest(
        list(zip("abcd", outputs, strict=True)), {"BLEU": BLEU()}, [REFERENCE], kind, n_samples=3000
    )
    theirs = test()[1]["BLEU"][1:]
    ours = compare(outputs, samples=3000, trials=3000).rows()[1:]
    assert min(result.p_value for result in theirs) < 0.001 < 0.05 < max(result.p_value for result in theirs)
    for row, result in zip(ours, theirs, strict=True):
        assert row[key] == pytest.approx(result.p_value, abs=0.001)
        if kind == "bs":
            assert (row["bleu_high"] - row["bleu_low"]) / 2 == pytest.approx(result.ci, rel=0.01)


def test_randomisation_approaches_the_exact_test_with_its_ties():
    first, second = np.array([[1, 2, 0, 3, 1, 2], [2, 2, 1, 2, 3, 3]])
    sums = [abs(np.dot(signs, second - first)) for signs in product([1, -1], repeat=6)]
    exact = np.mean(np.array(sums) >= abs((second - first).sum()))
    test = Randomisation([first[:, None], second[:, None]], lambda sums: sums[..., 0] / 7, 20_000, 1)
    assert test.p_values(0)[1] == test.p_values(1)[0] == pytest.approx(exact, abs=0.015)


def test_identical_outputs_have_p_1_on_every_metric():
    row = compare([damaged(0.3, 1)] * 2, HEADLINE).rows()[1]
    assert {row[f"{metric}_{test}"] for metric in HEADLINE for test in ("p", "p_ar")} == {1}


def test_the_seed_fixes_the_result_and_other_systems_do_not_change_it():
    outputs = [damaged(0.2, 1), damaged(0.2, 2), damaged(0.5, 3)]
    p = compare(outputs[:2]).rows()[1]["p_value"]
    assert p == compare(outputs).rows()[1]["p_value"] != compare(outputs, seed=2).rows()[1]["p_value"]


def test_a_lead_is_called_significant_only_if_both_tests_say_so():
    few_changed = [*REFERENCE[:4], *damaged(0.9, 1)[4:]]  # four coin tosses cannot give p below 1/8
    result = compare([damaged(0.9, 1), few_changed], ["chrf"])
    assert result.rows()[1]["chrf_p"] < 0.05 < result.rows()[1]["chrf_p_ar"]
    assert "could be chance" in result.verdict(result.metrics[0])
    assert "is significant" in compare([damaged(0.9, 1), REFERENCE], ["chrf"]).verdict(result.metrics[0])


def test_the_best_ter_is_the_lowest_and_the_verdict_names_close_rivals():
    result = compare([damaged(0.6, 1), damaged(0.2, 2), damaged(0.2, 2)], ["ter"])
    worst, best, _ = result.rows()
    assert best["ter_gap"] == 0
    assert worst["ter_gap"] == pytest.approx(worst["ter"] - best["ter"])
    assert best["ter_low"] < best["ter"] < best["ter_high"]
    assert result.verdict(result.metrics[0]) == "system1 ties with system2 for the best TER."
    result = compare([damaged(0.6, 1), damaged(0.2, 2), ["x", *damaged(0.2, 2)[1:]]], ["ter"])
    assert "its lead over system2 could be chance" in result.verdict(result.metrics[0])


def test_a_pairs_p_is_the_same_whichever_system_comes_first():
    outputs = [damaged(0.5, 3), damaged(0.2, 1), damaged(0.2, 2)]
    three, two = compare(outputs).contrasts["bleu"], compare(outputs[1:]).contrasts["bleu"]
    assert three.randomisation_p[three.best][3 - three.best] == two.randomisation_p[0][1] > 0.01
