"""Hidden files and folders that take another's place once they are whole.

A partial has a lock beside it for as long as its writer lives, which tells it from a killed job's.
"""

import ctypes
import os
import re
import secrets
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from hybridmt.runtime.disk import NO_ROOM, explaining_full_disk, full_disk_error
from hybridmt.runtime.errors import UserError

_PARTIAL, _PREVIOUS, _LOCK = "partial", "previous", "lock"
_TOKEN = re.compile(r"\.([0-9a-f]{8})\.")
_RENAME_ATTEMPTS = 5
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2  # the second is RENAME_SWAP on macOS


def _sibling(path: Path, token: str, role: str) -> Path:
    # The name ends as the original does, for writers that go by the suffix, but cannot get too long.
    return path.with_name(f".{token}.{role}.{path.name[-50:]}")


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            path.unlink()


def _lock(path: Path, token: str, timeout: float = -1) -> AbstractContextManager[object]:
    from filelock import FileLock

    return FileLock(_sibling(path, token, _LOCK), timeout=timeout)


def _clear(path: Path, token: str) -> None:
    previous = _sibling(path, token, _PREVIOUS)
    if previous.exists() and not path.exists():
        previous.rename(path)
    _remove(previous)
    _remove(_sibling(path, token, _PARTIAL))


def clear_leftovers(path: Path) -> None:
    """Remove the partials of writers that have died, and put back what one of them had moved aside."""
    try:
        names = {sibling.name for sibling in path.parent.glob(".*")}
    except OSError:
        return
    for token in {match[1] for match in map(_TOKEN.match, names) if match}:
        if any(_sibling(path, token, role).name in names for role in (_PARTIAL, _PREVIOUS, _LOCK)):
            # This fails if its writer lives, or it is another user's, or the file system has no locks.
            with suppress(OSError, NotImplementedError):
                with _lock(path, token, timeout=0):
                    _clear(path, token)
                _remove(_sibling(path, token, _LOCK))


@contextmanager
def partial_beside(path: Path, create: Callable[[Path], None]) -> Iterator[Path]:
    """A new, hidden file or folder beside `path`, as private as that is. It is gone afterwards."""
    token = secrets.token_hex(4)
    partial = _sibling(path, token, _PARTIAL)
    with ExitStack() as stack:
        stack.callback(_remove, _sibling(path, token, _LOCK))
        try:
            if not path.parent.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(OSError, NotImplementedError):  # without locks, nothing is cleared either
                stack.enter_context(_lock(path, token))
            create(partial)
            stack.callback(_clear, path, token)
        except OSError as error:
            if error.errno in NO_ROOM:
                raise full_disk_error(path) from error
            raise UserError(
                f"Cannot write {path}: {error.strerror or error}. Choose another place."
            ) from error
        with suppress(OSError):  # there is nothing to replace, or the file system has no permissions
            shutil.copymode(path, partial)
        with explaining_full_disk(path):
            yield partial


def put_folder_in_place(partial: Path, path: Path) -> None:
    """Others may be doing the same. Where folders can be exchanged, `path` is whole at every moment."""
    previous = _sibling(path, partial.name.split(".")[1], _PREVIOUS)
    for attempts_left in reversed(range(_RENAME_ATTEMPTS)):
        try:
            if _exchange(partial, path):
                return
            if path.exists():
                _remove(previous)
                path.rename(previous)
            partial.rename(path)
            return
        except OSError:
            if not attempts_left:
                raise


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, which Python has no call for. Windows and NFS cannot."""
    if sys.platform == "win32":
        return False
    library, one, other = ctypes.CDLL(None), os.fsencode(first), os.fsencode(second)
    if hasattr(library, "renameat2"):
        return library.renameat2(_AT_FDCWD, one, _AT_FDCWD, other, _RENAME_EXCHANGE) == 0
    return hasattr(library, "renamex_np") and library.renamex_np(one, other, _RENAME_EXCHANGE) == 0
