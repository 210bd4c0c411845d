"""Where hybridmt keeps things, and how it writes them so that nothing is ever half there."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from platformdirs import user_cache_path


def user_cache() -> Path:
    """The folder for what an installation needs once: compiled kernels and downloads."""
    return user_cache_path("hybridmt", appauthor=False)


def step_cache_folder() -> Path:
    return Path(os.environ.get("HYBRIDMT_CACHE") or user_cache() / "steps").expanduser()


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _hidden_sibling(path: Path) -> Path:
    # The name ends as the original does, so that xopen still sees a compression suffix.
    return path.with_name(f".{secrets.token_hex(4)}.partial.{path.name}")


@contextmanager
def replacing_file(path: Path) -> Iterator[Path]:
    """Yield a path to write; it takes the place of `path` only if the block succeeds."""
    if path.exists() and not path.is_file():  # a pipe or a device, which renaming would destroy
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = _hidden_sibling(path)
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder to fill; it takes the place of `path` only if the block succeeds."""
    path = path.resolve()
    partial, previous = _hidden_sibling(path), _hidden_sibling(path)
    partial.mkdir(parents=True)
    try:
        yield partial
        if path.exists():
            path.rename(previous)
        partial.rename(path)
    finally:
        if previous.exists() and not path.exists():
            previous.rename(path)
        shutil.rmtree(partial, ignore_errors=True)
        shutil.rmtree(previous, ignore_errors=True)


@contextmanager
def writing_text(path: Path) -> Iterator[TextIO]:
    """A UTF-8 file, compressed if its name says so, that appears at `path` once it is whole."""
    from xopen import xopen

    with replacing_file(path) as partial, xopen(partial, "wt", encoding="utf-8", newline="\n") as file:
        yield file
