"""The target's colours, on the cells of a correlation filter."""

import numpy as np

from limpet.core.frame import Array
from limpet.parts.colours import bin_colours, colour_chances, colour_response, count_colours, new_histograms
from limpet.parts.correlation.cells import Cells
from limpet.parts.smoothing import blurred

LEAST_MASK = 0.15
"""A mask that keeps less than this share of the box is not believed."""


class Palette:
    """It reads the patch of the last sample that `cells` took."""

    def __init__(self, cells: Cells) -> None:
        self._cells, self._histograms = cells, new_histograms()
        self._size, self._patch = (2 * cells.target[0], 2 * cells.target[1]), np.empty(0)
        self.learn(1.0)

    def respond(self) -> Array:
        """At each cell: the mean chance that a pixel is the target's, in a box of the target's size."""
        response = np.empty((self._cells.count,) * 2, np.float32)
        colour_response(self._bins(), self._histograms, *self._size, response)
        return response

    def chances(self, shape: tuple[int, ...]) -> Array:
        """For the cells of this `shape` around the target: the chance that each is the target's, by its colour."""
        smooth = blurred(colour_chances(self._histograms)[self._bins()], 1.0)
        columns, rows = (
            (round(middle) + 2 * (np.arange(count) - count // 2)).clip(0, len(smooth) - 1)
            for middle, count in zip(self._place(), shape[::-1], strict=True)
        )
        return smooth[rows[:, None], columns]

    def learn(self, rate: float) -> None:
        count_colours(self._bins(), *self._place(), *self._size, rate, self._histograms)

    def _place(self) -> tuple[float, float]:
        x, y = self._cells.place_in_patch()
        return self._cells.count + 2 * x, self._cells.count + 2 * y

    def _bins(self) -> Array:
        if self._patch is not self._cells.patch:
            self._patch, self._binned = self._cells.patch, np.empty((2 * self._cells.count + 2,) * 2, np.int32)
            bin_colours(self._patch, 1.0, 0.0, 2, 2, self._binned)
        return self._binned


def reliability_mask(chances: Array, box: Array) -> Array:
    """The cells of the `box` that are more likely the target than not, given a prior that is highest in its middle."""
    down, across = (np.linspace(-1, 1, count + 2, dtype=np.float32)[1:-1] ** 2 for count in box.shape)
    prior = (1 - (down[:, None] + across) / 2).clip(0.5, 0.9)
    mask = box * (chances * prior > (1 - chances) * (1 - prior))
    return mask if mask.sum() > LEAST_MASK * box.sum() else box
