"""Trackers from elsewhere."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from limpet.core.estimate import Estimate, Status
from limpet.core.frame import Frame
from limpet.core.limits import MIN_BOX_SIDE
from limpet.core.shapes import Box, Point, Shape, as_shape
from limpet.trackers.recipe import Recipe


@dataclass
class Adapter:
    """Any object with `init` and `update`, which may answer with an Estimate, a box, a point, (found, box) or None."""

    tracker: Any
    prepare: Callable[[Frame], Any]
    """Makes the picture that the tracker wants, which is not part of its time."""
    convert: Callable[[Shape], Any] = lambda shape: shape

    @classmethod
    def of(cls, tracker: Any) -> "Adapter":
        """limpet's own get Frames, got10k's get Pillow images, and others RGB arrays unless they can `prepare` one."""
        if isinstance(tracker, Recipe):
            return cls(tracker, Frame.of)
        if any(base.__module__.startswith("got10k.") for base in type(tracker).__mro__):
            from PIL import Image

            return cls(tracker, lambda frame: Image.fromarray(frame.rgb()), np.array)
        return cls(tracker, getattr(tracker, "prepare", Frame.rgb))

    def init(self, picture: Any, shape: Shape) -> None:
        self._last = Estimate.marked(shape)
        self.tracker.init(picture, self.convert(shape))

    def update(self, picture: Any) -> Estimate:
        answer = self.tracker.update(picture)
        if not isinstance(answer, Estimate):
            if isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[0], bool | np.bool_):
                answer = answer[1] if answer[0] else None
            shape = None if answer is None else as_shape(answer)
            lost = shape is None or not math.isfinite(sum(shape))
            answer = (
                replace(self._last, confidence=0.0, status=Status.LOST)
                if shape is None or lost
                else replace(Estimate.marked(shape), status=Status.TRACKED)
            )
        self._last = answer
        return answer


def fitted(shape: Shape, width: int, height: int) -> Shape:
    """A shape as a mark: where it is tiny or hangs far out of the picture, the part that a user could mark."""
    if isinstance(shape, Point) or (shape.share_inside(width, height) >= 0.75 and min(shape[2:]) >= MIN_BOX_SIDE):
        return shape
    low = np.clip(shape[:2], 0, (width - MIN_BOX_SIDE, height - MIN_BOX_SIDE))
    high = np.clip(np.add(shape[:2], shape[2:]), low + MIN_BOX_SIDE, (width, height))
    return Box(*low.tolist(), *np.maximum(high - low, MIN_BOX_SIDE).tolist())
