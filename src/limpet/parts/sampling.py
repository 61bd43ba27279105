"""The one patch sampler: an affine window of a frame, read straight from the decoder's planes."""

import numpy as np

from limpet.core.frame import Array, Frame
from limpet.parts.jit import kernel
from limpet.parts.lanes import load_word, prefetch


def sample(frame: Frame, matrix: Array, out: Array, *, level: float = 0.0, gain: float = 1.0) -> Array:
    """Fill `out`, (3, rows, columns) float32, with `(rgb - level) * gain`; with one channel, it gets brightness.

    `matrix`, (2, 3), takes the patch's column, row, 1 to the picture's x, y. Outside the picture, its edge repeats.
    Interpolation is bilinear. When the patch shrinks the picture, the four taps move apart to cover each patch pixel,
    which halves the noise and aliasing at no cost.
    """
    for number, plane in enumerate(frame.planes[: len(out)]):
        _add_plane(*plane, matrix, level, gain, frame.offset, number == 0, out)
    return out


@kernel
def _add_plane(
    data: Array,
    height: int,
    width: int,
    stride: int,
    step: int,
    placement: Array,
    to_rgb: Array,
    matrix: Array,
    level: float,
    gain: float,
    offset: Array,
    first: bool,
    out: Array,
) -> None:
    """Add one plane's share of the colour to `out`. Only the fetch is scalar; the other loops vectorise."""
    p, m, columns = placement, matrix, out.shape[2]
    xx, xy = p[0, 0] * m[0, 0] + p[0, 1] * m[1, 0], p[0, 0] * m[0, 1] + p[0, 1] * m[1, 1]
    yx, yy = p[1, 0] * m[0, 0] + p[1, 1] * m[1, 0], p[1, 0] * m[0, 1] + p[1, 1] * m[1, 1]
    x0, y0 = p[0, 0] * m[0, 2] + p[0, 1] * m[1, 2] + p[0, 2], p[1, 0] * m[0, 2] + p[1, 1] * m[1, 2] + p[1, 2]
    gap_x, gap_y = _tap_gap(xx, xy, width), _tap_gap(yx, yy, height)
    right, below = np.uintp(gap_x * step), np.uintp(gap_y * stride)
    # A new frame is not in the cache, and rows that lie apart defeat the processor's own guesses.
    ahead = int(min(max(2 * yy, -99.0), 99.0)) * stride + int(min(max(2 * xy, -99.0), 99.0)) * step
    skip = max(int(48 / (1 + abs(xx) * step * data.itemsize + 48 * abs(yx))), 1)
    lefts, tops = np.empty(columns, np.int32), np.empty(columns, np.int32)
    across, down = np.empty(columns, np.float32), np.empty(columns, np.float32)
    taps, words = np.empty((4, columns), data.dtype), np.empty((4, columns), np.uint32)
    packed = data.itemsize == 1 and len(to_rgb) == 3
    for row in range(out.shape[1]):
        _place_taps(x0 + xy * row, xx, width, gap_x, lefts, across)
        _place_taps(y0 + yy * row, yx, height, gap_y, tops, down)
        for i in range(columns):
            lefts[i] = tops[i] * stride + lefts[i] * step
        for i in range(0, columns, skip):
            prefetch(data, lefts[i] + ahead)
            prefetch(data, lefts[i] + ahead + gap_y * stride)
        if first:
            for colour in range(len(out)):
                start = np.float32((_part(offset, colour, len(out)) - level) * gain)
                for i in range(columns):
                    out[colour, row, i] = start
        # Three bytes of colour come in one fetch. The last starts a byte early, since the data may end with it.
        for i in range(columns if packed else 0):
            at = np.uintp(lefts[i])
            words[0, i], words[1, i] = load_word(data, at), load_word(data, at + right)
            words[2, i], words[3, i] = load_word(data, at + below), load_word(data, at + below + right - 1) >> 8
        for channel in range(len(to_rgb)):
            for tap in range(4 if packed else 0):
                for i in range(columns):
                    taps[tap, i] = words[tap, i] >> np.uint32(8 * channel)
            for i in range(0 if packed else columns):
                at = np.uintp(lefts[i] + channel)
                taps[0, i], taps[1, i] = data[at], data[at + right]
                taps[2, i], taps[3, i] = data[at + below], data[at + below + right]
            for colour in range(len(out)):
                share = np.float32(_part(to_rgb[channel], colour, len(out)) * gain)
                if share == 0:
                    continue
                for i in range(columns):
                    a, b = np.float32(taps[0, i]), np.float32(taps[2, i])
                    a += across[i] * (np.float32(taps[1, i]) - a)
                    b += across[i] * (np.float32(taps[3, i]) - b)
                    out[colour, row, i] += share * (a + down[i] * (b - a))


@kernel
def _part(rgb: Array, colour: int, colours: int) -> float:
    return rgb[colour] if colours == 3 else 0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2]


@kernel
def _tap_gap(per_column: float, per_row: float, size: int) -> int:
    """Pixels between two taps along one axis of a plane: half of what a patch pixel spans."""
    return min(max(int((per_column * per_column + per_row * per_row) ** 0.5 / 2 + 0.5), 1), size - 1)


@kernel
def _place_taps(start: float, pace: float, size: int, gap: int, firsts: Array, weights: Array) -> None:
    """Along one axis: each sample's first tap, and the second's weight. A NaN place clamps to 0."""
    origin, slope, lead = np.float32(start), np.float32(pace), np.float32((gap - 1) / 2)
    low, high, per_gap = np.float32(0), np.float32(size - 1), np.float32(1 / gap)
    for i in range(len(firsts)):
        place = origin + slope * np.float32(np.int32(i))
        place = place if place > low else low
        place = place if place < high else high
        firsts[i] = min(max(np.int32(place - lead), np.int32(0)), np.int32(size - 1 - gap))
        weights[i] = (place - np.float32(firsts[i])) * per_gap
