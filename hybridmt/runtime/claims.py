"""How running jobs tell `cache prune` what they use.

A process keeps a list of the cache entries that it has used, beside them, and holds that list's lock until it
ends. The operating system frees the lock of a killed one, whose list then counts for nothing.
"""

import atexit
import os
import re
import secrets
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_LIST = re.compile(r"\.job-[0-9a-f]{32}\.claims")
_MOST_FOLDERS = 32  # each costs an open file; a job has one for steps, kernels and downloads


class _Claims:
    def __init__(self, folder: Path) -> None:
        self.path = folder / f".job-{secrets.token_hex(16)}.claims"
        self.names: set[str] = set()
        self.lock = FileLock(self.path.with_suffix(".lock"), thread_local=False)
        self.lock.acquire()

    def add(self, name: str) -> None:
        if name not in self.names:
            with self.path.open("a", encoding="utf-8") as file:
                file.write(name + "\n")
            self.names.add(name)

    def close(self) -> None:
        self.lock.release()
        _forget(self.path)


_own: dict[Path, _Claims] = {}  # by folder, the one used last at the end
_changing = threading.Lock()


def _forget(claims: Path) -> None:
    for path in (claims, claims.with_suffix(".lock")):
        with suppress(OSError):
            path.unlink()


def claim(entry: Path) -> None:
    """Keep a cache entry from being pruned while this process lives, and note that it was used now.

    Call this before looking whether the entry is there.
    """
    folder = entry.absolute().parent
    with _changing:
        claims = _own.pop(folder, None)
        if claims is None or not claims.path.exists():  # the user may have deleted the whole cache
            folder.mkdir(parents=True, exist_ok=True)
            claimed_names(folder, tidy=True)
            claims = _Claims(folder)
        _own[folder] = claims
        claims.add(entry.name)
        if len(_own) > _MOST_FOLDERS:
            _own.pop(next(iter(_own))).close()
    with suppress(OSError):  # it is not there yet, or is another user's
        os.utime(entry)


@atexit.register
def release_claims() -> None:
    """Give up all that this process has claimed, as it does when it ends."""
    with _changing:
        while _own:
            _own.popitem()[1].close()


@contextmanager
def unless_locked(lock: Path) -> Iterator[bool]:
    """Whether the lock was free. If so, it is held while the block runs."""
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(lock, timeout=0))
            is_free = True
        except OSError:  # a time-out, or a lock that only another user may open
            is_free = False
        yield is_free


def claimed_names(folder: Path, *, tidy: bool = False) -> set[str]:
    """The entries of a folder that running jobs have claimed. `tidy` deletes the lists of dead jobs."""
    names: set[str] = set()
    for path in filter(lambda path: _LIST.fullmatch(path.name), folder.glob(".job-*")):
        with unless_locked(path.with_suffix(".lock")) as is_dead, suppress(OSError):
            if not is_dead:
                names.update(path.read_text(encoding="utf-8").splitlines())
        if is_dead and (tidy or not path.exists()):
            _forget(path)
    return names
