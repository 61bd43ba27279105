"""Points of the picture, followed from one frame to the next within a window's patch."""

import numpy as np

from limpet.core.frame import Array, Frame
from limpet.parts.jit import kernel
from limpet.parts.lens import Lens
from limpet.parts.sparse_flow import flow_both_ways, pyramid
from limpet.parts.window import Window


class Flock:
    """`side` is that of each point's window, in the pixels of the lens: a multiple of 4."""

    def __init__(self, lens: Lens, levels: int, side: int) -> None:
        self._lens, self._levels, self._side = lens, levels, side

    def look(self, frame: Frame, window: Window) -> None:
        """Take the patch into which points are followed."""
        matrix = window.matrix(self._lens.target, self._lens.middle)
        self._after = matrix, pyramid(self._lens.take(frame, window)[0], self._levels, self._side)

    def keep(self) -> None:
        """Follow from the last patch that was taken, from now on."""
        self._before = self._after

    def follow(self, points: Array, shift: tuple[float, float] = (0.0, 0.0)) -> tuple[Array, Array, Array]:
        """For (points, 2) of x, y that are expected to move by `shift`: their new places, the correlation of their
        windows, and by how many pixels of the patch tracking back misses."""
        (old, before), (new, after) = self._before, self._after
        starts, guesses = _into(old, points, 0.0, 0.0), _into(new, points, *shift)
        ends, correlations, misses = flow_both_ways(before, after, starts, guesses, self._side)
        return ends @ new[:, :2].T + new[:, 2], correlations, misses


@kernel
def _into(matrix: Array, points: Array, dx: float, dy: float) -> Array:
    """From the picture to the patch, given the (2, 3) matrix for the other way."""
    out, area = np.empty((len(points), 2)), matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0]
    for n in range(len(points)):
        x, y = points[n, 0] + dx - matrix[0, 2], points[n, 1] + dy - matrix[1, 2]
        out[n, 0], out[n, 1] = (
            (matrix[1, 1] * x - matrix[0, 1] * y) / area,
            (matrix[0, 0] * y - matrix[1, 0] * x) / area,
        )
    return out


def median(values: Array) -> float:
    """The upper one, many times faster than `np.median` on a few values."""
    return float(np.sort(values)[len(values) // 2])


def zoom_and_turn(before: Array, after: Array) -> tuple[float, float]:
    """The medians, over pairs of points, of the change in their distance and of the turn of their line in degrees."""
    zooms, turns = _pair_changes(before, after)
    return (median(zooms), float(np.degrees(np.arctan(median(turns))))) if len(zooms) else (1.0, 0.0)


@kernel
def _pair_changes(before: Array, after: Array) -> tuple[Array, Array]:
    """Each point is paired with up to 16 others. Turns are given by their tangents."""
    count, found = len(before), 0
    zooms, turns = np.empty(16 * count, np.float32), np.empty(16 * count, np.float32)
    for gap in range(1, count // 2 + 1, count // 32 + 1):
        for i in range(count):
            j = i + gap - count * (i + gap >= count)
            a, b = before[i, 0] - before[j, 0], before[i, 1] - before[j, 1]
            c, d = after[i, 0] - after[j, 0], after[i, 1] - after[j, 1]
            if a * a + b * b > 1e-6:
                zooms[found] = np.sqrt((c * c + d * d) / (a * a + b * b))
                turns[found], found = (a * d - b * c) / max(a * c + b * d, 1e-9), found + 1
    return zooms[:found], turns[:found]
