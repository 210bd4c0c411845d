"""Telling a full disk from other failures. Libraries report it in many ways, and few name the place."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hybridmt.runtime.errors import UserError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_AS_GOOD_AS_FULL = 16 << 10


def full_disk_error(place: Path | str) -> UserError:
    return UserError(f"No space is left on the disk for {place}. Make room, and run the same command again.")


@contextmanager
def explaining_full_disk(place: Path) -> Iterator[None]:
    """Use it inside whatever cleans up, since that makes room again."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        existing = next(path for path in (place, *place.absolute().parents) if path.exists())
        usage = shutil.disk_usage(existing)
        is_full = usage.total > 0 and usage.free < _AS_GOOD_AS_FULL  # some network drives give no sizes
        if is_full or any(os.strerror(code) in str(error) for code in NO_ROOM):
            raise full_disk_error(place) from error
        raise
