"""Every command in the README, run as it stands there, on the bundled sample."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hybridmt.data import sample_folder

CHECKOUT = Path(__file__).parents[2]
README = (CHECKOUT / "README.md").read_text(encoding="utf-8")
PROGRAMS = Path(sys.executable).parent

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="the README's commands are for a Unix shell")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", README, re.MULTILINE | re.DOTALL)


def commands():
    lines = [line for block in blocks("sh") for line in block.splitlines()]
    return lines + re.findall(r"`((?:pip|make|hybridmt) [^`]+)`", README)


def shell(command, folder):
    variables = os.environ | {"PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", command], cwd=folder, env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{command}\n{done.stderr}"
    return done.stdout


def test_no_kind_of_command_is_left_untested():
    assert {command.split()[0] for command in commands()} == {"pip", "make", "hybridmt", "echo"}
    assert len(blocks("sh")) + len(blocks("python")) == README.count("```") // 2
    assert not re.search(r"^    \S", re.sub(r"```.*?```", "", README, flags=re.DOTALL), re.MULTILINE)


def test_the_walk_through(tmp_path):
    shutil.copytree(sample_folder(), tmp_path / "data")
    shutil.copy(tmp_path / "data" / "test.en", tmp_path / "other-output.en")
    for command in commands():
        if command.startswith(("hybridmt", "echo")):
            shortened = re.sub(r"--minutes \d+", "--steps 20 --width 32", command)
            assert shell(shortened, tmp_path).strip(), command
    assert "hybrid" in (tmp_path / "report.html").read_text(encoding="utf-8")

    for block in blocks("python"):
        assert shell(f"python - <<'END'\n{block}END", tmp_path).strip()


@pytest.mark.parametrize("command", [command for command in commands() if command.startswith("pip")])
def test_the_installs(command):
    """A dry run in this environment, which has every requirement. test_installs.py really installs."""
    report = shell(f"{command.split('#')[0]} --dry-run --no-index --no-build-isolation 2>&1", CHECKOUT)
    assert "Would install hybridmt" in report
    assert "does not provide the extra" not in report


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_the_make_targets(tmp_path):
    assert {command for command in commands() if command.startswith("make")} == {"make demo", "make test"}
    in_this_environment = (
        f"-f '{CHECKOUT}/Makefile' BIN='{PROGRAMS}' INSTALLED=pyproject.toml -o pyproject.toml"
    )
    assert "soup" in shell(f"make demo {in_this_environment}", tmp_path)
    assert (tmp_path / "demo" / "report.html").exists()

    (tmp_path / "test_one.py").write_text("def test_one():\n    assert __name__\n", encoding="utf-8")
    assert "1 passed" in shell(f"make test {in_this_environment}", tmp_path)
