"""Build, tune and compare machine translation systems from your own data."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hybridmt.runtime.errors import UserError

if TYPE_CHECKING:
    from collections.abc import Mapping
    from os import PathLike

    from hybridmt.core.protocols import System

__all__ = ["UserError", "load"]


def load(
    folder: str | PathLike[str],
    *,
    threads: int | None = None,
    glossary: str | PathLike[str] | Mapping[str, str] | None = None,
    encoding: str = "utf-8",
    pop_limit: int | None = None,
    mbr_size: int | None = None,
    scheduler: str | None = None,
) -> System:
    """Open the system in `folder`. It translates on `threads` cores; the default is all.

    `glossary` is a TSV, CSV or TBX file in `encoding`, or a mapping from source terms to target terms. Its
    terms hold together with those stored in the system, and overrule them.

    A phrase-based system is faster with a lower `pop_limit`, and with an `mbr_size` of 1, which turns MBR
    off. With `scheduler`, the address of a Dask scheduler, that cluster's workers do the translating.
    """
    # Imported here so that `import hybridmt` and `--help` load neither numpy nor numba.
    from hybridmt.systems.loading import load_system

    search = {"pop_limit": pop_limit, "mbr_size": mbr_size}
    given = {name: value for name, value in search.items() if value is not None}
    system = load_system(folder, threads=threads, glossary=glossary, encoding=encoding, search=given)
    if scheduler is None:
        return system
    from hybridmt.systems.scheduled import ScheduledSystem

    return ScheduledSystem(system, scheduler)
