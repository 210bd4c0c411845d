"""Explicit SIMD for kernels, where LLVM does not find it in a loop.

A vector is `LANES` float32 values, with +, * and / lane by lane. Nothing is fused or reordered, so every
processor gives the same bits. Called from Python, the functions work on numpy rows.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
COPIED_BYTES = 16

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_BYTES = ir.VectorType(ir.IntType(8), COPIED_BYTES)
_intrinsic: Any = intrinsic  # its stubs take the typing context for an argument
_OPTIONS: Any = {"_nrt": False, "forceinline": True}


class _VectorType(types.Type):
    pass


_VECTOR = _VectorType("vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def new_rows(count: int) -> np.ndarray:
    """Zeros for `load` and `store`, with each row in one line of the processor's cache."""
    room = np.zeros((count + 1) * LANES, dtype=np.float32)
    start = -room.ctypes.data // room.itemsize % LANES
    return room[start : start + count * LANES].reshape(count, LANES)


def load(rows: np.ndarray, row: int) -> Any:
    return rows[row].copy()


def store(rows: np.ndarray, row: int, vector: Any) -> None:
    rows[row] = vector


def splat(value: float) -> Any:
    """The same value in every lane."""
    return np.full(LANES, value, dtype=np.float32)


def zero_up_to(vector: Any, limit: Any) -> Any:
    """The lanes that are above the limit, and 0 in the others."""
    return np.where(vector > limit, vector, np.float32(0))


def copy_bytes(target: np.ndarray, to: int, source: np.ndarray, start: int) -> None:
    """Copy `COPIED_BYTES` bytes."""
    target[to : to + COPIED_BYTES] = source[start : start + COPIED_BYTES]


def _pointer(context: Any, builder: Any, kind: Any, value: Any, index: Any, vector: Any) -> Any:
    """To an item or row of an array, as a vector. The index is checked if numba checks indices."""
    array = context.make_array(kind)(context, builder, value)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, index, builder.extract_value(array.shape, 0))
    if kind.ndim == 1:
        return builder.bitcast(builder.gep(array.data, [index]), vector.as_pointer())
    return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [index])


@_intrinsic
def _load(_: Any, rows: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, rows, values[0], values[1], _FLOATS), align=4)

    return _VECTOR(rows, types.intp), generate


@_intrinsic
def _store(_: Any, rows: Any, row: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _pointer(context, builder, rows, values[0], values[1], _FLOATS), align=4)

    return types.void(rows, types.intp, _VECTOR), generate


@_intrinsic
def _splat(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(_FLOATS(None), values[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _VECTOR(types.float32), generate


@_intrinsic
def _zero_up_to(_: Any, vector: Any, limit: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values), values[0], _FLOATS(None))

    return _VECTOR(_VECTOR, _VECTOR), generate


@_intrinsic
def _copy_bytes(_: Any, target: Any, to: Any, source: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        copied = builder.load(_pointer(context, builder, source, values[2], values[3], _BYTES), align=1)
        builder.store(copied, _pointer(context, builder, target, values[0], values[1], _BYTES), align=1)

    return types.void(target, types.intp, source, types.intp), generate


def _in_kernels(function: Callable[..., Any], implementation: Callable[..., Any]) -> None:
    overload(function, jit_options=_OPTIONS, strict=False)(lambda *_: implementation)


def _define_operator(operators: list[Callable[..., Any]], instruction: str) -> None:
    @_intrinsic
    def apply(_: Any, first: Any, second: Any) -> Any:
        return _VECTOR(_VECTOR, _VECTOR), lambda _, builder, __, values: getattr(builder, instruction)(
            *values
        )

    def choose(first: Any, second: Any) -> Any:
        return (lambda first, second: apply(first, second)) if first == second == _VECTOR else None

    for each in operators:
        overload(each, jit_options=_OPTIONS, strict=False)(choose)


_in_kernels(load, lambda rows, row: _load(rows, row))
_in_kernels(store, lambda rows, row, vector: _store(rows, row, vector))
_in_kernels(splat, lambda value: _splat(value))
_in_kernels(zero_up_to, lambda vector, limit: _zero_up_to(vector, limit))
_in_kernels(copy_bytes, lambda target, to, source, start: _copy_bytes(target, to, source, start))
_define_operator([operator.add, operator.iadd], "fadd")
_define_operator([operator.mul, operator.imul], "fmul")
_define_operator([operator.truediv], "fdiv")
