"""What the short-term recipes share: a window that is found again on each frame, and a judgement of each find."""

from abc import abstractmethod
from dataclasses import dataclass

from limpet.core.estimate import Estimate, Status
from limpet.core.frame import Frame
from limpet.core.shapes import Point, Shape
from limpet.parts.gauge import Gauge
from limpet.parts.window import Guess, Window
from limpet.trackers.recipe import Recipe, check_settings

LIMITS = {
    "window": (4, 1000),
    "threshold": (0, 1),
    "learning_rate": (0, 1),
    "size_rate": (0, 1),
    "influence": (0, 1),
    "candidates": (16, 10_000),
    "padding": (0.5, 5),
    "tiles": (1, 10_000),
    "particles": (10, 20_000),
    "seed": (0, 2**32),
}
"""Of the settings that several methods have."""


@dataclass(kw_only=True)
class Windowed(Recipe):
    """A method that follows a box, and so follows a point by a box around it."""

    window: float = 32.0
    """The side of the box in which a point is followed, in pixels."""
    threshold: float = 0.25
    """The confidence under which the target is lost, and nothing is learned."""

    def __post_init__(self) -> None:
        check_settings(self, **{name: limits for name, limits in LIMITS.items() if hasattr(self, name)})

    def window_on(self, frame: Frame, shape: Shape) -> Window:
        self._point = isinstance(shape, Point)
        return Window.on(shape, frame.pixel_aspect, self.window)

    def answer(self, guess: Guess, held: bool) -> Estimate:
        shown = guess.window.reshaped(0, 0) if self._point else guess.window
        return shown.estimate(guess.score, Status.TRACKED if held else Status.LOST)


@dataclass(kw_only=True)
class Follower(Windowed):
    """A recipe is `begin`, `locate` and `learn`. `learn` comes straight after the `locate` that it learns from."""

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
        self._last = self.window_on(frame, shape)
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
        return self.answer(Guess(self._last, confidence), held)
