import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from hybridmt import data
from hybridmt.corpora.lines import read_lines
from hybridmt.evaluation.keyphrases.extraction import build_programme, extract_keyphrases, solve_programme
from hybridmt.evaluation.keyphrases.matching import GAP, KeyPhrases, keyphrase_f1

PRUSSIAN = Path(__file__).parents[3] / "shared" / "data" / "testsuite" / "prussian.en"
# Table 8 of Biçici (2019): F1, and matches out of 82.
TABLE_8 = [
    *[(0.869, 63), (0.8531, 61), *[(0.8286, 58)] * 3, *[(0.8201, 57)] * 3, (0.8029, 55), (0.7941, 54)],
    *[*[(0.7761, 52)] * 4, (0.7481, 49), (0.6557, 40), (0.4381, 23)],
]


def sentences(words, most=10):
    return st.lists(st.sampled_from(words), min_size=1, max_size=most).map(" ".join)


def counts(phrases, reference, output):
    return KeyPhrases(reference, phrases).statistics(output).sum(axis=0).tolist()


def test_every_row_of_table_8_follows_from_its_counts():
    assert len(TABLE_8) == 17
    for published, matches in TABLE_8:
        sums = counts(["key"], ["a key"] * 82, ["key"] * matches + ["lock"] * (82 - matches))
        assert round(float(keyphrase_f1(np.array(sums))), 4) == published


@pytest.mark.skipif(not PRUSSIAN.exists(), reason="needs the Prussian sentences in ../shared")
def test_the_reference_has_table_9_ninety_times():
    reference, phrases = (
        list(read_lines(PRUSSIAN)),
        list(read_lines(data.testsuite_folder() / "prussian/keyphrases.en")),
    )
    assert counts(phrases, reference, reference) == [90, 90]
    assert counts([phrase for phrase in phrases if GAP not in phrase], reference, reference) == [82, 82]


text = sentences(["a", "b", "ab", "A", "a,", "(b", "ä", "a-b"])


@given(
    st.lists(st.lists(sentences(["a", "b", "ab"], 2), min_size=1, max_size=3), max_size=4),
    st.lists(st.tuples(text, text), min_size=1, max_size=4),
)
def test_matching_equals_regular_expressions(pieces, pairs):
    phrases = {f" {GAP} ".join(phrase) for phrase in pieces}
    found = [
        [len(re.findall(rf"\b{phrase}\b", line)) for line in pair] for pair in pairs for phrase in phrases
    ]
    reference, output = zip(*pairs, strict=True)
    assert counts(phrases, reference, output) == [sum(map(min, found)), sum(wanted for wanted, _ in found)]


@pytest.mark.parametrize(
    ("phrase", "hit", "miss"),
    [
        ("C++ (new)", "in C++ (new).", "in C new"),
        ("U.S.", "the U.S. flag", "the UxSx flag"),
        ("[a-z]+ $5", "x [a-z]+ $5", "abc $5"),
        ("Museum", "a Museum.", "museum Museums"),
        ("天气", "今天天气好", "天很气"),
        ("caf\u00e9  au lait", "cafe\u0301\u00a0au lait", "cafe au lait"),
        (".*? end .*?", "end", "ending"),
    ],
)
def test_everything_but_the_gap_is_literal(phrase, hit, miss):
    assert counts([phrase], [hit, hit], [hit, miss]) == [1, 2]


def test_many_gaps_do_not_backtrack():
    phrase = f" {GAP} ".join(["a"] * 30 + ["b"])
    assert counts([phrase], ["a " * 100 + "b"], ["a " * 5000]) == [0, 1]


def test_a_sentences_own_phrases_count_there_only():
    assert KeyPhrases(["a b", "a b"], by_sentence=[["a"], []]).statistics(["a", "a"]).tolist() == [
        [1, 1],
        [0, 0],
    ]


def test_overlapping_phrases_cover_a_word_once_and_gaps_cover_none():
    assert KeyPhrases(["a b c d e"], ["a b", "b .*? d"]).covered_share == 3 / 5


def test_the_programme_is_the_papers():
    candidates, costs, supply, lengths = build_programme(["red fox, red fox", "the fox"], "en")
    assert candidates == ["red", "red fox", "fox"]
    assert np.allclose(
        costs, [1 + 2 / 6 / (2 * 2), 1 + (2 / 6 * 3 / 6) ** 0.5 * 2 / (2 * 2), 1 + 3 / 6 / (2 * 3)]
    )
    assert supply.toarray().tolist() == [[2, 4, 2], [0, 0, 1]]
    assert lengths.tolist() == [4, 2]


references = st.lists(
    sentences(["red", "fox", "hen", "runs", "Anna", "barn", "owl"], 16), min_size=1, max_size=6
)


@given(references)
def test_dropping_dominated_candidates_keeps_the_optimum(reference):
    _, costs, supply, lengths = build_programme(reference, "en")
    whole = linprog(costs, A_ub=-supply.toarray(), b_ub=-lengths / 2, bounds=(0, 1))
    assert costs @ solve_programme(costs, supply, lengths / 2) == pytest.approx(whole.fun)


@given(references)
def test_rounded_phrases_meet_every_constraint_and_none_is_spare(reference):
    def enough(phrases):
        def supplied(line):
            return sum(
                len(phrase.split()) * len(re.findall(rf"(?=\b{phrase}\b)", line)) for phrase in phrases
            )

        return all(supplied(line) >= len(line.split()) / 2 for line in reference)

    phrases = set(extract_keyphrases(reference, "en"))
    assert enough(phrases)
    assert not any(enough(phrases - {phrase}) for phrase in phrases)


def test_stop_words_become_one_gap():
    reference = ["Oh, Museum of the Arts, ha, ha.", "So, Museum of the Arts, ho, ho."]
    assert extract_keyphrases(reference, "en") == ["Museum .*? Arts"]


@pytest.mark.parametrize(
    ("reference", "language"),
    [
        (["今天天气很好。", "明天下雨。"], "zh"),
        (["ذهب الولد إلى المدرسة"], "ar"),
        (["", "...", "of the", "Дом (новый)"], "ru"),
    ],
)
def test_extracted_phrases_occur_in_any_script(reference, language):
    phrases = extract_keyphrases(reference, language)
    assert phrases
    assert sorted(KeyPhrases(reference, phrases).phrases) == sorted(phrases)


def test_a_reference_without_content_has_no_phrases():
    assert extract_keyphrases(["", "?!", "of the"], "en") == []


def test_chinese_phrases_are_whole_words_with_content():
    reference = ["他们的工程物理研究院在北京。", "我们的研究院是新的。", "他的研究院在上海。"]
    candidates = build_programme(reference, "zh")[0]
    assert {"研究院", "北京"} <= set(candidates)
    assert not {"的", "他们的", "究院", "京"} & set(candidates)


def test_arabic_function_words_are_no_phrases():
    assert build_programme(["في البيت"], "ar")[0] == ["في البيت", "البيت"]


def test_a_short_word_has_content_only_in_capitals():
    assert build_programme(["We", "EU", "to"], "en")[0] == ["EU"]
