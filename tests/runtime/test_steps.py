import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hybridmt.runtime.files import replacing_file, replacing_folder
from hybridmt.runtime.steps import StepCache


def test_a_step_runs_again_only_when_its_name_version_or_inputs_change(tmp_path):
    runs = []
    cache = StepCache(tmp_path)
    for name, version, size in [("a", 1, 1), ("a", 1, 1), ("b", 1, 1), ("a", 2, 1), ("a", 1, 2)]:
        cache.run(name, version, {"size": size}, runs.append)
    assert len(runs) == 4
    assert [step.cached for step in cache.history] == [False, True, False, False, False]


def test_what_an_interrupted_or_killed_step_left_is_not_reused(tmp_path):
    partials = []

    def interrupted(folder):
        partials.append(folder)
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        StepCache(tmp_path).run("a", 1, {}, interrupted)
    partials[0].mkdir()  # as kill -9 would leave it
    (partials[0] / "half").touch()
    step = StepCache(tmp_path).run("a", 1, {}, lambda folder: (folder / "whole").touch())
    assert {path.name for path in step.folder.iterdir()} == {"whole", "step.json"}


def test_two_builds_on_one_cache_do_the_work_once(tmp_path):
    runs = []

    def work(folder):
        runs.append(folder)
        time.sleep(0.2)

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: StepCache(tmp_path).run("a", 1, {}, work), range(2))
    assert len(runs) == 1 and first.folder == second.folder


def test_a_failed_write_leaves_the_previous_file_or_folder(tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/file").write_text("old")
    with pytest.raises(OSError), replacing_file(tmp_path / "folder/file") as partial:
        partial.write_text("new")
        raise OSError("disk full")
    with pytest.raises(OSError), replacing_folder(tmp_path / "folder") as partial:
        (partial / "file").write_text("new")
        raise OSError("disk full")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["file", "folder"]
    assert (tmp_path / "folder/file").read_text() == "old"


@pytest.mark.parametrize("name", ["step.json", "part/data"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_step_that_was_damaged_later_is_done_again(tmp_path, name, damage):
    def work(folder):
        (folder / "part").mkdir()
        (folder / "part/data").write_text("whole")

    damage(StepCache(tmp_path).run("a", 1, {}, work).folder / name)
    step = StepCache(tmp_path).run("a", 1, {}, work)
    assert not step.cached and (step.folder / "part/data").read_text() == "whole"
