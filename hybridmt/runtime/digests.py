"""Digests of large files, which are read again only when they have been written to."""

import time
from pathlib import Path

from hybridmt.runtime.files import digest_file
from hybridmt.runtime.steps import StepCache

_LARGE_BYTES = 64 << 20
_SETTLED_SECONDS = 5  # a file system's clock may tick so slowly that a second change gets the same time
_DIGEST = "digest"


def remembered_digest(path: Path) -> str:
    status = path.stat()
    if status.st_size < _LARGE_BYTES or time.time() - status.st_mtime < _SETTLED_SECONDS:
        return digest_file(path)

    def work(folder: Path) -> None:
        (folder / _DIGEST).write_text(digest_file(path), encoding="utf-8")

    # Unlike the time of the last write, that of the last change cannot be set back.
    state = [status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns]
    step = StepCache().run("digest", 1, {"path": str(path.resolve()), "state": state}, work)
    return (step.folder / _DIGEST).read_text(encoding="utf-8")
