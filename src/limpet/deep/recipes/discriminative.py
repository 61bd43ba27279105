"""ATOM, DRNet, DiMP and PrDiMP: a classifier that is learned online finds the target, and a box head fits it."""

import math
import statistics
from abc import abstractmethod
from collections import deque
from dataclasses import dataclass
from enum import Enum

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from limpet.core.frame import Frame
from limpet.deep.backbone import COARSE, Features, features_of
from limpet.deep.crops import SIDE, TARGET, Crop, changed, distances, normalised
from limpet.deep.heads.boxes import BoxHead, Density, Overlap, Regression
from limpet.deep.heads.predictors import Hinge, Likelihood, SteepestDescent
from limpet.deep.online import GaussNewton, Learner, Memory
from limpet.deep.recipes.base import DeepFollower
from limpet.parts.peaks import Peak, find_peak
from limpet.parts.sampling import sample
from limpet.parts.window import Guess, Window
from limpet.trackers.recipe import check_settings

POSES = (
    *((0, x, y, 1) for x, y in ((0, 0), (4, -3), (-5, 6), (26, 21), (-19, -25))),
    *((0, -23, 10, -1), (12, 7, -22, 1), (-12, -11, -7, 1), (35, 22, -13, 1), (-35, -29, 20, 1)),
)
"""Degrees, shifts in pixels and mirrorings by which the mark is made into several samples. The shifts fall on all
fractions of a cell, because the features change much with that."""
STARTS = 0.1 * torch.tensor([[0, 0, 0, 0], [1, 0, 1, -1], [-1, 0, -1, 1], [0, 1, -1, -1], [0, -1, 1, 1]])
"""The changes by which one rough box is made into several."""
REMEMBERED = 40
RIVAL, HARD, NEAR = 0.8, 0.5, 0.9 * TARGET
"""The share of the best peak at which a second one may be the target, and is worth learning at once; and the step in
patch pixels that is no surprise."""


class State(Enum):
    CLEAR = 1
    DISTRACTED = 2
    """There is a second peak, so the filter learns at once, and more."""
    UNCERTAIN = 3
    """Two peaks are as plausible, so nothing is learned."""


@dataclass(kw_only=True)
class Discriminative(DeepFollower):
    learning_rate: float = 0.02
    """The weight of each new sample. At 0, the filter stays as it was learned on the mark."""
    first_steps: int = 10
    """Of the optimiser, on the mark. At 0, DiMP's and PrDiMP's filter is their initialiser's."""
    steps: int = 3
    """Of the optimiser, on each later lesson."""
    interval: int = 10
    """Frames between those."""
    box_steps: int = 4
    """Of refining the box. At 0, the box head is not used, and the box keeps its size."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_settings(self, first_steps=(0, 100), steps=(0, 100), interval=(1, 1e6), box_steps=(0, 100))

    @abstractmethod
    def parts(self) -> tuple[Learner, BoxHead]: ...

    def begin(self, frame: Frame, window: Window) -> None:
        (self._learner, self._head), self._frames = self.parts(), 0
        features, boxes = _posed(frame, window, self._device)
        self._learner.begin(features, boxes, self.first_steps)
        self._memory = Memory(self._learner.encode(features), boxes, REMEMBERED)
        self._reference = self._head.reference(features.pick(slice(1)), boxes[:1])

    def locate(self, frame: Frame, window: Window) -> Guess:
        crop, features = self.crop, self.features = self.look(frame, window)
        self._sample = self._learner.encode(features)[0]
        peak, self.state = _choose(self._learner.scores(self._sample).cpu())
        box = self.box_in(crop, window) + self._sample.new_tensor([peak.x, peak.y, 0, 0])
        if self.box_steps:
            starts = changed(box, STARTS.to(box))
            box = self._head.refine(self._head.neck(features), starts, self._reference, self.box_steps)
        return Guess(self.toward(window, crop, box, self.state != State.UNCERTAIN), peak.height)

    def learn(self, frame: Frame, window: Window) -> None:
        self._frames += 1
        if self.state != State.UNCERTAIN and self.learning_rate:
            hard = self.state == State.DISTRACTED
            self._memory.add(self._sample, self.box_in(self.crop, window), min(self.learning_rate * (1 + hard), 0.9))
            if hard or self._frames % self.interval == 0:
                self._learner.fit(self._memory.samples, min(self.steps, 2) if hard else self.steps)


@dataclass(kw_only=True)
class ATOM(Discriminative):
    """Danelljan et al. (CVPR 2019). A two-layer classifier by Gauss-Newton, and ascent on a predicted IoU."""

    first_steps: int = 5
    steps: int = 5

    def parts(self) -> tuple[Learner, BoxHead]:
        return GaussNewton(), self.head(Overlap)


@dataclass(kw_only=True)
class DRNet(ATOM):
    """ATOM's classifier, and a box head that regresses the box and is trained on distance-IoU (Zheng et al., 2020)."""

    box_steps: int = 2

    def parts(self) -> tuple[Learner, BoxHead]:
        return GaussNewton(), self.head(Regression)


@dataclass(kw_only=True)
class DiMP(Discriminative):
    """Bhat et al. (ICCV 2019). A filter from an initialiser and steepest descent on a learned loss; ATOM's box head."""

    threshold: float = 0.4
    learning_rate: float = 0.03
    first_steps: int = 8
    steps: int = 2
    interval: int = 2

    def parts(self) -> tuple[Learner, BoxHead]:
        return SteepestDescent(self.head(Hinge)), self.head(Overlap)


@dataclass(kw_only=True)
class PrDiMP(DiMP):
    """Danelljan et al. (CVPR 2020). DiMP with densities for the centre and the box, both fitted by KL divergence."""

    threshold: float = 0.25

    FADED = 0.82
    """A density's peak falls little under an occluder, so even a slightly lower one than usual is not learned."""

    def begin(self, frame: Frame, window: Window) -> None:
        super().begin(frame, window)
        self._heights: deque[float] = deque(maxlen=30)

    def locate(self, frame: Frame, window: Window) -> Guess:
        guess = super().locate(frame, window)
        self._heights.append(guess.score)
        if self.features.blank:
            return Guess(guess.window, 0.0)
        if len(self._heights) > 5 and guess.score < self.FADED * statistics.median(self._heights):
            self.state = State.UNCERTAIN
        # It also flickers, so a fall has to last two frames to count in full.
        return Guess(guess.window, max(guess.score, statistics.geometric_mean(list(self._heights)[-2:])))

    def parts(self) -> tuple[Learner, BoxHead]:
        return SteepestDescent(self.head(Likelihood)), self.head(Density)


def _posed(frame: Frame, window: Window, device: torch.device) -> tuple[Features, Tensor]:
    """The mark in each of `POSES`, and once blurred."""
    crop, middle = Crop.around(window), (SIDE - 1) / 2
    patches, boxes = np.empty((len(POSES), 3, SIDE, SIDE), np.float32), crop.box_of(window).repeat(len(POSES) + 1, 1)
    for number, (degrees, x, y, mirror) in enumerate(POSES):
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        linear = crop.matrix[:, :2] @ [[mirror * cos, -sin], [mirror * sin, cos]]
        sample(frame, np.c_[linear, window[:2] - linear @ (middle + x, middle + y)], patches[number])
        boxes[number, :2] = torch.tensor([x, y])
    sharp = normalised(torch.from_numpy(patches).to(device))
    return features_of(torch.cat([sharp, F.avg_pool2d(sharp[:1], 5, 1, 2)])), boxes.to(device)


def _choose(scores: Tensor) -> tuple[Peak, State]:
    """The best peak, in pixels from the patch's centre; or the second, if it is nearly as high and far nearer."""
    cells, values = len(scores), scores.contiguous().numpy()

    def best(allowed: Tensor) -> Peak:
        x, y, height = find_peak(values, allowed.float().numpy())
        return Peak((x - cells // 2) * COARSE, (y - cells // 2) * COARSE, height)

    first = best(torch.ones_like(scores))
    apart = distances(torch.tensor(first[:2]), cells, COARSE) > 0.7 * TARGET
    second = best(apart)
    if first.height <= 0 or second.height < HARD * first.height or math.dist(first[:2], second[:2]) < COARSE:
        return first, State.CLEAR
    near = [math.hypot(peak.x, peak.y) < NEAR for peak in (first, second)]
    if second.height < RIVAL * first.height or near == [True, False]:
        return first, State.DISTRACTED
    return (second, State.DISTRACTED) if near == [False, True] else (first, State.UNCERTAIN)
