"""`examples`: the studies that come with hybridmt."""

import shutil
from pathlib import Path

from hybridmt.data import examples_folder
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import PathName, replacing_file


def copy_examples(folder: PathName = "examples") -> list[Path]:
    """Copy the studies and the list of their data, and return the paths. A changed copy is not replaced."""
    originals = sorted(path for path in examples_folder().iterdir() if path.suffix in (".toml", ".yml"))
    copies = {Path(folder).expanduser() / original.name: original for original in originals}
    for copy, original in copies.items():
        if copy.exists() and copy.read_bytes() != original.read_bytes():
            raise UserError(f"{copy} differs from the example, and would be lost. Name another folder.")
    for copy, original in copies.items():
        if not copy.exists():
            with replacing_file(copy) as partial:
                shutil.copyfile(original, partial)
    return list(copies)
