"""The decorators for compiled code.

`kernel` marks an entry point that Python calls; `inner` and `inlined` mark functions that kernels call.
None of them may allocate or assign to a slice: they run without numba's reference counting, which would
cost an atomic operation per array and call. A plain Python wrapper validates and allocates instead.
"""

import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from filelock import FileLock
from numba.extending import register_jitable

from hybridmt.runtime.claims import claim
from hybridmt.runtime.clock import work_clock
from hybridmt.runtime.files import user_cache
from hybridmt.runtime.progress import log

Function = TypeVar("Function", bound=Callable[..., Any])

# Casts for use inside kernels, where integers have a width. To the type checker, all are plain `int`.
int32 = cast(Callable[[Any], int], np.int32)
int64 = cast(Callable[[Any], int], np.int64)

_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_numba_config: Any = numba.config  # its attributes are made at run time
_NUMBA = f"numba-{numba.__version__}"
_SOURCE_ROOT = Path(__file__).parents[2]
_OWN_IMPORT = re.compile(r"^from (hybridmt[\w.]*) import", re.MULTILINE)


@functools.cache
def _source_digest(module: str) -> str:
    """A digest of the module and all that it imports from us: numba misses edits to callees elsewhere."""
    path = _SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py")
    source = path.read_text(encoding="utf-8") if path.exists() else ""
    # What this module imports is never compiled.
    imported = [_source_digest(name) for name in _OWN_IMPORT.findall(source) if module != __name__]
    return hashlib.sha256("".join([source, *imported]).encode()).hexdigest()[:16]


def is_current(folder: Path) -> bool:
    """Whether this installation could load the kernels in a folder of the cache."""
    return folder.parent.name.removesuffix("-checked") == _NUMBA and folder.name in _current_digests()


@functools.cache
def _current_digests() -> set[str]:
    paths = (_SOURCE_ROOT / "hybridmt").rglob("*.py")
    with_kernels = (path for path in paths if f"from {__name__} import" in path.read_text(encoding="utf-8"))
    return {
        _source_digest(".".join(path.relative_to(_SOURCE_ROOT).with_suffix("").parts))
        for path in with_kernels
    }


@functools.cache
def _announce_compilation() -> None:
    log.info("Compiling kernels for this machine: up to a minute in all, once per installation.")


def kernel(function: Function) -> Function:
    """Compile `function` at its first call, keep the result on disk, and release the GIL while it runs."""
    variant = _NUMBA + ("-checked" if _numba_config.BOUNDSCHECK else "")
    folder = user_cache() / "kernels" / variant / _source_digest(function.__module__)
    # numba reads this setting as it decorates; other users of numba in the process keep theirs.
    others_folder, _numba_config.CACHE_DIR = _numba_config.CACHE_DIR, str(folder)
    try:
        dispatcher: Any = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    finally:
        _numba_config.CACHE_DIR = others_folder
    if _numba_config.DISABLE_JIT:
        return function
    load_or_compile = dispatcher.compile
    index_files = f"*/*.{function.__qualname__}-*.nbi"

    def compile_alone(signature: Any) -> Any:
        claim(folder)
        # numba does not lock its cache index.
        with work_clock.paused(), FileLock(folder / f"{function.__name__}.lock"):
            if not any(folder.glob(index_files)):
                _announce_compilation()
            return load_or_compile(signature)

    dispatcher.compile = compile_alone
    return cast(Function, dispatcher)


def inner(function: Function) -> Function:
    """Let kernels call `function`. Called from Python, it stays plain Python."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Like `inner`, for a function so small or so hot that the call itself would cost."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def vectorized(function: Function) -> Function:
    """Like `inlined`, for a long sum of floats. SIMD may reorder it, so its last bits depend on the CPU."""
    return cast(
        Function, register_jitable(forceinline=True, fastmath={"reassoc", "contract"}, **_OPTIONS)(function)
    )
