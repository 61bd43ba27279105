"""Trying a small colour patch at every place in a region, to give alignment a start."""

import numpy as np

from limpet.core.frame import Array, Frame
from limpet.parts.jit import kernel
from limpet.parts.lanes import LANES, load, splat, store
from limpet.parts.outline import Inside
from limpet.parts.sampling import sample
from limpet.parts.warps import patch_matrix

HALF = 6
"""The patch has so many samples on each side of its centre."""


class Scanner:
    """Sees `radius` template steps around a point. What is not `inside` the thing that the point is on counts less."""

    def __init__(self, radius: float, inside: Inside | None = None) -> None:
        self.spacing = radius / HALF
        v, u = np.indices((2 * HALF + 1, 2 * HALF + 1)) - HALF
        weights = np.exp(-1.5 * (u**2 + v**2) / HALF**2) * (np.hypot(u, v) < HALF + 0.5)
        if inside:
            weights *= 0.2 + 0.8 * inside(u * self.spacing, v * self.spacing, 0.5)
        self._weights = (weights / weights.sum()).astype(np.float32)
        self._patch = np.empty((3, 2 * HALF + 1, 2 * HALF + 1), np.float32)

    def remember(self, frame: Frame, warp: Array) -> None:
        sample(frame, patch_matrix(warp, self.spacing, HALF), self._patch)

    def difference(self, frame: Frame, warp: Array) -> float:
        """How much the colours here differ from the remembered ones, as a share of how much those vary."""
        seen = sample(frame, patch_matrix(warp, self.spacing, HALF), np.empty_like(self._patch))
        mean = (self._patch * self._weights).sum((1, 2), keepdims=True)
        gap = seen - self._patch * ((seen * self._weights).sum() / (mean.sum() + 1e-20)).clip(0.5, 2)
        variance = ((self._patch - mean) ** 2 * self._weights).sum() + 1e-3 * (mean**2).sum()
        return float((gap**2 * self._weights).sum() / (variance + 1e-20))

    def scan(self, frame: Frame, warp: Array, reach: int, count: int) -> list[Array]:
        """`warp` moved to each of the `count` best places within `reach` samples. Near ones are favoured."""
        side, matrix = 2 * (reach + HALF) + 1, patch_matrix(warp, self.spacing, reach + HALF)
        costs = _costs(sample(frame, matrix, np.empty((3, side, side), np.float32)), self._patch, self._weights)
        starts = []
        for _ in range(count):
            column, row = _take_lowest(costs)
            starts.append(warp.copy())
            starts[-1][1:, 0] = matrix @ (column + HALF, row + HALF, 1)
        return starts


@kernel
def _costs(region: Array, patch: Array, weights: Array) -> Array:
    """The weighted squared difference at each place. Most of a change in mean brightness is forgiven."""
    size, side = patch.shape[1], region.shape[1]
    places = side - size + 1
    squares, sums = np.empty(places * side, np.float32), np.empty(places * side, np.float32)
    length = (places - 1) * side + places
    # Rows of places are taken as one long line, in two runs of 16 at a time.
    for block in range(0, length, 2 * LANES):
        start = min(block, length - 2 * LANES)
        first_sum = second_sum = first_square = second_square = splat(0.0)
        for colour in range(3):
            for y in range(size):
                for x in range(size):
                    weight, value = splat(weights[y, x]), splat(patch[colour, y, x])
                    at = (colour * side + y) * side + x + start
                    first, second = load(region, at) - value, load(region, at + LANES) - value
                    first_sum, second_sum = first_sum + weight * first, second_sum + weight * second
                    first_square += weight * first * first
                    second_square += weight * second * second
        store(sums, start, first_sum)
        store(sums, start + LANES, second_sum)
        store(squares, start, first_square)
        store(squares, start + LANES, second_square)
    costs, middle = np.empty((places, places), np.float32), (places - 1) / 2
    for y in range(places):
        for x in range(places):
            away = ((x - middle) * (x - middle) + (y - middle) * (y - middle)) / (middle * middle)
            at = y * side + x
            costs[y, x] = (squares[at] - 0.2 * sums[at] * sums[at] + 1e-12) * (1 + 0.6 * away)
    return costs


@kernel
def _take_lowest(costs: Array) -> tuple[int, int]:
    """The column and row of the lowest cost. Its neighbourhood is struck out."""
    size, row, column = len(costs), len(costs) // 2, len(costs) // 2
    for y in range(size):
        for x in range(size):
            if costs[y, x] < costs[row, column]:
                row, column = y, x
    for y in range(max(row - 3, 0), min(row + 4, size)):
        for x in range(max(column - 3, 0), min(column + 4, size)):
            costs[y, x] = np.inf
    return column, row
