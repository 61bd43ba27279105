"""Sixteen float32 values that kernels treat as one number.

Numba vectorises simple loops, but cannot keep a block of sums in registers across a reduction, and a convolution
needs that. A `Lanes` value is one AVX-512 register, two of AVX2 or four of NEON; LLVM does the splitting. Inside a
kernel, `+`, `-` and `*` work on two of them, lane by lane.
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

from limpet.core.frame import Array

LANES = 16
VECTOR = ir.VectorType(ir.FloatType(), LANES)
FLAGS = ("contract", "reassoc", "nsz")


def aligned_zeros(*shape: int) -> Array:
    """A float32 array that starts on a cache line, so that no load of 16 values straddles two."""
    size = math.prod(shape)
    raw = np.zeros(size + LANES, np.float32)
    start = -raw.ctypes.data // 4 % LANES
    return raw[start : start + size].reshape(shape)


def aligned_copy(array: Array) -> Array:
    copy = aligned_zeros(*array.shape)
    copy[:] = array
    return copy


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


class LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, VECTOR)


register_model(LanesType)(LanesModel)
Lanes = LanesType()
instruction: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


def _address(context: Any, builder: Any, signature: Any, args: Any, count: int = LANES) -> Any:
    """A pointer to `count` floats, at a flat index into a C-ordered float32 array of any shape."""
    kind = signature.args[0]
    assert kind.dtype == types.float32 and kind.layout == "C"
    array = context.make_array(kind)(context, builder, args[0])
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        for end in (index, builder.add(index, index.type(count - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    pointer = builder.gep(array.data, [index], inbounds=True)
    return builder.bitcast(pointer, ir.VectorType(ir.FloatType(), count).as_pointer()) if count > 1 else pointer


def _spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(VECTOR(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


@instruction
def load(_: Any, array: Any, index: Any) -> Any:
    """`array.flat[index : index + 16]`."""
    return Lanes(array, index), lambda c, builder, s, args: builder.load(_address(c, builder, s, args), align=4)


@instruction
def load_one(_: Any, array: Any, index: Any) -> Any:
    """`array.flat[index]` in every lane."""
    return Lanes(array, index), lambda c, builder, s, a: _spread(builder, builder.load(_address(c, builder, s, a, 1)))


@instruction
def load_square(_: Any, array: Any, index: Any, stride: Any) -> Any:
    """Four runs of four values, starting at `index` and `stride` apart."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def joined(a: Any, b: Any) -> Any:
            size = 2 * a.type.count
            return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), size)(list(range(size))))

        starts = (builder.add(args[1], builder.mul(args[2], args[2].type(row))) for row in range(4))
        a, b, c, d = (builder.load(_address(context, builder, signature, (args[0], at), 4), align=4) for at in starts)
        return joined(joined(a, b), joined(c, d))

    return Lanes(array, types.intp, types.intp), emit


@instruction
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """`array.flat[index : index + 16] = value`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args), align=4)
        return context.get_dummy_value()

    return types.none(array, index, value), emit


@instruction
def splat(_: Any, value: Any) -> Any:
    """One number in every lane."""
    return Lanes(types.float32), lambda _c, builder, _s, args: _spread(builder, args[0])


@instruction
def larger(_: Any, a: Any, b: Any) -> Any:
    """The larger of two in each lane."""
    return Lanes(a, b), lambda _c, builder, _s, args: builder.select(builder.fcmp_ordered(">", *args), *args)


@instruction
def smaller(_: Any, a: Any, b: Any) -> Any:
    """The smaller of two in each lane."""
    return Lanes(a, b), lambda _c, builder, _s, args: builder.select(builder.fcmp_ordered("<", *args), *args)


@instruction
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), VECTOR])
        reduce = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{LANES}f32")
        return builder.call(reduce, [ir.FloatType()(-0.0), args[0]], fastmath=FLAGS)

    return types.float32(value), emit


@instruction
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for `array[index]`, of any type, to be brought into the cache. It is a hint, and safe out of bounds."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data, word = context.make_array(signature.args[0])(context, builder, args[0]).data, ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, *map(word, (0, 3, 1))]
        )
        return context.get_dummy_value()

    return types.none(array, types.intp), emit


def _define(symbol: Callable[[Any, Any], Any], name: str) -> None:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return getattr(builder, name)(*args, flags=FLAGS)

    lower_builtin(symbol, Lanes, Lanes)(emit)
    type_callable(symbol)(lambda _: lambda a, b: Lanes if a == b == Lanes else None)


for _symbol, _name in ((operator.add, "fadd"), (operator.iadd, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul")):
    _define(_symbol, _name)
