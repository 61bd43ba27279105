"""Face trackers by name, and their landmarks as targets."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from limpet.core.errors import LimpetError
from limpet.core.tracker import Tracker
from limpet.faces import ert
from limpet.faces.landmarkers import Landmarker, Regressed, Separate
from limpet.faces.tracker import FaceTracker
from limpet.run.registry import build, create

WINDOWS = {
    "kcf": (0.543, 0.543, 0.455, 0.477, 0.477),
    "dsst": (0.557, 0.557, 0.375, 0.511, 0.511),
    "struck": (0.581, 0.581, 0.395, 0.711, 0.711),
    "lk": (0.326,) * 5,
}
"""Each landmark's window in eye distances, as found best on 300-VW. Other trackers get those of `kcf`."""


def face_tracker(name: str, settings: Mapping[str, Any], live: bool) -> FaceTracker:
    """`name` is "default", "ert", or any point tracker, which then follows each landmark by itself."""
    tracker: FaceTracker = build(FaceTracker, "for faces", {"live": live, **settings})
    if name != "default":
        if tracker.landmarker:
            raise LimpetError("Give either a tracker's name or a landmarker for a face, not both.")
        tracker.landmarker = landmarker(name, tracker.model)
    return tracker


def landmarker(name: str, model: str = "", zoom: float = 1.0) -> Callable[[], Landmarker]:
    """`zoom` multiplies the windows."""
    if name == "ert":
        return functools.partial(Regressed, ert.load(model or None))
    has_window = hasattr(create(name), "window")

    def make(number: int, eyes: float) -> Tracker:
        side = min(max(zoom * WINDOWS.get(name, WINDOWS["kcf"])[number] * eyes, 4), 200)
        return create(name, **({"radius": round(side / 2)} if name == "lk" else {"window": side} if has_window else {}))

    return functools.partial(Separate, make)
