"""Haar-like features of a box, at many places in a patch, from its integral image."""

import numpy as np

from limpet.core.frame import Array
from limpet.parts.jit import kernel
from limpet.parts.lanes import LANES, load, splat, store

KINDS = (
    [[1], [-1]],
    [[1, -1]],
    [[1, -2, 1]],
    [[1], [-2], [1]],
    [[1, -1], [-1, 1]],
    [[1, 1, 1, 1], [1, -3, -3, 1], [1, -3, -3, 1], [1, 1, 1, 1]],
)
"""The weights of each kind's equal parts."""
PLACES, SIZES = (0.2, 0.4, 0.6, 0.8), (0.2, 0.4)
"""As shares of the box."""


class Haar:
    """Struck's 192: six kinds in two sizes at 16 places. A box's features are scaled to a length of about 1."""

    def __init__(self, width: float, height: float, side: int) -> None:
        self.corner = round((side - width) / 2), round((side - height) / 2)
        """The first pixel of a box in the middle of the patch."""
        offsets, weights, self._ends = [], [], np.zeros(len(KINDS) * len(SIZES) * len(PLACES) ** 2 + 1, np.int64)
        features = [(kind, size, x, y) for kind in KINDS for size in SIZES for x in PLACES for y in PLACES]
        for number, (kind, size, x, y) in enumerate(features, 1):
            parts = np.array(kind, float)
            rows, columns = (
                _edges(place * length, size * length, count, side - 2 * corner)
                for place, length, count, corner in zip(
                    (y, x), (height, width), parts.shape, self.corner[::-1], strict=True
                )
            )
            parts /= np.abs(parts).sum() * np.outer(np.diff(rows), np.diff(columns))
            corners = np.diff(np.diff(np.pad(parts, 1), axis=0), axis=1)
            offsets += (rows[:, None] * (side + 1) + columns)[corners != 0].tolist()
            weights += corners[corners != 0].tolist()
            self._ends[number] = len(offsets)
        self._offsets, self._weights, self._side = np.array(offsets), np.array(weights, np.float32), side

    def look(self, patch: Array) -> None:
        self._integral = _integral(patch - patch.mean())

    def rows(self, lefts: Array, tops: Array) -> Array:
        """(192, 16 * runs): the features of runs of 16 boxes, each a pixel right of the last. They start at these
        offsets from the middle, and must stay within `corner` of it."""
        starts = (tops + self.corner[1]) * (self._side + 1) + lefts + self.corner[0]
        assert starts.min() >= 0 and starts.max() + self._offsets.max() + LANES <= self._integral.size
        return _features(self._integral, starts, self._offsets, self._weights, self._ends)

    def at(self, across: Array, down: Array) -> Array:
        """(boxes, 192)."""
        return np.ascontiguousarray(self.rows(across, down)[:, ::LANES].T)


def _edges(middle: float, length: float, count: int, limit: int) -> Array:
    """Whole pixels that cut a stretch into `count` parts of at least one."""
    part = max(length / count, 1)
    edges = np.floor(middle + (np.arange(count + 1) - count / 2) * part + 0.5).astype(int)
    return edges - min(edges[0], 0) - max(edges[-1] - max(limit, count), 0)


@kernel
def _integral(patch: Array) -> Array:
    sums = np.zeros((len(patch) + 6, len(patch) + 1), np.float32)
    for y in range(len(patch)):
        run = np.float32(0)
        for x in range(len(patch)):
            run += patch[y, x]
            sums[y + 1, x + 1] = sums[y, x + 1] + run
    return sums


@kernel
def _features(integral: Array, starts: Array, offsets: Array, weights: Array, ends: Array) -> Array:
    out = np.empty((len(ends) - 1, LANES * len(starts)), np.float32)
    lengths = np.full(out.shape[1], 2e-3, np.float32)
    for feature in range(len(out)):
        for run in range(len(starts)):
            value = splat(0.0)
            for corner in range(ends[feature], ends[feature + 1]):
                value += splat(weights[corner]) * load(integral, starts[run] + offsets[corner])
            store(out, feature * out.shape[1] + run * LANES, value)
            store(lengths, run * LANES, load(lengths, run * LANES) + value * value)
    for box in range(len(lengths)):
        lengths[box] = np.float32(1) / np.sqrt(lengths[box])
    for feature in range(len(out)):
        for box in range(len(lengths)):
            out[feature, box] *= lengths[box]
    return out
