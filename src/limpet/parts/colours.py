"""Which colours belong to the target, from histograms of it and of its surroundings (Bertinetto et al., CVPR 2016).

Colour says little about where exactly a target is, but it survives any change of pose.
"""

import numpy as np

from limpet.core.frame import Array
from limpet.parts.jit import kernel

BINS = 12
"""Along each of brightness and two hues."""


def new_histograms() -> Array:
    """(2, bins): the target's and its surroundings'."""
    return np.zeros((2, BINS**3), np.float32)


@kernel
def bin_colours(patch: Array, gain: float, offset: float, first: int, step: int, out: Array) -> None:
    """The bin of each `step`-th pixel of a (3, rows, columns) patch whose `value * gain + offset` runs from 0 to 1."""
    zero, top, scale, shift = np.float32(0), np.float32(BINS - 1), np.float32(gain), np.float32(offset)
    middle = np.float32(BINS / 2 + 0.5)
    for y in range(out.shape[0]):
        reds, greens, blues = patch[0, step * y + first], patch[1, step * y + first], patch[2, step * y + first]
        for x in range(out.shape[1]):
            at = np.uintp(step * x + first)
            red, green, blue = reds[at] * scale + shift, greens[at] * scale + shift, blues[at] * scale + shift
            grey = (red + green + blue) * np.float32(1 / 3)
            vivid = np.float32(17) / (abs(grey) + np.float32(0.25))
            i = np.int32(min(top, max(zero, grey * np.float32(BINS - 1))))
            j = np.int32(min(top, max(zero, (red - grey) * vivid + middle)))
            k = np.int32(min(top, max(zero, (blue - grey) * vivid + middle)))
            out[y, x] = min(max((i * BINS + j) * BINS + k, 0), BINS**3 - 1)


@kernel
def count_colours(bins: Array, x: float, y: float, wide: float, tall: float, rate: float, histograms: Array) -> None:
    """Blend in `rate` of a target at (x, y) of `bins`, `wide` by `tall`: its middle, and a band around it."""
    for k in range(histograms.shape[1]):
        histograms[0, k] *= 1 - rate
        histograms[1, k] *= 1 - rate
    band = 2 * (wide * tall) ** 0.5
    inner, outer = rate / (0.63 * wide * tall), rate / ((wide + band) * (tall + band) - 1.2 * wide * tall)
    for row in range(max(int(y - (tall + band) / 2), 0), min(int(y + (tall + band) / 2), bins.shape[0])):
        for column in range(max(int(x - (wide + band) / 2), 0), min(int(x + (wide + band) / 2), bins.shape[1])):
            u, v = (column - x) * (2 / wide), (row - y) * (2 / tall)
            if u * u + v * v < 0.8:
                histograms[0, bins[row, column]] += inner
            elif abs(u) > 1.1 or abs(v) > 1.1:
                histograms[1, bins[row, column]] += outer


@kernel
def colour_chances(histograms: Array) -> Array:
    """For each bin, the chance that a pixel in it is the target's."""
    chances = np.empty(histograms.shape[1], np.float32)
    for k in range(len(chances)):
        chances[k] = (histograms[0, k] + np.float32(1e-4)) / (histograms[0, k] + histograms[1, k] + np.float32(4e-4))
    return chances


@kernel
def colour_response(bins: Array, histograms: Array, wide: float, tall: float, out: Array) -> None:
    """The mean chance that a pixel is the target's, in a box at every other pixel of the middle of `bins`."""
    size, rim = len(bins), len(bins) // 2 - len(out)
    chances, sums = colour_chances(histograms), np.zeros((size + 1, size + 1), np.float32)
    for y in range(size):
        run = np.float32(0)
        for x in range(size):
            run += chances[np.uintp(bins[y, x])]
            sums[y + 1, x + 1] = sums[y, x + 1] + run
    across, down = int(0.4 * wide), int(0.4 * tall)
    for y in range(len(out)):
        top, bottom = max(2 * y + rim - down, 0), min(2 * y + rim + down + 1, size)
        for x in range(len(out)):
            left, right = max(2 * x + rim - across, 0), min(2 * x + rim + across + 1, size)
            inside = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
            out[y, x] = inside / ((right - left) * (bottom - top))


@kernel
def colour_slope(response: Array, x: float, y: float) -> tuple[float, float, float]:
    """A colour response's slope along x and y at a place, and how far it stands above the mean."""
    size, mean = len(response), np.float32(0)
    column, row = min(max(int(x + 0.5), 1), size - 2), min(max(int(y + 0.5), 1), size - 2)
    for i in range(size):
        for j in range(size):
            mean += response[i, j] / np.float32(size * size)
    across, down = (
        response[row, column + 1] - response[row, column - 1],
        response[row + 1, column] - response[row - 1, column],
    )
    return across / 2, down / 2, np.float64(response[row, column] - mean)
