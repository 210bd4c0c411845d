import random
import re
import shutil
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import hybridmt
from hybridmt.cli.glossary import glossary as glossary_command
from hybridmt.core.manifest import Manifest, read_manifest
from hybridmt.core.nbest import FeatureLayout, NBestLists
from hybridmt.systems.glossaries import store_glossary
from hybridmt.systems.markup import Inline, translate_markup
from hybridmt.systems.saving import new_system_folder
from hybridmt.systems.segmenting import SegmentingSystem
from hybridmt.systems.text_wrapper import TextWrapper
from hybridmt.text.casing import Truecaser
from hybridmt.text.glossary import Glossary
from hybridmt.text.languages import Pair
from hybridmt.text.masking import WORD_STAND_INS
from hybridmt.text.ragged import Ragged, offsets_of
from hybridmt.text.vocabulary import PLACEHOLDERS, Vocabulary

FIXTURES = Path(__file__).parents[1] / "fixtures"
WORDS = {"der": "the", "Hund": "dog", "läuft": "runs", "rote": "red", "狗": "dog", "跑": "runs"}


def word_by_word(tokens):
    return [[WORDS.get(token, token) for token in tokens]]


def backwards(tokens):
    return [word_by_word(tokens)[0][::-1]]


def careless(tokens):
    """Shuffles, drops, repeats and invents."""
    chance = random.Random(" ".join(tokens))
    pool = [*word_by_word(tokens)[0], PLACEHOLDERS[9], "%s", "<b>", "%", "{", "<", "&", "@-@", "s"]
    return [chance.choices(pool, k=chance.randrange(2 * len(tokens)))]


class Toy(SegmentingSystem):
    layout, most_candidates = FeatureLayout({"rank": 1}), 10

    def __init__(self, engine=word_by_word, reads_tags=False, pair="de-en", stand_ins=PLACEHOLDERS, terms=()):
        pair = Pair.parse(pair)
        self.engine, self.glossary = engine, Glossary(dict(terms).items())
        self.manifest = Manifest(kind="toy", source=pair.source, target=pair.target)
        self.wrapper = TextWrapper(pair, Truecaser([*WORDS]), Truecaser([]), reads_tags=reads_tags)
        self.wrapper.stand_ins = stand_ins

    def search(self, segments, size):
        lists, words = [self.engine(segment.tokens)[:size] for segment in segments], Vocabulary()
        rows = Ragged.from_rows([words.add(token) for token in row] for found in lists for row in found)
        scores = -np.array([rank for found in lists for rank in range(len(found))], dtype=float)
        offsets = offsets_of([len(found) for found in lists])
        return NBestLists(offsets, rows, words.words, scores[:, None], scores, self.layout)


@pytest.mark.parametrize("stand_ins", [PLACEHOLDERS, WORD_STAND_INS], ids=["symbols", "words"])
@pytest.mark.parametrize("reads_tags", [False, True])
@pytest.mark.parametrize(
    "line",
    [
        "{count} Hund läuft",
        "<b>Der</b> rote <i>Hund <u>läuft</u></i>.",
        '<p>Der Hund<br/>läuft: "%s" (%1$@), %ds.</p>',
        "<b>Der Hund: </b>läuft<i> der</i> <kbd>Hund</kbd><kbd>läuft</kbd>",
        'Der <a title="zwei  Wörter">"rote Hund"</a>, %(rate)s% %(tax)s',
        "Der&nbsp;Hund X1 %@-Hund https://example.org/Hund.",
        "Der <b>Hund. Der %s Hund</b> läuft. <i>Der</i> Hund {0}.",
    ],
)
def test_place_case_and_spacing_follow_the_source(line, reads_tags, stand_ins):
    words = WORDS | {"Der": "The"}
    expected = re.sub(r"(?<!org/)\b\w+", lambda match: words.get(match[0], match[0]), line)
    assert Toy(reads_tags=reads_tags, stand_ins=stand_ins).translate([line]) == [expected]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("der <b>rote Hund</b> läuft", "runs <b>dog red</b> the"),
        ("der {a} Hund {b} läuft", "runs {b} dog {a} the"),
        ("der %s Hund %d läuft", "runs %s dog %d the"),
        ("der Hund<br>rote läuft", "dog the<br>runs red"),
        ("der <b>H</b>und läuft", "runs <b>dog</b> the"),
    ],
)
def test_items_move_with_their_words_as_far_as_is_safe(line, expected):
    assert Toy(backwards).translate([line]) == [expected]


def test_spaces_come_and_go_with_the_script():
    assert Toy(pair="zh-en").translate(["狗<b>跑</b>狗%s跑"]) == ["Dog <b>runs</b> dog %s runs"]
    chinese = Toy(lambda tokens: [[{"a": "狗", "b": "跑"}.get(t, t) for t in tokens]], True, "en-zh")
    assert chinese.translate(["a <b>b</b> a %s b"]) == ["狗<b>跑</b>狗%s跑"]


def test_a_line_in_capitals_keeps_its_items_case():
    assert Toy().translate(["DER HUND {count} <i>LÄUFT</i>"]) == ["THE DOG {count} <i>RUNS</i>"]


def test_more_items_than_stand_ins():
    line = " ".join(f"rote {{{number}}} <b>läuft</b>" for number in range(100))
    for reads_tags in (False, True):
        (text,) = Toy(reads_tags=reads_tags).translate([line])
        assert text == line.replace("rote", "red").replace("läuft", "runs")


@pytest.mark.parametrize("start", ["", "%s "])
def test_a_long_line_is_cut_between_pairs_of_tags(start):
    (text,) = Toy(backwards).translate([start + " ".join(["<b>rote</b> läuft"] * 60)])
    assert text.count("<b>red</b>") == 60


def test_tags_whose_words_an_engine_drops_are_not_left_empty():
    terse = Toy(lambda tokens: [word_by_word(tokens)[0][:1]])
    assert terse.translate(["<b>rote</b> <i>läuft</i>"]) == ["<b>red</b> <i>runs</i>"]


def test_a_lost_stand_in_is_sought_in_other_hypotheses_and_else_put_where_it_stood():
    def forgetful(tokens):
        return [[token for token in tokens if token not in PLACEHOLDERS]]

    assert Toy(forgetful).translate(["a b %s c d."]) == ["a b %s c d."]
    assert Toy(lambda tokens: forgetful(tokens) + backwards(tokens)).translate(["a %s b"]) == ["b %s a"]


def test_tags_that_an_engine_misplaces_are_put_around_their_words():
    def tags_first(tokens):
        return [sorted(word_by_word(tokens)[0], key=lambda token: token not in PLACEHOLDERS)]

    assert Toy(tags_first, True).translate(["Der <b>Hund</b> läuft"]) == ["The <b>dog</b> runs"]


def test_what_an_engine_invents_is_removed_but_not_what_it_translates():
    inventive = Toy(lambda tokens: [[*tokens, "%s", PLACEHOLDERS[0], "<b>", "."]])
    assert inventive.translate(["ein Tier"]) == ["ein Tier."]
    assert Toy(lambda tokens: [["{", "dog", "}"]]).translate(["{der Hund}"]) == ["{dog}"]
    assert Toy(lambda tokens: [["a", "&amp;", "b"]]).translate(["a & b"]) == ["a & b"]


ATOMS = ["Hund", "der ", " läuft", ". ", ", ", " ", "狗", "%s", "%d", "{0}", "&amp;", "<br/>", " a@b.org "]
TREES = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: st.builds(
        lambda tag, parts: f"<{tag}>{''.join(parts)}</{tag}>",
        st.sampled_from("biu"),
        st.lists(inner, max_size=4),
    ),
    max_leaves=12,
)


def shape(line):
    """Each element and each placeholder with the tags above it, as an XML parser sees them."""

    def walk(element, path):
        text = " ".join([element.text or "", *(child.tail or "" for child in element)])
        yield from ((path, item) for item in ["", *re.findall(r"%[sd]|\{0\}|&|a@b\.org", text)])
        for child in element:
            yield from walk(child, (*path, child.tag))

    return Counter(walk(ElementTree.fromstring(f"<line>{line}</line>"), ()))


@settings(max_examples=300)
@given(st.lists(TREES, max_size=6).map("".join), st.booleans(), st.sampled_from([PLACEHOLDERS, ["X1", "X2"]]))
def test_whatever_the_engine_does_items_keep_their_count_nesting_and_order(line, reads_tags, stand_ins):
    line = f"<b>%d</b>{line}&amp;"
    system = Toy(careless, reads_tags, stand_ins=stand_ins)
    for text in (*system.translate([line]), system.nbest([line], 1)[0][0].text):
        assert shape(text) == shape(line)
        assert re.findall("%.?", text) == re.findall("%.?", line)


def test_markup_keeps_its_elements_apart_from_text_that_looks_like_them():
    start, end, image = Inline("open", "a"), Inline("close", "a"), Inline("empty", "img")
    text = [" der <g0> ", start, "rote Hund", end, " läuft ", image, "\n"]
    assert translate_markup(Toy(backwards), [text, [], [" "]]) == [
        [" ", image, " runs ", start, "dog red", end, " <g0> the\n"],
        [],
        [" "],
    ]
    wide = " " * 200_000
    texts = [["der Hund \r\n\n rote\tläuft "], [f"der{wide}Hund"]]
    assert translate_markup(Toy(backwards), texts) == [["dog the \r\n\n red\truns "], ["dog the"]]


def test_a_term_comes_from_another_hypothesis_if_one_has_it():
    def engine(tokens):
        return [*word_by_word(tokens), ["one", "hound"]]

    assert Toy(engine, terms={"Hund": "hound"}).translate(["der Hund", "der"]) == ["one hound", "the"]


@given(st.lists(TREES, min_size=1, max_size=4).map(" ".join))
def test_whatever_the_engine_does_every_term_appears(line):
    system = Toy(careless, terms={"Hund": "hound", "der": "yon", "狗": "big cur"})
    for text in (*system.translate([line]), *(each.text for each in system.nbest([line], 2)[0])):
        assert not system.glossary.missing(line, text)


@pytest.mark.parametrize("name", ["smt-format-1", "nmt-format-1"])
def test_released_systems_keep_items_and_terms(name):
    line = "Ein <b>Hund {count}</b> läuft mit %s zu %d https://example.org/a."
    system = hybridmt.load(FIXTURES / name, threads=1, glossary={"Hund": "wolfhound"})
    text, plain = system.translate([line, "Ein Mann läuft."])
    assert all(
        text.count(item) == 1 for item in ("<b>", "</b>", "{count}", "%s", "%d", "https://example.org/a")
    )
    assert "wolfhound" in text.lower()
    assert [plain] == hybridmt.load(FIXTURES / name, threads=1).translate(["Ein Mann läuft."])


@pytest.mark.parametrize(("target", "kept"), [("en", {"Hund": "wolfhound"}), ("fr", {})])
def test_a_new_build_keeps_the_stored_glossary_of_its_own_pair(tmp_path, target, kept):
    folder = shutil.copytree(FIXTURES / "smt-format-1", tmp_path / "system")
    store_glossary(folder, {"Hund": "wolfhound"})
    with new_system_folder(folder) as partial:
        Manifest(kind="smt", source="de", target=target).write(partial)
    assert read_manifest(folder).glossary == kept


@pytest.mark.parametrize("output", [[], [PLACEHOLDERS[0]]], ids=["nothing", "an invented stand-in"])
def test_a_line_that_would_come_out_blank_is_copied(output):
    assert Toy(lambda tokens: [output]).translate(["der Hund", " "]) == ["der Hund", ""]


def test_a_stored_glossary_holds_and_can_be_overruled_extended_and_cleared(tmp_path):
    folder, file = shutil.copytree(FIXTURES / "smt-format-1", tmp_path / "system"), tmp_path / "terms.csv"
    file.write_text("en,de\nwolfhound,Hund\n", encoding="utf-8")

    def run(*arguments):
        return CliRunner().invoke(
            glossary_command, [str(folder), *map(str, arguments)], catch_exceptions=False
        )

    run(file)
    assert hybridmt.load(folder).translate(["Hund"]) == ["Wolfhound"]
    assert hybridmt.load(folder, glossary={"hund": "cur"}).translate(["Hund"]) == ["Cur"]
    store_glossary(folder, {"Katze": "puss"}, add=True)
    assert run().stdout == "de\ten\nKatze\tpuss\nHund\twolfhound\n"
    with pytest.raises(hybridmt.UserError):
        store_glossary(folder, tmp_path / "absent.tsv")
    assert len(hybridmt.load(folder).glossary) == 2
    run("--clear")
    assert not hybridmt.load(folder).glossary
