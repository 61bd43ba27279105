"""The first correlation filter that was fast and stable."""

import math
from dataclasses import dataclass

import numpy as np

from limpet.core.frame import Array, Frame
from limpet.parts.correlation.cells import Cells
from limpet.parts.correlation.filters import LinearFilter
from limpet.parts.lens import Lens
from limpet.parts.peaks import sidelobe_ratio
from limpet.parts.window import Guess, Window
from limpet.trackers.follower import Follower

PIXELS, SHARPNESS, RIDGE = 47, 14.0, 0.01
"""The patch's side; the target's mean side over the deviation of the wanted peak; and the filter's regularisation."""
CLEAR = 12.0
"""A higher peak-to-sidelobe ratio says no more."""
JITTER = ((1.0, 6.0), (1.0, -6.0), (1.06, 0.0), (0.94, 0.0))
"""The zooms and turns of the mark that the first filter also learns."""


@dataclass(kw_only=True)
class MOSSE(Follower):
    """Minimum output sum of squared error (Bolme et al., CVPR 2010): one filter on brightness alone.

    Its score is the peak-to-sidelobe ratio. The paper holds that to a fixed 7; here it is held to its own usual value.
    """

    padding: float = 1.6
    """Background around the target, in target sizes. More survives faster motion but learns more clutter."""
    learning_rate: float = 0.04
    """More follows a changing look sooner, and learns an occluder sooner too."""

    def begin(self, frame: Frame, window: Window) -> None:
        self._cells = cells = Cells(Lens(frame, PIXELS, window.padded(self.padding), 1), PIXELS, _log_brightness)
        self._filter = LinearFilter(cells.fourier, cells.take(frame, window), cells.side / SHARPNESS, RIDGE)
        for count, (zoom, turn) in enumerate(JITTER, 2):
            self._filter.learn(cells.take(frame, window.reshaped(zoom, zoom, turn)), 1 / count)

    def locate(self, frame: Frame, window: Window) -> Guess:
        response = self._filter.respond(self._cells.take(frame, window))
        window, peak = self._cells.follow(window, response)
        return Guess(window, min(sidelobe_ratio(response, peak, 4.0), CLEAR))

    def learn(self, frame: Frame, window: Window) -> None:
        self._filter.learn(self._cells.retake(frame, window), self.learning_rate)


def _log_brightness(patch: Array) -> Array:
    """With a deviation of 1, so that a change of light changes little."""
    values = np.log(np.abs(patch).ravel() + np.float32(0.03))
    values -= values[0]
    variance = float(values @ values) / len(values) - (float(values.sum()) / len(values)) ** 2
    return (values * np.float32(1 / math.sqrt(abs(variance) + 1e-6))).reshape(PIXELS, PIXELS, 1)
