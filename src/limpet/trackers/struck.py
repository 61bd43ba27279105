"""Structured output tracking with kernels."""

import math
from dataclasses import dataclass

import numpy as np

from limpet.core.frame import Frame
from limpet.parts.haar import Haar
from limpet.parts.lanes import LANES
from limpet.parts.learning.structured import StructuredSVM
from limpet.parts.lens import Lens
from limpet.parts.peaks import find_peak
from limpet.parts.window import Guess, Window
from limpet.trackers.follower import Follower
from limpet.trackers.recipe import check_settings

TARGET, SEARCH, TEACH = 24, 24, 30
"""In the patch's pixels: the target's side, how far it is sought, and how far off the wrong examples lie."""
RINGS, SPOKES = (0.1, 0.25, 0.45, 0.7, 1.0), 16
SHARPNESS, LIMIT = 1.5, 100.0
"""The Gaussian kernel's, and the SVM's C."""
NEARNESS = 0.2
"""The share of its score that a candidate loses for being at the edge of the search."""


@dataclass(kw_only=True)
class Struck(Follower):
    """Hare et al. (ICCV 2011). The SVM ranks boxes by their overlap with the target, so no example needs a label.

    The box keeps its size. Distances are in a patch with the target at one size, where the paper has pixels of the
    picture, and the features are scaled to one contrast.
    """

    budget: int = 100
    """Support vectors. More remember more looks, and cost time in proportion."""
    seed: int = 0
    """Of the order in which old frames are revisited."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_settings(self, budget=(8, 2000))

    def begin(self, frame: Frame, window: Window) -> None:
        stretch = math.sqrt(min(max(window.width / window.height, 1 / 3), 3))
        width, height = TARGET * stretch, TARGET / stretch
        side = math.ceil(max(width, height)) + 2 * max(TEACH, SEARCH) + 4
        self._lens, self._haar = Lens(frame, side, (side / width, side / height), 1), Haar(width, height, side)
        places = np.outer(RINGS, np.exp(2j * np.pi * np.arange(SPOKES) / SPOKES)).ravel() * TEACH
        self._examples = np.array([np.r_[0, places.real], np.r_[0, places.imag]]).round().astype(int)
        right = Window(0, 0, width, height)
        self._losses = np.array([1 - right.overlap(right.at(x, y)) for x, y in self._examples.T])
        tops, lefts = np.mgrid[-SEARCH:SEARCH, -SEARCH:SEARCH:LANES]
        steps = np.arange(-SEARCH, SEARCH, dtype=np.float32) / SEARCH
        self._runs, self._prior = (lefts.ravel(), tops.ravel()), 1 - NEARNESS * (steps**2 + steps[:, None] ** 2)
        self._svm = StructuredSVM(192, self.budget, SHARPNESS, LIMIT, self.seed)
        self.learn(frame, window)

    def locate(self, frame: Frame, window: Window) -> Guess:
        self._haar.look(self._lens.take(frame, window)[0])
        scores = self._svm.score(self._haar.rows(*self._runs)).reshape(2 * SEARCH, -1)
        peak, middle = find_peak(scores - scores.mean(), self._prior), self._lens.middle - SEARCH
        return Guess(self._lens.window_at(window, middle + peak.x, middle + peak.y), peak.height)

    def learn(self, frame: Frame, window: Window) -> None:
        self._haar.look(self._lens.take(frame, window)[0])
        self._svm.learn(self._haar.at(*self._examples), self._losses)
