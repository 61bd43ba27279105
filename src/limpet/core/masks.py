"""A target's pixels, in little room."""

from typing import NamedTuple

import numpy as np

from limpet.core.frame import Array


class Mask(NamedTuple):
    """Pixels in a window, as the lengths of their runs: row by row, background first."""

    x: int
    y: int
    width: int
    height: int
    runs: Array

    @classmethod
    def of(cls, pixels: Array, x: int = 0, y: int = 0) -> "Mask":
        """In the least window, from pixels whose first is at (x, y)."""
        rows, columns = np.flatnonzero(pixels.any(1)), np.flatnonzero(pixels.any(0))
        if not len(rows):
            return cls(0, 0, 0, 0, np.zeros(1, int))
        window = pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1].astype(bool)
        ends = np.r_[0, np.flatnonzero(np.diff(window.ravel(), prepend=False)), window.size]
        return cls(x + int(columns[0]), y + int(rows[0]), window.shape[1], window.shape[0], np.diff(ends))

    def pixels(self) -> Array:
        flat = np.repeat(np.arange(len(self.runs)) % 2 == 1, self.runs)
        return np.pad(flat, (0, self.width * self.height - len(flat))).reshape(self.height, self.width)

    def whole(self, width: int, height: int) -> Array:
        """Over all of a picture that holds it."""
        picture = np.zeros((height, width), bool)
        self.part_of(picture)[:] = self.pixels()
        return picture

    def part_of(self, picture: Array) -> Array:
        """The view of a picture that `pixels` lies over."""
        return picture[self.y : self.y + self.height, self.x : self.x + self.width]
