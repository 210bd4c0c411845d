"""Opening a system folder of any kind."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name

from hybridmt.core.manifest import Manifest, read_manifest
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
    search: Mapping[str, int] = {},
) -> System:
    """`search` has settings of a phrase-based system's decoder, to take the place of its own."""
    path = Path(folder).expanduser()
    # A build may put a new system in this one's place meanwhile, which would mix the files of both.
    for _ in range(_RETRIES):
        before = _identity(path)
        try:
            system = _open(path, threads, glossary, encoding, search)
        except (UserError, FileNotFoundError):
            if _identity(path) == before:
                raise
        else:
            if _identity(path) == before:
                return system
    return _open(path, threads, glossary, encoding, search)


def _identity(folder: Path) -> int | None:
    return folder.stat().st_ino if folder.exists() else None


def _open(
    path: Path, threads: int | None, glossary: GlossarySource | None, encoding: str, search: Mapping[str, int]
) -> System:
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
    if search:
        _change_search(path, manifest, search)
    terms = system_glossary(manifest, glossary, encoding)
    system = resolve_name(_KINDS[manifest.kind])(path, manifest, thread_count(threads))
    system.glossary = terms
    return system


def _change_search(path: Path, manifest: Manifest, search: Mapping[str, int]) -> None:
    if manifest.kind not in ("smt", "moses"):
        raise UserError(
            f"--pop-limit and --mbr-size are for phrase-based systems, and {path} is of kind "
            f"{manifest.kind!r}. Leave them out."
        )
    from pydantic import ValidationError

    from hybridmt.smt.decoder.settings import SearchSettings

    try:
        SearchSettings.model_validate(search)
    except ValidationError as error:
        fault = error.errors()[0]
        raise UserError(f"--{str(fault['loc'][0]).replace('_', '-')}: {fault['msg']}.") from error
    manifest.search.update(search)
