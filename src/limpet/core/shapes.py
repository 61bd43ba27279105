"""What a user marks. Coordinates are stored pixels of the upright picture, the first pixel's centre at (0, 0)."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

from limpet.core.errors import MarkError
from limpet.core.limits import MIN_BOX_SIDE

BOX_FORM = "give the left, top, width and height in pixels (x,y,w,h), not two corners"
LANDMARKS = ("eye_left", "eye_right", "nose", "mouth_left", "mouth_right")
"""Of a face: the outer corners of its eyes, and so on, with left as seen in the picture."""


class Point(NamedTuple):
    """A place in the picture: x to the right, y down."""

    x: float
    y: float

    def check(self, width: int, height: int) -> None:
        """Raise `MarkError` unless the point lies in a picture of this size."""
        if not (-0.5 <= self.x <= width - 0.5 and -0.5 <= self.y <= height - 0.5):
            raise MarkError(
                f"The point {self.x:g},{self.y:g} is outside the {width}x{height} picture; "
                "give x,y in pixels from the top left corner."
            )


class Box(NamedTuple):
    """An upright rectangle whose first pixel is (x, y)."""

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def around(cls, x: float, y: float, width: float, height: float) -> "Box":
        """The box with this centre and size."""
        return cls(x - (width - 1) / 2, y - (height - 1) / 2, width, height)

    @property
    def centre(self) -> Point:
        return Point(self.x + (self.width - 1) / 2, self.y + (self.height - 1) / 2)

    def share_inside(self, width: int, height: int) -> float:
        """The share of the box's area that lies in a picture of this size."""
        across = min(self.x + self.width, width) - max(self.x, 0)
        down = min(self.y + self.height, height) - max(self.y, 0)
        return max(across, 0) * max(down, 0) / (self.width * self.height)

    def check(self, width: int, height: int) -> None:
        """Raise `MarkError` unless the box can be tracked in a picture of this size."""
        name = "The box " + ",".join(f"{value:g}" for value in self)
        if not all(map(math.isfinite, self)) or min(self.width, self.height) <= 0:
            raise MarkError(f"{name} has no size; {BOX_FORM}.")
        if min(self.width, self.height) < MIN_BOX_SIDE:
            raise MarkError(f"{name} has a side under the limit of {MIN_BOX_SIDE} pixels; {BOX_FORM}.")
        inside = self.share_inside(width, height)
        # Read as corners it would fit, and read as a size it hangs far out of the picture.
        corners = 0 <= self.x < self.width <= width and 0 <= self.y < self.height <= height
        if inside < (0.75 if corners else 0.2):
            raise MarkError(f"{name} lies {1 - inside:.0%} outside the {width}x{height} picture; {BOX_FORM}.")


Shape = Point | Box


@dataclass(frozen=True)
class Face:
    """The face that is nearest to `near`; without that, every face that comes into view."""

    near: Point | None = None

    def __post_init__(self) -> None:
        near = None if self.near is None else as_shape(self.near)
        object.__setattr__(self, "near", near.centre if isinstance(near, Box) else near)

    def check(self, width: int, height: int) -> None:
        if self.near:
            self.near.check(width, height)


@dataclass(frozen=True)
class Mark:
    """Where a target is on one frame. A shape of None ends the target: that frame is the first without it."""

    shape: Shape | Face | None
    frame: int = 0

    def __post_init__(self) -> None:
        if not isinstance(self.frame, Integral) or self.frame < 0:
            raise MarkError(f"A mark's frame must be a whole number from 0, not {self.frame!r}.")
        object.__setattr__(self, "frame", int(self.frame))
        if self.shape is not None and not isinstance(self.shape, Face):
            object.__setattr__(self, "shape", as_shape(self.shape))


def as_shape(shape: object) -> Shape:
    """A `Point` or `Box` of plain floats, from one or from two or four numbers."""
    try:
        values = [] if isinstance(shape, str) else [float(value) for value in shape]  # type: ignore[attr-defined]
    except (TypeError, ValueError):
        values = []
    if len(values) not in (2, 4):
        raise MarkError(f"{shape!r} is not a target; use limpet.Box(x, y, width, height) or limpet.Point(x, y).")
    return Point(*values) if len(values) == 2 else Box(*values)
