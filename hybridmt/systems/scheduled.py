"""A system of any kind whose lines are translated by a cluster's workers."""

import secrets
import socket
import threading
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from hybridmt.core.manifest import MANIFEST, Manifest
from hybridmt.core.protocols import Candidate, System
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.parallel import batches
from hybridmt.runtime.shards import scheduled_by, shard_map
from hybridmt.runtime.tasks import importing
from hybridmt.systems.base import checked_lines
from hybridmt.text.glossary import Glossary

_SHARD_LINES = 200

_opened = threading.local()  # on a worker: each thread's last system, since not every kind can be shared


class _Original(NamedTuple):
    """What a worker needs to open the same system."""

    token: str
    kind: Callable[[Path, Manifest, int], System]
    folder: Path
    stored_manifest: bytes
    manifest: Manifest  # with any settings that were changed on loading
    glossary: Glossary


class ScheduledSystem:
    def __init__(self, system: System, scheduler: str) -> None:
        self.folder, self.manifest, self.glossary = system.folder, system.manifest, system.glossary
        self.scheduler = scheduler
        stored = (self.folder / MANIFEST).read_bytes()
        self._original = _Original(
            secrets.token_hex(16), type(system), self.folder.resolve(), stored, self.manifest, self.glossary
        )

    def translate(self, lines: Iterable[str], *, tokenized: bool = False) -> list[str]:
        """One line out for each line in. With `tokenized`, both are the engine's own tokens."""
        return self._map(lines, None, tokenized)

    def nbest(self, lines: Iterable[str], size: int, *, tokenized: bool = False) -> list[list[Candidate]]:
        """Up to `size` translations of each line, highest model score first."""
        return self._map(lines, size, tokenized)

    def _map(self, lines: Iterable[str], size: int | None, tokenized: bool) -> list[Any]:
        work = partial(_answer, self._original._replace(glossary=self.glossary), size, tokenized)
        shards = batches(checked_lines(lines), _SHARD_LINES)
        with scheduled_by(self.scheduler):
            return [answer for answers in shard_map(work, shards, 1) for answer in answers]


def _open(original: _Original) -> System:
    if getattr(_opened, "token", None) != original.token:
        if (original.folder / MANIFEST).read_bytes() != original.stored_manifest:
            raise UserError(
                f"The worker on {socket.gethostname()} finds another system in {original.folder}. "
                "Put it on a shared file system, and do not build it again while it translates."
            )
        previous, _opened.token = vars(_opened).pop("system", None), None
        if hasattr(previous, "close"):
            previous.close()
        with importing:
            _opened.system = original.kind(original.folder, original.manifest, 1)
        _opened.token = original.token
    _opened.system.glossary = original.glossary
    return _opened.system


def _answer(original: _Original, size: int | None, tokenized: bool, lines: list[str]) -> list[Any]:
    system = _open(original)
    if size is None:
        return system.translate(lines, tokenized=tokenized)
    return system.nbest(lines, size, tokenized=tokenized)
