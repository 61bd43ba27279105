"""The default box tracker."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from limpet.core.estimate import Estimate, Status
from limpet.core.frame import Array, Frame
from limpet.core.shapes import Shape
from limpet.parts.anchor import Anchor
from limpet.parts.appearance import Appearance, Sighting
from limpet.parts.search import sweep
from limpet.parts.window import Window

LEARN, FOLLOW, BACK, FOUND = 0.4, 0.15, 0.44, 0.55
LEAST = 0.5
ALO, AHI = 0.05, 0.15
VEL = 0.0
RELAX = RELAXA = 0.0
CHECK = 0
SOFT = 0.0


@dataclass(kw_only=True)
class BoxTracker:
    learning_rate: float = 0.07
    threshold: float = 0.33
    searches: int = 2

    def init(self, frame: Frame | Array, shape: Shape) -> None:
        frame = Frame.of(frame)
        self._window = Window.on(shape, frame.pixel_aspect)
        self._appearance = Appearance(frame, self._window)
        self._anchor = Anchor(frame, self._window, ALO, AHI)
        self._search: Iterator[Window] | None = None
        self._v = 0.0, 0.0
        self._first = self._window
        self._n = 0
        self._chk = None

    def update(self, frame: Frame | Array) -> Estimate:
        frame = Frame.of(frame)
        w = self._window
        sighting = self._appearance.look(frame, w.at(w.x + VEL * self._v[0], w.y + VEL * self._v[1]))
        self.log = (sighting.peak.height, sighting.peak.rival, sighting.likeness, sighting.confidence)
        if sighting.confidence < (BACK if self._search else self.threshold):
            self._v = self._v[0] * 0.8, self._v[1] * 0.8
            found = self._find(frame)
            if found is None:
                if sighting.confidence > FOLLOW:
                    self._window = self._window.at(*sighting.window[:2]).kept_in(frame.width, frame.height)
                return self._window.estimate(sighting.confidence, Status.LOST)
            sighting = found
        elif not self._search:
            self._v = (self._v[0] + sighting.window.x - w.x) / 2, (self._v[1] + sighting.window.y - w.y) / 2
        self._search = None
        if sighting.confidence > LEARN:
            self._appearance.learn(sighting, self.learning_rate * (sighting.confidence / 0.75) ** SOFT)
        import math

        a = (self._first.width / self._first.height * w.height / w.width) ** (RELAXA / 2)
        self._window = sighting.window.reshaped(a, 1 / a, -RELAX * 57 * math.sin(math.radians(w.angle)))
        if AHI:
            self._window, _ = self._anchor.pin(frame, self._window)
        self._window = self._window.kept_in(frame.width, frame.height)
        return self._window.estimate(sighting.confidence)

    def _find(self, frame: Frame) -> Sighting | None:
        """Try the next few windows of the search; more on the first frame, when the target has most likely jumped."""
        count = self.searches * (1 if self._search else 3)
        self._search = self._search or sweep(self._window, frame.width, frame.height, self._appearance.reach)
        for window in itertools.islice(self._search, count):
            glimpse = self._appearance.look(frame, window, LEAST)
            if glimpse.confidence > 0.7 * FOUND:
                sighting = self._appearance.look(frame, glimpse.window)
                if sighting.confidence > FOUND:
                    return sighting
        return None
