"""Opening a system folder of any kind."""

from os import PathLike
from pathlib import Path
from pkgutil import resolve_name

from hybridmt.core.manifest import read_manifest
from hybridmt.core.protocols import System
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.parallel import thread_count
from hybridmt.systems.glossaries import GlossarySource, system_glossary

# By name, so that a system loads only the libraries of its own kind.
_KINDS = {
    "smt": "hybridmt.systems.smt:SmtSystem",
    "moses": "hybridmt.systems.moses:MosesSystem",
    "nmt": "hybridmt.systems.nmt:NmtSystem",
    "pretrained": "hybridmt.systems.pretrained:PretrainedSystem",
    "combined": "hybridmt.systems.combined:CombinedSystem",
}
_RETRIES = 2


def load_system(
    folder: str | PathLike[str],
    *,
    threads: int | None = None,
    glossary: GlossarySource | None = None,
    encoding: str = "utf-8",
) -> System:
    path = Path(folder).expanduser()
    # A build may put a new system in this one's place meanwhile, which would mix the files of both.
    for _ in range(_RETRIES):
        before = _identity(path)
        try:
            system = _open(path, threads, glossary, encoding)
        except (UserError, FileNotFoundError):
            if _identity(path) == before:
                raise
        else:
            if _identity(path) == before:
                return system
    return _open(path, threads, glossary, encoding)


def _identity(folder: Path) -> int | None:
    return folder.stat().st_ino if folder.exists() else None


def _open(path: Path, threads: int | None, glossary: GlossarySource | None, encoding: str) -> System:
    manifest = read_manifest(path)
    if manifest.kind == "export":
        raise UserError(
            f"{path} is an export for Moses, not a system. "
            "Run it with Moses, or make a system of it with `hybridmt smt import`."
        )
    if manifest.kind not in _KINDS:
        raise UserError(
            f"{path} is a system of kind {manifest.kind!r}, which this hybridmt lacks. Upgrade hybridmt."
        )
    terms = system_glossary(manifest, glossary, encoding)
    system = resolve_name(_KINDS[manifest.kind])(path, manifest, thread_count(threads))
    system.glossary = terms
    return system
