"""How work travels to a cluster's workers: what all shards share as files, and each shard as a pickle."""

import functools
import hashlib
import io
import mmap
import pickle
import socket
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from hybridmt.runtime.errors import UserError

SAME_VERSION = "Install the same version of hybridmt, with the same extras, on every machine."
_WORK = "work.pickle"
_SMALL_BYTES = 1 << 16  # an array of less travels inside the pickle

importing = threading.Lock()  # numba's cache folder is global while a kernel's module is imported
_thread = threading.local()
_loaded: dict[Path, Callable[[Any], Any]] = {}


@functools.cache
def code_digest() -> str:
    """Of the whole package's source, since a version number stays the same while the code changes."""
    root, digest = Path(__file__).parents[1], hashlib.sha256()
    for name in sorted(path.relative_to(root).as_posix() for path in root.rglob("*.py")):
        digest.update((root / name).read_text(encoding="utf-8").encode())
    return digest.hexdigest()


def name_of(work: Any) -> str:
    """What Dask's dashboard and logs call the tasks: the work's module, such as `smt.engine`."""
    while isinstance(work, functools.partial):
        work = work.func
    return work.__module__.removeprefix("hybridmt.")


def _place_in_file(array: np.ndarray) -> tuple[Path, int, int] | None:
    """The file that an array is a view of, its size, and where the array starts in it."""
    whole: Any = array
    while isinstance(whole.base, np.ndarray):
        whole = whole.base
    if not (isinstance(whole, np.memmap) and isinstance(whole.base, mmap.mmap) and whole.filename):
        return None
    path, size = Path(whole.filename), whole.base.size()
    if not path.is_file() or path.stat().st_size != size:  # moved or replaced since
        return None
    whole.flush()
    return path, size, whole.offset + array.ctypes.data - whole.ctypes.data


def _view_of_file(path: Path, size: int, start: int, layout: dict[str, Any], writeable: bool) -> np.ndarray:
    whole = np.memmap(path, mode="c")
    if len(whole) != size:
        raise UserError(f"{path} differs between this machine and a worker. Put it on a shared file system.")
    array = np.ndarray(buffer=whole, offset=start, **layout)
    array.flags.writeable = writeable  # numba would compile again for the other kind
    return array


class _Pickler(pickle.Pickler):
    """Large arrays go by path: stored ones where they are, and others by `spill`, if that is given."""

    def __init__(self, file: io.BytesIO, spill: Path | None) -> None:
        super().__init__(file, protocol=5)
        self._spill, self._spilled = spill, 0

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, Path):  # workers have other working folders
            return Path, (str(item.absolute()),)
        if not isinstance(item, np.ndarray) or item.nbytes < _SMALL_BYTES or item.dtype.hasobject:
            return NotImplemented
        stored, place = item, _place_in_file(item)
        if not place and self._spill:
            stored, self._spilled = np.ascontiguousarray(item), self._spilled + 1
            place = self._spill / str(self._spilled), stored.nbytes, 0
            place[0].write_bytes(stored.reshape(-1).view(np.uint8).data)
        if not place:
            return NotImplemented
        layout = {"shape": stored.shape, "dtype": stored.dtype, "strides": stored.strides}
        return _view_of_file, (*place, layout, item.flags.writeable)


def _pickled(item: object, spill: Path | None = None) -> bytes:
    file = io.BytesIO()
    _Pickler(file, spill).dump(item)
    return file.getvalue()


def publish(work: Callable[[Any], Any], folder: Path) -> None:
    (folder / _WORK).write_bytes(_pickled(work, spill=folder))


class _Task:
    """Unpickling it runs it."""

    def __init__(self, *arguments: object) -> None:
        self.arguments = arguments

    def __reduce__(self) -> tuple[Callable[..., bytes], tuple]:
        return run_task, self.arguments


def task_for(folder: Path, shard: object) -> bytes:
    """A pickle that loads as the pickled result of the work in `folder` on this shard."""
    return pickle.dumps(_Task(code_digest(), str(folder), _pickled(shard)))


def _published(folder: Path) -> Callable[[Any], Any]:
    if folder not in _loaded:
        for finished in [each for each in _loaded if not each.exists()]:
            del _loaded[finished]
        if not (folder / _WORK).exists():
            raise UserError(
                f"The worker on {socket.gethostname()} cannot see the cache, {folder.parent}. "
                "Set HYBRIDMT_CACHE to a folder that has the same path on every machine."
            )
        _loaded[folder] = pickle.loads((folder / _WORK).read_bytes())
    return _loaded[folder]


def run_task(digest: str, folder: str, shard: bytes) -> bytes:
    """Every version of hybridmt must keep this name and these arguments, to be able to refuse another's."""
    if digest != code_digest():
        raise UserError(f"The worker on {socket.gethostname()} runs other code. {SAME_VERSION}")
    try:
        with importing:
            work, argument = _published(Path(folder)), pickle.loads(shard)
        _thread.in_task = True
        return pickle.dumps(work(argument), protocol=5)
    except (FileNotFoundError, PermissionError) as error:
        raise UserError(
            f"The worker on {socket.gethostname()} cannot open {error.filename}: {error.strerror}. "
            "Give it the same path and rights on every machine."
        ) from error
    finally:
        _thread.in_task = False


def in_task() -> bool:
    """Whether this thread is a worker's, which would wait for itself if it sent shards to the cluster."""
    return getattr(_thread, "in_task", False)
