"""What a tracker says about one target on one frame."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np

from limpet.core.frame import Array
from limpet.core.shapes import Box, Shape


class Status(StrEnum):
    MARKED = "marked"
    """Given by the user."""
    TRACKED = "tracked"
    LOST = "lost"
    FILLED = "filled"
    """Interpolated on request."""


@dataclass(frozen=True, slots=True)
class Estimate:
    """A target's place. When it is lost, the place is the tracker's best guess, and no table records it."""

    x: float
    y: float
    """The point, or the box's centre."""
    width: float
    height: float
    """The sides of the rotated box; 0 for a point."""
    angle: float
    """Degrees, clockwise on screen, unwrapped."""
    confidence: float
    """From 0 to 1, on one scale for all clips."""
    status: Status
    pixel_aspect: float = field(default=1.0, repr=False)
    """A pixel's width over its height. Boxes turn on screen, so their corners depend on it."""
    mask: Array | None = field(default=None, repr=False, compare=False)
    """From trackers that segment: (height, width) bool, over the whole picture."""

    @classmethod
    def marked(cls, shape: Shape, pixel_aspect: float = 1.0) -> "Estimate":
        x, y, width, height = (*shape.centre, shape.width, shape.height) if isinstance(shape, Box) else (*shape, 0, 0)
        return cls(x, y, width, height, 0.0, 1.0, Status.MARKED, pixel_aspect)

    @property
    def corners(self) -> Array:
        """(4, 2): the rotated box's outline, clockwise from the corner that began at the top left."""
        sides = np.reshape(box_axes(self.width, self.height, self.angle, self.pixel_aspect), (2, 2))
        return np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) @ sides.T / 2 + (self.x, self.y)

    @property
    def box(self) -> Box:
        """The upright box around the ellipse inscribed in the rotated box."""
        return Box.around(
            self.x, self.y, *map(float, upright_sides(self.width, self.height, self.angle, self.pixel_aspect))
        )


def upright_sides(width: Any, height: Any, angle: Any, pixel_aspect: float) -> tuple[Any, Any]:
    """The sides of `Estimate.box`, for numbers or arrays."""
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    return np.hypot(width * cos, height * sin / pixel_aspect), np.hypot(width * sin * pixel_aspect, height * cos)


def box_axes(width: float, height: float, angle: float, pixel_aspect: float) -> tuple[float, float, float, float]:
    """The rows of the 2x2 matrix whose columns are a rotated box's top and left sides, in stored pixels."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return width * cos, -height * sin / pixel_aspect, width * sin * pixel_aspect, height * cos
