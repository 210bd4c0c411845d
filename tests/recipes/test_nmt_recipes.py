"""The neural recipes from end to end, with models far too small to translate."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import hybridmt
from hybridmt.cli.main import main
from hybridmt.nmt import export
from hybridmt.nmt.subwords import BACK_TRANSLATED
from hybridmt.recipes import nmt_steps
from hybridmt.recipes.distill import distill
from hybridmt.recipes.nmt_settings import DistillSettings, TrainSettings
from hybridmt.recipes.nmt_train import train_nmt
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import digest_file
from tests.references import sample_lines, write_lines

TINY = TrainSettings(steps=3, width=16, layers=1, vocabulary_size=400)
TINY_OPTIONS = ["--width", "16", "--layers", "1", "--vocabulary-size", "400", "--threads", "1"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for language in ("de", "en"):
        lines = sample_lines("train", language)
        for name, rows in {"clean": lines[:150], "noisy": lines[150:200], "dev": lines[200:204]}.items():
            write_lines(folder / f"{name}.{language}", rows)
    return folder


@pytest.fixture(scope="module")
def trained(data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HYBRIDMT_CACHE", str(data / "steps"))
        return train_nmt(
            "de-en", data / "clean", data / "dev", out=data / "system", settings=TINY, threads=1
        ).folder


@pytest.fixture
def tasks(monkeypatch):
    """What each trainer was given. The export's check, which starts a process, is left out."""
    given, real = [], nmt_steps.Trainer
    monkeypatch.setattr(export, "agrees_with", lambda *_: True)
    monkeypatch.setattr(
        nmt_steps, "Trainer", lambda *arguments: given.append(arguments[1]) or real(*arguments)
    )
    return given


def manifest(folder):
    return json.loads((folder / "system.json").read_text(encoding="utf-8"))


def test_a_moved_system_gives_a_line_for_each_line_without_torch(trained, tmp_path):
    assert "ctranslate2" in manifest(trained)["components"]
    assert (trained / "learning-curves.png").read_bytes().startswith(b"\x89PNG")
    script = """if True:
        import sys, hybridmt
        lines = hybridmt.load(sys.argv[1]).translate(["Salz", "", "Salz und www.example.org. " * 40])
        assert lines[1] == "" and lines[2].count("www.example.org") == 40 and "\\n" not in "".join(lines)
        assert "torch" not in sys.modules"""
    moved = shutil.copytree(trained, tmp_path / "moved")
    assert subprocess.run([sys.executable, "-c", script, moved]).returncode == 0


def test_a_system_in_format_1_opens():
    system = hybridmt.load(Path(__file__).parents[1] / "fixtures/nmt-format-1", threads=1)
    assert system.translate(["Die Suppe ist heiß."]) == ["The soup is hot."]
    right, wrong = system.score(["Die Suppe ist heiß."] * 2, ["The soup is hot.", "The cake is cold."])
    assert right > wrong


def test_n_best_lists_are_ordered(trained):
    (candidates,) = hybridmt.load(trained, threads=1).nbest(["Die Suppe ist heiß."], 7)
    assert len(candidates) == 7
    assert [c.score for c in candidates] == sorted((c.score for c in candidates), reverse=True)


KILLED_AFTER_A_CHECKPOINT = """if True:
    import psutil
    from hybridmt.cli.main import main
    from hybridmt.nmt.checkpoints import Checkpoint

    save = Checkpoint.save
    Checkpoint.save = lambda self: (save(self), psutil.Process().kill())
    main()"""


def test_a_killed_run_resumes_to_the_same_weights(data, tmp_path):
    def train(name, program=("-m", "hybridmt")):
        options = ["--train", data / "clean", "--dev", data / "dev", "--out", tmp_path / name, *TINY_OPTIONS]
        return subprocess.run(
            [sys.executable, *program, "nmt", "train", "--pair", "de-en", "--steps", "30", *options],
            env=os.environ | {"HYBRIDMT_CACHE": str(tmp_path / f"{name}-steps")},
            capture_output=True,
            text=True,
        )

    assert train("killed", ("-c", KILLED_AFTER_A_CHECKPOINT)).returncode != 0
    runs = {name: train(name) for name in ("killed", "whole")}
    assert [run.returncode for run in runs.values()] == [0, 0]
    assert 0 < int(re.search(r"Resuming at step (\d+)", runs["killed"].stderr)[1]) < 30
    assert "Next: hybridmt translate" in runs["whole"].stdout
    assert len({digest_file(tmp_path / name / "network/weights.safetensors") for name in runs}) == 1


def test_the_paper_preset_is_an_lstm_that_torch_runs(data, tmp_path):
    settings = TINY.model_copy(update={"preset": "paper"})
    folder = train_nmt(
        "de-en", data / "clean", data / "dev", out=tmp_path / "a", settings=settings, threads=1
    ).folder
    components = manifest(folder)["components"]
    assert components["network"]["settings"]["architecture"] == "lstm" and "ctranslate2" not in components


def test_an_export_that_disagrees_is_dropped(data, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(export, "agrees_with", lambda *_: False)
    folder = train_nmt(
        "de-en", data / "clean", data / "dev", out=tmp_path / "a", settings=TINY, threads=1
    ).folder
    assert not (folder / "ctranslate2").exists() and "does not agree" in caplog.text


def test_fine_tuning_starts_from_the_parent_and_records_its_data(data, trained, tmp_path, tasks):
    settings = TrainSettings(steps=1, learning_rate=1e-9)
    report = train_nmt(
        "de-en", data / "noisy", data / "dev", start=trained, out=tmp_path / "a", settings=settings, threads=1
    )
    scores = [
        hybridmt.load(folder, threads=1).score(["Salz"], ["salt"]) for folder in (trained, report.folder)
    ]
    assert scores[0] == pytest.approx(scores[1], abs=1e-2)
    assert {record["name"] for record in manifest(report.folder)["data"]} == {"clean", "noisy", "dev"}
    with pytest.raises(UserError, match="Give a neural one for en-de"):
        train_nmt("en-de", data / "noisy", data / "dev", start=trained, out=tmp_path / "b")


def test_mono_text_is_back_translated_and_tagged_but_references_are_left_out(data, tmp_path, tasks):
    reference = (data / "dev.en").read_text(encoding="utf-8").splitlines()[0]
    mono = write_lines(tmp_path / "mono", ["Add salt.", "", "Add oil.", reference])
    train_nmt("de-en", data / "clean", data / "dev", mono=mono, out=tmp_path / "a", settings=TINY, threads=1)
    backward, forward = ([row[0] for row in task.examples.source.rows()] for task in tasks)
    assert (backward.count(BACK_TRANSLATED), forward.count(BACK_TRANSLATED)) == (0, 2)


def test_a_sweep_shares_its_teacher_and_a_second_run_trains_nothing(data, tmp_path, tasks):
    arguments = [
        "nmt",
        "distill",
        "--clean",
        data / "clean",
        "--noisy",
        data / "noisy",
        "--dev",
        data / "dev",
    ]
    arguments += [
        "--lambda",
        "0.2",
        "--lambda",
        "0.8",
        "--upsample",
        "3",
        "--recipe",
        "plain",
        "--steps",
        "2",
    ]
    for _ in range(2):
        result = CliRunner().invoke(main, [*map(str, arguments), *TINY_OPTIONS, "--out", str(tmp_path / "a")])
        assert result.exit_code == 0, result.output
    assert [task.teacher is not None for task in tasks] == [False, True, True]
    assert tasks[1].repeats.tolist() == [3] * 150 + [1] * 50
    assert "lambda-sweep.png" in manifest(tmp_path / "a")["files"]
    assert (
        manifest(tmp_path / "a")["components"]["network"]["settings"]["width"] == 16
    )  # the teacher's is 128


@pytest.mark.parametrize("recipe", ["filtered", "pair-trust", "token-trust", "sequence"])
def test_each_recipe_trains_a_student_of_a_given_teacher(data, trained, tmp_path, tasks, recipe):
    corpora = data / "clean", data / "noisy"
    options = {
        "settings": TrainSettings(steps=3),
        "distillation": DistillSettings(recipe=recipe),
        "threads": 1,
    }
    report = distill("de-en", *corpora, teacher=trained, out=tmp_path / "a", **options)
    assert len(tasks) == 1
    assert [output.name for output in report.comparisons[0].outputs] == [
        "teacher",
        f"student, {recipe}, lambda {0.25 if recipe == 'filtered' else 0.5}",
    ]


def test_the_baselines_end_in_one_table(data, trained, tmp_path, tasks):
    corpora = data / "clean", data / "noisy", data / "dev"
    options = {
        "settings": TrainSettings(steps=3),
        "distillation": DistillSettings(recipe="plain"),
        "threads": 1,
    }
    (table,) = distill(
        "de-en", *corpora, teacher=trained, baselines=True, out=tmp_path / "a", **options
    ).comparisons
    assert len(table.rows()) == 14 and all("p_value_ar" in row for row in table.rows())
    assert len(tasks) == 13  # the backward model serves twice, and the student is one of the baselines


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ["train", "--pair", "de-en", "--train", "sample:dev", "--minutes", "1", "--steps", "1"],
            "Give one of them",
        ),
        (["train", "--pair", "de-en", "--train", "sample:dev", "--minutes", "-1"], "--minutes"),
        (["train", "--pair", "de-en", "--train", "sample:dev", "--width", "100"], "multiple of 64"),
        (["distill", "--width", "100"], "multiple of 64"),
        (["distill", "--teacher", "a", "--vocabulary-size", "500"], "fixed by the system of --teacher"),
        (["distill", "--lambda", "2"], "--lambda"),
        (["distill", "--clean", "sample:dev"], "both --clean and --noisy"),
        (["distill", "--pair", "fi-en"], "German-English"),
    ],
)
def test_a_mistake_is_one_line(tmp_path, arguments, message):
    result = CliRunner().invoke(main, ["-q", "nmt", *arguments, "--out", str(tmp_path / "a")])
    assert result.exit_code == 1 and message in result.stderr and result.stderr.count("\n") == 1


@pytest.mark.parametrize(("wide_bleu", "beam"), [(31.0, 5), (29.0, 5), (20.0, 1)])
def test_a_beam_that_clearly_harms_is_given_up(data, tmp_path, tasks, monkeypatch, caplog, wide_bleu, beam):
    real = nmt_steps.choose_beam
    monkeypatch.setattr(
        nmt_steps,
        "choose_beam",
        lambda bleu: real(lambda size: bleu(size) + (30 if size == 1 else wide_bleu)),
    )
    train_nmt("de-en", data / "clean", data / "dev", out=tmp_path / "system", settings=TINY, threads=1)
    assert manifest(tmp_path / "system")["search"]["beam"] == beam
    assert ("searches greedily" in caplog.text) == (beam == 1)


def test_only_the_default_student_departs_from_the_papers_lambda():
    assert DistillSettings().student_lambdas("default") == (0.25,)
    assert DistillSettings().student_lambdas("paper") == (0.5,)
    assert DistillSettings(recipe="plain").student_lambdas("default") == (0.5,)
    assert DistillSettings(lambdas=(0.5,)).student_lambdas("default") == (0.5,)
