import logging
import os

import pytest
from hypothesis import settings

from hybridmt.runtime.errors import UserError
from hybridmt.runtime.progress import log

# No deadline: the first example may have to compile a kernel.
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

NAMED_ENGINE = os.environ.get("DOCKER_HOST")


@pytest.fixture(scope="session", autouse=True)
def no_default_engine(tmp_path_factory):
    """Without DOCKER_HOST, Docker's library would ask the default socket, which no test may use."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOCKER_HOST", NAMED_ENGINE or f"unix://{tmp_path_factory.getbasetemp()}/none")
        yield


@pytest.fixture(scope="session")
def engine_address(no_default_engine):
    """Where a container engine answers. Without one, the test is skipped."""
    from hybridmt.moses.container import connect

    try:
        connect().close()
    except UserError:
        pytest.skip("DOCKER_HOST names no container engine that answers")
    return NAMED_ENGINE


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """Each test has an empty step cache, and a log that caplog hears even after a command has run."""
    monkeypatch.setenv("HYBRIDMT_CACHE", str(tmp_path_factory.mktemp("steps")))
    log.handlers, log.propagate = [], True
    log.setLevel(logging.INFO)


@pytest.fixture
def no_engine(tmp_path, monkeypatch):
    """No container engine answers, and the environment names no Moses."""
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    for name in ("HYBRIDMT_MOSES", "HYBRIDMT_MOSES_IMAGE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def sample_system(tmp_path_factory):
    """The folder of a system built on the bundled sample. Tests must not change it."""
    from hybridmt.recipes.smt_build import build_smt

    folder = tmp_path_factory.mktemp("sample")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HYBRIDMT_CACHE", str(folder / "steps"))
        return build_smt("de-en", out=folder / "system").folder
