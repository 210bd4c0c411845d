"""Logs and progress bars. Both go to stderr; bars appear only where the command line asks for them."""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

log = logging.getLogger("hybridmt")

_bars_wanted = False
_bars: Progress | None = None


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        # Looked up each time: while bars show, rich swaps in a stream that prints above them.
        print(prefix + record.getMessage(), file=sys.stderr, flush=True)


def report_to_stderr(*, quiet: bool = False) -> None:
    """Show the log and, on a terminal, progress bars. `quiet` leaves warnings only."""
    global _bars_wanted
    _bars_wanted = not quiet and sys.stderr.isatty()
    log.handlers = [_StderrHandler()]
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    log.propagate = False


def _new_bars() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(text_format_no_percentage="{task.fields[count]}"),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Show a bar while the block runs. The block calls what it is given with each amount done.

    Without a `total`, the sum of the amounts shows in place of a percentage.
    """
    global _bars
    if not _bars_wanted:
        yield lambda amount: None
        return
    bars = _bars = _bars or _new_bars()
    task = bars.add_task(description, total=total, count="")
    done = 0

    def advance(amount: int) -> None:
        nonlocal done
        done += amount
        bars.update(task, advance=amount, count=f"{done:,}")

    bars.start()
    try:
        yield advance
    finally:
        bars.remove_task(task)
        if not bars.tasks:
            bars.stop()
