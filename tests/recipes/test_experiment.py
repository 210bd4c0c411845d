import json
import os
import shutil
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

from hybridmt.cli.main import main
from hybridmt.data import examples_folder
from hybridmt.nmt import export
from hybridmt.recipes import experiment, nmt_steps, smt_build
from hybridmt.recipes.experiment import run_experiment
from hybridmt.recipes.experiment_builds import Builder
from hybridmt.recipes.experiment_examples import copy_examples
from hybridmt.recipes.smt_export import export_smt
from hybridmt.runtime import digests, steps
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import step_cache_folder
from hybridmt.runtime.memory import memory_budget
from hybridmt.systems.base import BaseSystem
from tests.references import sample_lines, write_lines

STUDY = """
pair = "de-en"
[data]
train = "train"
dev = "dev"
test = "test"
[systems.both]
command = "combine"
systems = ["base", "short"]
[systems.base]
command = "smt build"
tune-iterations = 1
[systems.short]
like = "base"
lm-order = 2
[systems."=theirs, <b>"]
outputs = "test.en"
[published]
pairs = 1_000_000
figures.test.bleu.base = 12.3
others.test.bleu.best = 45.6
"""


@pytest.fixture
def file(tmp_path):
    (folder := tmp_path / "my study").mkdir()
    for language in ("de", "en"):
        for part, size in {"train": 200, "dev": 6, "test": 3}.items():
            write_lines(folder / f"{part}.{language}", sample_lines(part, language)[:size])
        write_lines(folder / f"noisy.{language}", sample_lines("train", language)[200:260])
    (folder / "study.toml").write_text(STUDY, encoding="utf-8")
    return folder / "study.toml"


@pytest.fixture
def done(monkeypatch):
    """The steps, builds and translating that really happen."""
    happened, fill, build, translate = [], steps._fill, Builder.build, BaseSystem.translate
    monkeypatch.setattr(steps, "_fill", lambda *given: happened.append(given[1]["name"]) or fill(*given))
    monkeypatch.setattr(
        Builder, "build", lambda self: happened.append(f"build {self.job.name}") or build(self)
    )
    monkeypatch.setattr(
        BaseSystem,
        "translate",
        lambda *given, **named: happened.append("lines") or translate(*given, **named),
    )
    return happened


def run(file, **options):
    return run_experiment(file, threads=1, **options)


def command(*arguments):
    return CliRunner().invoke(main, ["run", *map(str, arguments), "--threads", "1"])


def plan(file, **options):
    return {prospect.name: prospect for prospect in run(file, dry_run=True, **options).plan}


def snapshot(*folders):
    return {path: path.stat().st_mtime_ns for folder in folders for path in folder.rglob("*")}


def test_only_what_depends_on_a_change_is_done_and_the_dry_run_knows_it(file, done, tmp_path):
    before = snapshot(file.parent, step_cache_folder())
    assert [(p.name, p.state) for p in plan(file).values()][:3] == [
        (name, "to build") for name in ("base", "short", "both")
    ]
    assert not done and snapshot(file.parent, step_cache_folder()) == before

    first = run(file)
    assert first.built == ["base", "short", "both"] and done.count("align") == 1
    rows = {row["name"]: row for row in first.rows()}
    assert list(rows) == ["both", "base", "short", "=theirs, <b>"]
    assert rows["=theirs, <b>"]["bleu"] == pytest.approx(100) and rows["base"]["published"] == {"bleu": 12.3}
    assert ("best", None, 45.6) in first.published[0].rows and "1,000,000" in first.caveat
    assert "'=theirs" in (first.study.out / "scores.csv").read_text(encoding="utf-8")
    page = (first.study.out / "report.html").read_text(encoding="utf-8")
    assert "<td>45.6</td>" in page and first.caveat in page

    file = Path(shutil.move(file.parent, tmp_path / "moved")) / file.name
    systems = file.parent / "runs/study/systems"
    done.clear()
    before = snapshot(systems)
    assert "Everything is cached" in command(file, "--dry-run").stdout
    assert json.loads(command(file, "--json").stdout) == json.loads(json.dumps(first.rows()))
    assert not done and snapshot(systems) == before

    change = "systems.short.lm-order=3"
    planned = plan(file, changes=change)
    assert [planned[name].state for name in ("base", "short", "both")] == [
        "up to date",
        "to build",
        "waiting",
    ]
    assert planned["short"].reason == "lm-order changed" and not done
    assert planned["short"].steps.next_step == "lm" and "align" in planned["short"].steps.cached
    assert run(file, changes=change).built == ["short", "both"]
    assert done[:2] == ["build short", "lm"] and not {"prepare", "align", "phrases"} & set(done)

    done.clear()
    shutil.rmtree(systems / "base")
    assert plan(file, changes=change)["base"].steps.next_step is None and not (systems / "base").exists()
    assert run(file, changes=change).built == ["base"] and done == ["build base"]

    shutil.rmtree(step_cache_folder())
    assert plan(file, changes=change)["base"].to_translate == ["test"]
    write_lines(file.parent / "dev.en", sample_lines("dev", "en")[1:7])
    assert plan(file, changes=change)["base"].reason == "dev changed"


@pytest.mark.parametrize("error", [UserError("No luck."), MemoryError("No luck.")])
def test_a_failing_system_costs_only_those_that_need_it(file, monkeypatch, error):
    real = smt_build.train_native

    def train(build):
        assert memory_budget() == 2 << 30 and build.threads == 1
        if build.settings.lm_order != 2:
            raise error
        return real(build)

    with monkeypatch.context() as patch:
        patch.setattr(smt_build, "train_native", train)
        result = command(file, "--memory", "2G")
    assert result.exit_code == 1 and "No luck" in result.stderr and "both: It needs base" in result.stderr
    assert "short" in result.stdout and "theirs" in result.stdout
    assert "base failed" in (file.parent / "runs/study/report.html").read_text(encoding="utf-8")
    assert [prospect.name for prospect in plan(file).values() if prospect.is_pending] == ["base", "both"]


def test_an_import_follows_the_files_that_its_ini_names(file, sample_system, done, monkeypatch):
    export_smt(sample_system, out=file.parent / "model")
    systems = f"[systems.old]\nfolder = '{sample_system}'\n"
    systems += "[systems.moses]\ncommand = 'smt import'\nini = 'model/moses.ini'\npop-limit = 7\n"
    file.write_text(STUDY.partition("[systems")[0] + systems, encoding="utf-8")
    addresses, real = [], experiment.scheduled_by
    monkeypatch.setattr(experiment, "scheduled_by", lambda address: addresses.append(address) or real(None))
    report = run(file, scheduler="somewhere")
    manifest = json.loads((report.study.jobs["moses"].folder / "system.json").read_bytes())
    assert report.built == ["moses"] and manifest["search"]["pop_limit"] == 7 and addresses == ["somewhere"]
    assert min(report.comparisons[0].scores["bleu"]) > 20 and plan(file)["moses"].state == "up to date"
    with max((file.parent / "model").glob("*.*"), key=lambda path: path.stat().st_size).open("ab") as table:
        table.write(b"\n")
    assert plan(file)["moses"].reason == "ini changed"


def test_a_large_file_is_read_again_only_after_a_write(tmp_path, monkeypatch, done):
    monkeypatch.setattr(digests, "_LARGE_BYTES", 0)
    seen = []
    for text in ("one", None, "two"):
        if text:
            (tmp_path / "file").write_text(text)
            os.utime(tmp_path / "file", (len(seen), len(seen)))
        seen.append(digests.remembered_digest(tmp_path / "file"))
    assert seen[0] == seen[1] != seen[2] == digests.digest_file(tmp_path / "file") and len(done) == 2


@pytest.mark.parametrize(
    "name, test, quicker, figure",
    [
        ("parfda", "newstest2019", ["data.train=train", "data.test.prussian=false"], "30.74"),
        (
            "distillation",
            "newstest2017",
            [
                "systems.KD={steps=1, width=16, vocabulary-size=300, batch-tokens=200}",
                "data.clean=train",
                "data.noisy=noisy",
            ],
            "26.9",
        ),
    ],
)
def test_an_example_runs_on_the_sample_and_then_does_no_work(
    file, done, monkeypatch, name, test, quicker, figure
):
    monkeypatch.setattr(export, "agrees_with", lambda *_: True)  # it starts a process for each model
    monkeypatch.setattr(nmt_steps, "draw_learning_curves", lambda *_: None)
    copy_examples(file.parent)
    example = file.with_name(f"{name}.toml")
    arguments = [example, "--variant=sample", *(f"--set={change}" for change in quicker)]
    arguments += [f"--data={test}={file.parent / 'test'}", f"--data=dev={file.parent / 'dev'}"]
    first = command(*arguments)
    assert first.exit_code == 0 and done, first.stderr
    assert "OTHER DATA" in first.stdout and figure in first.stdout and "was not built" not in first.stderr
    assert "LDC" in first.stdout or "not available" in first.stdout
    done.clear()
    assert command(*arguments).stdout == first.stdout and not done


@pytest.mark.parametrize("name", ["parfda", "distillation"])
def test_each_variant_of_an_example_is_valid_and_missing_data_is_explained(name, tmp_path, no_engine):
    copy_examples(tmp_path)
    example = tmp_path / f"{name}.toml"
    file = tomllib.loads(example.read_text(encoding="utf-8"))
    with pytest.raises(UserError, match="mtdata"):
        run(example, data=dict.fromkeys(file["data"]["test"], "sample:test"), dry_run=True)
    for variant in file["variants"]:
        assert experiment.read_study(example, [variant], {"mono": []}).jobs


def test_the_examples_are_in_the_wheel_and_a_changed_copy_is_kept(tmp_path):
    project = tomllib.loads((examples_folder().parent / "pyproject.toml").read_text(encoding="utf-8"))
    shipped = project["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    copies = copy_examples(tmp_path)
    assert len(copies) == 3 and copy_examples(tmp_path) == copies
    assert all(shipped[f"examples/{path.name}"] == f"hybridmt/data/examples/{path.name}" for path in copies)
    copies[0].write_text("mine")
    assert CliRunner().invoke(main, ["examples", str(tmp_path)]).exit_code and copies[0].read_text() == "mine"
