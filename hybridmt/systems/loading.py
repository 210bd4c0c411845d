"""Opening a system folder of any kind."""

from os import PathLike
from pathlib import Path

from hybridmt.core.manifest import read_manifest
from hybridmt.core.protocols import System
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.parallel import thread_count


def load_system(folder: str | PathLike[str], *, threads: int | None = None) -> System:
    path = Path(folder).expanduser()
    manifest = read_manifest(path)
    if manifest.kind == "smt":
        from hybridmt.systems.smt import SmtSystem

        return SmtSystem(path, manifest, thread_count(threads))
    if manifest.kind == "nmt":
        from hybridmt.systems.nmt import NmtSystem

        return NmtSystem(path, manifest, thread_count(threads))
    raise UserError(
        f"{path} is a system of kind {manifest.kind!r}, which this hybridmt lacks. Upgrade hybridmt."
    )
