from itertools import product
from pathlib import Path

import numpy as np
import pytest

import hybridmt
from hybridmt import UserError
from hybridmt.core.protocols import ForcedSpan
from hybridmt.recipes.back_off import back_off_step
from hybridmt.recipes.exported import prepare_for_moses
from hybridmt.recipes.prepare import prepare_data
from hybridmt.recipes.smt_build import build_smt
from hybridmt.recipes.smt_export import export_smt
from hybridmt.recipes.smt_settings import BuildSettings, presets
from hybridmt.runtime.steps import StepCache
from hybridmt.systems.text_wrapper import TextWrapper
from hybridmt.text.glossary import Glossary
from hybridmt.text.languages import Pair
from hybridmt.text.numbers import names_something

PAIR = Pair("de", "en")
NOUNS = {
    "Garten": "garden",
    "Stuhl": "chair",
    "Winter": "wintertime",
    "Wald": "forest",
    "Dorf": "village",
    "Tisch": "table",
    "Stein": "stone",
    "Zaun": "fence",
}
SYLLABLES = ["".join(letters) for letters in product("BKLMPR", "aeiou", "mnl")]
PAIRS = [
    *(
        (f"Ich sehe den {a} und den {b}.", f"I see the {NOUNS[a]} and the {NOUNS[b]}.")
        for a in NOUNS
        for b in NOUNS
    ),
    *((f"Die Farbe des {noun}s.", f"The colour of the {NOUNS[noun]}.") for noun in list(NOUNS)[:6]),
    *((f"Ich wohne in {start}dorf.", f"I live in {start}dorf.") for start in SYLLABLES[:30]),
    *((f"Ich sehe den {start}ling.", f"I see the {start.lower()}let.") for start in SYLLABLES[30:]),
    *((f"Ich sehe {n},5.", f"I see {n}.5.") for n in range(4)),
    ("Ich sehe den Steintisch.", "I see the stone table."),
]
DEV = [("Ich sehe den Wald.", "I see the forest.")]


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpora")
    for name, pairs in (("train", PAIRS), ("dev", DEV)):
        for language, lines in zip(PAIR, zip(*pairs, strict=True), strict=True):
            (folder / f"{name}.{language}").write_text("\n".join(lines), encoding="utf-8")
    return {"train": [str(folder / "train")], "dev": [str(folder / "dev")]}


def backed_off(corpora, folder, max_length=126):
    cache = StepCache(folder)
    return back_off_step(cache, prepare_data(cache, PAIR, **corpora), max_length)


@pytest.fixture(scope="module")
def data(corpora, tmp_path_factory):
    return backed_off(corpora, tmp_path_factory.mktemp("cache"))


def last_source(data):
    return " ".join(data.source_vocabulary.decode(data.source.row(len(PAIRS) - 1)))


def test_training_splits_rare_compounds_unless_a_sentence_gets_too_long(data, corpora, tmp_path):
    assert last_source(data) == "Ich sehe den Stein Tisch ."
    assert "Steintisch" not in data.source_vocabulary.ids
    assert last_source(backed_off(corpora, tmp_path, max_length=5)) == "Ich sehe den Steintisch ."


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("den Steintisch", "den Stein Tisch"),
        ("DEN STEINTISCH", "den Stein Tisch"),
        ("den Gartenstuhl", "den Garten Stuhl"),
        ("den Gartenszaun", "den Garten Zaun"),
        ("den Gartenzauns", "den Garten Zaun"),
        ("in Steindorf.", "in Steindorf ."),
        ("den GartenStuhl", "den GartenStuhl"),
        ("den Gartenxyzzy", "den Gartenxyzzy"),
    ],
)
def test_new_text_gets_known_words_and_keeps_its_names(data, line, expected):
    assert " ".join(data.wrapper.prepare([line])[0].segments[0].tokens) == expected
    assert data.wrapper.prepare([line], tokenized=True)[0].segments[0].tokens == line.split()


@pytest.mark.parametrize(
    "line",
    [
        r"C:\Gartenstuhl\Steintisch",
        "/home/gartenstuhl",
        "a/Steintisch/b",
        "den Gartenstuhl-2020.pdf",
        "den Gartenstuhl-X200.",
        "den Gartenstuhl()",
        "den Gartenstuhl=1",
        "--steintisch",
        "#Steintisch",
        "Herr Steintisch",
        "Dr. Gartenstuhl",
        "Bamdorf Steintisch",
        "den Gartenstuhl GmbH",
        "Version 17,25",
        "17,25-B",
    ],
)
def test_what_is_marked_as_a_name_or_as_code_is_left_as_it_is(data, line):
    (segment,) = data.wrapper.prepare([line])[0].segments
    assert list(segment.tokens) == data.wrapper.source_tokenizer.tokenize(line) and not segment.forced


@pytest.mark.parametrize("line", ["Wald/Steintisch", "(Steintisch).", "<i>Steintisch</i>", "G20-Steintisch"])
def test_prose_with_symbols_is_still_split(data, line):
    assert "Stein Tisch" in " ".join(data.wrapper.prepare([line])[0].segments[0].tokens)


def test_a_number_that_names_something_is_no_quantity():
    assert names_something("Python", "3.11") and names_something("Artikelnummer", "123.456")
    assert not names_something("about", "3.11") and not names_something("Jahr", "139.000")


def test_forced_spans_move_with_the_words_before_them(data):
    (segment,) = data.wrapper.prepare(["den Gartenstuhl 17,25 und COVID-19"])[0].segments
    assert segment.forced == (ForcedSpan(3, 4, ("17.25",)), ForcedSpan(5, 8, ("COVID", "@-@", "19")))


@pytest.mark.parametrize("damage", ["counts", "lessons"])
def test_damaged_files_are_refused(data, tmp_path, damage):
    data.wrapper.save(tmp_path)
    if damage == "counts":
        np.save(tmp_path / "source-counts.npy", np.zeros(3, dtype=np.uint8))
    else:
        path = tmp_path / "back-off.json"
        path.write_bytes(path.read_bytes().replace(b",1.0]", b",0]"))
    with pytest.raises(UserError, match="build the system again"):
        TextWrapper.load(tmp_path, PAIR, data.wrapper.settings)


def test_a_system_translates_explains_and_exports_with_it(corpora, tmp_path):
    def build(name, **settings):
        build_smt(
            "de-en", **corpora, out=tmp_path / name, settings=BuildSettings(tune_iterations=0, **settings)
        )
        return hybridmt.load(tmp_path / name)

    system, line = build("on"), "Ich sehe den Gartenstuhl und <b>den Waldzaun</b> und den 北京."
    expected = "I see the garden chair and <b>the forest fence</b> and the 北京."
    assert system.translate([line]) == [system.explain([line])[0].text] == [expected]
    system.glossary = Glossary([("Gartenstuhl", "lounger")])
    assert system.translate(["Ich sehe den Gartenstuhl."]) == ["I see the lounger."]
    export_smt(tmp_path / "on", tmp_path / "export")
    assert list(prepare_for_moses(tmp_path / "export", ["den Gartenstuhl"])) == ["den Garten Stuhl"]
    assert build("off", back_off=False).translate(["den Gartenstuhl"]) == ["the Gartenstuhl"]


def test_a_stored_system_with_back_off_opens():
    system = hybridmt.load(Path(__file__).parents[1] / "fixtures/smt-back-off-format-1")
    assert system.translate(["Ich sehe den Gartenstuhl."]) == ["I see the garden chair."]


def test_the_papers_systems_do_without():
    assert not any(BuildSettings(preset=name).back_off for name in presets())
