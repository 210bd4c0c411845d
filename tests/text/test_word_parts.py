import math
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from hybridmt.text import names
from hybridmt.text.names import learn_name_weights, name_features, name_log_odds
from hybridmt.text.numbers import learn_swapped_shapes, with_target_marks
from hybridmt.text.word_parts import Change, WordParts, learn_changes

CHANGES = [Change("s", "", 1.0), Change("", "e", 0.5), Change("en", "e", 0.05)]
COUNTS = {"arbeit": 50, "zeit": 50, "schule": 30, "hof": 25, "tor": 3, "katze": 9}


@pytest.mark.parametrize(
    ("word", "inflected", "parts"),
    [
        ("arbeitszeit", False, ("arbeit", "zeit")),
        ("schulhof", False, ("schule", "hof")),
        ("hofkatzen", True, ("hof", "katze")),
        ("hofkatzen", False, ()),
        ("katzen", True, ("katze",)),
        ("katzenhof", True, ()),  # too rare a change to link parts
        ("hoftor", True, ()),  # too rare for so short a part
        ("zeit" * 5, True, ()),
        ("hof" * 300_000, True, ()),
    ],
    ids=lambda value: str(value)[:20],
)
def test_readings(word, inflected, parts):
    assert WordParts(COUNTS, CHANGES).read(word, bool, inflected=inflected).parts == parts


@given(
    st.dictionaries(st.text("ab", min_size=3, max_size=5), st.integers(20, 50)), st.text("ab", max_size=14)
)
def test_the_reading_is_the_cheapest_of_all_cuts(counts, word):
    cuts = (cut for size in range(4) for cut in combinations(range(1, len(word)), size))
    readings = ([word[start:end] for start, end in pairwise([0, *cut, len(word)])] for cut in cuts)
    costs = [
        sum(4.5 - 0.5 * math.log(counts[part]) for part in parts)
        for parts in readings
        if all(part in counts for part in parts)
    ]
    found = WordParts(counts, []).read(word, bool, inflected=False)
    assert found.cost == pytest.approx(min(costs, default=math.inf))


def test_changes_are_those_that_many_stems_share():
    stems = ["hund", "katz", "baum", "haus", "berg", "wald"]
    words = [stem + ending for stem in stems for ending in ("", "en")] + ["hundert"]
    assert learn_changes(words) == [("", "en", 1.0), ("en", "", 1.0)]
    assert learn_changes([]) == []


def test_name_weights_near_the_optimum_of_a_logistic_regression(monkeypatch):
    monkeypatch.setattr(names, "_ROUNDS", 200)
    monkeypatch.setattr(names, "_LEAST_WEIGHT", 0)
    random = np.random.default_rng(1)
    cases = [(random.choice(["in", "der"]), "Neu" + random.choice(["dorf", "ung"])) for _ in range(60)]
    copied = np.array([random.random() < 0.1 + 0.4 * (b == "in") + 0.4 * ("dorf" in w) for b, w in cases])
    examples = [name_features(before, word, "", lambda _: False) for before, word in cases]
    weights = learn_name_weights(examples, copied)
    table = np.array([[feature in example for feature in weights] for example in examples], dtype=float)
    signs = 2 * copied - 1
    best = minimize(lambda w: np.logaddexp(0, -signs * (table @ w)).sum() + w @ w / 2, np.zeros(len(weights)))
    assert [name_log_odds(weights, each) for each in examples] == pytest.approx(table @ best.x, abs=0.06)
    assert learn_name_weights([], []) == {}


def swapped_marks(numbers):
    return [number.replace(",", ".") for number in numbers]


def test_number_marks_are_swapped_only_where_training_swaps_them():
    source = ["1,5", "2,25", "7,1", "1.000", "2.500", "30.000", "3.11", "2.4", "1.9"]
    shapes = learn_swapped_shapes(source, {"1.5", "2.25", "7.1", "1,000", "2,500", "30,000", *source[-3:]})
    numbers = ["10,9", "139.000", "1.234,50", "2.000.000.000", "3.12", "192.168.100.200", "1.2.2020", "1,2,3"]
    swapped = ["10.9", "139,000", "1,234.50", "2,000,000,000", *numbers[4:]]
    assert [with_target_marks(number, shapes) for number in numbers] == swapped
    thousandths = ["1,125", "2,375", "3,625"]
    assert learn_swapped_shapes(
        [*source[:3], *thousandths], {*swapped_marks(source), *swapped_marks(thousandths)}
    ) == ["decimal comma"]
    assert learn_swapped_shapes(source, set(source)) == []
