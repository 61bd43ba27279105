"""A frame's own brightness samples around a place, for work that needs them without any interpolation."""

import math
from typing import NamedTuple

import numpy as np

from limpet.core.frame import Array, Frame
from limpet.parts.jit import kernel


class Cutout(NamedTuple):
    pixels: Array
    """(rows, columns) float32; NaN outside the picture. Of a field, the rows are its true lines."""
    placement: Array
    """(2, 3): from the picture's x, y, 1 to column and row."""


def cut_out(frame: Frame, x: float, y: float, reach_x: float, reach_y: float, spacing: float = 1.0) -> Cutout:
    """All within reach of (x, y), with a rim for interpolation, averaged in blocks of up to `spacing` pixels a side."""
    if not math.isfinite(x + y + reach_x + reach_y + spacing):
        raise ValueError("A cut-out needs a finite place and size.")
    return Cutout(*_cut_out(*frame.planes[0], float(x), float(y), float(reach_x), float(reach_y), float(spacing)))


@kernel
def _cut_out(
    data: Array,
    height: int,
    width: int,
    stride: int,
    step: int,
    placement: Array,
    to_rgb: Array,
    x: float,
    y: float,
    reach_x: float,
    reach_y: float,
    spacing: float,
) -> tuple[Array, Array]:
    moved = np.empty((2, 3))
    across, down = np.int64(0), np.int64(1)  # plain numbers would each be compiled in
    left, columns, wide = _span(placement, across, x, y, reach_x, reach_y, spacing, moved)
    top, rows, tall = _span(placement, down, x, y, reach_x, reach_y, spacing, moved)
    pixels = np.empty((rows, columns), np.float32)
    first = min(max(-(left // wide), 0), columns)
    last = max(min((width - left) // wide, columns), first)
    spare = np.empty((last - first) * wide, np.float32)
    last_channel, share = to_rgb.shape[0] - 1, 1 / (wide * tall)
    a = np.float32(share * (0.299 * to_rgb[0, 0] + 0.587 * to_rgb[0, 1] + 0.114 * to_rgb[0, 2]))
    c = np.float32(share * (0.299 * to_rgb[last_channel, 0] + 0.114 * to_rgb[last_channel, 2]))
    b = np.float32(share * to_rgb[min(1, last_channel), 1] * 0.587)
    for row in range(rows):
        missing = top + row * tall < 0 or top + (row + 1) * tall > height
        for column in range(columns if missing or last - first < columns else 0):
            pixels[row, column] = np.nan
        if missing:
            continue
        out = pixels[row, first:last]
        line = out if wide == 1 else spare
        for i in range(len(line)):
            line[i] = 0
        for part in range(tall):
            source = data[(top + row * tall + part) * stride + (left + first * wide) * step :]
            # A step that is a constant lets the common cases vectorise.
            if step == 1:
                for i in range(len(line)):
                    line[i] += a * np.float32(source[i])
            elif step == 3:
                for i in range(len(line)):
                    at = np.uintp(3 * i)
                    line[i] += a * source[at] + b * source[at + np.uintp(1)] + c * source[at + np.uintp(2)]
            else:
                for i in range(len(line)):
                    line[i] += a * source[step * i]
                    if last_channel:
                        line[i] += b * source[step * i + 1] + c * source[step * i + 2]
        for i in range(len(out) if wide > 1 else 0):
            out[i] = line[np.uintp(i * wide)]
        for part in range(1, wide):
            for i in range(len(out)):
                out[i] += line[np.uintp(i * wide + part)]
    return pixels, moved


@kernel
def _span(
    placement: Array, axis: np.int64, x: float, y: float, reach_x: float, reach_y: float, spacing: float, moved: Array
) -> tuple[int, int, int]:
    """Along one axis of the plane: the first sample, the number of blocks and their size. Fills that row of `moved`."""
    per_x, per_y = placement[axis, 0], placement[axis, 1]
    middle, reach = per_x * x + per_y * y + placement[axis, 2], abs(per_x) * reach_x + abs(per_y) * reach_y
    block = max(int(spacing * (abs(per_x) + abs(per_y))), 1)
    half = int(reach / block) + 3
    if axis == 0:  # whole vectors leave no slow tail to a row's loops
        half += -(half + 1) % 8
    start = (int(np.floor(middle / block)) - half) * block
    moved[axis, 0], moved[axis, 1] = per_x / block, per_y / block
    moved[axis, 2] = (placement[axis, 2] - start - (block - 1) / 2) / block
    return start, 2 * half + 2, block
