"""The runs that each protocol asks for, and carrying one out."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from limpet.bench.contenders import Contender
from limpet.bench.overlap import pixel_overlaps
from limpet.core.errors import LimpetError
from limpet.core.estimate import Estimate
from limpet.core.frame import Array, Frame
from limpet.core.masks import Mask
from limpet.core.shapes import Box, Mark, Point, Shape
from limpet.datasets.clip import Clip
from limpet.datasets.regions import FAILED, NOTHING, STARTED, Region, Regions
from limpet.run.loop import follow
from limpet.run.plan import Plan
from limpet.trackers.foreign import fitted
from limpet.video.source import Video

PROTOCOLS = ("one-pass", "long-term", "reset", "anchors")
RESTART_AFTER, ANCHOR_SPACING = 5, 50
UNUSED = Estimate.marked(Point(0, 0))


class Run(NamedTuple):
    """What a tracker answered on each frame of one run, in the order of tracking."""

    regions: Regions
    confidences: Array | None = None
    seconds: Array | None = None


def stretches(clip: Clip, protocol: str) -> list[range]:
    """The frames of each run. A clip without anchors gets one every 50 frames, run toward the farther end."""
    if protocol != "anchors":
        return [range(len(clip))]
    anchors = clip.anchors
    if anchors is None:
        visible, anchors = np.flatnonzero(clip.truth.present), np.zeros(len(clip))
        chosen = np.r_[visible[np.unique(visible // ANCHOR_SPACING, return_index=True)[1]], visible[-1]]
        anchors[chosen] = np.where(2 * chosen < len(clip), 1, -1)
    return [range(at, len(clip)) if anchors[at] > 0 else range(at, -1, -1) for at in np.flatnonzero(anchors)]


def unanswered(frames: range, protocol: str) -> Run:
    """The run of a tracker that never finds the target, which stands in for one that crashed."""
    pattern = [STARTED, FAILED] + [NOTHING] * (RESTART_AFTER - 1) if protocol == "reset" else [NOTHING]
    codes = np.resize(pattern, len(frames))
    codes[0] = STARTED
    return Run(Regions(np.full((len(frames), 4), np.nan), codes))


def perform(contender: Contender, clip: Clip, protocol: str, window: float | None) -> list[Run]:
    """Every run of one tracker on one clip. With a `window`, a point is tracked as a box of that side around it."""
    video, runs = clip.video(), []
    if clip.field_order and not clip.part and video.flagged_interlaced and 2 * len(video) == len(clip):
        video = Video(clip.source)
    if video.expected_length != len(clip):
        _check_length(video, clip)
    for frames in stretches(clip, protocol):
        low, high = clip.first + min(frames), clip.first + max(frames) + 1
        pictures: Iterator[Frame] = video.frames(low, high + 1) if frames.step > 0 else video.backwards(low, high)
        examiner = _Examiner(contender, clip.truth[frames], clip.origin, protocol == "reset", window)
        plan = Plan.of({"target": Mark(Point(0, 0))})
        # As an iterable, the footage is decoded between updates and so does not slow them.
        with closing(follow(Video(pictures), plan, plan.legs(), lambda _, made=examiner: made)) as steps:  # type: ignore[misc]
            for _ in steps:
                pass
        _check_length(video, clip)  # which costs nothing once the footage has been read to its end
        runs.append(examiner.run())
    return runs


def _check_length(video: Video, clip: Clip) -> None:
    if len(video) < clip.first + len(clip) or (len(video) > len(clip) and not clip.part):
        raise LimpetError(
            f"{clip.source} has {len(video)} frames, but its ground truth has {len(clip)} rows; give a row for each "
            "frame, or start each row with its frame."
        )


@dataclass
class _Examiner:
    """Stands where the run loop expects a tracker. It starts the real one from the truth, and notes its answers."""

    contender: Contender
    truth: Regions
    origin: int
    resets: bool
    window: float | None

    def init(self, frame: Frame | Array, shape: Shape) -> None:
        self._regions: list[Region] = []
        self._confidences, self._seconds = np.full((2, len(self.truth)), np.nan)
        self._present, self._running, self._start_from = self.truth.present, False, 0
        self._masks = any(isinstance(outline, Mask) for outline in self.truth.outlines.values())
        self._tracker = self.contender.create()
        self.update(frame)

    def update(self, frame: Frame | Array) -> Estimate:
        frame, at = Frame.of(frame), len(self._regions)
        region: Region = [NOTHING]
        if at == len(self.truth):
            return UNUSED
        if self._running:
            picture, began = self._tracker.prepare(frame), time.perf_counter()
            estimate = self._tracker.update(picture)
            self._seconds[at], self._confidences[at] = time.perf_counter() - began, estimate.confidence
            region = self._region(estimate)
            if self.resets and self._present[at] and self._overlap(region, at, frame) <= 0:
                region, self._running, self._start_from = [FAILED], False, at + RESTART_AFTER
        elif at >= self._start_from and self._present[at]:
            self._tracker.init(self._tracker.prepare(frame), fitted(self._shape(at), frame.width, frame.height))
            region, self._running = [STARTED], True
        self._regions.append(region)
        return UNUSED

    def run(self) -> Run:
        return Run(Regions.of(self._regions), self._confidences, self._seconds)

    def _shape(self, at: int) -> Shape:
        shape = self.truth.shape(at)
        shape = shape._replace(x=shape.x - self.origin, y=shape.y - self.origin)
        return Box.around(*shape, self.window, self.window) if isinstance(shape, Point) and self.window else shape

    def _region(self, estimate: Estimate) -> Region:
        if self._masks and estimate.mask is not None:
            return Mask.of(estimate.mask)
        if self.truth.points and not self.window:
            return estimate.x, estimate.y
        x, y, width, height = estimate.box
        return x + self.origin, y + self.origin, width, height

    def _overlap(self, region: Region, at: int, frame: Frame) -> float:
        return pixel_overlaps(Regions.of([region]), self.truth[range(at, at + 1)], (frame.width, frame.height))[0]
