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
ONE, LARGEST = 256, 16383
"""In fixed point: the whole number that stands for 1, and that at which values are cut off."""


def aligned_zeros(*shape: int, dtype: Any = np.float32) -> Array:
    """An array that starts on a cache line, so that no load of 16 values straddles two."""
    size = math.prod(shape)
    raw = np.zeros(size + 64, dtype)
    start = -raw.ctypes.data % 64 // raw.itemsize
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


def address(context: Any, builder: Any, kind: Any, array: Any, index: Any, pointee: Any) -> Any:
    """A pointer to a value of the LLVM type `pointee`, at a flat index into a C-ordered array of any shape."""
    assert kind.layout == "C"
    array = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        count = 8 * context.get_abi_sizeof(pointee) // kind.dtype.bitwidth
        for end in (index, builder.add(index, index.type(count - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    return builder.bitcast(builder.gep(array.data, [index], inbounds=True), pointee.as_pointer())


def spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, LANES)(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _floats(context: Any, builder: Any, signature: Any, args: Any, pointee: Any = VECTOR) -> Any:
    assert signature.args[0].dtype == types.float32
    return builder.load(address(context, builder, signature.args[0], args[0], args[1], pointee), align=4)


@instruction
def load(_: Any, array: Any, index: Any) -> Any:
    """`array.flat[index : index + 16]`."""
    return Lanes(array, types.intp), _floats


@instruction
def load_one(_: Any, array: Any, index: Any) -> Any:
    """`array.flat[index]` in every lane."""
    return Lanes(array, types.intp), lambda c, builder, s, a: spread(builder, _floats(c, builder, s, a, ir.FloatType()))


@instruction
def load_square(_: Any, array: Any, index: Any, stride: Any) -> Any:
    """Four runs of four values, starting at `index` and `stride` apart."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def joined(a: Any, b: Any) -> Any:
            size = 2 * a.type.count
            return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), size)(list(range(size))))

        starts = (builder.add(args[1], builder.mul(args[2], args[2].type(row))) for row in range(4))
        run = ir.VectorType(ir.FloatType(), 4)
        a, b, c, d = (_floats(context, builder, signature, (args[0], at), run) for at in starts)
        return joined(joined(a, b), joined(c, d))

    return Lanes(array, types.intp, types.intp), emit


@instruction
def load_word(_: Any, array: Any, index: Any) -> Any:
    """The four bytes from `array[index]` on, as one number."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address(context, builder, signature.args[0], args[0], args[1], ir.IntType(32)), align=1)

    return types.uint32(array, types.intp), emit


@instruction
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """`array.flat[index : index + 16] = value`. An int16 array gets it in fixed point."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = args[2] if array.dtype == types.float32 else _fixed(builder, args[2])
        builder.store(value, address(context, builder, signature.args[0], args[0], args[1], value.type), align=2)
        return context.get_dummy_value()

    assert array.dtype in (types.float32, types.int16)
    return types.none(array, types.intp, value), emit


def _fixed(builder: Any, value: Any) -> Any:
    value = builder.fmul(value, VECTOR(float(ONE)))
    for order, limit in ((">", VECTOR(-float(LARGEST))), ("<", VECTOR(float(LARGEST)))):
        value = builder.select(builder.fcmp_ordered(order, value, limit), value, limit)
    # Beside 1.5 * 2 ** 23 a float has no bits for a fraction, so its last ones are the nearest whole number.
    words = builder.bitcast(builder.fadd(value, VECTOR(1.5 * 2**23)), ir.VectorType(ir.IntType(32), LANES))
    return builder.trunc(words, ir.VectorType(ir.IntType(16), LANES))


@instruction
def splat(_: Any, value: Any) -> Any:
    """One number in every lane."""
    return Lanes(types.float32), lambda _c, builder, _s, args: spread(builder, args[0])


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
        place = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [place, *map(word, (0, 3, 1))]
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
