"""Long-term correlation tracking."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from limpet.core.frame import Frame
from limpet.parts.correlation.cells import Cells
from limpet.parts.correlation.filters import KernelFilter
from limpet.parts.gauge import Gauge
from limpet.parts.learning.cascade import Cascade
from limpet.parts.window import Guess, Window
from limpet.trackers.csrdcf import CSRDCF
from limpet.trackers.long_term import Detector, LongTermRecipe, Rule, ShortTerm, best_of

CELLS, PADDING, COLOUR, SHARPNESS, KERNEL_WIDTH = 13, 0.4, 0.25, 10.0, 2.0
"""Of the slow filter, which sees little but the target."""
SLOW_RATE, LESSON_EVERY, LEAST_USUAL = 0.01, 4, 0.5
RESUME, JUMP, TEACH, DOUBT = 0.55, 0.7, 0.6, 0.4


@dataclass(kw_only=True)
class LCT(LongTermRecipe):
    """Ma et al. (CVPR 2015). A fast filter follows, and a slow one that learns only when sure gives the confidence.

    When that falls, random ferns propose places and the slow filter judges them. The fast filter here is CSR-DCF, where
    the paper has a kernelised one.
    """

    threshold: float = 0.2
    """The confidence under which the target is lost, and nothing is learned."""
    tiles: int = 6
    """Scanned on each frame in doubt. Each is about five target sizes wide."""
    seed: int = 0
    """Of the ferns, and of forgetting."""

    def compose(self, frame: Frame, window: Window) -> tuple[ShortTerm, Detector, Rule]:
        short = CSRDCF()
        short.begin(frame, window)
        detector = _SlowFilter(frame, window, Cascade(frame, window, self.seed), self.tiles)
        return short, detector, Rule(self.threshold, RESUME, JUMP, TEACH, DOUBT)


class _SlowFilter:
    reach = Cascade.reach

    def __init__(self, frame: Frame, window: Window, cascade: Cascade, tiles: int) -> None:
        self._cascade, self._tiles, self._lessons = cascade, tiles, 0
        self._cells = cells = Cells.of_hog(frame, window, CELLS, PADDING, COLOUR)
        self._filter = KernelFilter(cells.fourier, cells.take(frame, window), cells.side / SHARPNESS, KERNEL_WIDTH)
        self._gauge = Gauge(self._look(frame, window).score, LEAST_USUAL)

    def judge(self, frame: Frame, guess: Guess) -> float:
        self._cascade.forget_scans()
        self._score = self._look(frame, guess.window).score
        return self._gauge.confidence(self._score)

    def search(self, frame: Frame, places: Iterator[Window]) -> Guess | None:
        proposals = (self._cascade.scan(frame, place) for place in itertools.islice(places, self._tiles))
        found = best_of(self._look(frame, proposal.window) for proposal in proposals if proposal)
        return found and Guess(found.window, self._gauge.confidence(found.score))

    def learn(self, frame: Frame, window: Window) -> None:
        self._gauge.note(self._score)
        self._filter.learn(self._cells.retake(frame, window), SLOW_RATE)
        self._lessons += 1
        if self._lessons % LESSON_EVERY == 0:
            self._cascade.scan(frame, window)
            self._cascade.learn(frame, window)

    def _look(self, frame: Frame, window: Window) -> Guess:
        window, peak = self._cells.follow(window, self._filter.respond(self._cells.take(frame, window)))
        return Guess(window, peak.height)
