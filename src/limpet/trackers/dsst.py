"""Separate filters for place and size."""

from dataclasses import dataclass

from limpet.core.frame import Frame
from limpet.parts.correlation.cells import Cells
from limpet.parts.correlation.filters import LinearFilter
from limpet.parts.correlation.scale import ScaleFilter
from limpet.parts.window import Guess, Window
from limpet.trackers.follower import Follower

CELLS, COLOUR = 31, 0.25
SHARPNESS, RIDGE = 13.0, 0.003
"""The target's mean side over the deviation of the wanted peak, and the filter's regularisation."""


@dataclass(kw_only=True)
class DSST(Follower):
    """Discriminative scale space tracker (Danelljan et al., BMVC 2014).

    As in its authors' faster version, it has cells of 4 pixels and 17 sizes. Colour is added to HOG.
    """

    padding: float = 1.8
    """Background around the target, in target sizes. More survives faster motion but learns more clutter."""
    learning_rate: float = 0.02
    """More follows a changing look sooner, and learns an occluder sooner too."""

    def begin(self, frame: Frame, window: Window) -> None:
        self._cells = cells = Cells.of_hog(frame, window, CELLS, self.padding, COLOUR)
        self._filter = LinearFilter(cells.fourier, cells.take(frame, window), cells.side / SHARPNESS, RIDGE)
        self._scale = ScaleFilter(frame, window)

    def locate(self, frame: Frame, window: Window) -> Guess:
        window, peak = self._cells.follow(window, self._filter.respond(self._cells.take(frame, window)))
        return Guess(self._scale.resize(frame, window), peak.height)

    def learn(self, frame: Frame, window: Window) -> None:
        self._filter.learn(self._cells.retake(frame, window), self.learning_rate)
        self._scale.learn(self.learning_rate)
