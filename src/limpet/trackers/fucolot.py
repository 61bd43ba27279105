"""The fully correlational long-term tracker."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from limpet.core.frame import Array, Frame
from limpet.parts.gauge import Gauge
from limpet.parts.peaks import Peak, sidelobe_ratio
from limpet.parts.window import Guess, Window
from limpet.trackers.csrdcf import CSRDCF
from limpet.trackers.long_term import Detector, LongTermRecipe, Rule, ShortTerm

PERIODS = (0, 250, 50, 10)
"""Frames between the updates of each detector filter. The first is never updated."""
DETECTOR_RATE = 0.25
RESUME, JUMP, TEACH, DOUBT = 0.45, 0.55, 0.45, 0.25


@dataclass(kw_only=True)
class FuCoLoT(LongTermRecipe):
    """Lukežič et al. (ACCV 2018). CSR-DCF follows, and its own filters, kept at several time scales, detect.

    A response's quality is its peak times its peak-to-sidelobe ratio, held against its mean. The paper correlates one
    filter with the whole picture on each frame; here all of them see a few tiles, nearest first.
    """

    threshold: float = 0.22
    """The confidence under which the target is lost, and nothing is learned."""
    tiles: int = 5
    """Searched on each frame in doubt. Each costs about half as much as a normal frame."""

    def compose(self, frame: Frame, window: Window) -> tuple[ShortTerm, Detector, Rule]:
        short = CSRDCF()
        short.begin(frame, window)
        return short, FilterDetector(frame, window, short, self.tiles), self.rule()

    def rule(self) -> Rule:
        return Rule(self.threshold, RESUME, JUMP, TEACH, DOUBT)


class FilterDetector:
    def __init__(self, frame: Frame, window: Window, short: CSRDCF, tiles: int) -> None:
        self._short, self._tiles, self._lessons = short, tiles, 0
        self.reach = 0.27 * short.cells.count / short.cells.target[0], 0.27 * short.cells.count / short.cells.target[1]
        self.filters = [short.filter.copy() for _ in PERIODS]
        short.locate(frame, window)
        self._gauge = Gauge(self._quality(short.response, short.peak))

    def judge(self, frame: Frame, guess: Guess) -> float:
        self._judged = self._quality(self._short.response, self._short.peak)
        return self._gauge.confidence(self._judged)

    def search(self, frame: Frame, places: Iterator[Window]) -> Guess | None:
        """The best place is judged by the better of the short-term filter and the one that found it."""
        cells = self._short.cells
        finds = []
        for place in itertools.islice(places, self._tiles):
            sample = cells.take(frame, place)
            finds += [
                (*cells.follow(place, each.respond(sample)), each) for each in (self._short.filter, *self.filters)
            ]
        window, _, finder = max(finds, key=lambda find: find[1].height)
        own, self._short.filter = self._short.filter, finder
        found = self._short.locate(frame, window)
        self._short.filter = own
        return Guess(found.window, self.judge(frame, found))

    def learn(self, frame: Frame, window: Window) -> None:
        self._gauge.note(self._judged)
        self.refresh()

    def refresh(self) -> None:
        self._lessons += 1
        for period, each in zip(PERIODS, self.filters, strict=True):
            if period and self._lessons % period == 0:
                each.absorb(self._short.solution, DETECTOR_RATE)

    @staticmethod
    def _quality(response: Array, peak: Peak) -> float:
        """Its root, which falls in step with the peak."""
        return math.sqrt(max(peak.height, 0) * max(sidelobe_ratio(response, peak, 3.0), 0))
