import json
import os

import pytest
from click.testing import CliRunner

import hybridmt
from hybridmt.cli.main import main
from hybridmt.cli.smt import build as build_command
from hybridmt.recipes import smt_build
from hybridmt.recipes.smt_build import build_smt
from hybridmt.recipes.smt_settings import BuildSettings
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import digest_file
from tests.references import sample_lines, write_lines

QUICK = BuildSettings(tune_iterations=3)


def corpus(prefix, source, target):
    write_lines(prefix.with_suffix(".de"), source)
    write_lines(prefix.with_suffix(".en"), target)
    return [str(prefix)]


@pytest.fixture
def small(tmp_path):
    return corpus(tmp_path / "small", *(sample_lines("train", language)[:300] for language in ("de", "en")))


def contents(folder):
    manifest = json.loads((folder / "system.json").read_text(encoding="utf-8"))
    del manifest["stage_seconds"]
    return manifest, {name: digest_file(folder / name) for name in manifest["files"]}


def test_the_command_builds_from_the_sample_and_sums_up(tmp_path):
    result = CliRunner().invoke(main, ["smt", "build", "--pair", "DE-en", "--out", str(tmp_path / "a b")])
    assert result.exit_code == 0, result.output
    assert "bundled sample" in result.stderr
    for expected in ("kept", "word alignment", "test: sample:test", "tok:13a", "Next: hybridmt translate"):
        assert expected in result.stdout
    # Far below what it reaches, and far above what a broken stage would give.
    assert float(next(line for line in result.stdout.splitlines() if "test: " in line).split()[0]) > 35
    assert str(tmp_path) not in (tmp_path / "a b/system.json").read_text(encoding="utf-8")


def test_one_and_two_threads_give_the_same_system(tmp_path, monkeypatch):
    reports = []
    for threads in (1, 2):
        monkeypatch.setenv("HYBRIDMT_CACHE", str(tmp_path / f"cache{threads}"))
        reports.append(build_smt("de-en", out=tmp_path / str(threads), settings=QUICK, threads=threads))
        assert not any(step.cached for step in reports[-1].steps)
    assert contents(tmp_path / "1") == contents(tmp_path / "2")
    assert reports[0].results == reports[1].results


def test_changing_one_setting_reruns_only_what_depends_on_it(tmp_path, small):
    def rerun(mono=(), **changes):
        settings = BuildSettings(tune_iterations=2, **changes)
        report = build_smt("de-en", small, mono=mono, out=tmp_path / "system", settings=settings)
        return [step.name for step in report.steps if not step.cached]

    assert rerun() == ["prepare", "back-off", "align", "phrases", "lm", "class_lm", "pair_lm", "tune"]
    assert rerun() == rerun(search={"mbr_size": 1}) == []
    assert rerun(lm_order=3) == ["lm", "tune"]
    assert rerun(max_phrase_length=3) == rerun(smooth_phrases=False) == ["phrases", "tune"]
    assert rerun(seed=2) == ["tune"]
    assert rerun(mono=[write_lines(tmp_path / "mono", ["zebras graze"])]) == [
        "prepare",
        "back-off",
        "lm",
        "class_lm",
        "tune",
    ]


def test_a_preset_keeps_the_papers_search_features_and_tuning(tmp_path, small):
    def built(**given):
        settings = BuildSettings(tune_iterations=0, **given)
        report = build_smt("de-en", small, out=tmp_path / "system", settings=settings, score=False)
        system = hybridmt.load(report.folder)
        return system.settings.distortion_limit, list(system.manifest.weights)[-1], settings.tuning_method

    assert built() == (8, "pair_lm", "expected-bleu")
    assert built(search={"distortion_limit": 6}, pair_lm=False, tuner="pro") == (6, "class_lm", "pro")
    assert built(preset="paper") == (6, "lm", "pro")


def test_a_tiny_corpus_builds_with_fallback_discounts(tmp_path, caplog):
    train = corpus(tmp_path / "train", ["ein Hund", "eine Katze", "ein Ball"], ["a dog", "a cat", "a ball"])
    dev = corpus(tmp_path / "dev", ["Hund"], ["dog"])
    build_smt("de-en", train, dev, out=tmp_path / "system")
    assert "fallback" in caplog.text
    assert hybridmt.load(tmp_path / "system").translate(["ein Hund"]) == ["a dog"]


def test_markup_characters_survive_training_and_translation(tmp_path):
    marks = ["|", "|||", "[]", "<b>", "&amp;", "<s>", "</s>", "<unk>", "@-@", "▁"]
    sides = [
        sample_lines("train", language)[:300] + [f"{word} {mark} {other}." for mark in marks]
        for language, word, other in (("de", "Hund", "Katze"), ("en", "Dog", "cat"))
    ]
    build_smt(
        "de-en", corpus(tmp_path / "train", *sides), ["sample:dev"], out=tmp_path / "system", settings=QUICK
    )
    assert hybridmt.load(tmp_path / "system").translate(sides[0][300:]) == sides[1][300:]


def test_bad_pairs_are_dropped_whole_and_counted(tmp_path):
    source, target = (sample_lines("train", language)[:50] for language in ("de", "en"))
    source += ["", "Salz " * 200, "Salz", source[0], sample_lines("dev", "de")[0]]
    target += ["salt", "salt " * 200, "salt " * 20, target[0], sample_lines("dev", "en")[0]]
    train = corpus(tmp_path / "train", source, target)
    report = build_smt("de-en", train, ["sample:dev"], out=tmp_path / "system", settings=QUICK)
    assert report.pairs_read == 55
    assert list(report.dropped.values()) == [1] * 5


@pytest.mark.parametrize("role", ["train", "dev", "test"])
def test_sides_of_different_length_are_refused_before_any_work(tmp_path, small, role):
    uneven = corpus(tmp_path / "uneven", ["a", "b", "c"], ["a", "b"])
    with pytest.raises(UserError, match=r"uneven\.de has 3 lines but .*uneven\.en has 2"):
        build_smt("de-en", **{"train": small} | {role: uneven}, out=tmp_path / "system")
    assert not (tmp_path / "system").exists()


def test_a_folder_with_other_files_is_never_overwritten(tmp_path, small):
    build_smt("de-en", small, out=tmp_path / "system", settings=QUICK)
    for folder in (tmp_path / "system", tmp_path / "other"):
        folder.mkdir(exist_ok=True)
        (folder / "notes.txt").write_text("mine")
        with pytest.raises(UserError, match=r"notes\.txt, which hybridmt did not make"):
            build_smt("de-en", small, out=folder, settings=QUICK)
        assert (folder / "notes.txt").read_text() == "mine"


def test_a_failed_rebuild_leaves_the_previous_system(tmp_path, small, monkeypatch):
    build_smt("de-en", small, out=tmp_path / "system", settings=QUICK)
    before = contents(tmp_path / "system")

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("shutil.copytree", full_disk)
    with pytest.raises(UserError, match="No space is left"):
        build_smt("de-en", small, out=tmp_path / "system", settings=BuildSettings(tune_iterations=0))
    assert contents(tmp_path / "system") == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--pair", "fi-en"], "Give --train a corpus for fi-en"),
        (["--pair", "german"], "de-en"),
        (["--pair", "de-en", "--train", "nowhere"], "nowhere.de"),
        (["--pair", "de-en", "--lm-order", "9"], "--lm-order"),
        (["--pair", "de-en", "--pop-limit", "0"], "--pop-limit"),
        ([], "--pair"),
    ],
)
def test_a_mistake_is_one_line(tmp_path, arguments, message):
    result = CliRunner().invoke(main, ["smt", "build", "--out", str(tmp_path / "system"), *arguments])
    assert result.exit_code != 0 and isinstance(result.exception, SystemExit)
    assert message in result.stderr and result.stderr.count("\n") == 1


def test_the_defaults_in_the_help_are_the_real_ones():
    defaults = BuildSettings().model_dump()
    defaults |= defaults.pop("search")
    stated = {option.name: option.help for option in build_command.params if "[default" in option.help}
    for name in stated.keys() & defaults.keys():
        assert stated[name].endswith(f"[default: {defaults[name]}]")
    assert "pop_limit" in stated


def test_an_impossible_folder_is_refused_before_any_work(tmp_path, small, monkeypatch):
    monkeypatch.delattr(smt_build, "prepare_data")
    with pytest.raises(UserError, match="Cannot write"):
        build_smt("de-en", small, out=tmp_path / "small.de/system")
    (tmp_path / "volume").mkdir()
    monkeypatch.setattr("os.path.ismount", lambda path: path.name == "volume")
    with pytest.raises(UserError, match="mount point"):
        build_smt("de-en", small, out=tmp_path / "volume")


def test_one_corpus_needs_no_list(tmp_path, small):
    report = build_smt("de-en", tmp_path / "small", "sample:dev", out=tmp_path / "system", settings=QUICK)
    assert report.pairs_read == 300


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_with_the_reason(tmp_path, small):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(UserError, match="read more than once"):
        build_smt("de-en", small, mono=tmp_path / "pipe", out=tmp_path / "system")
