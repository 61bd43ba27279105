"""Lucas-Kanade from frame to frame."""

from dataclasses import dataclass, replace

import numpy as np

from limpet.core.estimate import Estimate, Status
from limpet.core.frame import Frame
from limpet.core.shapes import Shape
from limpet.parts.flock import Flock
from limpet.parts.kalman import MODELS, Kalman
from limpet.parts.lens import Lens
from limpet.parts.sparse_flow import BLOCK
from limpet.parts.window import Window
from limpet.trackers.recipe import Recipe, check_settings


@dataclass(kw_only=True)
class LucasKanade(Recipe):
    """Pyramidal Lucas-Kanade (Bouguet, 2001) with a forward-backward check (Kalal et al., ICPR 2010).

    It follows a point, or a box's centre, and drifts, since each frame is matched only to the last one that it held.
    """

    radius: int = 10
    """Of the square window, in pixels, rounded up to even. More is steadier, but takes in more background."""
    levels: int = 3
    """Of the pyramid. Each doubles the motion that can be caught, and quadruples the pixels read."""
    tolerance: float = 1.0
    """The point is lost if tracking back misses its start by more pixels than this."""
    motion: str = "constant-velocity"
    """The Kalman model that says where to start."""

    def __post_init__(self) -> None:
        check_settings(self, radius=(2, 100), levels=(1, 6), tolerance=(0.001, 1000), motion=list(MODELS))

    def start(self, frame: Frame, shape: Shape) -> None:
        self._last = Estimate.marked(shape, frame.pixel_aspect)
        self._kalman = Kalman((self._last.x, self._last.y), self.motion)
        pixels = (2 * self.radius + 8) * 2 ** (self.levels - 1) + 1
        self._flock = Flock(Lens(frame, pixels, (pixels, pixels), 1), self.levels, -(-2 * self.radius // BLOCK) * BLOCK)
        self._look(frame, self._last.x, self._last.y)
        self._flock.keep()

    def step(self, frame: Frame) -> Estimate:
        last, (expected_x, expected_y) = self._last, self._kalman.predict()
        self._look(frame, expected_x, expected_y)
        found = self._flock.follow(np.array([[last.x, last.y]]), (expected_x - last.x, expected_y - last.y))
        (x, y), correlation, miss = (values[0].tolist() for values in found)
        confidence = correlation**2 / (1 + (miss / self.tolerance) ** 2)
        if miss > self.tolerance or correlation < 0.7 or not frame.holds(x, y):
            self._kalman = Kalman((last.x, last.y), self.motion)
            return replace(last, confidence=min(confidence, 0.3), status=Status.LOST)
        self._kalman.correct(x, y)
        self._flock.keep()
        self._last = Estimate(x, y, last.width, last.height, 0.0, confidence, Status.TRACKED, last.pixel_aspect)
        return self._last

    def _look(self, frame: Frame, x: float, y: float) -> None:
        """On whole pixels, so that the patch is not blurred."""
        self._flock.look(frame, Window(round(x), round(y), 1.0, 1.0))
