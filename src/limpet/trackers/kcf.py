"""Kernelised correlation filter."""

from dataclasses import dataclass

from limpet.core.frame import Frame
from limpet.parts.correlation.cells import Cells
from limpet.parts.correlation.filters import KernelFilter
from limpet.parts.window import Guess, Window
from limpet.trackers.follower import Follower
from limpet.trackers.recipe import check_settings

CELLS, COLOUR = 29, 0.25
SHARPNESS = 11.0
"""The target's mean side over the deviation of the wanted peak."""


@dataclass(kw_only=True)
class KCF(Follower):
    """Kernel ridge regression on every shift of one sample (Henriques et al., PAMI 2015), with HOG and colour.

    The box keeps its size.
    """

    padding: float = 1.8
    """Background around the target, in target sizes. More survives faster motion but learns more clutter."""
    learning_rate: float = 0.02
    """More follows a changing look sooner, and learns an occluder sooner too."""
    kernel_width: float = 2.0
    """Of the Gaussian kernel, in lengths of a sample. A wide one acts like a linear filter."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_settings(self, kernel_width=(0.1, 20))

    def begin(self, frame: Frame, window: Window) -> None:
        self._cells = cells = Cells.of_hog(frame, window, CELLS, self.padding, COLOUR)
        self._filter = KernelFilter(cells.fourier, cells.take(frame, window), cells.side / SHARPNESS, self.kernel_width)

    def locate(self, frame: Frame, window: Window) -> Guess:
        window, peak = self._cells.follow(window, self._filter.respond(self._cells.take(frame, window)))
        return Guess(window, peak.height)

    def learn(self, frame: Frame, window: Window) -> None:
        self._filter.learn(self._cells.retake(frame, window), self.learning_rate)
