"""Files that ship with the package."""

from importlib.resources import files
from pathlib import Path


def sample_folder() -> Path:
    """The model-written German-English sample: `train`, `dev` and `test`, each with `.de` and `.en`."""
    return Path(str(files(__name__) / "sample"))


def _top_level_folder(name: str) -> Path:
    package_data = Path(str(files(__name__)))
    in_wheel = package_data / name
    return in_wheel if in_wheel.is_dir() else package_data.parents[1] / name  # a checkout


def testsuite_folder() -> Path:
    """The test suites that come with hybridmt, a folder each."""
    return _top_level_folder("testsuite")


def moses_config_folder() -> Path:
    """The template of moses.ini, and the presets."""
    return _top_level_folder("moses-config")


def examples_folder() -> Path:
    """The papers' studies, as experiment files."""
    return _top_level_folder("examples")


def docker_folder() -> Path:
    """The Dockerfiles and their scripts."""
    return _top_level_folder("docker")
