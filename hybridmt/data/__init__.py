"""Files that ship with the package."""

from importlib.resources import files
from pathlib import Path


def sample_folder() -> Path:
    """The model-written German-English sample: `train`, `dev` and `test`, each with `.de` and `.en`."""
    return Path(str(files(__name__) / "sample"))


def testsuite_folder() -> Path:
    """The test suites that come with hybridmt, a folder each."""
    package_data = Path(str(files(__name__)))
    in_wheel = package_data / "testsuite"
    return in_wheel if in_wheel.is_dir() else package_data.parents[1] / "testsuite"  # a checkout
