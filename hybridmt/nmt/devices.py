"""Where torch runs, and at which precision."""

import ctypes
import platform
from contextlib import AbstractContextManager
from functools import cache

import torch

from hybridmt.runtime.errors import UserError

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # of mallopt(3)


def choose_device(name: str = "auto", threads: int | None = None) -> torch.device:
    """`auto` is CUDA, else MPS, else the CPU."""
    if threads:
        torch.set_num_threads(threads)
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(kind for kind in present if present[kind])
    if not present.get(name):
        raise UserError(f"torch finds no {name} device here. Leave --device out, or give cpu.")
    return torch.device(name)


@cache
def keep_freed_memory() -> None:
    """glibc hands a step's tensors back to the system, and the next step then faults every page in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 512 << 20)


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def mixed_precision(device: torch.device, wanted: bool = True) -> AbstractContextManager:
    """Compute in bfloat16 where the hardware has it. Weights stay float32."""
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and has_fast_bfloat16(device))


def compute_type(device: torch.device) -> torch.dtype:
    """The type that matrix products have at this point of the program."""
    return torch.get_autocast_dtype(device.type) if torch.is_autocast_enabled(device.type) else torch.float32
