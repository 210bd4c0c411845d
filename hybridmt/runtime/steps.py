"""The step cache: work that was finished once is not done again."""

import hashlib
import json
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hybridmt.runtime.clock import work_clock
from hybridmt.runtime.disk import explaining_full_disk
from hybridmt.runtime.files import step_cache_folder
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
        `resumable` work finds its folder as an interrupted run left it, and must trust only whole files.
        """
        description = {"name": name, "version": version, "inputs": inputs}
        key = digest_json(description)[:32]
        folder = self.folder / f"{name}-{key}"
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(f"{folder}.lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            log.info("Waiting for another process that is running the same %s step.", name)
            lock.acquire()
        try:
            cached = _is_whole(folder)
            if not cached:
                _fill(folder, description, work, resumable)
            seconds = json.loads((folder / _RECORD).read_text(encoding="utf-8"))["seconds"]
        finally:
            lock.release()
        self.history.append(Step(name, key, folder, seconds, cached))
        return self.history[-1]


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
    partial = folder.with_name(folder.name + ".partial")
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
