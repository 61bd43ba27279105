"""The default box tracker."""

import math
from dataclasses import dataclass

from limpet.core.estimate import Estimate, Status
from limpet.core.frame import Frame
from limpet.core.shapes import Shape
from limpet.parts.anchor import Anchor
from limpet.parts.appearance import Appearance, Sighting
from limpet.parts.finder import Finder
from limpet.parts.window import Window
from limpet.trackers.recipe import Recipe

RESUME = 0.4
"""How much more confidence than `threshold` a lost target needs."""
FOLLOW = 0.08
"""Above this confidence, the best guess for a lost target still moves to what is seen."""
STEADY, FREEZE = 0.5, 2.0
"""A target that has looked exactly as marked and stops doing so is more likely covered than changed. It needs up to
so much more confidence, and its learning is slowed by up to so much."""
SURE = 0.7
"""Under this confidence, learning slows in proportion."""
SPIN, SPIN_KEPT = 0.15, 0.8
"""The share of each frame's turn that is expected again, and the share of that expectation that is kept."""
RIGHTING = 0.3
"""Degrees a frame by which a box that lies on its side is drawn upright, so that errors in angle do not pile up."""


@dataclass(kw_only=True)
class BoxTracker(Recipe):
    """Learned features, a filter that is learned online, a pose by matching, and a search when the target is lost."""

    learning_rate: float = 0.085
    threshold: float = 0.25
    searches: int = 2

    def __post_init__(self) -> None:
        self.check_settings(learning_rate=(0, 1), threshold=(0, 0.8), searches=(0, 1000))

    def start(self, frame: Frame, shape: Shape) -> None:
        self._window, self._spin = Window.on(shape, frame.pixel_aspect, 32), 0.0
        self._appearance = Appearance(frame, self._window)
        self._anchor = Anchor(frame, self._window)
        self._finder = Finder(self._appearance, frame, self._window)

    def step(self, frame: Frame) -> Estimate:
        last = self._window
        seen = self._appearance.look(frame, last.reshaped(1, 1, self._spin))
        decoy = (self._finder.searching or not last.holds(*seen.window[:2])) and self._finder.is_decoy(seen)
        strictness = STEADY * self._anchor.steadiness**2
        needed = min(self.threshold + RESUME * self._finder.searching + strictness, 0.8)
        if not decoy and seen.confidence >= needed:
            self._spin = SPIN_KEPT * self._spin + SPIN * (seen.window.angle - last.angle)
            return self._take(frame, seen)
        self._spin *= 0.7
        self._anchor.wake()
        if found := self._finder.find(frame, seen.view, self.searches, needed):
            return self._take(frame, found)
        if not decoy and seen.confidence > FOLLOW + strictness:
            self._window = last.at(*seen.window[:2]).kept_in(frame.width, frame.height)
        return self._window.estimate(0.0 if decoy else seen.confidence, Status.LOST)

    def _take(self, frame: Frame, sighting: Sighting) -> Estimate:
        covered = 0.0 if self._anchor.holds else FREEZE * self._anchor.steadiness**2
        self._appearance.learn(sighting, self.learning_rate * min(sighting.confidence / SURE, 1) * max(1 - covered, 0))
        window = sighting.window.reshaped(1, 1, -RIGHTING * math.sin(math.radians(sighting.window.angle)))
        self._window = self._anchor.pin(frame, window, sighting.confidence).kept_in(frame.width, frame.height)
        self._finder.held(frame, self._window)
        return self._window.estimate(sighting.confidence)
