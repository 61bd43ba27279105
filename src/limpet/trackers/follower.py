"""What the short-term recipes share: a window that is found again on each frame, and a judgement of each find."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

from limpet.core.estimate import Estimate, Status
from limpet.core.frame import Frame
from limpet.core.shapes import Point, Shape
from limpet.parts.gauge import Gauge
from limpet.parts.window import Window
from limpet.trackers.recipe import Recipe


class Guess(NamedTuple):
    window: Window
    score: float
    """By the method's own measure: 0 for nothing, and more for a better fit."""


@dataclass(kw_only=True)
class Follower(Recipe):
    """A recipe is `begin`, `locate` and `learn`. `learn` comes straight after the `locate` that it learns from."""

    window: float = 32.0
    """The side of the box in which a point is followed, in pixels."""
    threshold: float = 0.25
    """The confidence under which the target is lost and nothing is learned. At 0 it is never lost."""

    def __post_init__(self) -> None:
        self.check_settings(window=(4, 1000), threshold=(0, 1))

    @abstractmethod
    def begin(self, frame: Frame, window: Window) -> None:
        """Forget everything, and learn the target."""

    @abstractmethod
    def locate(self, frame: Frame, window: Window) -> Guess:
        """Find the target near a window."""

    @abstractmethod
    def learn(self, frame: Frame, window: Window) -> None:
        """The target is in this window."""

    def start(self, frame: Frame, shape: Shape) -> None:
        self._point, self._last = isinstance(shape, Point), Window.on(shape, frame.pixel_aspect, self.window)
        self.begin(frame, self._last)
        self._gauge = Gauge(self.locate(frame, self._last).score)

    def step(self, frame: Frame) -> Estimate:
        found, score = self.locate(frame, self._last)
        self._last = found.kept_in(frame.width, frame.height)
        confidence = self._gauge.confidence(score) * frame.holds(found.x, found.y)
        held = confidence >= self.threshold
        if held:
            self._gauge.note(score)
            self.learn(frame, found)
        return self.answer(self._last, confidence, held)

    def answer(self, window: Window, confidence: float, held: bool) -> Estimate:
        shown = window.reshaped(0, 0) if self._point else window
        return shown.estimate(confidence, Status.TRACKED if held else Status.LOST)
