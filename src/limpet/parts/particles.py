"""The one particle filter (Isard and Blake, IJCV 1998): guesses at a window that move, are weighed, and are redrawn."""

import math

import numpy as np

from limpet.core.frame import Array
from limpet.parts.kalman import order_of
from limpet.parts.lens import Lens
from limpet.parts.window import Window

NOISE, DAMPING = (1.0, 0.5, 0.1), 0.85
"""The noise in position, velocity and acceleration, as shares of `spread`; and the share of the last two that lasts."""


class Particles:
    """Each has an x, a y and a log size, relative to the last estimate and in its sizes, and derivatives of the place.

    `spread` and `zoom` are the deviations of a step in place and in log size.
    """

    def __init__(self, count: int, motion: str, spread: float, zoom: float, seed: int) -> None:
        self._random, self._zoom = np.random.default_rng(seed), zoom
        self._states, self._sizes = np.zeros((order_of(motion), count, 2)), np.zeros(count)
        self._noise = spread * np.reshape(NOISE[: len(self._states)], (-1, 1, 1))

    def scatter(self, lens: Lens) -> Array:
        """Move each by its motion model. Gives (particles, 4): the x, y, width and height of each in a patch."""
        states = self._states
        states += self._noise * self._random.standard_normal(states.shape)
        for order in reversed(range(1, len(states))):
            states[order] *= DAMPING
            states[order - 1] += states[order]
        self._sizes += self._zoom * self._random.standard_normal(len(self._sizes))
        places = lens.middle + states[0] * math.sqrt(lens.target[0] * lens.target[1])
        return np.column_stack([places, np.exp(self._sizes)[:, None] * lens.target])

    def weigh(self, evidence: Array, lens: Lens, window: Window) -> Window:
        """The mean window, given each particle's log likelihood. They are then redrawn by their weights."""
        weights = np.exp(evidence - evidence.max())
        weights /= weights.sum()
        place, size, count = weights @ self._states[0], float(weights @ self._sizes), len(weights)
        drawn = np.searchsorted(np.cumsum(weights), (np.arange(count) + self._random.random()) / count).clip(
            max=count - 1
        )
        self._states, self._sizes = self._states[:, drawn], self._sizes[drawn] - size
        self._states[0] -= place
        column, row = (lens.middle + place * math.sqrt(lens.target[0] * lens.target[1])).tolist()
        return lens.window_at(window, column, row).reshaped(math.exp(size), math.exp(size))
