"""A semi-supervised classifier that chooses its own examples, in a particle filter."""

from dataclasses import dataclass

import numpy as np

from limpet.core.frame import Array, Frame
from limpet.parts.algebra import multiply
from limpet.parts.candidates import Candidates
from limpet.parts.learning.linear import laprls, most_informative
from limpet.parts.particles import Particles
from limpet.parts.window import Guess, Window
from limpet.trackers.follower import Follower
from limpet.trackers.recipe import check_settings

POOL, CHOSEN = 64, 10
"""Boxes drawn around the target for each lesson, and how many of them are labelled."""
RIGHT, WRONG = 0.9, 0.45
"""The overlaps with the target over and under which a box can be labelled with confidence."""
POSITIVES, NEGATIVES = 40, 120
RIDGE, SMOOTHNESS = 0.2, 0.01
SHARPNESS, ZOOM = 25.0, 0.01
"""The log likelihood for each unit of score, and the deviation of a step in log size."""


@dataclass(kw_only=True)
class AEST(Follower):
    """Active example selection (Yang et al., TCSVT 2016).

    Boxes are drawn around the target. Those that would teach LapRLS the most are labelled by their overlap, if that
    leaves no doubt, and the rest take part unlabelled. The classifier then weighs the particles.
    """

    particles: int = 600
    """More are steadier, and cost time in proportion."""
    spread: float = 0.25
    """The deviation of each one's random step, in target sizes."""
    interval: int = 3
    """Frames from one lesson to the next."""
    seed: int = 0
    """Of the random numbers."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_settings(self, spread=(0.001, 2), interval=(1, 1000))

    def begin(self, frame: Frame, window: Window) -> None:
        self._candidates, self._random = Candidates(frame, window), np.random.default_rng(self.seed)
        self._particles = Particles(self.particles, "random-walk", self.spread, ZOOM, self.seed)
        self._positives: list[Array] = []
        self._negatives: list[Array] = []
        self._frames = 0
        for _ in range(4):
            self._lesson(frame, window)

    def locate(self, frame: Frame, window: Window) -> Guess:
        lens = self._candidates.lens
        self._candidates.look(frame, window)
        scores = self.judge(self._candidates.describe(self._particles.scatter(lens)))
        return Guess(self._particles.weigh(SHARPNESS * scores, lens, window), float(scores.max()) + 1)

    def learn(self, frame: Frame, window: Window) -> None:
        self._frames += 1
        if self._frames % self.interval == 0:
            self._lesson(frame, window)

    def judge(self, features: Array) -> Array:
        """Each candidate's score, from about -1 to 1."""
        return features @ self._direction + self._bias

    def train(self, examples: Array, gram: Array, labels: Array) -> None:
        weights = laprls(gram, labels, RIDGE, SMOOTHNESS)
        self._direction, self._bias = weights @ examples, weights.sum()

    def _lesson(self, frame: Frame, window: Window) -> None:
        candidates = self._candidates
        candidates.look(frame, window)
        boxes = candidates.middle.repeat(POOL, 0)
        boxes[1:, :2] += self._random.normal(0, 0.5, (POOL - 1, 2)) * boxes[1:, 2:]
        boxes[1:, 2:] *= np.exp(self._random.normal(0, 0.15, (POOL - 1, 1)))
        pool, overlaps = candidates.describe(boxes), candidates.overlaps(boxes)
        clear = np.flatnonzero((overlaps > RIGHT) | (overlaps < WRONG))
        chosen = {0, *clear[most_informative(multiply(pool[clear], pool[clear].T), CHOSEN, RIDGE, SMOOTHNESS)]}
        for n in sorted(chosen):
            store, size = (self._positives, POSITIVES) if overlaps[n] > RIGHT else (self._negatives, NEGATIVES)
            store.append(pool[n].copy())
            if len(store) > size:  # the first few, from the mark, stay
                del store[self._random.integers(4, size)]
        unlabelled = np.delete(pool, sorted(chosen), 0)
        examples = np.array([*self._positives, *self._negatives, *unlabelled])
        labels = np.repeat(
            np.array([1, -1, 0], np.float32), [len(self._positives), len(self._negatives), len(unlabelled)]
        )
        self.train(examples, multiply(examples, examples.T), labels)
