"""From what a user types for a system or an output file to something that has a name and can be scored."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hybridmt.core.manifest import MANIFEST, Manifest, read_manifest
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import PathName

# A file's name may hold control characters, or bytes that are not text.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass
class Entrant:
    """A system folder, which has a manifest, or else an output file for each test set."""

    name: str
    paths: list[Path]
    manifest: Manifest | None = None


def _existing_paths(text: str) -> list[Path]:
    """The path that `text` is, or the paths that it lists; none unless all exist."""
    for names in ([text], text.split(",")):
        paths = [Path(name).expanduser() for name in names]
        if all(names) and all(os.path.exists(path) for path in paths):  # noqa: PTH110 - a long name is no error
            return paths
    return []


def _parse(spec: str, test_count: int) -> Entrant:
    cuts = [(spec[:at], spec[at + 1 :]) for at, character in enumerate(spec) if character == "="]
    readings = ((name, _existing_paths(rest)) for name, rest in [("", spec), *cuts])
    name, paths = next((reading for reading in readings if reading[1]), ("", []))
    if not paths:
        raise UserError(f"{spec} is neither a system folder nor a file of translations. Check the path.")
    if len(paths) == 1 and paths[0].name == MANIFEST:
        paths = [paths[0].parent]
    if len(paths) == 1 and paths[0].is_dir():
        return Entrant(name, paths, read_manifest(paths[0]))
    if len(paths) != test_count:
        raise UserError(
            f"{spec} gives {len(paths)} output file{'s' * (len(paths) != 1)} for {test_count} test "
            f"set{'s' * (test_count != 1)}. Give one for each --test, in the same order, joined by commas."
        )
    return Entrant(name, paths)


def distinct_names(names: Sequence[str], paths: Sequence[str | Path]) -> list[str]:
    """Printable `names`. Equal ones gain as many of their paths' folders as it takes, or else a number."""
    folders = [Path(os.path.abspath(path)).parent.parts[1:] for path in paths]  # noqa: PTH100 - keeps links
    longer = list(names)
    for name in {name for name, count in Counter(names).items() if count > 1}:
        group = [number for number, other in enumerate(names) if other == name]
        places, depth = {folders[number] for number in group}, 0
        while len({place[::-1][:depth] for place in places}) < len(places):
            depth += 1
        for number in group:
            longer[number] = "/".join([*folders[number][::-1][:depth][::-1], name])
    distinct: list[str] = []
    longer = [_UNPRINTABLE.sub("\ufffd", name) for name in longer]
    for name in longer:
        candidate, copy = name, 1
        while candidate in distinct or (copy > 1 and candidate in longer):
            copy += 1
            candidate = f"{name} ({copy})"
        distinct.append(candidate)
    return distinct


def find_entrants(specs: Sequence[PathName | Entrant], test_count: int) -> list[Entrant]:
    """Each spec is a system folder, or `FILE[,FILE...]`, and may start with `NAME=`."""
    if not specs:
        raise UserError("There is nothing to score. Give a system folder or a file of translations.")
    entrants = [spec if isinstance(spec, Entrant) else _parse(os.fspath(spec), test_count) for spec in specs]
    paths = [entrant.paths[0] for entrant in entrants]
    names = [entrant.name or Path(os.path.abspath(entrant.paths[0])).name for entrant in entrants]  # noqa: PTH100
    for entrant, name in zip(entrants, distinct_names(names, paths), strict=True):
        entrant.name = name
    return entrants
