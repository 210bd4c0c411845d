import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from datetime import timedelta

import pytest
from click.testing import CliRunner

from hybridmt.cli.main import main
from hybridmt.recipes.cache import cache_entries, prune_cache
from hybridmt.runtime import files, kernels
from hybridmt.runtime.claims import claim, release_claims
from hybridmt.runtime.scratch import scratch_folder
from hybridmt.runtime.steps import StepCache

# It has finished one step, and waits inside another with a scratch folder open.
JOB = """
import sys
from hybridmt.runtime.scratch import scratch_folder
from hybridmt.runtime.steps import StepCache

def work(folder):
    (folder / sys.argv[1]).write_text("half")
    with scratch_folder() as scratch:
        (scratch / "spill").write_text("spilt")
        print(flush=True)
        input()

first = StepCache().run("first", 1, {}, lambda folder: (folder / "data").write_text("whole")).folder
StepCache().run("second", 1, {}, work, resumable="checkpoint" in sys.argv[1])
print((first / "data").read_text())
"""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "user_cache_path", lambda *_, **__: tmp_path / "home")
    return tmp_path / "home"


def start_job(file="half"):
    job = subprocess.Popen(
        [sys.executable, "-c", JOB, file], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    assert job.stdout.readline() == "\n"
    return job


def kill(job):
    job.kill()
    job.communicate()


def write(path, size=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"x" * size)
    return path


def make_step(name, days=0, size=1):
    folder = StepCache().run(name, 1, {}, lambda folder: write(folder / "part/data", size)).folder
    for path in [folder, *folder.rglob("*")]:
        os.utime(path, (time.time() - days * 86400,) * 2)
    release_claims()
    return folder


def listed(entries=None):
    return {(entry.kind, entry.name) for entry in (cache_entries() if entries is None else entries)}


def test_a_running_job_keeps_its_work_and_the_steps_that_it_has_yet_to_read():
    make_step("unused")
    job = start_job()
    pruning = prune_cache(everything=True, checkpoints=True)
    assert job.communicate("\n")[0] == "whole\n" and job.returncode == 0
    assert listed(pruning.removed) == {("step", "unused")}
    assert {name for _, name in listed(pruning.refused)} == {"first", "second", "scratch"}
    prune_cache(everything=True)
    assert not any(files.step_cache_folder().iterdir())


def test_a_job_that_starts_after_the_listing_keeps_its_step(monkeypatch):
    folder, entries = make_step("a"), cache_entries()
    monkeypatch.setattr("hybridmt.recipes.cache.cache_entries", lambda: entries)
    assert StepCache().run("a", 1, {}, print).cached
    assert not prune_cache(everything=True).removed and (folder / "part/data").exists()


def test_a_killed_job_holds_nothing_and_its_checkpoint_goes_only_when_asked():
    kill(start_job("checkpoint.safetensors"))
    assert listed(prune_cache().removed) == {("leftover", "scratch")}
    assert listed(prune_cache(everything=True).removed) == {("step", "first")}
    assert not prune_cache(checkpoints=True, older_than=timedelta(days=1)).removed
    assert listed(prune_cache(checkpoints=True).removed) == {("checkpoint", "second")}
    assert not any(files.step_cache_folder().iterdir())


@pytest.mark.parametrize("file, kept", [("half", set()), ("checkpoint", {("checkpoint", "second")})])
def test_the_next_job_clears_what_a_killed_one_left(file, kept):
    kill(start_job(file))
    assert ("leftover", "scratch") in listed()
    make_step("next")
    assert listed() == {("step", "first"), ("step", "next")} | kept


def test_a_job_leaves_its_own_open_scratch_folders_alone():
    with scratch_folder() as outer, scratch_folder() as inner:
        make_step("a")
        assert outer.is_dir() and inner.is_dir()


def test_age_and_size_go_by_the_last_use():
    for name, days in {"reused": 90, "old": 60, "older": 70, "recent": 5, "new": 1}.items():
        make_step(name, days, size=10_000)
    StepCache().run("reused", 1, {}, print)
    release_claims()
    planned = prune_cache(older_than=timedelta(days=30), dry_run=True).removed
    assert [entry.name for entry in planned] == ["older", "old"] and len(cache_entries()) == 5
    assert prune_cache(older_than=timedelta(days=30)).removed == planned
    assert [entry.name for entry in prune_cache(max_size="25K").kept] == ["new", "reused"]


def test_nothing_is_deleted_that_hybridmt_did_not_make(tmp_path, home):
    cache, key = files.step_cache_folder(), "0" * 32
    step = make_step("a")
    names = ["notes.txt", "x.lock", "video.partial/part", f"data-{key}/x", f"data-{key}.partial/x"]
    names += ["logs/mine.log", f"logs/run-{key}/notes.txt", "installations/note.json", ".job-mine"]
    theirs = [write(cache / name) for name in names] + [write(step / "part/mine.txt")]
    theirs += [write(home / "downloads/mine/file"), write(home / "kernels/numba-0/mine/a.nbi")]
    # A record alone is no proof: it may be a copy's, or another program's.
    theirs.append(write(cache / f"a-{key}/step.json"))
    theirs[-1].write_bytes((step / "step.json").read_bytes())
    theirs.append(write(tmp_path / "elsewhere/file"))
    with suppress(OSError):  # Windows allows links only to some users
        (cache / f"link-{key}.partial").symlink_to(tmp_path / "elsewhere")
        theirs.append(write(cache / f"link-{key}.lock"))
    assert listed(prune_cache(everything=True, checkpoints=True, downloads=True).removed) == {("step", "a")}
    assert all(path.exists() for path in theirs) and not (step / "part/data").exists()
    assert not StepCache().run("a", 1, {}, lambda folder: None).cached


def test_stale_kernels_go_unless_in_use_and_downloads_only_when_asked(home):
    digest = kernels._source_digest("hybridmt.align.symmetrise")
    current = write(home / "kernels" / kernels._NUMBA / digest / "align_0/a.nbi")
    stale, used = (write(current.parents[2] / (digit * 16) / "align_0/a.nbc") for digit in "01")
    old_numba = write(home / "kernels/numba-0.1" / digest / "align_0/a.nbi")
    download = write(home / "downloads" / ("2" * 16) / "train.de.gz")
    paths = current, stale, used, old_numba, download
    claim(used.parents[1])
    prune_cache()
    assert [path for path in paths if path.exists()] == [current, used, download]
    prune_cache(everything=True)
    assert [path for path in paths if path.exists()] == [used, download]
    assert listed(prune_cache(downloads=True).removed) == {("download", "train.de.gz")}


def test_the_command_shows_and_prunes():
    def run(*arguments):
        return CliRunner().invoke(main, ["cache", *arguments])

    assert "empty" in run().stdout
    folder = make_step("align", days=40, size=3 << 20)
    assert "3 MiB" in run().stdout and "step: align" in run().stdout and folder.name in run("--list").stdout
    assert json.loads(run("--json").stdout)[0]["folder"] == str(folder)
    for option, value in [("--older-than", "3m"), ("--max-size", "20"), ("--max-size", "big")]:
        assert run("prune", option, value).exit_code
    assert "Freed 0 bytes" in run("prune", "--older-than", "50").stdout
    assert "Freed 3 MiB" in run("prune", "--older-than", "4w").stdout and not folder.exists()


@pytest.mark.parametrize("rule", ["--older-than=30d", "--max-size=1G"])
def test_all_does_not_overrule_an_age_or_a_size(rule):
    kill(start_job("checkpoint"))
    result = CliRunner().invoke(main, ["cache", "prune", "--all", "--checkpoints", rule])
    assert result.exit_code == 1 and "Give one of them" in result.stderr
    assert {"step", "checkpoint"} <= {entry.kind for entry in cache_entries()}
