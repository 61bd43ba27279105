"""A window of a frame as the spectrum of its features, and a response as a window."""

import math
from collections.abc import Callable

import numpy as np

from limpet.core.frame import Array, Frame
from limpet.parts.correlation.fourier import fourier, hann
from limpet.parts.hog import CELL, RIM, hog
from limpet.parts.jit import kernel
from limpet.parts.lens import Lens
from limpet.parts.peaks import Peak, find_peak
from limpet.parts.window import Window

NEAR = 0.15
"""A sample is shifted, and not taken again, if the target is within this many of its sizes from the middle."""


class Cells:
    """`count` by `count` cells, over the target and `padding` times its mean side. `count` is odd."""

    def __init__(self, lens: Lens, count: int, features: Callable[[Array], Array], cell: int = 1) -> None:
        self.lens, self.fourier, self._features = lens, fourier((count, count)), features
        self.count, self.target = count, (lens.target[0] / cell, lens.target[1] / cell)
        """The target's width and height in cells."""
        self.side = math.sqrt(self.target[0] * self.target[1])
        self._anywhere = np.ones((count, count), np.float32)
        self._taken: Window | None = None

    @classmethod
    def of_hog(cls, frame: Frame, window: Window, count: int, padding: float, colour: float) -> "Cells":
        across, down = (span * (1 + RIM / (CELL * count)) for span in window.padded(padding))
        return cls(Lens(frame, CELL * count + RIM, (across, down)), count, lambda patch: hog(patch, colour), CELL)

    def take(self, frame: Frame, window: Window) -> Array:
        """The spectrum of the features around a window, faded toward its edges. `patch` keeps the pixels."""
        self.patch, self._taken = self.lens.take(frame, window), window
        self._spectrum = self.fourier.forward(tapered(self._features(self.patch), hann(self.count, self.count)))
        return self._spectrum

    def retake(self, frame: Frame, window: Window) -> Array:
        """As `take`, on the frame of the last one. A nearby window costs only a shift."""
        taken = self._taken
        if taken is None or abs(window.side / taken.side - 1) > 0.03 or abs(window.angle - taken.angle) > 3:
            return self.take(frame, window)
        across, down = taken.offset_of(window.x, window.y)
        if max(abs(across), abs(down)) > NEAR:
            return self.take(frame, window)
        self._taken = None
        self.fourier.recentre(self._spectrum, across * self.target[0], down * self.target[1])
        self._shift = across * self.target[0], down * self.target[1]
        return self._spectrum

    def place_in_patch(self) -> tuple[float, float]:
        """Where the window of the last `take` or `retake` is in `patch`, in cells from its middle."""
        return (0.0, 0.0) if self._taken else self._shift

    def follow(self, window: Window, response: Array, prior: Array | None = None) -> tuple[Window, Peak]:
        """The window moved to the peak of its response."""
        peak, middle = find_peak(response, self._anywhere if prior is None else prior), self.count // 2
        return window.moved((peak.x - middle) / self.target[0], (peak.y - middle) / self.target[1]), peak


@kernel
def tapered(features: Array, weights: Array) -> Array:
    """In place: (rows, columns, channels) less each channel's mean, times (rows, columns) `weights`."""
    rows, columns, channels = features.shape
    means = np.zeros(channels, np.float32)
    for y in range(rows):
        for x in range(columns):
            for c in range(channels):
                means[c] += features[y, x, c]
    for c in range(channels):
        means[c] /= rows * columns
    for y in range(rows):
        for x in range(columns):
            weight, cell = weights[y, x], features[y, x]
            for c in range(channels):
                cell[c] = (cell[c] - means[c]) * weight
    return features
