"""A correlation filter that uses only the parts and channels it can rely on."""

from dataclasses import dataclass

from limpet.core.frame import Array, Frame
from limpet.parts.correlation.cells import Cells
from limpet.parts.correlation.confined import ReliableFilter
from limpet.parts.correlation.palette import Palette, reliability_mask
from limpet.parts.correlation.scale import ScaleFilter
from limpet.parts.window import Guess, Window
from limpet.trackers.follower import Follower

CELLS, COLOUR = 39, 0.25
SHARPNESS = 11.0
"""The target's mean side over the deviation of the wanted peak."""
COLOUR_RATE, SCALE_RATE = 0.04, 0.02


@dataclass(kw_only=True)
class CSRDCF(Follower):
    """Channel and spatial reliability (Lukežič et al., IJCV 2018), which OpenCV calls CSRT.

    The mask is smoothed by a blur, where the paper has a Markov random field. Each filter starts from the last.
    """

    padding: float = 3.0
    """Background around the target, in target sizes. More survives faster motion."""
    learning_rate: float = 0.02
    """More follows a changing look sooner, and learns an occluder sooner too."""

    def begin(self, frame: Frame, window: Window) -> None:
        self.cells = Cells.of_hog(frame, window, CELLS, self.padding, COLOUR)
        sample = self.cells.take(frame, window)
        self.filter, self.palette = ReliableFilter(self.cells, SHARPNESS), Palette(self.cells)
        self.solution = self.filter.solve(sample, self.mask())
        self.filter.absorb(self.solution, 1.0)
        self._scale = ScaleFilter(frame, window)

    def locate(self, frame: Frame, window: Window) -> Guess:
        self.response = self.filter.respond(self.cells.take(frame, window))
        window, self.peak = self.cells.follow(window, self.response)
        return Guess(self._scale.resize(frame, window), self.peak.height)

    def learn(self, frame: Frame, window: Window) -> None:
        sample = self.cells.retake(frame, window)
        self.palette.learn(COLOUR_RATE)
        self.solution = self.filter.solve(sample, self.mask())
        self.filter.absorb(self.solution, self.learning_rate)
        self._scale.learn(SCALE_RATE)

    def mask(self) -> Array:
        """The cells of the target's box that are the target."""
        return reliability_mask(self.palette.chances(self.filter.box.shape), self.filter.box)
