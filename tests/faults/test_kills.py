import bisect
import random
import shutil
import subprocess
import sys

import pytest

import hybridmt
from hybridmt.runtime import partials
from hybridmt.runtime.files import check_writable, replacing_folder
from tests.faults.builds import Fault, contents, leftovers, run


def random_moments(operations, count, rng):
    """One in each equal stretch. Half go by time; half by file operations, which are brief but delicate."""
    times = [time for time, _ in operations]
    for stretch in range(count // 2):
        moment = times[0] + (times[-1] - times[0]) * (stretch + rng.random()) / (count // 2)
        last = bisect.bisect(times, moment) - 1
        yield Fault(last, moment - times[last])
        last = int((len(times) - 1) * (stretch + rng.random()) / (count // 2))
        yield Fault(last, rng.random() * (times[last + 1] - times[last]))


def kill_and_resume(undisturbed, folder, fault):
    """The steps that the killed build had finished, and whether it had replaced the system."""
    cache, out = folder / "cache", undisturbed.place_previous(folder)
    assert run(undisturbed.options, cache, out, fault) is None
    finished = frozenset(path.parent.name for path in cache.glob("*/step.json") if not path.parent.suffix)
    found = contents(out)
    assert found in (undisturbed.previous, undisturbed.contents), fault
    assert hybridmt.load(out).translate(["Die Suppe ist heiß."])[0]

    assert run(undisturbed.options, cache, out).exit_code == 0, fault
    assert contents(out) == undisturbed.contents, fault
    assert not leftovers(out) and not list(cache.glob("*.partial")), fault
    shutil.rmtree(folder)
    return finished, found == undisturbed.contents


def test_a_build_killed_at_20_random_moments_resumes_to_the_same_system(undisturbed, tmp_path):
    moments = random_moments(undisturbed.operations, 20, random.Random(9))
    states = [kill_and_resume(undisturbed, tmp_path / "work", fault) for fault in moments]
    assert len(states) == 20 and len(set(states)) >= 5  # the kills were spread over the stages


def test_a_build_killed_just_after_the_swap_leaves_nothing_behind(undisturbed, tmp_path):
    hidden = [at for at, (_, path) in enumerate(undisturbed.operations) if ".partial.system" in path]
    assert kill_and_resume(undisturbed, tmp_path / "work", Fault(hidden[-1], 0))[1]


@pytest.mark.parametrize("progress", [0.15, 0.45, 0.8])
def test_ctrl_c_ends_a_build_in_one_line_and_the_same_command_resumes(undisturbed, tmp_path, progress):
    cache, out = tmp_path / "cache", undisturbed.place_previous(tmp_path)
    outcome = run(
        undisturbed.options, cache, out, Fault(int(progress * len(undisturbed.operations)), ctrl_c=True)
    )
    assert (outcome.exit_code, outcome.stderr.strip()) == (130, "Interrupted. Finished steps are kept.")
    assert contents(out) == undisturbed.previous and not leftovers(out)
    assert run(undisturbed.options, cache, out).exit_code == 0
    assert contents(out) == undisturbed.contents


KILLED_WRITER = """if True:
    import os, sys
    from pathlib import Path
    from hybridmt.runtime import files, partials

    def die_between_the_renames(event, arguments):
        if event == "os.rename" and ".partial." in str(arguments[0]):
            os._exit(9)

    partials._exchange = lambda *_: False
    sys.addaudithook(die_between_the_renames)
    with getattr(files, sys.argv[1])(Path(sys.argv[2])):
        pass"""


def test_where_folders_cannot_be_swapped_the_next_run_puts_the_previous_one_back(tmp_path):
    (out := tmp_path / "out [1]").mkdir()
    (out / "file").write_text("previous")
    assert subprocess.run([sys.executable, "-c", KILLED_WRITER, "replacing_folder", out]).returncode == 9
    assert not out.exists()
    check_writable(out)
    assert (out / "file").read_text() == "previous" and not leftovers(out)


def test_a_killed_writers_file_is_cleared_but_no_other_hidden_file(tmp_path):
    out, others = tmp_path / "out.txt", [".0123abcd.notes.out.txt", ".0123abcd.partial.other.txt"]
    for name in others:
        (tmp_path / name).touch()
    assert subprocess.run([sys.executable, "-c", KILLED_WRITER, "replacing_file", out]).returncode == 9
    assert len(leftovers(out)) > len(others)
    check_writable(out)
    assert sorted(leftovers(out)) == others


@pytest.mark.parametrize("can_swap", [True, False])
def test_a_living_writers_folder_is_left_alone(tmp_path, monkeypatch, can_swap):
    if not can_swap:
        monkeypatch.setattr(partials, "_exchange", lambda *_: False)
    with replacing_folder(out := tmp_path / "out") as slower:
        (slower / "slower").touch()
        with replacing_folder(out) as quicker:
            (quicker / "quicker").touch()
        assert (out / "quicker").exists()
    assert [path.name for path in out.iterdir()] == ["slower"] and not leftovers(out)
