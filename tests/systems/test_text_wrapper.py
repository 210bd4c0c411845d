import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybridmt.systems.text_wrapper import TextWrapper
from hybridmt.text.casing import Truecaser
from hybridmt.text.languages import Pair

PAIR = Pair("de", "en")
WRAPPER = TextWrapper(PAIR, Truecaser(["der", "Hund", "läuft", "Formel"]), Truecaser(["the", "iPhone"]))


def translate(line, wrapper=WRAPPER, tokenized=False):
    """An engine that knows three words and copies the rest."""
    words = {"der": "the", "Hund": "dog", "läuft": "runs"}
    (prepared,) = wrapper.prepare([line], tokenized)
    outputs = [[words.get(token, token) for token in segment.tokens] for segment in prepared.segments]
    return wrapper.restore(prepared, outputs)


def lengths(line, tokenized=False):
    return [len(segment.tokens) for segment in WRAPPER.prepare([line], tokenized)[0].segments]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("„Der Hund läuft.“ Der Hund läuft!", '"The dog runs." The dog runs!'),
        ("DER HUND LÄUFT", "THE DOG RUNS"),
        ("Der HUND läuft", "The dog runs"),
        ("猫 HUND", "猫 dog"),
        ("Der Hund FORMEL", "The dog FORMEL"),
        ("der Hund", "the dog"),
        ("der Hund läuft. Der Hund", "the dog runs. The dog"),
        ("iPhone: der Hund", "iPhone: the dog"),
        ("https://example.org/Hund läuft", "https://example.org/Hund runs"),
        ("Der Hund ||| <b>läuft</b> &amp; <s> @-@ ▁", "The dog ||| <b>runs</b> &amp; <s> @-@ ▁"),
    ],
)
def test_spacing_and_case(line, expected):
    assert translate(line) == expected


@pytest.mark.parametrize("line", ["", " \t", "\xad"])
def test_a_blank_line_asks_no_engine(line):
    assert lengths(line) == lengths(line, tokenized=True) == []
    assert translate(line) == ""


def test_a_system_for_lowercased_input_still_capitalises():
    assert translate("der hund", TextWrapper(PAIR, Truecaser(["der"]), Truecaser([]))) == "The hund"


def test_tokenised_text_is_only_split_and_joined():
    assert translate("Der  Hund @-@ läuft, .", tokenized=True) == "Der dog @-@ läuft, ."


def test_what_must_not_change_is_forced():
    (line,) = WRAPPER.prepare(["COVID-19 und Formel-1: 5\xa0000 an A@b.de, (http://b.de/x). @-@"])
    (segment,) = line.segments
    assert [" ".join(span.target) for span in segment.forced] == [
        *("COVID @-@ 19", "5 000", "A@b.de", "http://b.de/x", "@ @-@ @")
    ]
    assert all(tuple(segment.tokens[span.start : span.end]) == span.target for span in segment.forced)


def test_a_paragraph_is_cut_at_sentence_ends_then_commas_then_anywhere():
    assert lengths("Der Hund läuft. " * 2) == [8]
    assert lengths("„Der Hund läuft.“ " * 700) == [6] * 700
    assert translate("Der Hund läuft. " * 700) == " ".join(["The dog runs."] * 700)
    assert lengths(("Hund " * 49 + ", ") * 3) == [100, 50]
    assert lengths("Hund " * 300, tokenized=True) == [126, 126, 48]
    assert translate("Der " + "der " * 200) == "The" + " the" * 200


@given(
    st.lists(st.sampled_from(["x " * 40, "COVID-19 " * 20, "5 000 " * 9, ", ", ". ", "a@b.de ", "(" * 70]))
)
def test_segments_are_short_and_keep_every_token_and_span(parts):
    line = "".join(parts)
    segments = WRAPPER.prepare([line])[0].segments
    assert all(0 < len(segment.tokens) <= 126 for segment in segments)
    assert [token for segment in segments for token in segment.tokens] == WRAPPER.source_tokenizer.tokenize(
        line
    )
    spans = [(segment, span) for segment in segments for span in segment.forced]
    assert len(spans) == sum(map(line.count, ["COVID", "5 000", "@"]))
    assert all(tuple(segment.tokens[span.start : span.end]) == span.target for segment, span in spans)


def test_saving_and_loading(tmp_path):
    wrapper = TextWrapper(
        PAIR, WRAPPER.source_casing, WRAPPER.target_casing, split_hyphens=False, quotes="“”"
    )
    wrapper.save(tmp_path)
    loaded = TextWrapper.load(tmp_path, PAIR, json.loads(json.dumps(wrapper.settings)))
    assert translate("„Der Hund“", loaded) == "“The dog”"
    assert loaded.target_tokens("The well-known dog.") == ["the", "well-known", "dog", "."]


def test_a_line_in_capitals_is_translated_by_its_usual_words_but_an_acronym_is_not():
    wrapper = TextWrapper(PAIR, Truecaser(["DER", "der", "Hund", "EU", "Eu"]), Truecaser([]))
    assert translate("DER HUND", wrapper) == "THE DOG"
    assert wrapper.prepare(["EU"])[0].segments[0].tokens == ["EU"]
