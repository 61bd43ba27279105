"""The multi-store tracker."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from limpet.core.frame import Frame
from limpet.parts.gauge import Gauge
from limpet.parts.keypoint_memory import KeypointMemory
from limpet.parts.window import Guess, Window
from limpet.trackers.csrdcf import CSRDCF
from limpet.trackers.long_term import Detector, LongTermRecipe, Rule, ShortTerm, ramp

FEWEST, ENOUGH = 2.0, 14.0
"""The inliers at which the long-term store's confidence is 0 and 1."""
AGREED, COVERED, LESSON_EVERY = 0.4, 0.6, 2
"""The overlap at which the two stores agree; intruders for each inlier at which the target is partly covered."""
RESUME, JUMP, TEACH, DOUBT = 0.55, 0.7, 0.55, 0.45


@dataclass(kw_only=True)
class MUSTer(LongTermRecipe):
    """Hong et al. (CVPR 2015). A correlation filter is the short-term store, and keypoints are the long-term one.

    The keypoints vouch for the filter, find the target when the two disagree, and learn only when nothing covers it.
    Here the filter is CSR-DCF and forgetting is random, where the paper has a kernelised filter and a forgetting curve.
    """

    tiles: int = 2
    """Searched on each frame in doubt. Each costs as much as a normal frame."""
    seed: int = 0
    """Of forgetting."""

    def compose(self, frame: Frame, window: Window) -> tuple[ShortTerm, Detector, Rule]:
        short = CSRDCF()
        short.begin(frame, window)
        memory, gauge = KeypointMemory(frame, window, (800, 1000), self.seed), Gauge(short.locate(frame, window).score)
        return short, _LongTermStore(memory, self.tiles, short, gauge), Rule(self.threshold, RESUME, JUMP, TEACH, DOUBT)


@dataclass
class _LongTermStore:
    memory: KeypointMemory
    tiles: int
    short: CSRDCF
    gauge: Gauge
    lessons = 0

    def __post_init__(self) -> None:
        self.reach = self.memory.reach

    def judge(self, frame: Frame, guess: Guess) -> float:
        self._score, confidence = guess.score, self.gauge.confidence(guess.score)
        if confidence > 0.8:
            return confidence
        known = self.memory.recognise(frame, guess.window)
        support = ramp(known.inliers, FEWEST, ENOUGH) * (known.window.overlap(guess.window) > AGREED)
        return confidence * (0.7 + 0.3 * support) + 0.2 * support

    def search(self, frame: Frame, places: Iterator[Window]) -> Guess | None:
        known = max(
            (self.memory.recognise(frame, place) for place in itertools.islice(places, self.tiles)),
            key=lambda known: known.inliers,
        )
        if known.inliers <= FEWEST:
            return None
        found = self.short.locate(frame, known.window._replace(angle=0.0))
        return Guess(found.window, self.judge(frame, found))

    def learn(self, frame: Frame, window: Window) -> None:
        self.gauge.note(self._score)
        self.lessons += 1
        if self.lessons % LESSON_EVERY == 0:
            known = self.memory.recognise(frame, window)
            if known.intruders <= COVERED * max(known.inliers, ENOUGH):
                self.memory.learn(window)
