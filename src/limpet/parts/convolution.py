"""Convolution layers for small networks, on channel-last maps, without a deep-learning library.

A map is float32, or int16 in the fixed point of `lanes`, which is twice as fast to read.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from limpet.core.frame import Array
from limpet.parts.jit import kernel
from limpet.parts.lanes import LANES, LARGEST, ONE, aligned_zeros, larger, load, splat, store, total
from limpet.parts.products import TILE, add_scaled, finished, new_tile


class Convolution:
    """One layer, bound to its input and output maps, so that `run()` is a single call.

    `source` is (rows, columns, inputs), with its padding, of which `trim` cells are ignored; it may be a
    transposed view of a whole array. `weights` is (rows, columns, inputs, outputs), with outputs a multiple of 16.
    The result is `out`, of the type `dtype` and at least `TILE` columns wide, inside a zero border of `padding` cells.
    `plus` is a float32 map of its size that is added before the ReLU.
    """

    def __init__(
        self,
        source: Array,
        weights: Array,
        bias: Array,
        *,
        stride: int = 1,
        trim: int = 0,
        relu: bool = True,
        padding: int = 0,
        dtype: Any = np.float32,
        plus: Array | None = None,
    ) -> None:
        *taps, outputs = weights.shape
        rows, columns = ((source.shape[axis] - 2 * trim - taps[axis]) // stride + 1 for axis in (0, 1))
        self.out = aligned_zeros(rows + 2 * padding, columns + 2 * padding, outputs, dtype=dtype)
        flat = source.ravel("K")
        assert np.shares_memory(flat, source) and source.shape[2] == taps[2] and outputs % LANES == 0
        assert columns >= TILE and (plus is None or plus.shape == (rows, columns, outputs))
        steps = np.array(source.strides) // source.itemsize
        offsets = np.indices(taps).reshape(3, -1).T @ steps + trim * steps[:2].sum()
        weights = weights.reshape(len(offsets), outputs).astype(np.float32)[offsets.argsort()]
        offsets, gain = np.sort(offsets), np.ones(outputs)
        if source.dtype == np.int16:
            assert (offsets[1::2] == offsets[::2] + 1).all()
            weights, gain = _in_fixed_point(weights)
            offsets = offsets[::2].copy()
        grouped = weights.reshape(len(offsets), -1, outputs // LANES, LANES).transpose(2, 0, 3, 1)
        packed = aligned_zeros(*grouped.shape, dtype=source.dtype)
        packed[:] = grouped
        reading = flat, int(steps[0]) * stride, int(steps[1]) * stride, offsets
        finish = np.array([gain, bias, np.full(outputs, 0 if relu else -np.inf)], np.float32)
        extra = np.zeros((0, 0, 0), np.float32) if plus is None else plus
        self.run: Callable[[], None] = functools.partial(_convolve, *reading, packed, finish, extra, self.out, padding)


def _in_fixed_point(weights: Array) -> tuple[Array, Array]:
    """Whole weights, as large as they can be without any sum overflowing; and the worth of a unit of each sum."""
    sizes = abs(weights)
    unit = np.maximum(sizes.max(0) / 32000, sizes.sum(0) * LARGEST / 2e9) + 1e-20
    return np.round(weights / unit), unit / ONE


@kernel
def _convolve(
    source: Array,
    row_step: int,
    step: int,
    offsets: Array,
    weights: Array,
    finish: Array,
    plus: Array,
    out: Array,
    padding: int,
) -> None:
    """A tile of neighbouring cells and 16 outputs at a time. `finish` has each output's gain, bias and floor."""
    rows, columns, outputs = out.shape[0] - 2 * padding, out.shape[1] - 2 * padding, out.shape[2]
    taps, size = len(offsets), LANES * weights.shape[3]
    for group in range(len(weights)):
        first = group * LANES
        gain, bias, floor = load(finish, first), load(finish, outputs + first), load(finish, 2 * outputs + first)
        for row in range(rows):
            for tile in range(0, columns, TILE):
                column = min(tile, columns - TILE)
                start, sums = row * row_step + column * step, new_tile()
                for tap in range(taps):
                    sums = add_scaled(sums, weights, (group * taps + tap) * size, source, start + offsets[tap], step)
                to = ((row + padding) * out.shape[1] + column + padding) * outputs + first
                for cell in range(TILE):
                    value = finished(sums[cell], source) * gain + bias
                    if plus.size:
                        value += load(plus, (row * columns + column + cell) * outputs + first)
                    store(out, to + cell * outputs, larger(value, floor))


@kernel
def copy_map(source: Array, out: Array) -> None:
    """From float32 to a map of the same size, and of either type."""
    for at in range(0, source.size, LANES):
        store(out, min(at, source.size - LANES), load(source, min(at, source.size - LANES)))


@kernel
def double(coarse: Array, fine: Array) -> None:
    """Bilinear upsampling of (rows, columns, channels): cell k lands on cell 2k, and the last row and column repeat."""
    rows, columns, channels = coarse.shape
    half, line = splat(0.5), 2 * columns * channels
    for row in range(rows):
        for column in range(columns):
            at, to = (row * columns + column) * channels, 2 * (row * line + column * channels)
            right, down = channels * (column + 1 < columns), columns * channels * (row + 1 < rows)
            for lane in range(0, channels, LANES):
                here, beside = load(coarse, at + lane), load(coarse, at + right + lane)
                below = half * (here + load(coarse, at + down + lane))
                store(fine, to + lane, here)
                store(fine, to + channels + lane, half * (here + beside))
                store(fine, to + line + lane, below)
                beside = half * (beside + load(coarse, at + down + right + lane))
                store(fine, to + line + channels + lane, half * (below + beside))


@kernel
def squash(features: Array, margin: int, softness: float) -> None:
    """Shrink each cell's 16 channels, in place, to a length under 1. A margin of zeros is passed over."""
    rows, columns = features.shape[0], features.shape[1]
    gains = np.empty(columns, np.float32)
    for row in range(margin, rows - margin):
        for column in range(margin, columns - margin):
            cell = load(features, (row * columns + column) * LANES)
            gains[column - margin] = total(cell * cell)
        for column in range(columns - 2 * margin):
            gains[column] = np.float32(1) / np.sqrt(gains[column] + np.float32(softness))
        for column in range(margin, columns - margin):
            at = (row * columns + column) * LANES
            store(features, at, load(features, at) * splat(gains[column - margin]))
