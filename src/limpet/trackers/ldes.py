"""Place, size and angle: a correlation filter and log-polar phase correlation in turns."""

import math
from dataclasses import dataclass

import numpy as np

from limpet.core.frame import Frame
from limpet.parts.correlation.cells import Cells
from limpet.parts.correlation.confined import TiedFilter
from limpet.parts.correlation.palette import Palette
from limpet.parts.correlation.scale import LogPolar
from limpet.parts.window import Guess, Window
from limpet.trackers.follower import Follower
from limpet.trackers.recipe import check_settings

CELLS, COLOUR = 39, 0.25
SHARPNESS = 13.5
"""The target's mean side over the deviation of the wanted peak."""
COLOUR_WEIGHT, COLOUR_RATE = 0.25, 0.05
SHAPE_GAIN, SHAPE_RATE = 0.4, 0.012
SETTLED = 0.04
"""The change of log size, or of angle in radians, under which another round would gain nothing."""


@dataclass(kw_only=True)
class LDES(Follower):
    """Large-displacement estimation of similarity (Li et al., AAAI 2019).

    Block coordinate descent alternates between the place and the size and angle, while the peak rises. The paper's
    filter for the place is a plain one; this one is confined to the target and tied to its past.
    """

    padding: float = 3.0
    """Background around the target, in target sizes. More survives faster motion."""
    stiffness: float = 30.0
    """How strongly each filter is tied to the last. Less follows a changing look sooner."""
    rounds: int = 3
    """Of the descent, at the most. Only a sudden zoom or turn takes more than one."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_settings(self, stiffness=(0, 1000), rounds=(1, 20))

    def begin(self, frame: Frame, window: Window) -> None:
        self._cells = cells = Cells.of_hog(frame, window, CELLS, self.padding, COLOUR)
        self._filter = TiedFilter(cells, cells.take(frame, window), SHARPNESS)
        self._palette, self._polar = Palette(cells), LogPolar(frame, window)

    def locate(self, frame: Frame, window: Window) -> Guess:
        best, undone = Guess(window, -math.inf), window
        for _ in range(self.rounds):
            response = self._filter.respond(self._cells.take(frame, window))
            moved, peak = self._cells.follow(window, response + np.float32(COLOUR_WEIGHT) * self._palette.respond())
            height = float(response[round(peak.y), round(peak.x)])
            if height <= best.score:
                return Guess(undone, best.score)
            window, undone = self._polar.reshape(frame, moved, SHAPE_GAIN), moved
            best = Guess(window, height)
            if math.hypot(math.log(window.side / moved.side), math.radians(window.angle - moved.angle)) < SETTLED:
                break
        return best

    def learn(self, frame: Frame, window: Window) -> None:
        self._filter.learn(self._cells.retake(frame, window), self.stiffness)
        self._palette.learn(COLOUR_RATE)
        self._polar.learn(SHAPE_RATE)
