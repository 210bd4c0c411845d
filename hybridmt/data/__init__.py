"""Files that ship with the package."""

from importlib.resources import files
from pathlib import Path


def sample_folder() -> Path:
    """The model-written German-English sample: `train`, `dev` and `test`, each with `.de` and `.en`."""
    return Path(str(files(__name__) / "sample"))
