"""A filter that is learned online to answer 1 on the target and at most 0 elsewhere.

The loss and the optimiser are those of DiMP (Bhat et al., ICCV 2019): squared error near the target, a hinge on the
background, and steepest descent with the exact step length. Here the filter is the size of the target, and each step
sees one sample, so learning costs the same on every frame.
"""

import copy
import math

import numpy as np

from limpet.core.frame import Array
from limpet.parts.jit import kernel
from limpet.parts.lanes import LANES, aligned_copy, aligned_zeros, load, splat, store, total
from limpet.parts.products import TILE, add_products, new_tile

SHARPNESS = 7.0
"""The target's mean side over the deviation of the wanted peak."""


def box_cover(target: tuple[float, float], columns: int, rows: int) -> Array:
    """(rows, columns): the share of each cell that a centred box of `target` cells covers."""
    across, down = (
        (side / 2 + 0.5 - abs(np.arange(count) - (count - 1) / 2)).clip(0, 1)
        for side, count in zip(target, (columns, rows), strict=True)
    )
    return np.outer(down, across).astype(np.float32)


class Discriminant:
    """`target` is the target's width and height in cells. Features are (rows, columns, 16).

    A response leaves out `border` cells on each side of the features, so its cell (0, 0) is their (border, border).
    """

    def __init__(self, target: tuple[float, float], border: int) -> None:
        columns, rows = (2 * min(math.ceil(side / 2 - 0.6), border) + 1 for side in target)
        self._support = box_cover(target, columns, rows)
        self._border = border
        self._sigma = math.sqrt(target[0] * target[1]) / SHARPNESS
        self.weights = aligned_zeros(rows, columns, LANES)
        self._direction = aligned_zeros(rows, columns, LANES)

    def copy(self) -> "Discriminant":
        twin = copy.copy(self)
        twin.weights = aligned_copy(self.weights)
        return twin

    def respond(self, features: Array) -> Array:
        return _correlate(features, self.weights, self._border)

    def best_around(self, features: Array, x: int, y: int) -> float:
        """The highest response within a cell of (x, y)."""
        return max(map(max, self.respond(features[y - 1 : y + 2 + 2 * self._border])[:, x - 1 : x + 2].tolist()))

    def learn(self, features: Array, x: float, y: float, rate: float = 1.0, response: Array | None = None) -> None:
        """Go `rate` of the best step on a sample with the target at (x, y) of its response, if that is known."""
        response = self.respond(features) if response is None else response
        direction, border = self._direction, self._border
        error = _descent(features, response, float(x), float(y), self._sigma, self._support, border, direction)
        _advance(self.weights, direction, _correlate(features, direction, border), error, rate)


@kernel
def _correlate(features: Array, weights: Array, border: int) -> Array:
    """A tile of neighbouring responses at a time."""
    rows, columns, width = weights.shape[0], weights.shape[1], features.shape[1]
    response = np.empty((len(features) - 2 * border, width - 2 * border), np.float32)
    for y in range(response.shape[0]):
        for tile in range(0, response.shape[1], TILE):
            x = min(tile, response.shape[1] - TILE)
            sums = new_tile()
            for row in range(rows):
                start = (y + border + row - rows // 2) * width + x + border - columns // 2
                for column in range(columns):
                    tap, at = row * columns + column, start + column
                    sums = add_products(sums, weights, tap * LANES, features, at * LANES, LANES)
            for cell in range(TILE):
                response[y, x + cell] = total(sums[cell])
    return response


@kernel
def _descent(
    features: Array,
    response: Array,
    target_x: float,
    target_y: float,
    sigma: float,
    support: Array,
    border: int,
    direction: Array,
) -> Array:
    """The residuals, most of which the hinge leaves 0. Fills `direction` with the loss's gradient."""
    error = np.empty_like(response)
    rows, columns, width = support.shape[0], support.shape[1], features.shape[1]
    for at in range(0, direction.size, LANES):
        store(direction, at, splat(0.0))
    for y in range(response.shape[0]):
        for x in range(response.shape[1]):
            spread = ((x - target_x) * (x - target_x) + (y - target_y) * (y - target_y)) / (2 * sigma * sigma)
            error[y, x] = response[y, x] - math.exp(-spread) if spread < 3 else max(response[y, x], 0.0)
            if error[y, x] == 0:
                continue
            pull = splat(error[y, x])
            for row in range(rows):
                start = (y + border + row - rows // 2) * width + x + border - columns // 2
                for column in range(columns):
                    at = (row * columns + column) * LANES
                    store(direction, at, load(direction, at) + pull * load(features, (start + column) * LANES))
    for row in range(rows):
        for column in range(columns):
            at = (row * columns + column) * LANES
            store(direction, at, load(direction, at) * splat(support[row, column]))
    return error


@kernel
def _advance(weights: Array, direction: Array, effect: Array, error: Array, rate: float) -> None:
    """Step along `direction`, whose own response is `effect`, by `rate` of the length that minimises the error."""
    slope, bend = 0.0, 1e-9
    for y in range(error.shape[0]):
        for x in range(error.shape[1]):
            slope += effect[y, x] * error[y, x]
            if error[y, x] != 0 or effect[y, x] < 0:
                bend += effect[y, x] * effect[y, x]
    length = splat(rate * slope / bend)
    for at in range(0, weights.size, LANES):
        store(weights, at, load(weights, at) - length * load(direction, at))
