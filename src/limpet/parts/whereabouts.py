"""Where a target that is out of sight is likely to be: the motion prior of every long-term tracker."""

import math

from limpet.parts.window import Window

SMOOTHING, DRAG = 0.25, 0.93
"""The share of each step that enters the velocity, and the share of the velocity that lasts through an unseen frame."""
FIRST_SPREAD, GROWTH = 1.0, 0.05
"""The deviation of the place in target sizes, at first and more for each unseen frame."""


class Whereabouts:
    def __init__(self, window: Window) -> None:
        self.last = self.expected = window
        """Where it was last held, and where it would be had it coasted on."""
        self.missed = 0
        self._velocity = 0j

    def held(self, window: Window) -> None:
        step = complex(window.x - self.last.x, window.y - self.last.y)
        jumped = self.missed > 0 or abs(step) > window.side
        self._velocity = 0j if jumped else self._velocity + SMOOTHING * (step - self._velocity)
        self.last, self.expected, self.missed = window, window, 0

    @property
    def next(self) -> Window:
        """Where it will be on the next frame, if it goes on as it has."""
        return self.last.at(self.last.x + self._velocity.real, self.last.y + self._velocity.imag)

    def miss(self, width: int, height: int) -> None:
        self.missed, self._velocity = self.missed + 1, DRAG * self._velocity
        x, y = self.expected.x + self._velocity.real, self.expected.y + self._velocity.imag
        self.expected = self.expected.at(x, y).kept_in(width, height)

    def plausibility(self, window: Window) -> float:
        """From 0 to 1: a Gaussian around the last place and the expected one, which spreads out as time passes."""
        distance = min(math.dist(window[:2], place[:2]) for place in (self.last, self.expected))
        spread = FIRST_SPREAD + GROWTH * self.missed
        return math.exp(-0.5 * (distance / (self.last.side * spread)) ** 2) * (FIRST_SPREAD / spread) ** 2
