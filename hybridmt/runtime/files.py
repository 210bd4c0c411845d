"""Where hybridmt keeps things, and how it writes them so that nothing is ever half there."""

import hashlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Literal, TextIO

from platformdirs import user_cache_path

from hybridmt.runtime.errors import UserError
from hybridmt.runtime.partials import clear_leftovers, partial_beside, put_folder_in_place

PathName = str | os.PathLike[str]
STANDARD_STREAM = Path("-")
COMPRESSIONS = ("gz", "bz2", "xz", "zst")
COMPRESSION_SUFFIX = re.compile(rf"\.({'|'.join(COMPRESSIONS)})$", re.IGNORECASE)
_DESCRIPTOR_FOLDERS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


def user_cache() -> Path:
    """The folder for what an installation needs once: compiled kernels and downloads."""
    return user_cache_path("hybridmt", appauthor=False)


def step_cache_folder() -> Path:
    return Path(os.environ.get("HYBRIDMT_CACHE") or user_cache() / "steps").expanduser()


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def starts_with(path: Path, magic: bytes) -> bool:
    if not path.is_file():  # looking would take the first bytes out of a pipe
        return False
    with path.open("rb") as file:
        return file.read(len(magic)) == magic


def path_list(paths: PathName | Iterable[PathName]) -> list[str]:
    """Paths or corpus names as strings. A single one is a list of one, and not of its letters."""
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def check_writable(path: Path) -> None:
    """Refuse now, and not after the work, a place where no file or folder can be made."""
    path = path.resolve()
    first_new = next(place for place in (path, *path.parents) if place.parent.exists())
    clear_leftovers(first_new)
    with partial_beside(first_new, Path.touch):
        pass


def prefixed_files(prefix: PathName, suffixes: Iterable[str]) -> list[Path]:
    """The files that `--out PREFIX` stands for."""
    prefix = os.fspath(prefix)
    if prefix.endswith(("/", os.sep)) or Path(prefix).name in ("", "..", "-"):
        raise UserError(f"--out {prefix} is not a prefix for file names. Give one such as data/kept.")
    return [Path(f"{prefix.removesuffix('.')}.{suffix}").expanduser() for suffix in suffixes]


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse, before any work, output files that cannot be written or that would harm an input."""
    paths = [path for path in outputs if path != STANDARD_STREAM]
    sources = [path for path in inputs if path != STANDARD_STREAM and path.is_file()]
    for number, path in enumerate(paths):
        if path.resolve() in (other.resolve() for other in paths[:number]):
            raise UserError(f"{path} is named for two outputs. Choose another name.")
        for source in sources:
            # Beside train.de.gz, a new train.de would leave the prefix with two meanings.
            plain = source.with_name(COMPRESSION_SUFFIX.sub("", source.name) or source.name)
            if path.resolve() == plain.resolve() or (path.exists() and path.samefile(source)):
                raise UserError(f"{path} would take the place of the input {source}. Choose another name.")
        if path.is_dir():
            raise UserError(f"{path} is a folder. Choose another name.")
        if not _is_written_in_place(path):
            check_writable(path)


def _is_written_in_place(path: Path) -> bool:
    """Renaming would destroy a pipe or a device, and take a redirected file from under the shell."""
    return path.exists() and (path.parent in _DESCRIPTOR_FOLDERS or not path.is_file())


@contextmanager
def replacing_file(path: Path) -> Iterator[Path]:
    """Yield a path to write; it takes the place of `path` only if the block succeeds."""
    if _is_written_in_place(path):
        yield path
        return
    path = path.resolve()
    with partial_beside(path, Path.touch) as partial:
        yield partial
        partial.replace(path)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder to fill; it takes the place of `path` only if the block succeeds."""
    path = path.resolve()
    clear_leftovers(path)
    with partial_beside(path, Path.mkdir) as partial:
        yield partial
        put_folder_in_place(partial, path)


@contextmanager
def _writing(path: Path, mode: Literal["wb", "wt"], **options: Any) -> Iterator[Any]:
    from xopen import xopen

    if path in (STANDARD_STREAM, Path("/dev/stdout")):
        yield sys.stdout.buffer if mode == "wb" else sys.stdout
        sys.stdout.flush()
        return
    suffix = path.suffix[1:].lower()
    options["format"] = suffix if suffix in COMPRESSIONS else None
    with replacing_file(path) as partial, xopen(partial, mode, **options) as file:
        yield file


def writing_bytes(path: Path) -> AbstractContextManager[BinaryIO]:
    """A file, compressed if its name says so, that appears at `path` once it is whole. `-` is stdout."""
    return _writing(path, mode="wb")


def writing_text(path: Path) -> AbstractContextManager[TextIO]:
    """Like `writing_bytes`, for UTF-8 text."""
    return _writing(path, mode="wt", encoding="utf-8", newline="\n")
