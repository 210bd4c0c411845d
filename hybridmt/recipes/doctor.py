"""`doctor`: whether this machine and this installation can do hybridmt's work."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import psutil
from filelock import FileLock

from hybridmt.recipes.doctor_findings import Finding
from hybridmt.recipes.doctor_moses import examine_moses
from hybridmt.runtime.claims import unless_locked
from hybridmt.runtime.files import PathName, step_cache_folder, user_cache
from hybridmt.runtime.memory import SMALLEST_BUDGET, format_size, free_memory, memory_budget
from hybridmt.runtime.parallel import thread_count

_LEAST_DISK = 1 << 30
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")
_EXTRAS = {  # what each is for, and the modules that it brings
    "cluster": ("--scheduler", ["distributed"]),
    "kenlm": ("KenLM binaries in `lm score`", ["kenlm"]),
    "pretrained": ("`nmt import`", ["babel", "transformers"]),
    "serve": ("`serve`", ["babel", "fastapi", "python_multipart", "uvicorn"]),
}


def examine(*, moses: PathName | None = None, moses_image: str | None = None) -> list[Finding]:
    """Check cores, memory, the caches, the libraries, the GPU, the extras and each of Moses' programs.

    `moses` or `moses_image` name the installation to check, as they do in a build.
    """
    return [
        _cores(),
        _memory(),
        _cache("Step cache", step_cache_folder(), "set HYBRIDMT_CACHE to another folder"),
        _cache("Kernel cache", user_cache(), "set XDG_CACHE_HOME to another folder (on Linux)"),
        _library("numba"),
        torch := _library("torch"),
        *([] if torch.is_fault else [_accelerator()]),
        *_extras(),
        *examine_moses(moses, moses_image),
    ]


def _cores() -> Finding:
    cores = thread_count()
    text = f"{cores} of the machine's {os.cpu_count()} may be used."
    with suppress(OSError, ValueError):  # there is no limit
        quota, period = map(int, _CPU_QUOTA.read_text(encoding="utf-8").split())
        if (paid := -(-quota // period)) < cores:
            text += f" This container gets the time of only {paid}, so --threads {paid} may be faster."
    return Finding("Cores", "ok", text)


def _memory() -> Finding:
    free = free_memory()
    text = f"{format_size(free)} of {format_size(psutil.virtual_memory().total)} are free."
    if free < SMALLEST_BUDGET:
        remedy = (
            f"A build needs {format_size(SMALLEST_BUDGET)}. End other programs, or raise the job's limit."
        )
        return Finding("Memory", "fault", text, remedy)
    return Finding("Memory", "ok", f"{text} --memory defaults to {format_size(memory_budget())}.")


def _cache(subject: str, folder: Path, move: str) -> Finding:
    """It is tried in the nearest folder that exists, so that nothing is left behind."""
    try:
        place = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
        with (
            tempfile.TemporaryDirectory(dir=place) as trial,
            FileLock(lock := Path(trial, "lock"), timeout=0),
            unless_locked(lock) as is_free,
        ):
            free = shutil.disk_usage(place).free
    except (OSError, NotImplementedError) as error:
        cause = getattr(error, "strerror", None) or error
        return Finding(subject, "fault", f"Cannot write to {folder}: {cause}.", f"Correct that, or {move}.")
    if is_free:
        text = f"File locks do not hold in {folder}, so jobs could spoil each other's work."
        return Finding(subject, "fault", text, f"Mount it with locking, or {move}.")
    text = f"{folder}, with {format_size(free)} of disk free."
    if free < _LEAST_DISK:
        return Finding(subject, "fault", text, f"Make room with `hybridmt cache prune --all`, or {move}.")
    return Finding(subject, "ok", text)


def _library(name: str) -> Finding:
    try:
        import_module(name)
    except Exception as error:  # a compiled library fails in ways of its own
        text = f"It cannot be imported: {' '.join(str(error).split())}"
        return Finding(name, "fault", text, f"Run: pip install --force-reinstall {name}")
    return Finding(name, "ok", version(name))


def _accelerator() -> Finding:
    import torch

    from hybridmt.nmt.devices import choose_device, has_fast_bfloat16

    device = choose_device()
    if device.type == "cpu":
        precision = "bfloat16" if has_fast_bfloat16(device) else "float32"
        text = f"torch finds none, so neural models train on the CPU, in {precision}."
        remedy = ""
        if shutil.which("nvidia-smi"):
            remedy = "NVIDIA's driver is installed. To use its GPU, install a build of torch with CUDA."
            if torch.version.cuda:
                remedy = f"Check CUDA_VISIBLE_DEVICES, and that `nvidia-smi` shows CUDA {torch.version.cuda}."
        return Finding("GPU", "absent", text, remedy)
    try:
        square = torch.ones(8, 8, device=device)
        (square @ square).sum().item()
    except RuntimeError as error:
        remedy = "Free its memory, install a build of torch that suits it, or train with --device cpu."
        return Finding("GPU", "fault", f"It cannot compute: {str(error).splitlines()[0]}", remedy)
    if device.type != "cuda":
        return Finding("GPU", "ok", "Apple's, through MPS.")
    cards = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    return Finding(
        "GPU", "ok", ", ".join(f"{card.name} ({format_size(card.total_memory)})" for card in cards)
    )


def _extras() -> Iterator[Finding]:
    for extra, (purpose, modules) in _EXTRAS.items():
        if all(map(find_spec, modules)):
            yield Finding(f"Extra {extra}", "ok", f"For {purpose}.")
        else:
            remedy = f'To add it: pip install "hybridmt[{extra}]"'
            yield Finding(f"Extra {extra}", "absent", f"Needed only for {purpose}.", remedy)
