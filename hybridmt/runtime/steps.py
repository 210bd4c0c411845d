"""The step cache: work that was finished once is not done again."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hybridmt.runtime.claims import claim
from hybridmt.runtime.clock import work_clock
from hybridmt.runtime.disk import explaining_full_disk
from hybridmt.runtime.files import step_cache_folder
from hybridmt.runtime.leftovers import PARTIAL, clear_partials, is_checkpoint, lock_of
from hybridmt.runtime.progress import log

_RECORD = "step.json"


def digest_json(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Step:
    """A finished step. Later steps name its `key` among their inputs."""

    name: str
    key: str
    folder: Path
    seconds: float  # what the work took when it was done, without compiling or loading kernels
    cached: bool


@dataclass
class Rehearsal:
    """What a job found in the cache before it would have had to work."""

    first_step_only: bool = False
    cached: list[str] = field(default_factory=list)
    next_step: str | None = None  # None: it had only its result to write
    resumes: bool = False


class _WouldWork(BaseException):
    """Not an `Exception`, so that no handler on the way takes it for a fault."""


_rehearsal: Rehearsal | None = None


@contextmanager
def rehearsing(*, first_step_only: bool = False) -> Iterator[Rehearsal]:
    """End the block at the first step that is not cached, or at `stop_if_rehearsing`."""
    global _rehearsal
    _rehearsal = Rehearsal(first_step_only)
    try:
        yield _rehearsal
    except _WouldWork:
        pass
    finally:
        _rehearsal = None


def stop_if_rehearsing() -> None:
    """Call this before work that is not a step."""
    if _rehearsal:
        raise _WouldWork


class StepCache:
    """Runs steps, and remembers in `history` which ones this job used."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or step_cache_folder()
        self.history: list[Step] = []

    def run(
        self,
        name: str,
        version: int,
        inputs: Mapping[str, Any],
        work: Callable[[Path], None],
        *,
        resumable: bool = False,
    ) -> Step:
        """Have `work` fill a folder, unless it did so before for this name, version and inputs.

        `inputs` holds, as JSON values, every setting and data digest that the result depends on.
        `resumable` work finds its folder as an interrupted run left it, if a file with `checkpoint` in its
        name is there, and must trust only whole files.
        """
        description = {"name": name, "version": version, "inputs": inputs}
        key = _key(description)
        folder = self.folder / f"{name}-{key}"
        if _rehearsal:
            _rehearse(_rehearsal, name, folder)
            cached = True
        else:
            with explaining_full_disk(self.folder):
                claim(folder)
                cached = _ensure(folder, description, work, resumable)
        seconds = json.loads((folder / _RECORD).read_text(encoding="utf-8"))["seconds"]
        self.history.append(step := Step(name, key, folder, seconds, cached))
        return step


def _key(description: Mapping[str, Any]) -> str:
    return digest_json(description)[:32]


def _partial(folder: Path) -> Path:
    return folder.with_name(folder.name + PARTIAL)


def _rehearse(rehearsal: Rehearsal, name: str, folder: Path) -> None:
    if rehearsal.first_step_only or not _is_whole(folder):
        if not rehearsal.next_step:  # steps may be asked for side by side
            rehearsal.next_step, rehearsal.resumes = name, is_checkpoint(_partial(folder))
        raise _WouldWork
    rehearsal.cached.append(name)


def _ensure(folder: Path, description: dict[str, Any], work: Callable[[Path], None], resumable: bool) -> bool:
    """Whether the step was whole already."""
    lock = FileLock(lock_of(folder))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        log.info("Waiting for another process that is running the same %s step.", description["name"])
        lock.acquire()
    try:
        if _is_whole(folder):
            return True
        clear_partials(folder.parent)
        _fill(folder, description, work, resumable)
        return False
    finally:
        lock.release()


def step_files(folder: Path) -> list[Path]:
    """What a finished step wrote, its record last. Nothing, unless the record proves that it is a step."""
    try:
        record = json.loads((folder / _RECORD).read_text(encoding="utf-8"))
        key = _key({part: record[part] for part in ("name", "version", "inputs")})
        written = _sizes(folder).keys() & record["files"]
    except (OSError, ValueError, KeyError, TypeError):
        return []
    if folder.name != f"{record['name']}-{key}":
        return []
    return [folder / name for name in (*sorted(written - {_RECORD}), _RECORD)]


def _sizes(folder: Path) -> dict[str, int]:
    return {
        path.relative_to(folder).as_posix(): path.stat().st_size
        for path in folder.rglob("*")
        if path.is_file()
    }


def _is_whole(folder: Path) -> bool:
    """A power cut, or a cleaner of old files, can damage a step after it was finished."""
    try:
        record = json.loads((folder / _RECORD).read_text(encoding="utf-8"))
    except (FileNotFoundError, ValueError):
        return False
    return record.get("files", {}).items() <= _sizes(folder).items()


def _fill(folder: Path, description: dict[str, Any], work: Callable[[Path], None], resumable: bool) -> None:
    partial = _partial(folder)
    for leftover in [folder] if resumable else [folder, partial]:  # of a killed run or clean-up
        shutil.rmtree(leftover, ignore_errors=True)
    partial.mkdir(exist_ok=True)
    try:
        with explaining_full_disk(folder.parent):
            start = work_clock.now()
            work(partial)
            record = description | {"seconds": work_clock.now() - start, "files": _sizes(partial)}
            (partial / _RECORD).write_text(json.dumps(record, indent=1), encoding="utf-8")
        partial.rename(folder)
    finally:
        if not resumable:
            shutil.rmtree(partial, ignore_errors=True)
