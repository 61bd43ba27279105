"""Tracking, learning and detection."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from limpet.core.frame import Frame
from limpet.parts.learning.cascade import Cascade
from limpet.parts.window import Guess, Window
from limpet.trackers.long_term import Detector, LongTermRecipe, Rule, ShortTerm, best_of, ramp
from limpet.trackers.medianflow import MedianFlow

NOTHING, CERTAIN = 0.5, 0.85
"""The nearest-neighbour scores at which confidence is 0 and 1."""
FLOWING, CARRIED = 0.45, 0.3
"""The score of a flock that is still whole, and the confidence that this alone gives."""
RESUME, JUMP, TEACH, BETTER = 0.4, 0.5, 0.35, 0.03
ZOOMS = (1 / 1.07, 1.07)


@dataclass(kw_only=True)
class TLD(LongTermRecipe):
    """Kalal et al. (PAMI 2012). Median flow and the detector both run on every frame, and the more confident wins.

    The paper scans the whole picture at all sizes on each frame; here that is spread over frames, nearest first.
    """

    tiles: int = 6
    """Scanned on each frame. Each is about five target sizes wide."""
    seed: int = 0
    """Of the ferns, and of forgetting."""

    def compose(self, frame: Frame, window: Window) -> tuple[ShortTerm, Detector, Rule]:
        short = MedianFlow(spread=0.85)
        short.begin(frame, window)
        rule = Rule(self.threshold, RESUME, JUMP, TEACH, doubt=math.inf, better=BETTER)
        return short, CascadeDetector(Cascade(frame, window, self.seed), self.tiles), rule


@dataclass
class CascadeDetector:
    cascade: Cascade
    tiles: int
    reach = Cascade.reach

    def judge(self, frame: Frame, guess: Guess) -> float:
        self.cascade.forget_scans()
        confidence = ramp(self.cascade.score(frame, guess.window), NOTHING, CERTAIN)
        return max(confidence, CARRIED * (guess.score > FLOWING and confidence > 0))

    def search(self, frame: Frame, places: Iterator[Window]) -> Guess | None:
        found = best_of(self.cascade.scan(frame, place) for place in itertools.islice(places, self.tiles))
        if found is None:
            return None
        others = [self.cascade.scan(frame, found.window.reshaped(zoom, zoom)) for zoom in ZOOMS]
        window, score = best_of(iter([found, *others])) or found
        return Guess(window, ramp(score, NOTHING, CERTAIN))

    def learn(self, frame: Frame, window: Window) -> None:
        self.cascade.learn(frame, window)
