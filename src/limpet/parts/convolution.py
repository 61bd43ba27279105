"""Convolution layers for small networks, on channel-last float32 maps, without a deep-learning library."""

import numpy as np

from limpet.core.frame import Array
from limpet.parts.jit import kernel
from limpet.parts.lanes import LANES, aligned_zeros, larger, load, load_one, splat, store, total

TILE = 8


class Convolution:
    """One layer, bound to its input and output maps, so that running it is a single call.

    `source` is (rows, columns, inputs), with its padding, of which `trim` cells are ignored; it may be a
    transposed view of a whole array. `weights` is
    (rows, columns, inputs, outputs), with outputs a multiple of 16. The result is `out`, at least 8 columns wide,
    inside a zero border of `padding` cells; or it is added to `onto`.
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
        onto: Array | None = None,
    ) -> None:
        *taps, outputs = weights.shape
        rows, columns = ((source.shape[axis] - 2 * trim - taps[axis]) // stride + 1 for axis in (0, 1))
        self.out = aligned_zeros(rows + 2 * padding, columns + 2 * padding, outputs) if onto is None else onto
        flat = source.ravel("K")
        assert np.shares_memory(flat, source) and source.shape[2] == taps[2] and outputs % LANES == 0
        assert columns >= TILE and self.out.shape == (rows + 2 * padding, columns + 2 * padding, outputs)
        steps = np.array(source.strides) // source.itemsize
        offsets = np.indices(taps).reshape(3, -1).T @ steps + trim * steps[:2].sum()
        packed = aligned_zeros(outputs // LANES, len(offsets), LANES)
        packed[:] = weights.reshape(len(offsets), -1, LANES).transpose(1, 0, 2)
        floor = 0.0 if relu else -np.inf
        reading = (flat, int(steps[0]) * stride, int(steps[1]) * stride, offsets)
        self._arguments = (*reading, packed, bias.astype(np.float32), floor, onto is not None, self.out, padding)

    def __call__(self) -> None:
        _convolve(*self._arguments)


@kernel
def _convolve(
    source: Array,
    row_step: int,
    step: int,
    offsets: Array,
    weights: Array,
    bias: Array,
    floor: float,
    add: bool,
    out: Array,
    padding: int,
) -> None:
    """Eight neighbouring cells and 16 outputs at a time: their sums stay in registers through all the taps."""
    rows, columns, outputs = out.shape[0] - 2 * padding, out.shape[1] - 2 * padding, out.shape[2]
    taps, lowest = len(offsets), splat(floor)
    for group in range(outputs // LANES):
        for row in range(rows):
            for tile in range(0, columns, TILE):
                column = min(tile, columns - TILE)
                start = row * row_step + column * step
                a = b = c = d = e = f = g = h = load(bias, group * LANES)
                for tap in range(taps):
                    weight, at = load(weights, (group * taps + tap) * LANES), start + offsets[tap]
                    a += weight * load_one(source, at)
                    b += weight * load_one(source, at + step)
                    c += weight * load_one(source, at + 2 * step)
                    d += weight * load_one(source, at + 3 * step)
                    e += weight * load_one(source, at + 4 * step)
                    f += weight * load_one(source, at + 5 * step)
                    g += weight * load_one(source, at + 6 * step)
                    h += weight * load_one(source, at + 7 * step)
                to = ((row + padding) * out.shape[1] + column + padding) * outputs + group * LANES
                sums = (a, b, c, d, e, f, g, h)
                for cell in range(tile - column, TILE):
                    value = sums[cell] + load(out, to + cell * outputs) if add else sums[cell]
                    store(out, to + cell * outputs, larger(value, lowest))


@kernel
def double(coarse: Array, fine: Array) -> None:
    """Bilinear upsampling of (rows, columns, channels): cell k lands on cell 2k, and the last row and column repeat."""
    rows, columns, channels = coarse.shape
    for row in range(2 * rows):
        above, below = row // 2 * columns, min((row + 1) // 2, rows - 1) * columns
        for column in range(2 * columns):
            left, right = column // 2, min((column + 1) // 2, columns - 1)
            for lane in range(0, channels, LANES):
                value = load(coarse, (above + left) * channels + lane) + load(coarse, (above + right) * channels + lane)
                value += load(coarse, (below + left) * channels + lane) + load(
                    coarse, (below + right) * channels + lane
                )
                store(fine, (row * 2 * columns + column) * channels + lane, value * splat(0.25))


@kernel
def squash(features: Array, softness: float) -> None:
    """Shrink each cell's 16 channels, in place, to a length under 1."""
    for at in range(0, features.size, LANES):
        cell = load(features, at)
        store(features, at, cell * splat(np.float32(1) / np.sqrt(total(cell * cell) + np.float32(softness))))
