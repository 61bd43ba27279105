"""HOG descriptors of many boxes near a window, all cut from one map of cells."""

import numpy as np

from limpet.core.frame import Array, Frame
from limpet.parts.hog import CELL, RIM, hog
from limpet.parts.jit import kernel
from limpet.parts.lanes import LANES, load, splat, store, total
from limpet.parts.lens import Lens
from limpet.parts.window import Window

CELLS, PADDING, GRID, COLOUR = 31, 2.6, 6, 0.25
"""The map's side; its background in target sizes; and the cells along each side of a descriptor."""


class Candidates:
    """Boxes are (n, 4): x, y, width and height in the pixels of `lens`."""

    def __init__(self, frame: Frame, window: Window) -> None:
        self.lens = Lens(frame, CELL * CELLS + RIM, window.padded(PADDING))
        self.middle = np.array([[self.lens.middle, self.lens.middle, *self.lens.target]])
        """The box of the window that was looked at."""

    def look(self, frame: Frame, window: Window) -> None:
        self._cells = hog(self.lens.take(frame, window), COLOUR)

    def describe(self, boxes: Array) -> Array:
        """(n, length), each with a mean of 0 and a length of 1."""
        return describe(self._cells, boxes, GRID)

    def overlaps(self, boxes: Array) -> Array:
        """With `middle`."""
        window = Window(*self.middle[0])
        return np.array([window.overlap(Window(*box)) for box in boxes.tolist()])


def describe(cells: Array, boxes: Array, grid: int) -> Array:
    """Each box, in the pixels of a square map's patch, as `grid` by `grid` cells with a mean of 0 and a length of 1."""
    return _describe(cells, boxes / CELL - (1, 1, 0, 0), grid)


@kernel
def _describe(cells: Array, boxes: Array, grid: int) -> Array:
    side, channels, length = len(cells), cells.shape[2], grid * grid * cells.shape[2]
    out = np.empty((len(boxes), length), np.float32)
    for n in range(len(boxes)):
        sums, squares, to = splat(0.0), splat(0.0), n * length
        for row in range(grid):
            y = boxes[n, 1] + ((row + 0.5) / grid - 0.5) * boxes[n, 3]
            y = min(y, side - 1.001) if y > 0 else 0.0
            for column in range(grid):
                x = boxes[n, 0] + ((column + 0.5) / grid - 0.5) * boxes[n, 2]
                x = min(x, side - 1.001) if x > 0 else 0.0
                first, across, down = (int(y) * side + int(x)) * channels, splat(x - int(x)), splat(y - int(y))
                for at in range(first, first + channels, LANES):
                    upper, lower = load(cells, at), load(cells, at + side * channels)
                    upper += across * (load(cells, at + channels) - upper)
                    lower += across * (load(cells, at + (side + 1) * channels) - lower)
                    value = upper + down * (lower - upper)
                    store(out, to, value)
                    sums, squares, to = sums + value, squares + value * value, to + LANES
        mean = total(sums) / length
        scale = splat(1 / np.sqrt(abs(total(squares) - length * mean * mean) + 1e-3))
        for at in range(n * length, to, LANES):
            store(out, at, (load(out, at) - splat(mean)) * scale)
    return out
