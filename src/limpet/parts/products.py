"""Sums of products that stay in registers: the inner loop of convolutions, correlations and matrix products.

A tile is `TILE` running sums of 16 lanes, as many as the processor's registers hold. With int16 operands a lane takes
two products at a time, which is twice as fast as float32 and needs no rounding.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import codegen

from limpet.parts.lanes import FLAGS, LANES, VECTOR, Lanes, address, instruction, spread

TILE = 8 if "+avx512f" in (numba.config.CPU_FEATURES or codegen.get_host_cpu_features()) else 4
"""AVX2 and NEON need several registers for each sum."""
Tile = types.UniTuple(Lanes, TILE)
WORD = ir.IntType(32)
WORDS, HALVES = ir.VectorType(WORD, LANES), ir.VectorType(ir.IntType(16), 2 * LANES)


@instruction
def new_tile(_: Any) -> Any:
    """Sums of nothing."""
    return Tile(), lambda context, *_: context.get_value_type(Tile)(None)


@instruction
def add_scaled(_: Any, tile: Any, weights: Any, index: Any, source: Any, at: Any, step: Any) -> Any:
    """The tile with `weights.flat[index : index + 16]` times `source.flat[at + n * step]` added to its nth sum.

    For int16, there are 32 weights, and each lane adds its two times the source's value and the one after it.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if source.dtype == types.float32:
            return _add(context, builder, signature, args, VECTOR, VECTOR.element, _add_floats)
        return _add(context, builder, signature, args, HALVES, WORD, _add_pairs)

    assert weights.dtype == source.dtype in (types.float32, types.int16)
    return Tile(tile, weights, types.intp, source, types.intp, types.intp), emit


@instruction
def add_products(_: Any, tile: Any, weights: Any, index: Any, source: Any, at: Any, step: Any) -> Any:
    """As `add_scaled` for float32, but lane by lane, with the 16 values from each place in the source."""
    signature = Tile(tile, weights, types.intp, source, types.intp, types.intp)
    return signature, lambda context, builder, s, args: _add(context, builder, s, args, VECTOR, VECTOR, _add_floats)


@instruction
def finished(_: Any, running: Any, source: Any) -> Any:
    """One of a tile's sums as ordinary lanes, given the array that it was made from."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.sitofp(builder.bitcast(args[0], WORDS), VECTOR) if source.dtype == types.int16 else args[0]

    return Lanes(running, source), emit


def _add(
    context: Any, builder: Any, signature: Any, args: Any, weight_type: Any, value_type: Any, add: Callable[..., Any]
) -> Any:
    tile, weights, index, source, at, step = args
    weight = builder.load(address(context, builder, signature.args[1], weights, index, weight_type), align=2)
    for n in range(TILE):
        place = builder.add(at, builder.mul(step, step.type(n)))
        value = builder.load(address(context, builder, signature.args[3], source, place, value_type), align=2)
        value = value if value_type == VECTOR else spread(builder, value)
        tile = builder.insert_value(tile, add(builder, builder.extract_value(tile, n), weight, value), n)
    return tile


def _add_floats(builder: Any, running: Any, weight: Any, value: Any) -> Any:
    return builder.fadd(running, builder.fmul(weight, value, flags=FLAGS), flags=FLAGS)


def _add_pairs(builder: Any, running: Any, weight: Any, value: Any) -> Any:
    """LLVM knows this pattern as one instruction: `vpdpwssd`, or else `pmaddwd` and an addition."""
    wide = ir.VectorType(WORD, 2 * LANES)
    products = builder.mul(builder.sext(weight, wide), builder.sext(builder.bitcast(value, HALVES), wide))
    even, odd = (builder.shuffle_vector(products, products, WORDS(list(range(n, 2 * LANES, 2)))) for n in (0, 1))
    return builder.bitcast(builder.add(builder.bitcast(running, WORDS), builder.add(even, odd)), VECTOR)
