"""Object tracking by reconstruction, on colour and depth."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from limpet.core.errors import LimpetError
from limpet.core.frame import Array, Frame
from limpet.parts.cloud import Cloud, degrees_between, surface
from limpet.parts.correlation.confined import ReliableFilter
from limpet.parts.correlation.palette import reliability_mask
from limpet.parts.window import Guess, Window
from limpet.trackers.csrdcf import CSRDCF
from limpet.trackers.fucolot import FilterDetector, FuCoLoT
from limpet.trackers.long_term import Detector, Rule, ShortTerm, best_of, ramp

GRID, THICKNESS, DRIFT = (20, 20), 0.8, 0.01
"""Depth samples over the box. The target reaches so many of its sizes nearer and farther, and more per unseen frame."""
HIDDEN, WHOLE, UNCOVERED = 0.3, 0.8, 0.1
"""The shares of the usual cells at the target's depth at which confidence is 0 and 1; and the most that may be nearer
for anything to be learned."""
CENTRING, SAME_DEPTH = 0.5, 0.45
"""The share of the way to the silhouette's centre that is gone, and the confidence that the right depth gives."""
VIEWS, VIEW_DEGREES, TURNING_RATE = 16, 30.0, 0.08


@dataclass(kw_only=True)
class OTR(FuCoLoT):
    """Kart et al. (CVPR 2019): FuCoLoT with depth, which it needs.

    Depth gives the mask, the size and a test for occlusion. A point cloud, aligned by ICP, says which side is in view,
    and a filter is kept for each side. The paper fuses surfels; this keeps a bounded set of oriented points.
    """

    def compose(self, frame: Frame, window: Window) -> tuple[ShortTerm, Detector, Rule]:
        short = DepthFilter(learning_rate=TURNING_RATE)
        short.begin(frame, window)
        return short, _ViewDetector(frame, window, short, self.tiles), self.rule()


@dataclass(kw_only=True)
class DepthFilter(CSRDCF):
    def begin(self, frame: Frame, window: Window) -> None:
        middle = _surface(frame, window, GRID, (0.6, 0.6))[..., 2]
        if np.isnan(middle).all():
            raise LimpetError("No depth was measured inside the mark; mark the target on a frame where some was.")
        assert frame.depth
        self._distance, self._unseen = float(np.nanmedian(middle)), 0
        self._apparent = window.side * self._distance
        self._size = self._apparent / frame.depth.fx
        self._measure(frame, window)
        self._usual, self._at = max(self._own.mean(), 0.05), (frame, window)
        super().begin(frame, window)
        del self._at
        self.cloud = Cloud(np.where(self._own[..., None], self._points, np.nan), self._size)
        self.views: list[tuple[Array, ReliableFilter]] = [(self.cloud.turn, self.filter.copy())]

    def locate(self, frame: Frame, window: Window) -> Guess:
        found, score = super().locate(frame, window)
        centre = self.silhouette(frame, found, 1.6)
        self.stands_out = centre is not None
        if centre and not self._nearer.any():
            found = found.at(found.x + CENTRING * (centre.x - found.x), found.y + CENTRING * (centre.y - found.y))
        self._measure(frame, found)
        self.visible = ramp(self._own.mean() / self._usual, HIDDEN, WHOLE)
        distance = float(np.median(self._points[self._own, 2])) if self._own.any() else self._distance
        zoom = self._apparent / distance / found.side
        return Guess(found.reshaped(zoom, zoom), score)

    def learn(self, frame: Frame, window: Window) -> None:
        if not self._own.any():
            return
        self._distance, self._unseen = float(np.median(self._points[self._own, 2])), 0
        if self._nearer.mean() > UNCOVERED:
            return
        self._usual += 0.05 * (self._own.mean() - self._usual)
        self._at = frame, window
        super().learn(frame, window)
        del self._at
        self.cloud.fuse(np.where(self._own[..., None], self._points, np.nan))
        if min(degrees_between(turn, self.cloud.turn) for turn, _ in self.views) > VIEW_DEGREES:
            self.views = [self.views[0], *self.views[1:][2 - VIEWS :], (self.cloud.turn, self.filter.copy())]

    def mask(self) -> Array:
        box = self.filter.box
        span = box.shape[1] / self.cells.target[0], box.shape[0] / self.cells.target[1]
        gaps = abs(_surface(*self._at, box.shape, span)[..., 2] - self._distance) / self._size
        by_colour = self.palette.chances(box.shape)
        return reliability_mask(np.where(np.isnan(gaps), by_colour, (gaps < THICKNESS) * (0.5 + by_colour / 2)), box)

    def silhouette(self, frame: Frame, window: Window, span: float) -> Window | None:
        """The window centred on what is at the target's depth within `span` of its sizes, if that is about as large."""
        self._measure(frame, window, span)
        if not 0.6 < self._own.mean() * span**2 / self._usual < 1.6:
            return None
        down, across = (np.argwhere(self._own).mean(0) + 0.5) / GRID - 0.5
        return window.moved(span * across, span * down)

    def missed(self) -> None:
        self._unseen += 1

    def _measure(self, frame: Frame, window: Window, span: float = 1.0) -> None:
        self._points = _surface(frame, window, GRID, (span, span))
        gaps, reach = (self._points[..., 2] - self._distance) / self._size, THICKNESS + DRIFT * self._unseen
        self._own, self._nearer = abs(gaps) < reach, gaps < -reach


class _ViewDetector(FilterDetector):
    _short: DepthFilter

    def judge(self, frame: Frame, guess: Guess) -> float:
        # Whatever stands alone at the target's depth is likely to be the target, however it looks.
        return self._short.visible * min(super().judge(frame, guess) + SAME_DEPTH * self._short.stands_out, 1)

    def search(self, frame: Frame, places: Iterator[Window]) -> Guess | None:
        self._short.missed()
        self.filters = [view for _, view in self._short.views]
        tiles = list(itertools.islice(places, self._tiles))
        shapes = [shape for tile in tiles if (shape := self._short.silhouette(frame, tile, 3.0))]
        located = (self._short.locate(frame, shape) for shape in shapes[:1])
        by_depth = [Guess(guess.window, self.judge(frame, guess)) for guess in located]
        return best_of(iter([*by_depth, super().search(frame, iter(shapes + tiles))]))

    def refresh(self) -> None:
        """The views stay as they were seen."""


def _surface(frame: Frame, window: Window, shape: tuple[int, ...], span: tuple[float, float]) -> Array:
    if frame.depth is None:
        raise LimpetError("The tracker otr needs depth; add --depth and --intrinsics, or choose fucolot.")
    return surface(frame.depth, window, shape, span)
