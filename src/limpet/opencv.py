"""A stand-in for OpenCV's trackers: `limpet.opencv.Tracker()` where a program had `cv2.TrackerCSRT_create()`.

This module imports neither OpenCV nor PyAV.
"""

from collections.abc import Sequence
from typing import Any

from limpet.core.estimate import Estimate, Status
from limpet.core.frame import Array, Frame
from limpet.core.shapes import as_shape
from limpet.run.registry import create


class Tracker:
    """Any of limpet's box trackers, on BGR or grey images, with OpenCV's calls."""

    def __init__(self, name: str = "default", **settings: Any) -> None:
        self._tracker = create(name, **settings)
        self.estimate: Estimate | None = None
        """The last result in full: fractions of a pixel, angle and status."""

    @classmethod
    def create(cls, name: str = "default", **settings: Any) -> "Tracker":
        return cls(name, **settings)

    def init(self, image: Array, boundingBox: Sequence[float]) -> bool:
        """Start on the box (x, y, width, height). Returns True, as tutorials that test the result expect."""
        box = as_shape(boundingBox)
        self._tracker.init(Frame.of(image, bgr=True), box)
        self.estimate = Estimate.marked(box)
        return True

    def update(self, image: Array) -> tuple[bool, tuple[int, int, int, int]]:
        """`(True, box)` in whole pixels, or `(False, (0, 0, 0, 0))` while the target is lost."""
        self.estimate = self._tracker.update(Frame.of(image, bgr=True))
        if self.estimate.status is Status.LOST:
            return False, (0, 0, 0, 0)
        x, y, width, height = map(round, self.estimate.box)
        return True, (x, y, width, height)

    def getTrackingScore(self) -> float:
        """The last confidence, from 0 to 1."""
        return self.estimate.confidence if self.estimate else 0.0
