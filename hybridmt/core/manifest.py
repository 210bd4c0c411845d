"""`system.json`: what a system folder holds and how it came to be."""

import json
import os
from difflib import get_close_matches
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hybridmt.core.arrays import load_array
from hybridmt.core.checks import LARGEST_SCORE, checking, require_form
from hybridmt.core.integrity import check_once, checksum
from hybridmt.runtime.errors import UserError

FORMAT_VERSION = 2
MANIFEST = "system.json"
SEEN, TUNED_ON = "seen.npy", "tuned_on.npy"  # sorted fingerprints of the training and the dev source lines
MEMBER = "system"  # the kind of a component that is a whole system

_SEALED = {"source", "target", "text", "components", "files", "checksums"}
_REMEDY = "Copy or build the system again."

Weight = Annotated[float, Field(ge=-LARGEST_SCORE, le=LARGEST_SCORE)]


class Component(BaseModel):
    """A part of a system. It lives in the subfolder that has its name."""

    kind: str
    settings: dict[str, Any] = {}


class DataRecord(BaseModel):
    """A corpus that went into the system."""

    role: str  # train, mono, dev or adapt
    name: str  # never a full path
    digest: str
    lines: int


class Manifest(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    format_version: int = FORMAT_VERSION
    kind: str
    source: str
    target: str
    text: dict[str, Any] = {}
    components: dict[str, Component] = {}
    weights: dict[str, list[Weight]] = {}
    search: dict[str, Any] = {}
    glossary: dict[str, str] = {}  # the target term of each source term
    data: list[DataRecord] = []
    adapted: bool = False
    stage_seconds: dict[str, float] = {}
    files: dict[str, int] = Field(default={}, description="the size of every other file, by relative path")
    checksums: dict[str, str] = Field(default={}, description="of the same files; early systems have none")
    seals: dict[str, str] = Field(default={}, description="checksums of the entries that must not be edited")

    def write(self, folder: Path) -> None:
        """Seal a folder whose other files are all in place."""
        paths = sorted(path for path in folder.rglob("*") if path.is_file() and path != folder / MANIFEST)
        self.files = {path.relative_to(folder).as_posix(): path.stat().st_size for path in paths}
        self.checksums = {name: checksum(folder / name) for name in self._fixed_files()}
        self.seals = self._seals()
        (folder / MANIFEST).write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")
        self._compare_once(folder, compare=False)

    def _members(self) -> list[str]:
        return [name for name, component in self.components.items() if component.kind == MEMBER]

    def _fixed_files(self) -> list[str]:
        """A member's manifest may be edited as any system's may, and has seals of its own."""
        members = tuple(f"{name}/" for name in self._members())
        return [
            name for name in self.files if not (name.startswith(members) and name.endswith(f"/{MANIFEST}"))
        ]

    def _seals(self) -> dict[str, str]:
        editable = {"components": {name: {"settings"} for name in self._members()}}
        entries = self.model_dump_json(include=_SEALED, exclude=editable, exclude_defaults=True)
        # Tools that edit JSON may sort its keys, and write 16.0 as 16.
        return {
            name: checksum(json.dumps(entry, sort_keys=True).encode())
            for name, entry in json.loads(entries, parse_int=float).items()
        }

    def _compare_once(self, folder: Path, compare: bool = True) -> None:
        names = [name for name in self._fixed_files() if name in self.checksums]

        def check() -> None:
            for name in names if compare else []:
                if checksum(folder / name) != self.checksums[name]:
                    raise UserError(f"{folder / name} is damaged: it is not what was written. {_REMEDY}")

        check_once(folder, [folder / name for name in names], self.checksums, check)

    def check(self, folder: Path) -> None:
        """Refuse a folder that is not as it was sealed, or that would have other places read."""
        seals = self._seals() if self.seals else {}
        for entry in sorted(_SEALED):
            if seals.get(entry) != self.seals.get(entry):
                raise UserError(
                    f"{folder / MANIFEST} is damaged, or its entry {entry!r} was edited, which must stay as "
                    "it is. Undo that, or build the system again."
                )
        _check_inside(folder, self)
        for name in self._fixed_files():
            if not (folder / name).is_file() or (folder / name).stat().st_size != self.files[name]:
                raise UserError(f"{folder / name} is missing or cut short. {_REMEDY}")
        self._compare_once(folder)
        for name in self.files.keys() & {SEEN, TUNED_ON}:
            with checking(folder):
                require_form(load_array(folder / name), np.uint64)


def _check_inside(folder: Path, manifest: Manifest) -> None:
    for name in [*manifest.components, *manifest.files]:
        # Windows' rules know both kinds of slash, so a folder that opens here is safe there too.
        parts = PureWindowsPath(name)
        is_nested = name in manifest.components and parts.name != name
        if not parts.name or parts.anchor or ".." in parts.parts or is_nested or not name.isprintable():
            raise UserError(f"{folder / MANIFEST} names {name!r}, which is outside its folder. {_REMEDY}")
    paths = {folder / name for name in [MANIFEST, *manifest.files]}
    for name in manifest.components:
        paths.update([folder / name], (folder / name).rglob("*"))
    root = Path(os.path.realpath(folder))
    for path in sorted(paths):
        # Followed, a link would read a private file, and perhaps copy it into a system that is passed on.
        if root not in Path(os.path.realpath(path)).parents:
            raise UserError(f"{path} leads out of its system. Put the file itself there.")
        if path.exists() and not path.is_file() and not path.is_dir():
            raise UserError(f"{path} is a pipe or a device. {_REMEDY}")


def read_manifest(folder: Path) -> Manifest:
    """The folder's manifest, once it is clear that this release can read the folder and that it is whole."""
    path = folder / MANIFEST
    if not path.is_file():
        raise UserError(
            f"{folder} is not a system: it has no {MANIFEST}. Make one with `hybridmt smt build`."
        )
    try:
        fields = json.loads(path.read_text(encoding="utf-8-sig"))
        if fields["format_version"] > FORMAT_VERSION:
            raise UserError(
                f"{path} has format {fields['format_version']}, and this hybridmt reads formats up to "
                f"{FORMAT_VERSION}. Upgrade hybridmt."
            )
        manifest = Manifest.model_validate(fields)
    except json.JSONDecodeError as error:
        raise UserError(
            f"{path} is damaged in line {error.lineno}: {error.msg}. Correct that, or copy the system again."
        ) from error
    except ValidationError as error:
        fault = error.errors()[0]
        raise UserError(
            f"{path} is damaged at {'.'.join(map(str, fault['loc']))!r}: {fault['msg']}. "
            "Correct that, or copy the system again."
        ) from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise UserError(f"{path} is damaged. {_REMEDY}") from error
    # An entry that a later release adds does no harm, but a misspelt one would leave its default in force.
    known = Manifest.model_fields.keys()
    for name in fields.keys() - known:
        if meant := get_close_matches(name, known - fields.keys(), n=1, cutoff=0.75):
            raise UserError(f"{path} has the entry {name!r} and lacks {meant[0]!r}. Correct its name.")
    manifest.check(folder)
    return manifest
