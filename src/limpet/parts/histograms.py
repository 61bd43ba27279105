"""Colour histograms under a kernel, and mean shift on them (Comaniciu et al., PAMI 2003).

Places and sizes are in the pixels of a square map of colour bins.
"""

import math

import numpy as np

from limpet.core.frame import Array, Frame
from limpet.parts.colours import BINS, bin_colours, count_colours, new_histograms
from limpet.parts.jit import kernel
from limpet.parts.lens import Lens
from limpet.parts.window import Window

SPOTS = 6
"""Samples along each side of one quarter of a candidate."""


def take_bins(lens: Lens, frame: Frame, window: Window) -> Array:
    bins = np.empty((lens.side, lens.side), np.int32)
    bin_colours(lens.take(frame, window), 1.0, 0.0, 0, 1, bins)
    return bins


def background_weights(bins: Array, lens: Lens) -> Array:
    """For each colour, a weight that is less the more of it there is around the target, which is in the middle."""
    histograms = new_histograms()
    count_colours(bins, lens.middle, lens.middle, *lens.target, 1.0, histograms)
    return (histograms[0] + np.float32(1e-3)) / (histograms.sum(0) + np.float32(1e-3))


@kernel
def histogram(bins: Array, x: float, y: float, wide: float, tall: float) -> Array:
    """Of the ellipse in a box, under the Epanechnikov kernel. It sums to 1."""
    counts, weight = np.zeros(BINS**3, np.float32), np.float32(1e-9)
    for row in range(max(math.ceil(y - tall / 2), 0), min(math.floor(y + tall / 2) + 1, len(bins))):
        for column in range(max(math.ceil(x - wide / 2), 0), min(math.floor(x + wide / 2) + 1, len(bins))):
            share = np.float32(max(1 - 4 * ((column - x) / wide) ** 2 - 4 * ((row - y) / tall) ** 2, 0.0))
            counts[bins[row, column]] += share
            weight += share
    for k in range(len(counts)):
        counts[k] /= weight
    return counts


@kernel
def likeness(first: Array, second: Array) -> float:
    """The Bhattacharyya coefficient."""
    both = np.float32(0)
    for k in range(len(first)):
        both += np.sqrt(first[k] * second[k])
    return np.float64(both)


@kernel
def mean_shift(
    bins: Array, model: Array, x: float, y: float, wide: float, tall: float, steps: int
) -> tuple[float, float]:
    """Climb the likeness to `model`: back-project the ratio of the histograms, and move to its mean in the ellipse."""
    for _ in range(steps):
        ratios = histogram(bins, x, y, wide, tall)
        for k in range(len(ratios)):
            ratios[k] = np.sqrt(model[k] / (ratios[k] + np.float32(1e-4)))
        weight, across, down = 1e-9, 0.0, 0.0
        for row in range(max(math.ceil(y - tall / 2), 0), min(math.floor(y + tall / 2) + 1, len(bins))):
            for column in range(max(math.ceil(x - wide / 2), 0), min(math.floor(x + wide / 2) + 1, len(bins))):
                # The ellipse has a soft rim, or the mean would jump as pixels cross it.
                inside = min(max(4 - 16 * ((column - x) / wide) ** 2 - 16 * ((row - y) / tall) ** 2, 0.0), 1.0)
                share = ratios[bins[row, column]] * inside
                weight, across, down = weight + share, across + share * (column - x), down + share * (row - y)
        # The plain step is known to fall short.
        x, y = x + 2 * across / weight, y + 2 * down / weight
        if (across * across + down * down) / (weight * weight) < 0.002:
            break
    return x, y


@kernel
def quarters(bins: Array, box: Array) -> Array:
    """(4, colours): a histogram for each quarter of a box, which is x, y, width and height."""
    counts, spots = np.zeros((4, BINS**3), np.float32), np.empty((4, SPOTS * SPOTS), np.int32)
    moved = box.copy()
    for n in range(9):  # between the samples too
        moved[0], moved[1] = box[0] + (n % 3 - 1) * box[2] / (6 * SPOTS), box[1] + (n // 3 - 1) * box[3] / (6 * SPOTS)
        _read_spots(bins, moved, spots)
        for quarter in range(4):
            for spot in spots[quarter]:
                counts[quarter, spot] += 1 / (9 * SPOTS * SPOTS)
    return counts


@kernel
def quarter_likeness(bins: Array, model: Array, boxes: Array) -> Array:
    """For each of (candidates, 4) boxes, the mean over its quarters of the Bhattacharyya coefficient with `model`."""
    out, spots = np.zeros(len(boxes)), np.empty((4, SPOTS * SPOTS), np.int32)
    counts, roots = np.zeros(BINS**3, np.uint8), np.sqrt(model)
    # Each of a bin's n samples adds an n-th of the root of n.
    shares = (1 / np.sqrt(np.maximum(np.arange(SPOTS * SPOTS + 1), 1)) / (4 * SPOTS)).astype(np.float32)
    for n in range(len(boxes)):
        _read_spots(bins, boxes[n], spots)
        for quarter in range(4):
            both = np.float32(0)
            for i in range(SPOTS * SPOTS):
                counts[np.uintp(spots[quarter, i])] += 1
            for i in range(SPOTS * SPOTS):
                both += roots[quarter, np.uintp(spots[quarter, i])] * shares[counts[np.uintp(spots[quarter, i])]]
            for i in range(SPOTS * SPOTS):
                counts[np.uintp(spots[quarter, i])] = 0
            out[n] += both
    return out


@kernel
def _read_spots(bins: Array, box: Array, spots: Array) -> None:
    last = len(bins) - 1
    for j in range(2 * SPOTS):
        column = np.uintp(min(max(int(box[0] + ((j + 0.5) / (2 * SPOTS) - 0.5) * box[2] + 0.5), 0), last))
        for i in range(2 * SPOTS):
            row = np.uintp(min(max(int(box[1] + ((i + 0.5) / (2 * SPOTS) - 0.5) * box[3] + 0.5), 0), last))
            spots[i // SPOTS * 2 + j // SPOTS, i % SPOTS * SPOTS + j % SPOTS] = bins[row, column]
