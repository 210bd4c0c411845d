"""The package as users get it: installed outside the checkout, with nothing of the checkout in reach."""

import json
import os
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def run(*command, cwd):
    variables = ENVIRONMENT | {"HYBRIDMT_CACHE": str(cwd / "steps")}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(requirement, folder):
    """A new environment with `requirement` in it. It borrows this one's libraries, so no index is needed."""
    venv.create(folder)
    paths = sysconfig.get_paths("venv", vars={"base": folder, "platbase": folder})
    packages, scripts = Path(paths["purelib"]), Path(paths["scripts"])
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()), encoding="utf-8")
    pip = [scripts / "python", "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--no-index"]
    run(*pip, "--ignore-installed", requirement, cwd=folder)
    where = run(scripts / "python", "-c", "import hybridmt; print(hybridmt.__file__)", cwd=folder)
    assert Path(where.strip()).resolve().is_relative_to(packages.resolve())
    return scripts / "hybridmt", packages / "hybridmt"


def contents(package):
    files = (path for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(package): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    """The wheel is made from the source distribution, so that is tested too."""
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, CHECKOUT, cwd=folder)
    return install(next(folder.glob("*.whl")), folder / "environment")


def test_a_wheel_builds_distils_and_compares(from_wheel, tmp_path):
    hybridmt, package = from_wheel
    run(hybridmt, "smt", "build", "--pair", "de-en", "--out", "smt", cwd=tmp_path)
    run(hybridmt, "nmt", "distill", "--steps", 20, "--width", 32, "--out", "student", cwd=tmp_path)
    tests = ["--test", "sample:test", "--test", "challenge"]
    printed = run(hybridmt, "compare", "student", "smt", *tests, "--json", "--html", "a.html", cwd=tmp_path)

    bleu = {row["name"]: row["bleu"] for row in json.loads(printed) if row["test"] == "sample:test"}
    assert bleu["smt"] > 20 > bleu["student"]
    assert "student" in (tmp_path / "a.html").read_text(encoding="utf-8")
    for shipped in ("docker", "examples", "moses-config", "testsuite"):
        assert contents(package / "data" / shipped) == contents(CHECKOUT / shipped)


@pytest.mark.skipif(not (shutil.which("git") and (CHECKOUT / ".git").exists()), reason="needs a git clone")
def test_installing_from_git_gives_the_same_files_as_the_wheel(from_wheel, tmp_path):
    # A repository of the working tree, so that changes not yet committed are tested.
    git = [
        "git",
        "--git-dir",
        tmp_path / "repository.git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@test",
    ]
    run(*git, "init", "--bare", cwd=tmp_path)
    run(*git, "--work-tree", CHECKOUT, "add", "--all", cwd=tmp_path)
    run(*git, "--work-tree", CHECKOUT, "commit", "--no-gpg-sign", "-m", "All", cwd=tmp_path)

    hybridmt, package = install(f"git+{(tmp_path / 'repository.git').as_uri()}", tmp_path / "environment")

    assert contents(package) == contents(from_wheel[1])
    assert "challenge" in run(hybridmt, "suites", cwd=tmp_path)
