"""Folders for what a job spills to disk or hands to other machines."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from hybridmt.runtime.disk import explaining_full_disk
from hybridmt.runtime.files import step_cache_folder
from hybridmt.runtime.leftovers import PARTIAL, clear_partials, lock_of


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """An empty folder, removed afterwards. It is in the step cache, since /tmp is often memory, and local.

    It is locked as a step is, so that a killed job's folder can be told from a running one's.
    """
    cache = step_cache_folder().resolve()
    cache.mkdir(parents=True, exist_ok=True)
    clear_partials(cache)
    folder = cache / f"scratch-{secrets.token_hex(16)}{PARTIAL}"
    lock = lock_of(folder)
    try:
        with FileLock(lock):
            folder.mkdir()
            try:
                with explaining_full_disk(cache):
                    yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)
    finally:
        lock.unlink(missing_ok=True)
