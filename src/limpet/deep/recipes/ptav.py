"""Parallel tracking and verifying."""

from dataclasses import dataclass

from limpet.core.estimate import Estimate
from limpet.core.frame import Frame
from limpet.core.shapes import Box, Shape
from limpet.deep.crops import Crop
from limpet.deep.recipes.base import Trained
from limpet.deep.recipes.siamese import SiamFC
from limpet.parts.window import Guess, Window
from limpet.trackers.csrdcf import CSRDCF
from limpet.trackers.recipe import check_settings
from limpet.trackers.tandem import Tandem

FOUND, BETTER = 0.35, 0.12
"""As shares of the mark's own score: what a detection needs, and by how much it has to beat a filter that is sure."""
WIDE = 305
"""The side of the patch that is searched."""


@dataclass(kw_only=True)
class PTAV(Trained):
    """Fan and Ling (ICCV 2017). A fast filter answers every frame, and a Siamese network verifies every few in another
    thread. If a check fails and the network finds the target nearby, the run is rolled back to that frame, where the
    filter starts afresh and then catches up. The filter is CSR-DCF, where the paper's is fDSST."""

    interval: int = 5
    """Frames between checks."""
    latency: int = 3
    """Frames after which a check is taken."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_settings(self, interval=(1, 1e6), latency=(0, 1000))

    def start(self, frame: Frame, shape: Shape) -> None:
        window = self.window_on(frame, shape)
        self._siamese = SiamFC(device=self.device, weights=self.weights).begun(frame, window)
        self._usual = max(self._siamese.locate(frame, window).score, 1e-3)
        self._tandem = Tandem[Window | None, Guess](self._verify, self.latency, live=False)
        self._restart(frame, window)

    def step(self, frame: Frame) -> Estimate:
        tandem, seen = self._tandem, self._filter.step(frame)
        tandem.advance(frame)
        if not tandem.busy and tandem.age >= self.interval:
            tandem.ask(frame, Guess(self._window(seen, frame), seen.confidence))
        if (late := tandem.answer()) and (found := late.result):
            self._restart(late.frames[0], found)
            seen = [found.estimate(1.0), *map(self._filter.step, late.frames[1:])][-1]
        return self.answer(Guess(self._window(seen, frame), seen.confidence), seen.confidence >= self.threshold)

    def _verify(self, frame: Frame, claim: Guess) -> Window | None:
        """Where the target is, if that is clearly not where the filter says."""
        window, crop = claim.window, Crop.around(claim.window, side=WIDE)
        scores = self._siamese.scores(frame, [crop])[0] / self._usual
        middle = slice(len(scores) // 2 - 2, len(scores) // 2 + 3)
        found, score = self._siamese.peak(scores, crop, window, 0.1)
        better = score > max(FOUND, float(scores[middle, middle].max()) + BETTER * claim.score)
        return found if better and frame.holds(found.x, found.y) else None

    def _restart(self, frame: Frame, window: Window) -> None:
        self._filter = CSRDCF(threshold=self.threshold)
        self._filter.start(frame, Box.around(*window[:4]))

    @staticmethod
    def _window(seen: Estimate, frame: Frame) -> Window:
        return Window(seen.x, seen.y, seen.width, seen.height, 0.0, frame.pixel_aspect)
