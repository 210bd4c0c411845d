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
        return file_digest(file, xxhash.xxh3_64).hexdigest()  # type: ignore[arg-type]


def check_once(folder: Path, paths: Iterable[Path], claim: Any, check: Callable[[], None]) -> None:
    """Run `check`, which raises on a fault, unless these very files have passed it before.

    `claim` says, as a JSON value, what is checked. The note of a pass is in the user's cache, where no
    system's author can put one. A file that is written, replaced or copied is no longer the same.
    """
    found = {path.relative_to(folder).as_posix(): path.stat() for path in paths}
    if sum(stat.st_size for stat in found.values()) <= _ALWAYS_CHECKED_BYTES:
        return check()
    stamps = {
        name: (stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        for name, stat in found.items()
    }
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
