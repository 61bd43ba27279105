"""SIFT keypoints (Lowe, IJCV 2004) around a window: extrema of differences of Gaussians, with 4 by 4 histograms.

The patch shows the target at one size and angle, so there is one octave and no orientation is assigned. That is many
times faster than the whole method, and more distinctive, but a target that turns far while it is lost is not found.
"""

from typing import NamedTuple

import numpy as np

from limpet.core.frame import Array, Frame
from limpet.parts.algebra import multiply
from limpet.parts.candidates import describe
from limpet.parts.hog import CELL, RIM, directions
from limpet.parts.jit import kernel
from limpet.parts.lens import Lens
from limpet.parts.smoothing import blurred
from limpet.parts.window import Window

CELLS, PADDING = 36, 2.0
LAYERS = ((1.0, 1.3, 16.0), (1.3, 2.0, 22.0))
"""For each: the two blurs that are subtracted, of which the second is added to the first, and the descriptor's side."""
MOST, FAINTEST = 360, 3e-4
LENGTH = 128


class Keypoints(NamedTuple):
    places: Array
    """(n,) complex: x + iy in the picture, with x stretched to square pixels."""
    descriptors: Array


class Matches(NamedTuple):
    """For each descriptor that was sought."""

    numbers: Array
    distances: Array
    runners_up: Array
    """The distance to the second nearest."""
    cosines: Array
    """(known, sought)."""


class KeypointFinder:
    def __init__(self, frame: Frame, window: Window) -> None:
        span = window.padded(PADDING)
        self.lens, self.reach = Lens(frame, CELL * CELLS + RIM, span, 1), (span[0] / 2 - 0.4, span[1] / 2 - 0.4)

    def find(self, frame: Frame, window: Window) -> Keypoints:
        patch = self.lens.take(frame, window)
        found, fine = [], blurred(patch[0], LAYERS[0][0])
        for _, blur, side in LAYERS:
            coarse = blurred(fine, blur)
            found.append(_extrema(fine - coarse, side))
            fine = coarse
        boxes = np.concatenate(found)
        boxes = boxes[np.argsort(-boxes[:, 4], kind="stable")[:MOST], :4]
        x, y = window.matrix(self.lens.target, self.lens.middle) @ np.vstack([boxes[:, :2].T, np.ones(len(boxes))])
        sixteen = describe(np.sqrt(directions(patch)), boxes, 4)
        eight = sixteen[:, ::2] + sixteen[:, 1::2]
        eight /= np.sqrt(np.einsum("ij,ij->i", eight, eight) + np.float32(1e-6))[:, None]
        return Keypoints(x * window.pixel_aspect + 1j * y, eight)


def nearest(descriptors: Array, known: Array) -> Matches:
    cosines = multiply(known, descriptors.T)
    match, best, second = _two_best(cosines)
    return Matches(match, distance(best), distance(second), cosines)


def distance(cosines: Array) -> Array:
    return np.sqrt(np.abs(2 - 2 * cosines))


@kernel
def _two_best(cosines: Array) -> tuple[Array, Array, Array]:
    count = cosines.shape[1]
    rows, best, second = np.zeros(count, np.int32), np.full(count, -1, np.float32), np.full(count, -1, np.float32)
    for row in range(len(cosines)):
        for n in range(count):
            value = cosines[row, n]
            rows[n] = np.int32(row) if value > best[n] else rows[n]
            best[n], second[n] = max(best[n], value), max(second[n], min(best[n], value))
    return rows, best, second


@kernel
def _extrema(values: Array, side: float) -> Array:
    """(n, 5): x and y to a fraction of a pixel, `side` twice, and the contrast. Those along an edge are left out."""
    out, count = np.empty((values.size, 5)), 0
    for y in range(CELL, len(values) - CELL):
        for x in range(CELL, len(values) - CELL):
            value, sign = abs(values[y, x]), np.float32(1 if values[y, x] > 0 else -1)
            left, right = sign * values[y, x - 1], sign * values[y, x + 1]
            above, below = sign * values[y - 1, x], sign * values[y + 1, x]
            if (value > left) & (value > right) & (value > above) & (value > below) & (value > FAINTEST):
                xx, yy = 2 * value - left - right, 2 * value - above - below
                xy = (values[y - 1, x - 1] + values[y + 1, x + 1] - values[y - 1, x + 1] - values[y + 1, x - 1]) / 4
                if (xx + yy) ** 2 < 16 * (xx * yy - xy * xy):
                    out[count, 0], out[count, 1] = x + (right - left) / (2 * xx), y + (below - above) / (2 * yy)
                    out[count, 2], out[count, 3], out[count, 4], count = side, side, value, count + 1
    return out[:count]
