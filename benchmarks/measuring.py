"""Timing whole commands, and printing the results as Markdown."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

Table = list[Sequence[object]]  # the first row is the header

# On Linux a child's peak memory starts at its parent's, so a small process starts and measures the command.
_LAUNCHER = """
import os, signal, sys, time
start = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, setsigdef=[signal.SIGPIPE])
_, status, usage = os.wait4(child, 0)
print("", time.perf_counter() - start, usage.ru_maxrss, file=sys.stderr)
sys.exit(bool(status))
"""


class Race(NamedTuple):
    """One piece of work, timed beside the fastest peer: a row of the headline table."""

    work: str
    peer: str
    seconds: float
    peer_seconds: float
    target: float  # the ratio aimed at
    quality: str  # ours and the peer's, such as "BLEU 40.5 against 40.4"

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds


@dataclass(frozen=True)
class Setup:
    data: Path
    scratch: Path
    moses: Path | None
    moses_baseline: Path | None
    races: list[Race] = field(default_factory=list)  # sections add to this
    moses_runs: Sequence[Path] = ()  # finished runs of the baseline, each named after its corpus


class Run(NamedTuple):
    seconds: float
    peak_megabytes: float  # of the largest single process
    output: str
    log: str


def run(*command: object, environment: Mapping[str, object] | None = None, text: str = "") -> Run:
    """Run a command to its end, with `text` as its input. Start-up counts."""
    variables = os.environ | {name: str(value) for name, value in (environment or {}).items()}
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as log:
        source.write(text.encode())
        source.seek(0)
        launcher = [sys.executable, "-I", "-S", "-c", _LAUNCHER, *map(str, command)]
        status = subprocess.call(launcher, stdin=source, stdout=out, stderr=log, env=variables)
        for file in (out, log):
            file.seek(0)
        if status:
            raise SystemExit(f"{command} failed:\n{log.read()[-2000:].decode(errors='replace')}")
        logged = log.read().decode(errors="replace")
        seconds, peak = map(float, logged.split()[-2:])
        return Run(seconds, peak / (1e6 if sys.platform == "darwin" else 1e3), out.read().decode(), logged)


def hybridmt(*arguments: object, text: str = "", **environment: object) -> Run:
    """Run hybridmt with an empty step cache."""
    with tempfile.TemporaryDirectory() as cache:
        environment["HYBRIDMT_CACHE"] = cache
        return run(sys.executable, "-m", "hybridmt", *arguments, environment=environment, text=text)


def corpus_options(folder: Path) -> list[object]:
    return [argument for part in ("train", "dev", "test") for argument in (f"--{part}", folder / part)]


def markdown(table: Table) -> str:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:,.0f}" if value >= 100 else f"{value:.2f}" if value >= 1 else f"{value:.3g}"
        return str(value)

    rows = [table[0], ["---"] * len(table[0]), *table[1:]]
    return "\n".join(f"| {' | '.join(map(cell, row))} |" for row in rows)
