"""A warp's motion from frame to frame: where it will be next, and how far off such guesses have been."""

import math

import numpy as np

from limpet.core.frame import Array
from limpet.parts.jit import kernel

BEND = 0.1
"""A bend that moves the window's rim by less than this many steps is taken for noise, and fades."""


class Course:
    """Constant velocity, with as much of the last acceleration as has been seen to last; for the shape, a damped one.

    `radius` is the window's, in steps.
    """

    def __init__(self, warp: Array, radius: float) -> None:
        self.warp, self._velocity, self._radius = warp, np.zeros((3, 6)), radius
        self.missed = 0
        """Frames since the last measurement."""
        self._surprise = 30.0
        self._push = np.zeros(4)
        """The last acceleration in x and y; and running means of its product with the one before, and of its square."""

    def predict(self) -> Array:
        return _predict(self.warp, self._velocity, self._push, self._radius)

    def away(self, warp: Array, guess: Array) -> float:
        """How far `warp` is from `guess`, where 1 would be no surprise."""
        distance = math.hypot(warp[1, 0] - guess[1, 0], warp[2, 0] - guess[2, 0])
        return distance / (2 + 2 * self._surprise + self.missed * (1 + self._surprise))

    def measured(self, warp: Array, *, shaped: bool) -> None:
        """`shaped` says that the shape was measured well enough to extrapolate."""
        surprise = _advance(self.warp, self._velocity, self._push, warp, self.missed == 0, shaped)
        if not self.missed:
            self._surprise += (0.6 if self._surprise > 10 else 0.15) * (surprise - self._surprise)
        self.warp, self.missed = warp, 0

    def coast(self, shape: Array) -> None:
        """Go on without a measurement, ever slower, and with a shape that can be trusted."""
        warp = shape.copy()
        warp[:, 0] = self.warp[:, 0] + self._velocity[:, 0]
        self._push[:2] = 0
        self._velocity *= (0.85, 0, 0, 0, 0, 0)
        self.warp, self.missed = warp, self.missed + 1


@kernel
def _predict(warp: Array, velocity: Array, push: Array, radius: float) -> Array:
    guess, bend = np.empty((3, 6)), 0.0
    for row in range(3):
        for column in range(6):
            guess[row, column] = warp[row, column] + velocity[row, column]
            bend += (guess[row, column] * radius * radius) ** 2 if column > 2 else 0.0
    for row in range(3):
        for column in range(3, 6):
            guess[row, column] *= 1 - 0.3 * BEND * BEND / (bend + BEND * BEND)
    lasting = min(max(push[2] / (push[3] + 1e-9), 0.0), 1.0)
    guess[1, 0] += lasting * push[0]
    guess[2, 0] += lasting * push[1]
    return guess


@kernel
def _advance(before: Array, velocity: Array, push: Array, after: Array, consecutive: bool, shaped: bool) -> float:
    """Update `velocity` and `push`, and return how far the velocity was wrong about the position."""
    surprise = 0.0
    for row in range(1, 3):
        change = (after[row, 0] - before[row, 0]) * consecutive
        now, velocity[row, 0] = change - velocity[row, 0], change
        surprise += now * now
        push[2] += 0.1 * (now * push[row - 1] - push[2])
        push[3] += 0.1 * (push[row - 1] * push[row - 1] - push[3])
        push[row - 1] = now * consecutive
        for column in range(1, 6):
            change = (after[row, column] - before[row, column]) * (consecutive and shaped)
            velocity[row, column] = 0.5 * velocity[row, column] + 0.35 * change
    return math.sqrt(surprise)
