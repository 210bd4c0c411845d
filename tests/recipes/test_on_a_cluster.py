"""Whole commands on a Dask cluster of two worker processes give what they give on one machine."""

import hashlib
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

import hybridmt
from hybridmt.cli.main import main
from hybridmt.core.manifest import read_manifest
from hybridmt.corpora.corpus import open_corpus
from hybridmt.recipes.adapting import SelectSettings
from hybridmt.recipes.smt_build import build_smt
from hybridmt.recipes.smt_settings import BuildSettings
from hybridmt.text.languages import Pair
from tests.clusters import LoopbackCluster
from tests.references import write_lines

pytest.importorskip("distributed")

# Tasks are named after the module of their work.
STAGES = ["selection.parfda", "corpora.tokenizing", "align.", "smt.phrases.", "smt.engine"]
SETTINGS = BuildSettings(selection=SelectSettings(select=2000), tune_iterations=3)
FIXTURES = Path(__file__).parents[1] / "fixtures"
SOURCE, TARGET = open_corpus("sample:test", Pair("de", "en")).read()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOCKER_HOST", f"unix://{folder}/none")
        patch.setenv("HYBRIDMT_MOSES", os.environ.get("MOSES", ""))
        with LoopbackCluster(folder) as running:
            yield running


def contents(folder):
    arrays = {
        path.relative_to(folder): hashlib.sha256(path.read_bytes()).digest() for path in folder.rglob("*.npy")
    }
    return arrays, read_manifest(folder).weights


def build(folder, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HYBRIDMT_CACHE", str(folder / "steps"))
        return build_smt("de-en", out=folder / "system", settings=SETTINGS, **options).folder


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return build(tmp_path_factory.mktemp("local"))


def command(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_every_stage_of_a_build_runs_on_the_workers(cluster, local, tmp_path):
    assert contents(build(tmp_path, scheduler=cluster.address)) == contents(local)
    names, workers = map(set, zip(*cluster.finished(), strict=True))
    assert [stage for stage in STAGES if not any(name.startswith(stage) for name in names)] == []
    assert len(workers) == 2


@pytest.mark.parametrize(
    "options", [[], ["--nbest", 3], ["--pop-limit", 2, "--mbr-size", 1, "--glossary", "terms.tsv"]]
)
def test_translate(cluster, local, tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    write_lines(Path("terms.tsv"), ["Salz\tsodium chloride"])
    write_lines(Path("text"), [*SOURCE, "", *SOURCE[:70], "Etwas <b>Salz</b>."])
    arguments = ["translate", local, "-i", "text", *options]
    assert command(*arguments, "--scheduler", cluster.address) == command(*arguments)
    assert [name for name, _ in cluster.finished()].count("systems.scheduled") == 2


@pytest.mark.parametrize(
    "folder", sorted(path.parent for path in FIXTURES.glob("*/system.json")), ids=lambda path: path.name
)
def test_each_kind_of_system_translates_there(cluster, folder):
    if read_manifest(folder).kind == "moses" and not os.environ.get("MOSES"):
        pytest.skip("MOSES names no installation")
    there = hybridmt.load(folder, scheduler=cluster.address)
    assert there.translate(SOURCE[:3]) == hybridmt.load(folder).translate(SOURCE[:3])
    assert "systems.scheduled" in dict(cluster.finished())


def test_select(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines(Path("pool.de"), SOURCE)
    write_lines(Path("pool.en"), TARGET)
    arguments = [
        "select",
        "--pair",
        "de-en",
        "--train",
        "pool",
        "--test",
        "sample:dev",
        "--sentences",
        40,
        "--shards",
        3,
    ]
    command(*arguments, "--out", "here")
    command(*arguments, "--out", "there", "--scheduler", cluster.address)
    for suffix in ("de", "en", "scores"):
        assert Path(f"there.{suffix}").read_bytes() == Path(f"here.{suffix}").read_bytes()
    assert [name for name, _ in cluster.finished()].count("selection.parfda") == 1 + 3


def test_a_killed_worker_changes_nothing(cluster, local, tmp_path):
    cluster.kill_during("smt.engine")
    assert contents(build(tmp_path, scheduler=cluster.address)) == contents(local)
    assert cluster.living_workers() == 1
