import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hybridmt
from tests.faults.builds import Fault, contents, leftovers, run

PAGE = 4096
LEVELS = [0, 0.02, 0.3, 0.6, 0.9]  # of the room that the build needs


def room_taken(folder):
    return sum(-(-path.stat().st_size // PAGE) * PAGE for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def disk(undisturbed, tmp_path):
    """A real file system, with room to spare for the build until a test fills it."""
    (folder := tmp_path / "disk").mkdir()
    size = 8 * room_taken(undisturbed.cache)
    mount = ["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder]
    if sys.platform != "linux" or not shutil.which("mount") or subprocess.run(mount).returncode:
        pytest.skip("This user may not mount a tmpfs. The simulated full disk stands in for it.")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk, room):
    with (disk / "ballast").open("wb") as file:
        os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(disk).free - int(room) // PAGE * PAGE)
    return disk / "ballast"


def assert_refused(undisturbed, outcome, out, place):
    assert outcome, "The build died."
    assert outcome.exit_code == 1 and outcome.stderr.count("\n") == 1, outcome.stderr
    assert "No space is left" in outcome.stderr and str(place) in outcome.stderr
    assert contents(out) == undisturbed.previous and not leftovers(out)
    assert hybridmt.load(out).translate(["Die Suppe ist heiß."]) == ["The soup is hot."]


def assert_succeeds(undisturbed, cache, out):
    assert run(undisturbed.options, cache, out).exit_code == 0
    assert contents(out) == undisturbed.contents
    assert not leftovers(out) and not list(cache.glob("*.partial"))


@pytest.mark.parametrize("level", LEVELS)
def test_a_full_disk_under_the_cache_is_one_line_and_the_build_resumes(undisturbed, disk, tmp_path, level):
    cache, out = disk / "cache", undisturbed.place_previous(tmp_path)
    ballast = fill(disk, level * room_taken(undisturbed.cache))
    assert_refused(undisturbed, run(undisturbed.options, cache, out), out, cache)
    ballast.unlink()
    assert_succeeds(undisturbed, cache, out)


@pytest.mark.parametrize("level", [*LEVELS, 1])
def test_a_full_disk_under_out_is_one_line_and_spares_the_previous_system(undisturbed, disk, level):
    out = undisturbed.place_previous(disk)
    ballast = fill(
        disk, max(level * room_taken(undisturbed.out) - PAGE, 0)
    )  # at 1, all fits but the manifest
    assert_refused(undisturbed, run(undisturbed.options, undisturbed.cache, out), out, out)
    ballast.unlink()
    assert_succeeds(undisturbed, undisturbed.cache, out)


@pytest.mark.parametrize("place", ["cache", "systems"])
@pytest.mark.parametrize("level", [0, 0.4, 0.8])
def test_a_simulated_full_disk_is_one_line_and_the_build_resumes(undisturbed, tmp_path, place, level):
    """From one file operation on, nothing can be created."""
    cache, out = tmp_path / "cache", undisturbed.place_previous(tmp_path)
    root = undisturbed.cache.with_name(place)
    there = [at for at, (_, path) in enumerate(undisturbed.operations) if Path(path).is_relative_to(root)]
    fault = Fault(there[int(level * len(there))])
    assert_refused(undisturbed, run(undisturbed.options, cache, out, fault), out, tmp_path)
    assert_succeeds(undisturbed, cache, out)
