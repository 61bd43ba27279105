"""Tracking by oversampling local features."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from limpet.core.frame import Frame
from limpet.parts.keypoint_memory import KeypointMemory
from limpet.parts.window import Guess, Window
from limpet.trackers.long_term import Detector, LongTermRecipe, Rule, ShortTerm, best_of, ramp
from limpet.trackers.recipe import check_settings

FEWEST, ENOUGH, SURE = 4.0, 20.0, 14
"""The inliers at which confidence is 0 and 1, and from which anything is learned."""
COVERED = 0.2
"""With more intruders than this for each inlier, the target is taken to be partly covered."""
RESUME, JUMP = 0.45, 0.55


@dataclass(kw_only=True)
class ALIEN(LongTermRecipe):
    """Pernici and Del Bimbo (PAMI 2014). Tracking is detection near the last place.

    Keypoints that are more like the target's than the context's vote for a similarity by MLESAC. Unless context shows
    inside the box, all of the frame's keypoints join the stores, which forget at random. The paper's search is random;
    this one sweeps outward.
    """

    threshold: float = 0.4
    """The confidence under which the target is lost, and nothing is learned."""
    object_size: int = 1000
    """Keypoints of the target that are kept."""
    context_size: int = 1500
    """Keypoints of its surroundings that are kept."""
    tiles: int = 3
    """Searched on each frame while it is lost. Each costs as much as a normal frame."""
    seed: int = 0
    """Of forgetting."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_settings(self, object_size=(50, 50_000), context_size=(50, 50_000))

    def compose(self, frame: Frame, window: Window) -> tuple[ShortTerm, Detector, Rule]:
        memory = KeypointMemory(frame, window, (self.object_size, self.context_size), self.seed)
        return _Recogniser(memory), KeypointDetector(memory, self.tiles), Rule(self.threshold, RESUME, JUMP, math.inf)


@dataclass
class _Recogniser:
    memory: KeypointMemory

    def locate(self, frame: Frame, window: Window) -> Guess:
        self._last = self.memory.recognise(frame, window)
        return Guess(self._last.window, ramp(self._last.inliers, FEWEST, ENOUGH))

    def learn(self, frame: Frame, window: Window) -> None:
        if self._last.inliers >= SURE and self._last.intruders <= COVERED * self._last.inliers:
            self.memory.learn(window)


@dataclass
class KeypointDetector:
    memory: KeypointMemory
    tiles: int

    def __post_init__(self) -> None:
        self.reach = self.memory.reach

    def judge(self, frame: Frame, guess: Guess) -> float:
        return guess.score

    def search(self, frame: Frame, places: Iterator[Window]) -> Guess | None:
        found = best_of(self._look(frame, place) for place in itertools.islice(places, self.tiles))
        # A second look, which is centred on it, sees all of it.
        return self._look(frame, found.window) if found and found.score > 0 else None

    def learn(self, frame: Frame, window: Window) -> None:
        """The memory is shared, and has learned."""

    def _look(self, frame: Frame, place: Window) -> Guess:
        window, inliers, _ = self.memory.recognise(frame, place)
        return Guess(window, ramp(inliers, FEWEST, ENOUGH))
