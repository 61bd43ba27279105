"""Trackers by name: limpet's, OpenCV's, dlib's and the user's own, all behind one interface."""

import importlib
import importlib.metadata
import importlib.util
import math
import os
import re
import sys
from ast import literal_eval
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from limpet.core.errors import LimpetError
from limpet.core.estimate import Estimate, Status
from limpet.core.frame import Frame
from limpet.core.limits import MIN_BOX_SIDE
from limpet.core.shapes import Box, Point, Shape, as_shape
from limpet.run.registry import TRACKERS, create
from limpet.run.stamps import code_stamp, stamp

ENTRY_POINTS = "limpet.trackers"
PEERS = {"opencv": ("OpenCV", "cv2"), "dlib": ("Dlib", "dlib")}
"""The class in `peers.py`, and the module that it needs."""

_warm: set[str] = set()


@dataclass(frozen=True)
class Contender:
    """A tracker as the user names it: `NAME[,SETTING=VALUE...]`."""

    label: str
    name: str
    settings: dict[str, str] = field(default_factory=dict)
    search_path: str = field(default_factory=os.getcwd)
    """Where the user's own module may lie."""

    @classmethod
    def of(cls, text: str) -> "Contender":
        name, *pairs = (part.strip() for part in text.split(","))
        if not all("=" in pair for pair in pairs):
            raise LimpetError(f"The tracker {text} cannot be read; write it as NAME or NAME,SETTING=VALUE.")
        return cls(",".join([name, *pairs]), name, dict(pair.split("=", 1) for pair in pairs))

    @property
    def folder(self) -> str:
        return re.sub(r"[^\w-]+", "-", self.label).strip("-")

    def stamp(self) -> str:
        """Changes with the settings and the code. A tracker that is not there is refused, without importing it."""
        place = self._place()
        if place is None:
            create(self.name, **self.settings)
            return stamp(self.label, code_stamp("limpet"))
        peer = PEERS.get(self.name.partition(":")[0])
        module = peer[1] if peer else place.partition(":")[0].partition(".")[0]
        if not module.isidentifier() or not importlib.util.find_spec(module):
            raise LimpetError(f"The tracker {self.name} needs the module {module!r}, which is not found; install it.")
        return stamp(self.label, place, code_stamp(module))

    def create(self) -> "Adapter":
        place = self._place()
        if place is None:
            if self.label not in _warm:
                _warm.add(self.label)
                _load_kernels(lambda: create(self.name, **self.settings))
            return Adapter(create(self.name, **self.settings), lambda frame: frame)
        module, _, name = place.partition(":")
        kind = getattr(importlib.import_module(module), name)
        family, _, method = self.name.partition(":")
        settings = {key: _literal(value) for key, value in self.settings.items()}
        tracker = kind(method, **settings) if family in PEERS else kind(**settings)
        if any(base.__module__.startswith("got10k.") for base in type(tracker).__mro__):
            from PIL import Image

            return Adapter(tracker, lambda frame: Image.fromarray(frame.rgb()), np.array)
        return Adapter(tracker, getattr(tracker, "prepare", Frame.rgb))

    def _place(self) -> str | None:
        """`module:Class`, unless the tracker is limpet's."""
        if self.name in TRACKERS:
            return None
        if self.search_path not in sys.path:
            sys.path.append(self.search_path)
        if peer := PEERS.get(self.name.partition(":")[0]):
            return f"limpet.bench.peers:{peer[0]}"
        entries = importlib.metadata.entry_points(group=ENTRY_POINTS, name=self.name)
        return self.name if ":" in self.name else next((entry.value for entry in entries), None)


@dataclass
class Adapter:
    """Any object with `init` and `update`, which may answer with an Estimate, a box, a point, (found, box) or None."""

    tracker: Any
    prepare: Callable[[Frame], Any]
    """Makes the picture that the tracker wants, which is not part of its time."""
    convert: Callable[[Shape], Any] = lambda shape: shape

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
    """Ground truth as a mark: where it is tiny or hangs far out of the picture, the part that a user could mark."""
    if isinstance(shape, Point) or (shape.share_inside(width, height) >= 0.75 and min(shape[2:]) >= MIN_BOX_SIDE):
        return shape
    low = np.clip(shape[:2], 0, (width - MIN_BOX_SIDE, height - MIN_BOX_SIDE))
    high = np.clip(np.add(shape[:2], shape[2:]), low + MIN_BOX_SIDE, (width, height))
    return Box(*low.tolist(), *np.maximum(high - low, MIN_BOX_SIDE).tolist())


def _load_kernels(make: Callable[[], Any]) -> None:
    """Hold a target and lose it, so that no timed frame waits for the compiler."""
    from limpet.scenes import texture

    picture, tracker = np.asarray(texture(160, 120, 0)), make()
    tracker.init(picture, Box(60, 40, 32, 32))
    for frame in [picture] * 3 + [np.zeros_like(picture)] * 3:
        tracker.update(frame)


def _literal(text: str) -> Any:
    with suppress(ValueError, SyntaxError):
        return literal_eval(text)
    return text
