"""Size, angle and presence, from matching a template's cells to what is seen.

A small network looks at how well each template cell matches its neighbours in the picture, and says where the cell
went, how far to trust that, and whether the cell is visible. Weighted least squares turn those votes into a pose.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from limpet.core.frame import Array
from limpet.parts.alignment import solve
from limpet.parts.embedding import layer
from limpet.parts.jit import kernel
from limpet.parts.lanes import LANES, aligned_zeros, load, load_one, splat, store, total

GRID = 16
REACH = 2
PRIOR = np.diag([3.0, 3.0, 5.0, 5.0, 10.0]) + 150 * np.outer([0, 0, 1, -1, 0], [0, 0, 1, -1, 0])
"""The precision of no change. Width and height are tied together, since a change of aspect is the rarest."""


class Match(NamedTuple):
    dx: float
    dy: float
    """The shift in cells."""
    zoom: float
    widening: float
    """Logarithms."""
    turn: float
    """In radians."""
    presences: list[float]
    """For each template: the share of the target that is seen and looks like it."""


def new_template() -> Array:
    return aligned_zeros(GRID, GRID, LANES)


class Matcher:
    """The matching network with its buffers."""

    def __init__(self) -> None:
        self._inputs = aligned_zeros(GRID, GRID, 4 * LANES, dtype=np.int16)
        compare = layer("compare", self._inputs, padding=1)
        pool = layer("pool", compare.out, padding=1)
        refine = layer("refine", pool.out)
        self._layers = (compare, pool, refine, layer("verdict", refine.out, relu=False))

    def match(
        self, templates: Sequence[Array], seen: Array, inside: Array, focus: Array, radius: float, stretch: float
    ) -> Match:
        """Compare crops of detail features, (GRID, GRID, 16). The templates' votes add up, with a prior of no change.

        `inside` is the target's cover of the grid, `focus` the weight of each cell's vote, and `radius` half the
        target's mean side in cells. `stretch` is a cell's width over its height on screen.
        """
        precision, pose, presences = PRIOR.copy(), np.zeros(5), []
        for template in templates:
            _compare(template, seen, inside, self._inputs)
            for step in self._layers:
                step.run()
            presences.append(_tally(self._layers[-1].out, inside, focus, radius, stretch, precision, pose))
        solve(precision, pose)
        dx, dy, wider, taller, turn = pose.tolist()
        return Match(dx, dy, (wider + taller) / 2 / radius, (wider - taller) / 2 / radius, turn / radius, presences)


@kernel
def crop(
    features: Array, x: float, y: float, wider: float, taller: float, turn: float, rate: float, out: Array
) -> None:
    """Blend `rate` of the cells around (x, y) into `out`, on a grid that is stretched, and turned by `turn` radians."""
    rows, columns = features.shape[0], features.shape[1]
    cos, sin = math.cos(turn), math.sin(turn)
    for row in range(GRID):
        for column in range(GRID):
            u, v = (column - (GRID - 1) / 2) * wider, (row - (GRID - 1) / 2) * taller
            across, down = x + u * cos - v * sin, y + u * sin + v * cos
            across = min(across, columns - 1.001) if across > 0 else 0.0
            down = min(down, rows - 1.001) if down > 0 else 0.0
            at, to = (int(down) * columns + int(across)) * LANES, (row * GRID + column) * LANES
            right = splat(across - int(across))
            upper, lower = load(features, at), load(features, at + columns * LANES)
            upper += right * (load(features, at + LANES) - upper)
            lower += right * (load(features, at + (columns + 1) * LANES) - lower)
            value = upper + splat(down - int(down)) * (lower - upper)
            store(out, to, splat(1 - rate) * load(out, to) + splat(rate) * value)


@kernel
def similarity(template: Array, seen: Array, inside: Array) -> float:
    """The cosine between two crops, over the cells that are `inside`."""
    both = first = second = splat(0.0)
    for cell in range(GRID * GRID):
        a, b, weight = load(template, cell * LANES), load(seen, cell * LANES), load_one(inside, cell)
        both, first, second = both + weight * a * b, first + weight * a * a, second + weight * b * b
    return total(both) / math.sqrt(total(first) * total(second) + 1e-12)


@kernel
def _compare(template: Array, seen: Array, inside: Array, out: Array) -> None:
    """For each cell: its template features, its seen features, its match to 25 neighbours, and the target's cover."""
    span, costs = 2 * REACH + 1, np.zeros((GRID, 2 * LANES), np.float32)
    for row in range(GRID):
        for column in range(GRID):
            wanted = load(template, (row * GRID + column) * LANES)
            for y in range(span):
                for x in range(span):
                    down, across = row + y - REACH, column + x - REACH
                    there = 0 <= down < GRID and 0 <= across < GRID
                    cost = total(wanted * load(seen, (down * GRID + across) * LANES)) if there else np.float32(0)
                    costs[column, y * span + x] = cost
            costs[column, span * span] = inside[row, column]
        for column in range(GRID):
            at = (row * GRID + column) * LANES
            store(out, 4 * at, load(template, at))
            store(out, 4 * at + LANES, load(seen, at))
            store(out, 4 * at + 2 * LANES, load(costs, 2 * column * LANES))
            store(out, 4 * at + 3 * LANES, load(costs, (2 * column + 1) * LANES))


@kernel
def _tally(
    votes: Array, inside: Array, focus: Array, radius: float, stretch: float, precision: Array, pull: Array
) -> float:
    """Add each cell's shift in x and in y to the normal equations, and return the share of the target that is seen.

    The unknowns are x, y, log width, log height and angle, each as cells moved at the target's radius.
    """
    seen, area = 0.0, 0.0
    for row in range(GRID):
        for column in range(GRID):
            if focus[row, column] == 0:
                continue
            x, y = (column - (GRID - 1) / 2) / radius, (row - (GRID - 1) / 2) / radius
            for axis, slopes in enumerate(((1.0, x, -y / stretch), (1.0, y, x * stretch))):
                trust = focus[row, column] * math.exp(min(votes[row, column, 2 + axis], np.float32(8)) - np.float32(2))
                for i in range(3):
                    pull[min(2 * i + axis, 4)] += trust * slopes[i] * votes[row, column, axis]
                    for j in range(3):
                        precision[min(2 * i + axis, 4), min(2 * j + axis, 4)] += trust * slopes[i] * slopes[j]
            if inside[row, column] > 0:
                seen += inside[row, column] * focus[row, column] / (1 + math.exp(-votes[row, column, 4]))
                area += inside[row, column] * focus[row, column]
    return seen / area
