import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sacrebleu
from click.testing import CliRunner

import hybridmt
from hybridmt.cli.main import main
from hybridmt.corpora.corpus import open_corpus
from hybridmt.corpora.fingerprints import fingerprints
from hybridmt.recipes import combine_tuning
from hybridmt.recipes.combine import combine_systems
from hybridmt.recipes.smt_build import build_smt
from hybridmt.recipes.smt_settings import BuildSettings
from hybridmt.runtime.errors import UserError
from hybridmt.systems.glossaries import store_glossary
from hybridmt.text.languages import Pair
from hybridmt.text.protected import protected_texts

FIXTURES = Path(__file__).parents[1] / "fixtures"
SMT, NMT, IMPORTED, PRETRAINED = (
    FIXTURES / f"{kind}-format-1" for kind in ("smt", "nmt", "imported", "pretrained")
)
TRAIN, DEV, TEST = (
    open_corpus(f"sample:{part}", Pair("de", "en")).read() for part in ("train", "dev", "test")
)


def corpus(prefix, sides, rows):
    for language, side in zip(("de", "en"), sides, strict=True):
        prefix.with_suffix(f".{language}").write_text("\n".join(side[rows]) + "\n", encoding="utf-8")
    return prefix


def edit(folder, change):
    manifest = json.loads((folder / "system.json").read_text(encoding="utf-8"))
    change(manifest)
    (folder / "system.json").write_text(json.dumps(manifest), encoding="utf-8")


def bleu(folder, sides):
    return sacrebleu.corpus_bleu(hybridmt.load(folder).translate(sides[0]), [sides[1]]).score


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Three systems that each saw a third of the sample, a backward one, and their combination."""
    folder = tmp_path_factory.mktemp("combine")
    few = corpus(folder / "few", DEV, slice(30))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HYBRIDMT_CACHE", str(folder / "steps"))
        for number, name in enumerate(["a", "b", "c", "back"]):
            train = corpus(folder / "train", TRAIN, slice(number, None, 3))
            pair = "en-de" if name == "back" else "de-en"
            build_smt(pair, train, few, out=folder / name, settings=BuildSettings(tune_iterations=1))
        parents = [folder / name for name in ("a", "b", "c", "back")]
        return combine_systems(parents, "sample:dev", out=folder / "combined")


@pytest.fixture(scope="module")
def system(built):
    return hybridmt.load(built.folder)


def test_the_combination_beats_its_parents_on_new_text(built):
    parents = [bleu(built.folder.with_name(name), TEST) for name in "abc"]
    assert built.only is None and built.backward == ["back"]
    assert bleu(built.folder, TEST) > max(parents) + 1
    assert bleu(built.folder, DEV) == pytest.approx(built.scores["bleu"])
    assert built.scores["bleu"] > max(scores["bleu"] for scores in built.parents.values())


def test_lineage_carries_over(built, system):
    seen = [np.load(built.folder.with_name(name) / "seen.npy") for name in ("a", "b", "c", "back")]
    assert set(np.load(built.folder / "seen.npy")) == set(np.concatenate(seen))
    assert set(np.load(built.folder / "tuned_on.npy")) >= set(fingerprints(DEV[0]))
    assert [record.role for record in system.manifest.data].count("train") == 4
    assert {"parent1.lm", "parent3.lexicon", "backward4.lexicon"} <= set(system.manifest.weights)


def test_nbest_scores_are_weighted_sums_and_a_line_ignores_its_batch(system):
    lines = TEST[0][:4]
    translations = system.translate(lines)
    assert translations == [system.translate([line])[0] for line in lines]
    for translation, found in zip(translations, system.nbest(lines, 5), strict=True):
        assert found[0].text == translation and len({entry.text for entry in found}) == 5
        assert [entry.score for entry in found] == sorted((entry.score for entry in found), reverse=True)
        total = sum(np.dot(system.manifest.weights[name], v) for name, v in found[1].features.items())
        assert found[1].score == pytest.approx(total, abs=1e-4)


def test_blank_lines_and_paragraphs(system):
    sentences = [line for line in TEST[0][:20] if line.endswith(".") and line.count(".") == 1]
    assert system.translate([]) == []
    assert system.translate(["", " ", "..."]) == ["", "", "..."]
    assert system.translate([" ".join(sentences)]) == [" ".join(system.translate(sentences))]
    with pytest.raises(UserError, match="no tokens of its own"):
        system.translate(["Salz"], tokenized=True)


@pytest.mark.parametrize(
    "line",
    [
        "Die <b>Suppe</b> mit %s und %d Eiern kochen.",
        "Geben Sie {0} und {name} in den Topf, siehe https://example.org/a_b?c=1.",
        '<a href="x">Salz</a> &amp; Pfeffer<br/>Die Zwiebeln {1} schneiden.',
    ],
)
def test_protected_text_is_intact_in_every_candidate(system, line):
    for entry in system.nbest([line], 10)[0]:
        assert sorted(protected_texts(entry.text)) == sorted(protected_texts(line))


def test_a_glossary_holds(built):
    system = hybridmt.load(built.folder, glossary={"Suppe": "potage"})
    assert "potage" in system.translate(["Die Suppe ist heiß."])[0]


def test_a_combination_and_an_imported_system_can_be_parents(built, tmp_path):
    imported = shutil.copytree(IMPORTED, tmp_path / "imported")
    (imported / "notes.txt").write_text("private")
    edit(imported, lambda manifest: manifest.update(adapted=True, glossary={"Suppe": "potage"}))
    tagged = ["Die <b>Soße</b> ist %s.", *TEST[0]], ["The <b>sauce</b> is %s.", *TEST[1]]
    combine_systems(
        [imported, built.folder], corpus(tmp_path / "dev", tagged, slice(8)), out=tmp_path / "out"
    )
    shutil.rmtree(imported)
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    edit(moved, lambda manifest: manifest["search"].update(only=None))
    system = hybridmt.load(moved)
    assert {"parent1.lm", "parent2.parent1.lm", "parent2.backward4.lexicon"} <= set(system.manifest.weights)
    assert system.manifest.adapted and not list(moved.rglob("notes.txt"))
    assert "potage" in system.translate(["Die Suppe ist heiß."])[0]


def test_a_pretrained_parent_gives_candidates_scores_and_its_licence(built, tmp_path, caplog):
    pretrained = shutil.copytree(PRETRAINED, tmp_path / "pretrained")
    edit(pretrained, lambda m: m["components"]["origin"]["settings"].update(licence="cc-by-nc-4.0"))
    dev, out = corpus(tmp_path / "dev", TEST, slice(3)), tmp_path / "out"
    combine_systems([pretrained, built.folder.with_name("back")], dev, out=out)
    assert "may rule out commercial use" in caplog.text
    edit(out, lambda manifest: manifest["search"].update(only=None))
    found = hybridmt.load(out).nbest(["The soup in Łódź is {name}."], 5)[0]
    assert {"parent1.agreement", "parent1.log_probability", "parent2.lm"} <= set(found[0].features)
    assert all("{name}" in entry.text for entry in found)


def test_combining_again_follows_the_parents_terms_and_keeps_its_own(built, tmp_path):
    parent, out = shutil.copytree(SMT, tmp_path / "parent"), tmp_path / "out"
    arguments = [parent, built.folder.with_name("a")], corpus(tmp_path / "dev", TEST, slice(1))
    store_glossary(parent, {"Suppe": "potage", "Salz": "sel"})
    combine_systems(*arguments, out=out)
    store_glossary(out, {"Topf": "casserole"}, add=True)
    store_glossary(parent, {"Suppe": "broth"})
    combine_systems(*arguments, out=out)
    assert hybridmt.load(out).manifest.glossary == {"Suppe": "broth", "Topf": "casserole"}


@pytest.mark.parametrize("name", ["../private", "link"])
def test_no_file_from_outside_a_system_is_copied(tmp_path, name):
    parent = shutil.copytree(SMT, tmp_path / "parent")
    (tmp_path / "private").write_text("secret")
    if name == "link":
        try:
            (parent / name).symlink_to(tmp_path / "private")
        except OSError:
            pytest.skip("This user may not make links.")
    edit(parent, lambda manifest: manifest["files"].update({name: len("secret")}))
    with pytest.raises(UserError, match=r"leads out of its system|outside its folder"):
        combine_systems([parent, SMT], corpus(tmp_path / "dev", TEST, slice(1)), out=tmp_path / "out")


def test_without_a_clear_gain_the_best_parent_translates_alone(built, tmp_path):
    best, dev = built.folder.with_name("a"), corpus(tmp_path / "dev", TEST, slice(1))
    command = ["combine", str(NMT), str(best), "--dev", str(dev), "--out", str(tmp_path / "out")]
    for _ in ("new", "again"):
        result = CliRunner().invoke(main, command)
        assert result.exit_code == 0 and "so a translates alone" in result.stdout, result.output
    lines = TEST[0][:10]
    assert hybridmt.load(tmp_path / "out").translate(lines) == hybridmt.load(best).translate(lines)


def test_weights_that_lose_on_the_dev_set_are_not_used(built, tmp_path, monkeypatch):
    def misjudge(*arguments, tune=combine_tuning.fit_weights):
        tuned = tune(*arguments)
        weights = {name: [0.0] * len(values) for name, values in tuned.weights.items()} | {"length": [-1.0]}
        return tuned._replace(weights=weights, shortlist_weights=weights, is_convincing=True)

    monkeypatch.setattr(combine_tuning, "fit_weights", misjudge)
    parents = [built.folder.with_name("a"), SMT]
    report = combine_systems(parents, corpus(tmp_path / "dev", TEST, slice(20)), out=tmp_path / "out")
    assert report.only == "a" and report.scores == report.parents["a"]


def test_mistakes_are_refused_before_any_work(built, tmp_path):
    a, b = (built.folder.with_name(name) for name in "ab")
    french = shutil.copytree(SMT, tmp_path / "french")
    edit(french, lambda manifest: manifest.update(source="fr"))
    mute = shutil.copytree(IMPORTED, tmp_path / "mute")
    edit(mute, lambda manifest: manifest.update(source="en", target="de"))
    seen, out = corpus(tmp_path / "seen", TRAIN, slice(0, 12, 3)), tmp_path / "out"
    seen_backward = corpus(tmp_path / "seen_backward", TRAIN, slice(3, 12, 3))
    for systems, dev, folder, cause in [
        ([a], "sample:dev", out, "at least two"),
        ([a, a], "sample:dev", out, "named twice"),
        ([a, french], "sample:dev", out, "translates fr-en"),
        ([a, mute], "sample:dev", out, "cannot score"),
        ([a, b], "sample:dev", b, "would change the system"),
        ([a, b], "sample:dev", b / "inside", "would change the system"),
        ([a, b], "sample:dev", tmp_path, "did not make"),
        ([a, b], seen, out, "trained on all"),
        ([b, a.with_name("back")], seen_backward, out, "trained on all"),
        ([a, b], corpus(tmp_path / "blank", TRAIN, slice(0)), out, "no sentence pairs"),
    ]:
        with pytest.raises(UserError, match=cause):
            combine_systems(systems, dev, out=folder)
    assert not out.exists()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m["components"].update({"../smt": m["components"]["parent1"]}), "outside its folder"),
        (lambda m: m["components"].update({".": m["components"]["parent1"]}), "outside its folder"),
        (lambda m: m["search"].update(shortlist=0), "shortlist"),
        (lambda m: m["search"].update(only="other"), "no parent"),
        (lambda m: m["weights"].pop("length"), "weights do not fit"),
    ],
)
def test_a_damaged_manifest_is_refused(tmp_path, change, cause):
    shutil.copytree(SMT, tmp_path / "smt")
    folder = shutil.copytree(FIXTURES / "combined-format-1", tmp_path / "system")
    edit(folder, change)
    with pytest.raises(UserError, match=cause):
        hybridmt.load(folder).translate(["Die Suppe ist heiß."])


def test_a_system_in_format_1_translates_without_torch():
    code = (
        "import hybridmt, sys; system = hybridmt.load(sys.argv[1]);"
        "print(*system.translate(['Die Suppe ist hei\\xdf.']), 'torch' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", code, FIXTURES / "combined-format-1"], text=True)
    assert output.strip() == "The soup is hot. False"
