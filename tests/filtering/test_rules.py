import numpy as np
import pytest

from hybridmt.filtering.rules import apply_rules, penalties
from hybridmt.filtering.surface import Lines, describe, numbers_of, word_count

GOOD = (
    "Die Kinder spielen heute im Garten hinter dem Haus.",
    "The children are playing behind the house today.",
)


def reasons(clean, *pairs):
    clean, noisy = clean.take(np.arange(min(300, len(clean.source)))), Lines(*zip(*pairs, strict=True))
    rejected = apply_rules(clean, describe(clean), noisy, describe(noisy), 1)
    by_row = {row: reason for reason, rows in rejected.items() for row in rows}
    return [by_row.get(row) for row in range(len(pairs))]


@pytest.mark.parametrize(
    ("pair", "reason"),
    [
        (("", "Hello."), "empty"),
        (("12.3 https://example.org/a", "<b>12.3</b>"), "no words"),
        (("ja " * 501, "yes " * 501), "longer than"),
        ((GOOD[0], GOOD[0].upper()), "copies"),
        (("Am 12. Mai kamen 45 von 78 Gästen.", "On 13 May, 46 of 79 guests came."), "numbers"),
        ((GOOD[0] * 3, "The children."), "too long"),
        ((GOOD[0], "Les enfants jouent aujourd'hui dans le jardin derrière la maison."), "language"),
        (GOOD[::-1], "language"),
        (GOOD, "duplicate"),
    ],
)
def test_each_rule_names_its_reason(clean, pair, reason):
    first, second = reasons(clean, GOOD, pair)
    assert first is None and reason in second


def test_good_pairs_that_look_odd_pass(clean):
    pairs = [
        ("Ja.", "Yes, indeed."),
        ("Um 17.30 Uhr sind es 20 Grad.", "At 5 pm it is 68 degrees."),
        (
            "Jean-Luc Lefèvre und François Beaumont kamen auch.",
            "Jean-Luc Lefèvre and François Beaumont came too.",
        ),
        ("Es kamen 1.500, 20 000 und 3,5 Millionen.", "There came 1,500, 20,000 and 3.5 million."),
    ]
    assert reasons(clean, *pairs) == [None] * len(pairs)


def test_the_clean_corpus_sets_the_length_ratio_and_the_language():
    pair = (
        "孩子们今天在房子后面的花园里玩。",
        "The children are playing in the garden behind the house today.",
    )
    clean = Lines([pair[0]] * 30, [pair[1]] * 30)
    assert reasons(clean, pair, (pair[0] * 5, "The children play."))[0] is None
    assert "too long" in reasons(clean, (pair[0] * 5, "The children play."))[0]


def test_copies_are_normal_between_varieties_of_one_language(clean):
    assert reasons(Lines(clean.target, clean.target), (GOOD[1], GOOD[1])) == [None]


def test_junk_loses_points_and_a_sentence_does_not(clean):
    junk = [("Weiter.", "Next."), ("Start | Preise | Karte | Über uns", "Home | Prices | Map | About us")]
    junk += [
        (f"Dieser Beitrag hat {n} neue Antworten.", f"This post has {n} new replies.") for n in range(10, 30)
    ]
    costs = penalties(describe(clean), describe(Lines(*zip(GOOD, *junk, strict=True))))
    assert costs[0] == 0 and costs[1:].min() > 3


def test_numbers_and_words_in_other_scripts():
    assert numbers_of("٢٠١٩ und 1.500") == numbers_of("2019 and 1,500")
    assert (word_count("it's 5 o'clock"), word_count("孩子们在花园里玩。")) == (3, 4)
