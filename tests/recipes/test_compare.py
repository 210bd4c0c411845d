"""Our own systems in a comparison: the cache, the costs and the warnings."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest

import hybridmt
from hybridmt import UserError
from hybridmt.core.arrays import save_array
from hybridmt.core.manifest import DataRecord, Manifest
from hybridmt.corpora.corpus import open_corpus
from hybridmt.corpora.fingerprints import fingerprints
from hybridmt.data import sample_folder
from hybridmt.recipes import translations
from hybridmt.recipes.compare import compare
from hybridmt.recipes.entrants import distinct_names
from hybridmt.recipes.smt_build import BuildSettings, build_smt
from hybridmt.systems.glossaries import store_glossary
from hybridmt.text.languages import Pair

TEST = open_corpus("challenge", Pair("de", "en"))
SOURCE = TEST.read()[0]


@pytest.fixture
def loads(monkeypatch):
    """Systems always say "The dog". Loading and the first call take 100 s each, and a later call 2 s."""
    loaded, clock = [], SimpleNamespace(now=0)

    def load(folder, threads):
        loaded.append(folder)
        clock.now += 100
        durations = iter([100, 2])

        def translate(lines):
            clock.now += next(durations)
            return ["The dog"] * len(lines)

        return SimpleNamespace(translate=translate)

    monkeypatch.setattr(hybridmt, "load", load)
    monkeypatch.setattr(translations, "work_clock", SimpleNamespace(now=lambda: clock.now))
    return loaded


@pytest.fixture
def system(tmp_path):
    def make(name="system", seen=("Nichts.",), tuned_on=(), **fields):
        folder = tmp_path / name
        save_array(folder / "seen.npy", np.sort(fingerprints(seen)))
        save_array(folder / "tuned_on.npy", np.sort(fingerprints(tuned_on)))
        Manifest(**{"kind": "smt", "source": "de", "target": "en"} | fields).write(folder)
        return folder

    return make


def row_of(folder, test="challenge", **options):
    return compare([folder], [test], metrics=["bleu"], **options)[0].rows()[0]


def test_translations_are_cached_until_anything_changes(system, loads, monkeypatch):
    folder = system()
    assert row_of(folder, threads=1) == row_of(folder, threads=2)
    assert len(loads) == 1
    changes = [
        lambda: system(seen=["Etwas."]),  # the same sizes and the same system.json
        lambda: system(seen=["Etwas."], search={"pop_limit": 5}),
        lambda: monkeypatch.setattr(translations, "code_digest", lambda: "upgraded"),
    ]
    for count, change in enumerate(changes, start=2):
        change()
        row_of(folder)
        assert len(loads) == count
    assert row_of(folder, "sample:test")["sentences"] != len(SOURCE)


def test_costs_leave_out_loading_and_warming_up(system, loads, tmp_path):
    (tmp_path / "t.de").write_text("Ein Hund läuft.\nEr bellt, laut!\n", encoding="utf-8")
    (tmp_path / "t.en").write_text("A dog runs.\nIt barks.\n", encoding="utf-8")
    folder = system(stage_seconds={"align": 1.5, "tune": 2})
    row = row_of(folder, tmp_path / "t")
    assert (row["words_per_second"], row["build_seconds"]) == (6 / 2, 3.5)
    assert row["size_bytes"] == sum(path.stat().st_size for path in folder.glob("*.npy"))


def adapted_to(digest, lines):
    return {"adapted": True, "data": [DataRecord(role="adapt", name="x", digest=digest, lines=lines)]}


@pytest.mark.parametrize(
    ("fields", "warning"),
    [
        ({"seen": SOURCE[:1]}, None),
        ({"seen": [f" {line}\r" for line in SOURCE[:40]]}, "trained on 40 of the 168"),
        ({"tuned_on": SOURCE}, "tuned on 168 of the 168"),
        (adapted_to(TEST.digest(), 168), "adapted to challenge"),
        (adapted_to("of another form", 168), "adapted to a test set that may be challenge"),
        (adapted_to("of another set", 2000), None),
    ],
)
def test_having_met_the_test_set_is_warned_about(system, loads, caplog, fields, warning):
    warnings = row_of(system(**fields))["warnings"]
    assert len(warnings) == bool(warning)
    assert not warning or (warning in warnings[0] and warning in caplog.text)


def test_mistakes_are_refused_before_anything_is_translated(system, loads, tmp_path):
    (tmp_path / "short.txt").write_text("one\n", encoding="utf-8")
    with pytest.raises(UserError, match=r"short\.txt has 1 lines but the reference of challenge has 168"):
        compare([system(), tmp_path / "short.txt"], ["challenge"])
    with pytest.raises(UserError, match="back translates en-de, not de-en"):
        compare([system(), system("back", source="en", target="de")], ["challenge"])
    assert not loads


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["/x/a/out", "/x/b/out", "/x/b/mine"], ["a/out", "b/out", "mine"]),
        (["/x/a/run/out", "/x/b/run/out"], ["a/run/out", "b/run/out"]),
        (["/x/out", "/x/out", "/x/out (2)"], ["out", "out (3)", "out (2)"]),
    ],
)
def test_equal_names_are_told_apart(paths, names):
    assert distinct_names([path.rpartition("/")[2] for path in paths], paths) == names


def test_a_built_system_scores_as_its_own_output_file(tmp_path):
    build_smt("de-en", out=tmp_path / "smt", settings=BuildSettings(tune_iterations=1, dev_size=20))
    (tmp_path / "out.txt").write_text(
        "\n".join(hybridmt.load(tmp_path / "smt").translate(SOURCE)), encoding="utf-8"
    )
    system, file = compare([tmp_path / "smt", tmp_path / "out.txt"], ["challenge"])[0].rows()
    assert system["bleu"] == file["bleu"] > 0
    assert (file["p_value"], system["warnings"]) == (1, [])
    assert system["words_per_second"] > 0
    assert "words_per_second" not in file


def test_a_test_set_given_the_wrong_way_round_is_warned_about(sample_system):
    german, english = (sample_folder() / f"test.{language}" for language in ("de", "en"))
    assert "resembles the source" in row_of(sample_system, f"{english},{german}")["warnings"][0]
    assert row_of(sample_system, f"{german},{english}")["warnings"] == []


def test_a_systems_manifest_stands_for_its_folder(system, loads):
    assert row_of(system("mine") / "system.json")["name"] == "mine"


def test_a_system_without_fingerprints_is_scored_and_a_parents_count(system, loads, tmp_path):
    folder = tmp_path / "combined"
    folder.mkdir()
    manifest = Manifest(kind="combined", source="de", target="en")
    manifest.write(folder)
    assert row_of(folder)["warnings"] == []
    system("combined/one", seen=SOURCE[:30])
    system("combined/two", seen=SOURCE[20:40])
    manifest.write(folder)
    assert "trained on 40 of" in row_of(folder)["warnings"][0]
    system("combined/two", seen=SOURCE[20:40], search={"pop_limit": 5})
    manifest.write(folder)
    row_of(folder)
    assert len(loads) == 3


def test_storing_a_glossary_renews_the_translation_and_sets_the_terms_for_all(tmp_path, sample_system):
    plain, stored = sample_system, shutil.copytree(sample_system, tmp_path / "stored")
    (tmp_path / "t.de").write_text("Der Hund schläft.\nEs regnet.\n", encoding="utf-8")
    (tmp_path / "t.en").write_text("The hound sleeps.\nIt rains.\n", encoding="utf-8")
    assert "term_accuracy" not in row_of(stored, tmp_path / "t")
    store_glossary(stored, {"Hund": "hound"})
    rows = compare([plain, stored], [tmp_path / "t"], metrics=["bleu"])[0].rows()
    assert [(row["term_matches"], row["term_total"]) for row in rows] == [(0, 1), (1, 1)]


def test_stored_glossaries_that_disagree_give_no_term_accuracy(system, loads, caplog):
    one, other = system("one", glossary={"Der": "The"}), system("other", glossary={"Der": "This"})
    assert "term_accuracy" in row_of(one)
    assert "term_accuracy" not in compare([one, other], ["challenge"], metrics=["bleu"])[0].rows()[0]
    assert "different translations of 'Der'" in caplog.text
