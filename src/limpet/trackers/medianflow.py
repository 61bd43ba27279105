"""A flock of Lucas-Kanade points, of which the most reliable vote."""

from dataclasses import dataclass

import numpy as np

from limpet.core.frame import Frame
from limpet.parts.flock import Flock, median, zoom_and_turn
from limpet.parts.lens import Lens
from limpet.parts.window import Guess, Window
from limpet.trackers.follower import Follower
from limpet.trackers.recipe import check_settings

PIXELS, PADDING, LEVELS, SIDE = 81, 1.5, 3, 8
"""The patch's side and its background in target sizes; its pyramid's levels; and each point's window."""
TOLERANCE = 2.0
"""The miss in patch pixels that halves the score."""


@dataclass(kw_only=True)
class MedianFlow(Follower):
    """Kalal et al. (ICPR 2010). A grid of points is followed to the next frame and back.

    Those in the better half by both their miss and their correlation give the median shift and zoom. It knows only
    the last frame, so it drifts, and an occluder that comes slowly takes it along.
    """

    grid: int = 8
    """Points along each side."""
    spread: float = 0.7
    """The share of the box that they cover. More gives a steadier size, but takes in background."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_settings(self, grid=(2, 32), spread=(0.1, 1))

    def begin(self, frame: Frame, window: Window) -> None:
        self._flock = Flock(Lens(frame, PIXELS, window.padded(PADDING), 1), LEVELS, SIDE)
        self._grid = (np.indices((self.grid, self.grid)).reshape(2, -1).T / (self.grid - 1) - 0.5) * self.spread
        self._flock.look(frame, window)
        self.learn(frame, window)

    def locate(self, frame: Frame, window: Window) -> Guess:
        held = self._held
        self._flock.look(frame, window)
        points = self._grid * (held.width, held.height) + (held.x, held.y)
        ends, correlations, misses = self._flock.follow(points, (window.x - held.x, window.y - held.y))
        correlation, miss = median(correlations), median(misses)
        reliable = (misses <= miss) & (correlations >= correlation)
        if not reliable.any():
            return Guess(window, 0.0)
        points, ends = points[reliable], ends[reliable]
        zoom = min(max(zoom_and_turn(points, ends)[0], 0.7), 1.4)
        centres = ends - zoom * (points - (held.x, held.y))
        found = held.at(median(centres[:, 0]), median(centres[:, 1])).reshaped(zoom, zoom)
        return Guess(found, correlation**2 / (1 + (miss / TOLERANCE) ** 2))

    def learn(self, frame: Frame, window: Window) -> None:
        self._held = window
        self._flock.keep()
