"""The box tracker's features, standing by for a point whose look changes too much to align."""

import numpy as np

from limpet.core.frame import Array, Frame
from limpet.parts.appearance import Appearance
from limpet.parts.sampling import sample
from limpet.parts.warps import point_window
from limpet.parts.window import Window

BOX = 4.5
"""The side of the box around a point, in radii of its narrowest window."""
SIDE, PICTURE = 32, 116
"""The box and the kept picture around it, in that picture's pixels."""
LEARN = 0.3
"""The confidence from which it learns."""


class Understudy:
    """Keeps a small picture of the mark, and learns from it only if it is ever called on.

    Windows given and returned are the point's own, whose sides are one template step.
    """

    def __init__(self, frame: Frame, window: Window, radius: float) -> None:
        self._steps = BOX * radius
        matrix = window.reshaped(self._steps, self._steps).matrix((SIDE, SIDE), (PICTURE - 1) / 2)
        self._picture = sample(frame, matrix, np.empty((3, PICTURE, PICTURE), np.float32))
        self._appearance: Appearance | None = None

    def find(self, frame: Frame, expected: Window, least: float) -> tuple[Window, float] | None:
        """The point's window near the expected one, and the confidence, if that is over `least`."""
        if self._appearance is None:
            marked = Window((PICTURE - 1) / 2, (PICTURE - 1) / 2, SIDE, SIDE)
            self._appearance = Appearance(Frame.of(self._picture.transpose(1, 2, 0)), marked)
        sighting = self._appearance.look(frame, point_window(expected, expected.side * self._steps))
        found = sighting.window
        if sighting.confidence < least or not frame.holds(*found[:2]):
            return None
        if sighting.confidence > LEARN:
            self._appearance.learn(sighting, 0.1)
        step = min(max(found.side / self._steps, 0.2), 100)
        return point_window(found, step), sighting.confidence

    def agrees(self, window: Window, warp: Array) -> bool:
        """Whether a warp's centre is as near to what `find` gave as that can tell."""
        return window.reshaped(0.15 * self._steps, 0.15 * self._steps).holds(warp[1, 0], warp[2, 0])
