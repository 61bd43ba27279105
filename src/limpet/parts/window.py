"""A rotated box in the picture, and the patch grid that is laid over it."""

import math
from typing import NamedTuple

import numpy as np

from limpet.core.estimate import Estimate, Status, box_axes
from limpet.core.frame import Array
from limpet.core.shapes import Box, Shape


class Window(NamedTuple):
    """The target's pose. Places in a window are given in target sizes from its centre, along its own sides."""

    x: float
    y: float
    width: float
    height: float
    angle: float = 0.0
    pixel_aspect: float = 1.0

    @classmethod
    def on(cls, shape: Shape, pixel_aspect: float = 1.0, side: float = 1.0) -> "Window":
        """A box's own window, or a square of `side` pixels around a point."""
        if isinstance(shape, Box):
            return cls(*shape.centre, shape.width, shape.height, 0.0, pixel_aspect)
        return cls(*shape, side, side, 0.0, pixel_aspect)

    @property
    def side(self) -> float:
        """The geometric mean of the sides."""
        return math.sqrt(self.width * self.height)

    def padded(self, padding: float) -> tuple[float, float]:
        """In target sizes along each side: the target with `padding` times its mean side added."""
        return 1 + padding * self.side / self.width, 1 + padding * self.side / self.height

    def overlap(self, other: "Window") -> float:
        """Intersection over union, taking both as upright."""
        across = min((self.width + other.width) / 2 - abs(self.x - other.x), self.width, other.width)
        down = min((self.height + other.height) / 2 - abs(self.y - other.y), self.height, other.height)
        both = max(across, 0) * max(down, 0)
        return both / (self.width * self.height + other.width * other.height - both)

    def offset_of(self, x: float, y: float) -> tuple[float, float]:
        """A place in the picture as a place in this window: the inverse of `moved`."""
        xx, xy, yx, yy = box_axes(*self[2:])
        dx, dy, area = x - self.x, y - self.y, xx * yy - xy * yx
        return (yy * dx - xy * dy) / area, (xx * dy - yx * dx) / area

    def holds(self, x: float, y: float) -> bool:
        """Whether a place is inside, taking the window as upright."""
        return abs(x - self.x) < self.width / 2 and abs(y - self.y) < self.height / 2

    def at(self, x: float, y: float) -> "Window":
        return Window(x, y, *self[2:])

    def moved(self, across: float, down: float) -> "Window":
        xx, xy, yx, yy = box_axes(*self[2:])
        return self.at(self.x + xx * across + xy * down, self.y + yx * across + yy * down)

    def reshaped(self, wider: float, taller: float, turn: float = 0.0) -> "Window":
        """With its sides multiplied, and turned by `turn` degrees."""
        return Window(self.x, self.y, self.width * wider, self.height * taller, self.angle + turn, self.pixel_aspect)

    def kept_in(self, width: int, height: int) -> "Window":
        """With its centre in a picture of this size, and sides of at least a pixel that are not far beyond it."""
        longest = 1.5 * max(width, height)
        x, y = min(max(self.x, -0.5), width - 0.5), min(max(self.y, -0.5), height - 0.5)
        return Window(x, y, min(max(self.width, 1), longest), min(max(self.height, 1), longest), *self[4:])

    def matrix(self, target: tuple[float, float], centre: float) -> Array:
        """(2, 3) from patch to picture, for a patch that shows the target `target` pixels large at (centre, centre)."""
        xx, xy, yx, yy = box_axes(self.width / target[0], self.height / target[1], self.angle, self.pixel_aspect)
        return np.array([[xx, xy, self.x - (xx + xy) * centre], [yx, yy, self.y - (yx + yy) * centre]])

    def estimate(self, confidence: float, status: Status = Status.TRACKED) -> Estimate:
        return Estimate(*self[:5], confidence, status, self.pixel_aspect)


class Guess(NamedTuple):
    window: Window
    score: float
    """0 for nothing, and more for a better fit."""
