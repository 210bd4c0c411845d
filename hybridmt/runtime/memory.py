"""How much memory a job may take. It decides what is spilled to disk, and never changes a result."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import humanfriendly
import psutil

from hybridmt.runtime.errors import UserError

SMALLEST_BUDGET = 1 << 30  # Python, numba and the kernels alone take a third of this
_SHARE_OF_FREE = 0.75
_CONTROL_GROUPS = Path("/sys/fs/cgroup")

_budget: int | None = None  # one for the process, as its memory is
_is_given = False  # by the user


def parse_size(size: str | int) -> int:
    """The bytes in a size such as 6G, 1.5 GB or 800M. Units are binary, as they are for `sort` and Slurm."""
    try:
        return size if isinstance(size, int) else humanfriendly.parse_size(size, binary=True)
    except humanfriendly.InvalidSize as error:
        raise UserError(f"{size!r} is not a size. Write one like 6G or 1500M.") from error


def format_size(size: int) -> str:
    return humanfriendly.format_size(size, binary=True)


def _control_group_limits() -> Iterator[int]:
    """A container or a batch job may be allowed far less than its machine has free."""
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text(encoding="utf-8").splitlines():
            group = Path(line.split(":", 2)[2].lstrip("/"))
            for folder in (group, *group.parents):
                for limit in (folder / "memory.max", "memory" / folder / "memory.limit_in_bytes"):
                    with suppress(OSError, ValueError):
                        yield int((_CONTROL_GROUPS / limit).read_text(encoding="utf-8"))


def free_memory() -> int:
    return min([psutil.virtual_memory().available, *_control_group_limits()])


def memory_budget() -> int:
    """The bytes that this job may hold at once, its worker processes included."""
    if _budget:
        return _budget
    # What the process holds already, as a notebook's may be gigabytes, is not among what is free.
    share = psutil.Process().memory_info().rss + _SHARE_OF_FREE * psutil.virtual_memory().available
    return int(
        max(min([share, *(_SHARE_OF_FREE * each for each in _control_group_limits())]), SMALLEST_BUDGET)
    )


def memory_reserve() -> int:
    """How far work that cannot be cut smaller may go past the budget: not at all past one that was given.

    What is free at one moment is no reason to refuse a job, since the system can make room.
    """
    whole = min([psutil.virtual_memory().total, *_control_group_limits()])
    return 0 if _is_given else max(whole - memory_budget(), 0)


def memory_room() -> int:
    """What is left of the budget now. Mapped pages that have been read count as used."""
    return max(memory_budget() - psutil.Process().memory_info().rss, 0)


def workers_within(room: int, each: int, most: int) -> int:
    """How many of `most` threads or processes, of `each` bytes, fit into `room`; at least one."""
    return max(min(most, room // max(each, 1)), 1)


def fitting_threads(threads: int, *, each: int, shared: int, work: str) -> int:
    """How many of `threads` have room for `each` bytes beside the `shared` ones. If none can, refuse."""
    least, most = SMALLEST_BUDGET // 3 + shared + each, memory_budget() + memory_reserve()
    if least > most:
        raise UserError(
            f"{work} needs {format_size(least)} of memory, and may use {format_size(most)}. "
            "Raise --memory, or use less data."
        )
    return workers_within(memory_room() - shared, each, threads)


@contextmanager
def limited_memory(size: str | int | None) -> Iterator[None]:
    """Set the budget. `None` keeps an enclosing one, or else takes a share of what is free now."""
    global _budget, _is_given
    chosen = memory_budget() if size is None else parse_size(size)
    if chosen < SMALLEST_BUDGET:
        raise UserError(f"--memory {size} is too little to work in. Give 1G or more, with its unit.")
    enclosing = _budget, _is_given
    _budget, _is_given = chosen, _is_given or size is not None
    try:
        yield
    finally:
        _budget, _is_given = enclosing
