"""Noticing that a system's files have changed, without reading a large one at every start."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

import xxhash

from hybridmt.runtime.files import user_cache

_RULES = 1  # raise it when a check gets stricter, so that what passed before is checked again
_ALWAYS_CHECKED_BYTES = 16 << 20


def checksum(content: Path | bytes) -> str:
    """It finds accidents, at the speed of the disk. It is no signature: anyone can write a new one."""
    if isinstance(content, bytes):
        return xxhash.xxh3_64_hexdigest(content)
    with content.open("rb") as file:
        return file_digest(file, xxhash.xxh3_64).hexdigest()


def file_stamps(folder: Path, paths: Iterable[Path]) -> dict[str, tuple[int, ...]]:
    """By name in the folder, what changes whenever a file is written, replaced or copied."""
    return {
        path.relative_to(folder).as_posix(): (
            stat.st_dev,
            stat.st_ino,
            stat.st_size,
            stat.st_mtime_ns,
            stat.st_ctime_ns,
        )
        for path in paths
        for stat in [path.stat()]
    }


def check_once(folder: Path, paths: Iterable[Path], claim: Any, check: Callable[[], None]) -> None:
    """Run `check`, which raises on a fault, unless these very files have passed it before.

    `claim` says, as a JSON value, what is checked. The note of a pass is in the user's cache, where no
    system's author can put one. A file that is written, replaced or copied is no longer the same.
    """
    paths = list(paths)
    if sum(path.stat().st_size for path in paths) <= _ALWAYS_CHECKED_BYTES:
        return check()
    stamps = file_stamps(folder, paths)
    note = (
        user_cache()
        / "checked"
        / sha256(json.dumps([_RULES, claim, stamps], sort_keys=True).encode()).hexdigest()
    )
    with suppress(OSError):
        if note.exists():
            return
    check()
    with suppress(OSError):  # without a cache, the check is merely done again
        note.parent.mkdir(parents=True, exist_ok=True)
        note.touch()
