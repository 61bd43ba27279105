"""Trackers by name: limpet's, OpenCV's, dlib's and the user's own, all behind one interface."""

import importlib
import importlib.metadata
import importlib.util
import os
import re
import sys
from ast import literal_eval
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from limpet.core.errors import LimpetError
from limpet.core.shapes import Box
from limpet.run.registry import TRACKERS, create
from limpet.run.stamps import code_stamp, stamp
from limpet.trackers.foreign import Adapter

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

    def create(self) -> Adapter:
        place = self._place()
        if place is None:
            if self.label not in _warm:
                _warm.add(self.label)
                with suppress(LimpetError):  # it needs more than a picture
                    _load_kernels(lambda: create(self.name, **self.settings))
            return Adapter.of(create(self.name, **self.settings))
        module, _, name = place.partition(":")
        kind = getattr(importlib.import_module(module), name)
        family, _, method = self.name.partition(":")
        settings = {key: _literal(value) for key, value in self.settings.items()}
        return Adapter.of(kind(method, **settings) if family in PEERS else kind(**settings))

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
