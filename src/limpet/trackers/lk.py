"""Lucas-Kanade from frame to frame."""

import math
from dataclasses import dataclass, replace

from limpet.core.estimate import Estimate, Status
from limpet.core.frame import Array, Frame
from limpet.core.shapes import Shape
from limpet.parts.cutout import Cutout, cut_out
from limpet.parts.kalman import MODELS, Kalman
from limpet.parts.smoothing import pyramid
from limpet.parts.sparse_flow import follow_point
from limpet.trackers.recipe import Recipe


@dataclass(kw_only=True)
class LucasKanade(Recipe):
    """Pyramidal Lucas-Kanade (Bouguet, 2001) with a forward-backward check (Kalal et al., ICPR 2010).

    It follows a point, or a box's centre, and drifts, since each frame is matched only to the last one that it held.
    """

    radius: int = 10
    """Of the square window, in pixels. More is steadier, but takes in more background."""
    levels: int = 3
    """Of the pyramid. Each doubles the motion that can be caught, and quadruples the pixels read."""
    tolerance: float = 1.0
    """The point is lost if tracking back misses its start by more pixels than this."""
    motion: str = "constant-velocity"
    """The Kalman model that says where to start."""

    def __post_init__(self) -> None:
        self.check_settings(radius=(2, 100), levels=(1, 6), tolerance=(0.001, 1000), motion=list(MODELS))

    def start(self, frame: Frame, shape: Shape) -> None:
        self._last = Estimate.marked(shape, frame.pixel_aspect)
        self._kalman = Kalman((self._last.x, self._last.y), self.motion)
        cutout, self._pyramid = self._around(frame, self._last.x, self._last.y)
        self._place = cutout.to_pixels(self._last.x, self._last.y)

    def step(self, frame: Frame) -> Estimate:
        guess = self._kalman.predict()
        cutout, pyramid = self._around(frame, *guess)
        place, correlation = follow_point(self._pyramid, pyramid, self._place, cutout.to_pixels(*guess), self.radius)
        x, y = cutout.to_picture(*place)
        # The way back starts as far off as the way there did, so that it is a test.
        back = self._place[0] + x - guess[0], self._place[1] + y - guess[1]
        miss = math.dist(follow_point(pyramid, self._pyramid, place, back, self.radius)[0], self._place)
        confidence = correlation**2 / (1 + (miss / self.tolerance) ** 2)
        if miss > self.tolerance or correlation < 0.7 or not frame.holds(x, y):
            self._kalman = Kalman((self._last.x, self._last.y), self.motion)
            return replace(self._last, confidence=min(confidence, 0.3), status=Status.LOST)
        self._kalman.correct(x, y)
        self._pyramid, self._place, last = pyramid, place, self._last
        self._last = Estimate(x, y, last.width, last.height, 0.0, confidence, Status.TRACKED, last.pixel_aspect)
        return self._last

    def _around(self, frame: Frame, x: float, y: float) -> tuple[Cutout, list[Array]]:
        reach = (self.radius + 5) * 2 ** (self.levels - 1)
        cutout = cut_out(frame, x, y, reach, reach)
        return cutout, pyramid(cutout.pixels, smallest=4, levels=self.levels)
