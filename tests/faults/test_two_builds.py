import shutil
import sys
from contextlib import ExitStack

import pytest

import hybridmt
from hybridmt.runtime.files import replacing_folder
from hybridmt.systems import loading
from tests.faults.builds import Fault, contents, leftovers, started

LINES = ["Die Suppe ist heiß.", "Das Wasser in einem Topf aufkochen."]


def steps_done(outcome):
    return [path for _, path in outcome.operations if path.endswith("step.json")]


def test_two_builds_on_one_cache_share_the_work_and_give_the_same_system(undisturbed, tmp_path):
    outs = [tmp_path / name / "system" for name in ("first", "second")]
    with ExitStack() as stack:
        answers = [stack.enter_context(started(undisturbed.options, tmp_path / "cache", out)) for out in outs]
        first, second = (answer.recv() for answer in answers)
    assert (first.exit_code, second.exit_code) == (0, 0), first.stderr + second.stderr
    assert [contents(out) for out in outs] == [undisturbed.contents] * 2
    assert len(steps_done(first) + steps_done(second)) == len(steps_done(undisturbed))


def test_two_builds_into_one_folder_leave_it_usable_throughout(undisturbed, tmp_path):
    out = undisturbed.place_previous(tmp_path)
    before, after = (hybridmt.load(folder).translate(LINES) for folder in (out, undisturbed.out))
    with ExitStack() as stack:
        answers = [stack.enter_context(started(undisturbed.options, tmp_path / "cache", out)) for _ in "12"]
        while not all(answer.poll(0.01) for answer in answers):
            if sys.platform != "win32":  # there, a folder cannot be replaced while its files are mapped
                assert hybridmt.load(out, threads=1).translate(LINES) in (before, after)
        first, second = (answer.recv() for answer in answers)
    assert (first.exit_code, second.exit_code) == (0, 0), first.stderr + second.stderr
    assert contents(out) == undisturbed.contents and not leftovers(out)


def test_a_build_goes_on_when_the_one_that_it_shares_with_is_killed(undisturbed, tmp_path):
    out, cache = undisturbed.place_previous(tmp_path), tmp_path / "cache"
    fault = Fault(len(undisturbed.operations) // 4, kill_after=0)
    with started(undisturbed.options, cache, out, fault) as killed:
        with started(undisturbed.options, cache, out) as survivor:
            assert survivor.recv().exit_code == 0
        with pytest.raises(EOFError):
            killed.recv()
    assert contents(out) == undisturbed.contents


def test_a_system_that_is_replaced_while_it_loads_is_loaded_again(undisturbed, tmp_path, monkeypatch):
    out, read_manifest = undisturbed.place_previous(tmp_path), loading.read_manifest

    def read_and_replace(folder):
        manifest = read_manifest(folder)
        monkeypatch.setattr(loading, "read_manifest", read_manifest)
        with replacing_folder(out) as partial:
            shutil.copytree(undisturbed.out, partial, dirs_exist_ok=True)
        return manifest

    monkeypatch.setattr(loading, "read_manifest", read_and_replace)
    assert hybridmt.load(out).nbest(LINES, 2) == hybridmt.load(undisturbed.out).nbest(LINES, 2)
