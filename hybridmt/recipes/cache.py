"""`cache`: what the caches hold, and pruning them.

The step cache may be any folder of the user's, so a file counts only where something shows that it is ours.
"""

import re
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from hybridmt.corpora.downloads import download_folder
from hybridmt.runtime.claims import claimed_names, unless_locked
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import step_cache_folder, user_cache
from hybridmt.runtime.leftovers import (
    STEP_FOLDER,
    is_checkpoint,
    lock_of,
    partial_folders,
    remove_partial,
)
from hybridmt.runtime.memory import parse_size
from hybridmt.runtime.steps import step_files

Kind = Literal["step", "checkpoint", "leftover", "log", "kernels", "stale kernels", "download"]

_SHORT_DIGEST = re.compile(r"[0-9a-f]{16}")
_WMT_SET = re.compile(r"wmt\d+[\w.-]*\.[a-z]{2,3}-[a-z]{2,3}")
_JOB_LOG = re.compile(r"\d+-[\w-]+\.log")
_KERNEL_SUFFIXES = (".nbi", ".nbc", ".lock")


@dataclass(frozen=True)
class Entry:
    """A folder in a cache, which is kept or pruned as a whole."""

    kind: Kind
    name: str  # of the step or the download
    folder: Path
    files: list[Path]  # those that hybridmt made
    size: int  # in bytes
    last_used: datetime
    in_use: bool  # by a job that is running


@dataclass(frozen=True)
class Pruning:
    removed: list[Entry]
    kept: list[Entry]
    refused: list[Entry]  # those of `kept` that were to go, but are in use or may not be deleted


def _files_in(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_symlink() or path.is_file()]


def _subfolders(folder: Path, pattern: str = "*") -> list[Path]:
    return [path for path in sorted(folder.glob(pattern)) if path.is_dir() and not path.is_symlink()]


def _entry(kind: Kind, name: str, folder: Path, files: list[Path], in_use: bool) -> Iterator[Entry]:
    """None if it has just gone, as jobs go on while we look."""
    sizes, times = [], []
    for path in [folder, *files]:
        with suppress(FileNotFoundError):
            status = path.lstat()
            sizes.append(status.st_size * (path != folder))
            times.append(status.st_mtime)
    if times:
        yield Entry(kind, name, folder, files, sum(sizes), datetime.fromtimestamp(max(times), UTC), in_use)


def _step_entries(cache: Path) -> Iterator[Entry]:
    claimed = claimed_names(cache)
    for folder in _subfolders(cache):
        if (named := STEP_FOLDER.fullmatch(folder.name)) and (files := step_files(folder)):
            yield from _entry("step", named[1], folder, files, folder.name in claimed)
    for folder in partial_folders(cache):
        with unless_locked(lock_of(folder)) as is_free:
            kind: Kind = "checkpoint" if is_checkpoint(folder) else "leftover"
        with suppress(FileNotFoundError):
            yield from _entry(kind, folder.stem.rpartition("-")[0], folder, _files_in(folder), not is_free)
    for folder in _subfolders(cache / "logs"):
        files = [path for path in folder.iterdir() if _JOB_LOG.fullmatch(path.name)]
        if (named := STEP_FOLDER.fullmatch(folder.name)) and files:
            yield from _entry("log", named[1], folder, files, folder.name in claimed)


def _kernel_entries(root: Path) -> Iterator[Entry]:
    from hybridmt.runtime.kernels import is_current

    for version in _subfolders(root, "numba-*"):
        claimed = claimed_names(version)
        for folder in _subfolders(version):
            files = [path for path in _files_in(folder) if path.suffix in _KERNEL_SUFFIXES]
            if _SHORT_DIGEST.fullmatch(folder.name) and files:
                kind: Kind = "kernels" if is_current(folder) else "stale kernels"
                yield from _entry(kind, version.name, folder, files, folder.name in claimed)


def _download_entries(root: Path) -> Iterator[Entry]:
    claimed = claimed_names(root)
    for folder in _subfolders(root):
        files = sorted(_files_in(folder))
        if _SHORT_DIGEST.fullmatch(folder.name) and files:
            name = max(files, key=lambda path: path.suffix != ".lock").name
            yield from _entry("download", name, folder, files, folder.name in claimed)
        elif _WMT_SET.fullmatch(folder.name):
            yield from _entry("download", folder.name, folder, files, folder.name in claimed)


def cache_folders() -> dict[str, Path]:
    return {"steps": step_cache_folder(), "kernels": user_cache() / "kernels", "downloads": download_folder()}


def cache_entries() -> list[Entry]:
    """All that hybridmt has put in its caches, the one unused for longest first."""
    steps, kernels, downloads = cache_folders().values()
    entries = [*_step_entries(steps), *_kernel_entries(kernels), *_download_entries(downloads)]
    return sorted(entries, key=lambda entry: entry.last_used)


def _remove(entry: Entry) -> bool:
    """Whether it is gone. A job may have started since it was listed."""
    folder = entry.folder
    if entry.kind in ("checkpoint", "leftover"):
        return remove_partial(folder, even_checkpoint=entry.kind == "checkpoint")
    home = folder.parents[1] if entry.kind == "log" else folder.parent
    # A job claims a step before it takes the lock: so either we see the claim, or it finds the step gone.
    with unless_locked(lock_of(folder)) if entry.kind == "step" else nullcontext(True) as is_free:
        if not is_free or folder.name in claimed_names(home, tidy=True):
            return False
        for path in entry.files:
            path.unlink(missing_ok=True)
        for path in [*sorted(folder.rglob("*"), reverse=True), folder]:
            with suppress(OSError):  # it is, or holds, a file of the user's
                path.rmdir()
        if entry.kind == "step":
            with suppress(OSError):
                lock_of(folder).unlink()
    return True


def prune_cache(
    *,
    older_than: timedelta | None = None,
    max_size: str | int | None = None,
    everything: bool = False,
    checkpoints: bool = False,
    downloads: bool = False,
    dry_run: bool = False,
) -> Pruning:
    """Delete what killed jobs left and stale kernels, and then what the arguments choose.

    That is `everything`, or what was last used longer ago than `older_than`, or as much as it takes to fit
    into `max_size`, longest unused first. `checkpoints` and `downloads` can be chosen only if they are set;
    with no other choice, they all are. What a running job uses stays, be that job this very process.
    """
    if everything and (older_than is not None or max_size is not None):
        raise UserError("--all would delete what --older-than or --max-size is to keep. Give one of them.")
    limit = None if max_size is None else parse_size(max_size)
    cutoff = None if older_than is None else datetime.now(UTC) - older_than
    allowed: dict[Kind, bool] = {"checkpoint": checkpoints, "download": downloads}
    is_useless = {"leftover", "stale kernels"}.__contains__
    entries = sorted(cache_entries(), key=lambda entry: not is_useless(entry.kind))
    size, pruning = sum(entry.size for entry in entries), Pruning([], [], [])
    for entry in entries:
        is_chosen = (
            everything
            or is_useless(entry.kind)
            or (cutoff is not None and entry.last_used < cutoff)
            or (limit is not None and size > limit)
            or (entry.kind in allowed and cutoff is None and limit is None)
        ) and allowed.get(entry.kind, True)
        is_gone = False
        with suppress(PermissionError):  # it is another user's
            is_gone = is_chosen and not entry.in_use and (dry_run or _remove(entry))
        if is_gone:
            size -= entry.size
            pruning.removed.append(entry)
        else:
            pruning.kept.append(entry)
            pruning.refused.extend([entry] if is_chosen else [])
    return pruning
