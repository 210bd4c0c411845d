import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybridmt.text.casing import Truecaser, detruecase
from hybridmt.text.encoding import encode_lines
from hybridmt.text.vocabulary import Vocabulary

TEXT = ["Wir essen , essen das Essen", "Das iPhone von Anna", "Die WHO , WHO , who", "Das Das Ende"]


def learn(lines):
    vocabulary = Vocabulary()
    text = encode_lines(lines, None, vocabulary)
    return Truecaser.learn([text], vocabulary), text, vocabulary


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Das Essen", "das Essen"),
        ("“ Das Essen . ” Anna isst", "“ das Essen . ” Anna isst"),
        ("Iphone . Who ? WHO", "iPhone . who ? WHO"),
        ("Unbekannt", "Unbekannt"),
    ],
)
def test_only_first_words_change(line, expected):
    assert learn(TEXT)[0].truecase(line.split()) == expected.split()


@pytest.mark.parametrize(
    "line",
    [
        "“ The end . ” Then more",
        "iPhone sales",
        "“ Why ? ” he asked",
        "He said : “ No ”",
        "www.a.org is up",
        "3 dogs",
    ],
)
def test_detruecasing(line):
    tokens = [token.lower() if token.istitle() else token for token in line.split()]
    assert detruecase(tokens) == line.split()


@given(
    st.lists(st.lists(st.sampled_from(["a", "A", "Ab", "ab", "AB", *".?:“”("])), max_size=6), st.booleans()
)
def test_ids_and_strings_are_cased_alike(rows, source):
    casing, text, vocabulary = learn([" ".join(row) for row in rows])
    cased = casing.truecase_text(text, vocabulary, source=source)
    assert [vocabulary.decode(row) for row in cased.rows()] == [
        casing.truecase(row, source=source) for row in rows
    ]
