"""OpenCV's and dlib's trackers, as `opencv:NAME` and `dlib`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from limpet.core.errors import LimpetError
from limpet.core.estimate import Estimate, Status
from limpet.core.frame import Array, Frame
from limpet.core.shapes import Box, Shape

DLIB_LOST_UNDER = 7.0
"""The peak-to-sidelobe ratio under which dlib's tracker is taken to be lost."""


def _box(shape: Shape) -> Box:
    if not isinstance(shape, Box):
        raise LimpetError("OpenCV's and dlib's trackers take only boxes; add --window SIDE to put one around a point.")
    return shape


class OpenCV:
    """Settings are the fields of the tracker's `Params`, such as NanoTrack's `backbone` and `neckhead` files."""

    def __init__(self, method: str, **settings: Any) -> None:
        import cv2

        cv2.setNumThreads(1)
        kinds = {
            name.removeprefix("Tracker").removesuffix("_create").lower(): (home, name.removesuffix("_create"))
            for home in filter(None, (getattr(cv2, "legacy", None), cv2))
            for name in dir(home)
            if name.startswith("Tracker") and name.endswith("_create")
        }
        if method.lower() not in kinds:
            raise LimpetError(f"This OpenCV has the trackers {', '.join(kinds)}; its contrib build has the most.")
        home, kind = kinds[method.lower()]
        arguments = [getattr(home, f"{kind}_Params")()] if settings else []
        for name, value in settings.items():
            setattr(arguments[0], name, value)
        self._create: Callable[[], Any] = lambda: getattr(home, f"{kind}_create")(*arguments)

    @staticmethod
    def prepare(frame: Frame) -> Array:
        return np.ascontiguousarray(frame.rgb()[..., ::-1])

    def init(self, picture: Array, shape: Shape) -> None:
        self._tracker = self._create()
        self._tracker.init(picture, tuple(round(value) for value in _box(shape)))

    def update(self, picture: Array) -> Any:
        return self._tracker.update(picture)


class Dlib:
    def __init__(self, method: str) -> None:
        import dlib

        self._dlib = dlib

    def init(self, picture: Array, shape: Shape) -> None:
        x, y, width, height = _box(shape)
        self._tracker = self._dlib.correlation_tracker()
        self._tracker.start_track(picture, self._dlib.drectangle(x, y, x + width - 1, y + height - 1))

    def update(self, picture: Array) -> Estimate:
        ratio, place = self._tracker.update(picture), self._tracker.get_position()
        status = Status.TRACKED if ratio >= DLIB_LOST_UNDER else Status.LOST
        box = Box(place.left(), place.top(), place.width(), place.height())
        return Estimate(*box.centre, box.width, box.height, 0.0, ratio / (ratio + DLIB_LOST_UNDER), status)
