"""Mean shift on a colour histogram."""

from dataclasses import dataclass

from limpet.core.frame import Array, Frame
from limpet.parts.algebra import blend
from limpet.parts.histograms import background_weights, histogram, likeness, mean_shift, take_bins
from limpet.parts.lens import Lens
from limpet.parts.window import Guess, Window
from limpet.trackers.follower import Follower
from limpet.trackers.recipe import check_settings

PIXELS, PADDING = 72, 2.2
ZOOM, ZOOM_GAIN, SURROUND = 1.1, 0.06, 0.5
"""The other sizes tried, the share of the way that is gone toward the best, and the weight of a size's surroundings."""


@dataclass(kw_only=True)
class MeanShift(Follower):
    """Kernel-based tracking (Comaniciu et al., PAMI 2003). It needs a distinct colour, and no steady shape.

    Only the model is weighted against the background (Ning et al., 2012), since weighting both cancels out. A size
    is also judged by how unlike the target a larger window is, which keeps the box from shrinking.
    """

    learning_rate: float = 0.005
    """More follows a changing light sooner, and drifts sooner too."""
    steps: int = 12
    """Of mean shift on each frame, at the most."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_settings(self, steps=(1, 1000))

    def begin(self, frame: Frame, window: Window) -> None:
        self._lens = lens = Lens(frame, PIXELS, window.padded(PADDING))
        self._bins, self._place = take_bins(lens, frame, window), (lens.middle, lens.middle)
        self._weights = background_weights(self._bins, lens)
        self._model = self._weighted()

    def locate(self, frame: Frame, window: Window) -> Guess:
        lens = self._lens
        self._bins = take_bins(lens, frame, window)
        self._place = mean_shift(self._bins, self._model, lens.middle, lens.middle, *lens.target, self.steps)
        fits = {zoom: self._fit(zoom) for zoom in (1.0, 1 / ZOOM, ZOOM)}
        zoom = max(fits, key=lambda zoom: fits[zoom] - SURROUND * self._fit(1.5 * zoom)) ** ZOOM_GAIN
        return Guess(lens.window_at(window, *self._place).reshaped(zoom, zoom), fits[1.0] ** 3)

    def learn(self, frame: Frame, window: Window) -> None:
        blend(self._model, self._weighted(), self.learning_rate)

    def _histogram(self, zoom: float) -> Array:
        return histogram(self._bins, *self._place, zoom * self._lens.target[0], zoom * self._lens.target[1])

    def _fit(self, zoom: float) -> float:
        return likeness(self._histogram(zoom), self._model)

    def _weighted(self) -> Array:
        weighted = self._histogram(1.0) * self._weights
        return weighted / (weighted.sum() + 1e-9)
