"""Half-made folders in the step cache: a running job's, a killed job's, or a checkpoint to resume from."""

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hybridmt.runtime.claims import unless_locked

STEP_FOLDER = re.compile(r"([\w-]+)-([0-9a-f]{32})")  # its name and its key
PARTIAL = ".partial"


def lock_of(folder: Path) -> Path:
    """The file that is locked while a step's folder, whole or half-made, is written."""
    return folder.with_name(folder.name.removesuffix(PARTIAL) + ".lock")


def is_checkpoint(partial: Path) -> bool:
    return any(partial.glob("*checkpoint*"))


def partial_folders(cache: Path) -> Iterator[Path]:
    """Those that hybridmt made: the cache may be a folder that holds other things."""
    for path in sorted(cache.glob(f"*{PARTIAL}")):
        is_named_so = STEP_FOLDER.fullmatch(path.stem) and path.is_dir() and not path.is_symlink()
        if is_named_so and (lock_of(path).is_file() or is_checkpoint(path)):
            yield path


def remove_partial(partial: Path, *, even_checkpoint: bool = False) -> bool:
    """Delete it unless a job is at work in it, and say whether it is gone."""
    with unless_locked(lock_of(partial)) as is_free:
        if is_free and (even_checkpoint or not is_checkpoint(partial)):
            shutil.rmtree(partial, ignore_errors=True)
            if not partial.exists():
                with suppress(OSError):  # Windows deletes a lock as it is released
                    lock_of(partial).unlink()
    return not partial.exists()


def clear_partials(cache: Path) -> None:
    """Delete what killed jobs left, which can be gigabytes. Checkpoints stay."""
    for partial in partial_folders(cache):
        with suppress(OSError):  # another job was quicker, or it is another user's
            remove_partial(partial)
