import faulthandler
import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.faults.builds import contents, run, small_corpus

PREVIOUS = Path(__file__).parents[1] / "fixtures/smt-format-1"


@pytest.fixture(autouse=True)
def no_hang():
    """A kernel that goes round in circles hears no signal, so this ends the run, with each thread's stack."""
    faulthandler.dump_traceback_later(1800, exit=True, file=sys.__stderr__)
    yield
    faulthandler.cancel_dump_traceback_later()


class Undisturbed(NamedTuple):
    options: list[str]
    cache: Path
    out: Path
    operations: list[tuple[float, str]]
    contents: tuple
    previous: tuple  # the contents of the system that it replaced

    @staticmethod
    def place_previous(folder):
        return shutil.copytree(PREVIOUS, folder / "systems/system")


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    """A build that replaces another system. HYBRIDMT_FAULT_OPTIONS may name other data, or other settings."""
    folder = tmp_path_factory.mktemp("undisturbed")
    options = shlex.split(os.environ.get("HYBRIDMT_FAULT_OPTIONS", "")) or small_corpus(folder)
    out = Undisturbed.place_previous(folder)
    outcome = run(options, folder / "cache", out)
    assert outcome.exit_code == 0, outcome.stderr
    return Undisturbed(options, folder / "cache", out, outcome.operations, contents(out), contents(PREVIOUS))
