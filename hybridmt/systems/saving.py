"""Writing a system folder without ever destroying what else the user has."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hybridmt.core.manifest import MANIFEST, read_manifest
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import check_writable, replacing_folder
from hybridmt.runtime.partials import clear_leftovers
from hybridmt.runtime.progress import log
from hybridmt.runtime.steps import stop_if_rehearsing
from hybridmt.systems.glossaries import store_glossary

_LEFT_BY_FILE_BROWSERS = {".DS_Store", "Thumbs.db", "desktop.ini"}


def check_output_folder(folder: Path) -> None:
    """Refuse a folder unless it is new, empty, or holds nothing but an earlier system."""
    clear_leftovers(folder.resolve())
    if not folder.exists():
        return check_writable(folder)
    if not folder.is_dir():
        raise UserError(f"{folder} is a file. Give --out a new folder.")
    if Path.cwd().is_relative_to(folder.resolve()):
        raise UserError(
            f"{folder} holds the working directory, and would be replaced. Give --out a new folder."
        )
    if os.path.ismount(folder.resolve()):
        raise UserError(
            f"{folder} is a mount point, which cannot be replaced. Give --out a folder inside it."
        )
    check_writable(folder)
    earlier = _earlier_manifest(folder)
    ours = {MANIFEST, *earlier["files"]} if earlier else set()
    for path in folder.rglob("*"):
        name = path.relative_to(folder).as_posix()
        if (
            name not in ours
            and path.name not in _LEFT_BY_FILE_BROWSERS
            and (path.is_symlink() or not path.is_dir())
        ):
            raise UserError(
                f"{folder} holds {name}, which hybridmt did not make. Move it, or give another --out."
            )


@contextmanager
def new_system_folder(folder: Path) -> Iterator[Path]:
    """Yield an empty folder to fill. It replaces an earlier system at `folder` only once it is whole."""
    stop_if_rehearsing()
    with replacing_folder(folder) as partial:
        yield partial
        check_output_folder(folder)
        _keep_glossary(folder, partial)


def _earlier_manifest(folder: Path) -> dict[str, Any]:
    """Read leniently, as a damaged system may be built again. Empty if hybridmt did not make the folder."""
    try:
        fields = json.loads((folder / MANIFEST).read_text(encoding="utf-8-sig"))
        return fields if "format_version" in fields and isinstance(fields["files"], dict) else {}
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return {}


def _terms(fields: dict[str, Any]) -> list[tuple[str, str]]:
    glossary = fields.get("glossary")
    terms = glossary.items() if isinstance(glossary, dict) else ()
    return [(source, target) for source, target in terms if isinstance(target, str)]


def _keep_glossary(earlier_folder: Path, folder: Path) -> None:
    """Stored terms are the user's work, not the build's, but for those that came from a system's parents."""
    earlier = _earlier_manifest(earlier_folder)
    parents = [_earlier_manifest(path.parent) for path in earlier_folder.glob(f"parent*/{MANIFEST}")]
    inherited = {term for parent in parents for term in _terms(parent)}
    if terms := dict(term for term in _terms(earlier) if term not in inherited):
        manifest = read_manifest(folder)
        if (earlier.get("source"), earlier.get("target")) == (manifest.source, manifest.target):
            store_glossary(folder, terms, add=True)
            log.info("The earlier system's %s glossary terms are kept.", f"{len(terms):,}")
