"""`doctor`'s checks of the container engine and of Moses' programs."""

import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

from hybridmt.moses import nplm
from hybridmt.moses.container import connect, explaining_engine_errors, has_image
from hybridmt.moses.decoder import decoder_features
from hybridmt.moses.installation import choose_installation
from hybridmt.moses.model import TARGET_NPLM
from hybridmt.moses.runner import PACKAGES, SIGNALLED, Job, Runner, finish
from hybridmt.recipes.doctor_findings import Finding
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import PathName

_PATIENCE_SECONDS = 20
_CANNOT_RUN = 126  # and above: not executable, a library is missing, or a signal ended it
_ABORTED, _REFUSED = SIGNALLED + 6, 255  # as some programs answer an option that they do not know
_ONLY_FOR = "It is needed only for --engine moses and --aligner mgiza."


def examine_moses(folder: PathName | None, image: str | None) -> Iterator[Finding]:
    """Having no Moses is a fault only where one is named, by these arguments or by the environment."""
    installation = choose_installation(folder, image)
    is_named = installation.folder or image or os.environ.get("HYBRIDMT_MOSES_IMAGE")
    missing: Literal["fault", "absent"] = "fault" if is_named else "absent"
    if not installation.folder:
        try:
            with explaining_engine_errors():
                about = (client := connect()).version()
            is_there = has_image(client, installation.image)
        except UserError as error:
            yield _from_error("Containers", missing, error)
            return
        engine = (about.get("Components") or [{}])[0].get("Name", "Engine")
        yield Finding("Containers", "ok", f"{engine} {about.get('Version')}")
        missing = "fault" if is_there else missing
    try:
        runner = installation.runner()
        programs = runner.programs
    except UserError as error:
        yield _from_error("Moses", missing, error)
        return
    yield Finding("Moses", "ok", f"{runner.where}.")
    for program, package in PACKAGES.items():
        if program in programs:
            yield _try_program(runner, program)
        elif program == nplm.PROGRAM:
            yield Finding(program, "absent", "Needed only for --neural-lm with this engine.", runner.remedy)
        else:
            yield Finding(program, "fault", f"This part of {package} is missing.", runner.remedy)


def _from_error(subject: str, state: Literal["fault", "absent"], error: UserError) -> Finding:
    cause, _, remedy = str(error).partition(". ")
    return Finding(subject, state, f"{cause}." if state == "fault" else f"{cause}. {_ONLY_FOR}", remedy)


def _try_program(runner: Runner, program: str) -> Finding:
    try:
        fault = _start(runner, program)
        if not fault and program == "moses" and TARGET_NPLM not in decoder_features(runner):
            return Finding(
                program, "ok", "It starts. It lacks nplm's features, so --neural-lm cannot be used."
            )
    except (UserError, OSError) as error:
        fault = str(error)
    if not fault:
        return Finding(program, "ok", "It starts.")
    remedy = (
        f"Make it executable, install its libraries, or take a {PACKAGES[program]} built for this system."
    )
    return Finding(program, "fault", f"It cannot run: {fault}", remedy)


def _start(runner: Runner, program: str) -> str:
    """Why the program does not start, if it does not. Few have an option that ends them with exit code 0."""
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1) as waiting:
        log = Path(scratch, "log")
        process = runner.start(Job(program, ["--help"]), log)
        try:
            code = waiting.submit(finish, process, log).result(_PATIENCE_SECONDS)
        except TimeoutError:
            return f"it gave no answer in {_PATIENCE_SECONDS} seconds."
        finally:
            process.close()
        said = log.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
    # The loader's complaint of a library that is too old comes with exit code 1.
    if (code >= _CANNOT_RUN and code not in (_ABORTED, _REFUSED)) or "not found (required by" in said:
        return f"exit code {code}. {said}".strip()
    return ""
