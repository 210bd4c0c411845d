"""`smt build` in a process of its own, which can be killed or refused room at a chosen file operation.

On Linux these processes are forked from one that has built before. That saves seconds each, and leaves no
start-up for a kill to be wasted on.
"""

import errno
import json
import multiprocessing
import os
import signal
import sys
import threading
import time
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import psutil
from click.testing import CliRunner

from hybridmt.cli.main import main
from hybridmt.runtime.files import digest_file
from tests.references import sample_lines, write_lines

_WARM = "tests.faults.warmed_up"
_CONTEXT = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")


class Fault(NamedTuple):
    operation: int  # counted from 0
    kill_after: float | None = None  # seconds, or at the next operation. None makes the disk full instead
    ctrl_c: bool = False  # instead of a full disk


class Outcome(NamedTuple):
    exit_code: int
    stderr: str
    operations: list[tuple[float, str]]  # the time and the path of each


def small_corpus(folder, pairs=500):
    """The options of a build that takes a fraction of a second."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, count in (("train", pairs), ("dev", 30)):
        for language in ("de", "en"):
            write_lines(folder / f"{name}.{language}", sample_lines(name, language)[:count])
    return ["--train", str(folder / "train"), "--dev", str(folder / "dev"), "--tune-iterations", "2"]


def contents(system):
    """What "the same system" means."""
    files = {path.relative_to(system): digest_file(path) for path in system.rglob("*") if path.is_file()}
    del files[Path("system.json")]
    return files, json.loads((system / "system.json").read_bytes())["weights"]


def leftovers(out):
    return [path.name for path in out.parent.iterdir() if path != out]


def run_here(options, cache, out):
    arguments = ["-q", "smt", "build", "--pair", "de-en", *options, "--out", str(out)]
    return CliRunner().invoke(main, arguments, env={"HYBRIDMT_CACHE": str(cache)}, catch_exceptions=False)


def _watch(places, fault, operations):
    def hook(event, arguments):
        creates = event == "os.mkdir" or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
        if not creates and event not in ("os.rename", "os.remove", "os.rmdir", "shutil.rmtree"):
            return
        path = str(arguments[0])
        if not path.startswith(places):
            return
        operations.append((time.perf_counter(), path))
        if not fault or len(operations) <= fault.operation:
            return
        if fault.ctrl_c:
            if len(operations) == fault.operation + 1:
                signal.raise_signal(signal.SIGINT)
        elif fault.kill_after is None:
            if creates and not Path(path).exists():
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), path)
        elif len(operations) == fault.operation + 1 and fault.kill_after:
            threading.Timer(fault.kill_after, psutil.Process().kill).start()
        else:
            psutil.Process().kill()

    sys.addaudithook(hook)


def _build(options, cache, out, fault, answer):
    import_module(_WARM)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    operations = []
    _watch((str(cache), str(out.parent)), fault, operations)
    result = run_here(options, cache, out)
    if fault and fault.kill_after is not None:
        psutil.Process().kill()
    answer.send(Outcome(result.exit_code, result.stderr, operations))


@contextmanager
def started(options, cache, out, fault=None):
    """Yields a connection, on which the `Outcome` arrives unless the process dies."""
    if sys.platform == "linux":
        _CONTEXT.set_forkserver_preload([_WARM])
    answer, childs_end = _CONTEXT.Pipe(duplex=False)
    process = _CONTEXT.Process(target=_build, args=(options, cache, out, fault, childs_end))
    process.start()
    childs_end.close()
    try:
        yield answer
    finally:
        process.kill()
        process.join()
        answer.close()


def run(options, cache, out, fault=None):
    """The outcome, or None if the process died."""
    with started(options, cache, out, fault) as answer:
        try:
            return answer.recv()
        except EOFError:
            return None
