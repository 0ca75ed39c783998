"""A numba type for `LANES` floats that are worked on together, and stay in registers.

It is LLVM's portable vector type, which becomes whatever SIMD the processor has. Each lane follows IEEE
arithmetic in the order written, so without `fastmath` results are the same on every processor.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike

from biofw import Array

LANES = 64
_INDICES = ir.VectorType(cgutils.int32_t, LANES)


def aligned_zeros(rows: int, dtype: DTypeLike) -> Array:
    """Zeros of shape (rows, LANES) that start at a cache line, which doubles the speed of loading them."""
    spare = np.zeros((rows + 1) * LANES, dtype)
    start = -spare.ctypes.data % 64 // spare.itemsize
    return spare[start : start + rows * LANES].reshape(rows, LANES)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), LANES))


register_model(Lanes)(_Model)


def _instruction(typer: Callable[..., Any]) -> Callable[..., Any]:
    """A function for kernels to call. `typer` gets the arguments' types, and returns the code to emit."""
    return intrinsic(typer)  # type: ignore[no-any-return]


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = context.get_value_type(Lanes(array_type.dtype))
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


@_instruction
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Starts to bring a flat index into the cache. An index past the array's end does no harm."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(_address(context, builder, array, *values), cgutils.voidptr_t)
        read, keep, data = map(cgutils.int32_t, (0, 3, 1))
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, read, keep, data)

    return types.none(array, types.intp), emit


@_instruction
def load(_: Any, array: Any, index: Any) -> Any:
    """The values of a contiguous array from a flat index on. Bounds are not checked."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=1)

    return Lanes(array.dtype)(array, types.intp), emit


@_instruction
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=1)

    return types.none(array, types.intp, Lanes(array.dtype)), emit


@_instruction
def spread(_: Any, value: Any, like: Any) -> Any:
    """One value in every lane, with the float type of `like`, which is an array or lanes."""
    result = Lanes(like.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        empty = context.get_constant_null(result)
        first = builder.insert_element(empty, values[0], cgutils.int32_t(0))
        return builder.shuffle_vector(first, empty, _INDICES(None))

    return result(like.dtype, like), emit


@_instruction
def convert(_: Any, lanes: Any, like: Any) -> Any:
    """Lanes of floats in the type of the array `like`: float64, or an integer that they are truncated to."""
    result = Lanes(like.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cast = builder.fpext if like.dtype == types.float64 else builder.fptosi
        return cast(values[0], context.get_value_type(result))

    return result(lanes, like), emit


@_instruction
def lanes_less(_: Any, a: Any, b: Any) -> Any:
    """An integer with a bit set for each lane where a < b. `lowest_lane` reads it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(builder.fcmp_ordered("<", *values), ir.IntType(LANES))

    return types.int64(a, a), emit


@_instruction
def lowest_lane(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.false_bit)

    return types.int64(types.int64), emit


@_instruction
def count_bits(_: Any, word: Any) -> Any:
    """The bits that are set in one 64-bit word."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return types.int64(word), emit


@_instruction
def interleave(_: Any, a: Any, b: Any) -> Any:
    """a[0], b[0], a[1], b[1] and so on, as two halves."""
    result = types.UniTuple(a, 2)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        order = np.arange(2 * LANES).reshape(2, LANES).T.reshape(2, LANES).tolist()
        halves = [builder.shuffle_vector(*values, _INDICES(half)) for half in order]
        return context.make_tuple(builder, result, halves)

    return result(a, a), emit


@_instruction
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then if a < b else otherwise`, lane by lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *values[:2]), *values[2:])

    return then(a, a, then, then), emit


def _absolute(builder: Any, lanes: Any) -> Any:
    return _call(builder, f"llvm.fabs.v{LANES}{lanes.type.element.intrinsic_name}", lanes.type, lanes)


def _root(builder: Any, lanes: Any) -> Any:
    return _call(builder, f"llvm.sqrt.v{LANES}{lanes.type.element.intrinsic_name}", lanes.type, lanes)


def _define(function: Callable[..., Any], operands: int, emit: Callable[..., Any]) -> None:
    def unary(a: Any) -> Any:
        return a if isinstance(a, Lanes) else None

    def binary(a: Any, b: Any) -> Any:
        return unary(a) if a == b else None

    type_callable(function)(lambda _: unary if operands == 1 else binary)
    lower_builtin(function, *[Lanes] * operands)(lambda _, builder, __, values: emit(builder, *values))


_define(operator.add, 2, ir.IRBuilder.fadd)
_define(operator.sub, 2, ir.IRBuilder.fsub)
_define(operator.mul, 2, ir.IRBuilder.fmul)
_define(operator.truediv, 2, ir.IRBuilder.fdiv)
_define(abs, 1, _absolute)
_define(math.sqrt, 1, _root)
