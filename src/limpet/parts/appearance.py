"""What a target looks like in learned features, and the judgement of one window of a frame against that."""

import math
import random
from typing import NamedTuple

import numpy as np

from limpet.core.frame import Array, Frame
from limpet.parts.discriminant import Discriminant, bell, box_cover
from limpet.parts.embedding import CELL, MARGIN, Embedding, per_thread
from limpet.parts.exposure import Exposure
from limpet.parts.lanes import aligned_copy
from limpet.parts.matching import GRID, Matcher, crop, new_template, solve_pose
from limpet.parts.peaks import Peak, find_peak
from limpet.parts.sampling import sample
from limpet.parts.window import Window

CELLS = 32
SIDE = 9.0
"""The patch's side and the target's mean side, in cells."""
LONGEST = 2.25
"""A longer target is squeezed to this shape in the patch."""
BORDER = MARGIN + 4
"""Cells of the feature maps outside the response."""
MIDDLE = CELLS // 2 + MARGIN - BORDER
"""The response's middle cell."""
SPREAD = 1.5
"""The deviation of a target's step from one frame to the next, in target sizes."""
SAMPLES, SAMPLE_EVERY = 12, 10
FIRST_EVERY = 3
USUAL_PEAK = 0.6
INIT = 8
SHARP = 8.0
WP = 0.6
P0 = 0.3
W0 = 1.0
GS, GA, GR = 0.7, 0.5, 0.7
TLR = 0.7
REPLAY = 1.0
RIVAL = 9.0
FOCUS = 0.0
NORM = 1.0
EXPO = 0.3
CLAMP = 9.0


class Sighting(NamedTuple):
    """The best candidate in one window."""

    window: Window
    """Where it is, with its size and angle."""
    confidence: float
    likeness: float
    """Its presence by the marked template alone."""
    peak: Peak
    place: tuple[float, float]
    """Its centre in the response."""
    shape: tuple[float, float, float]
    """Its width and height as multiples of the searched window's, and its turn from that in radians."""
    response: Array


class Appearance:
    """A discriminant that tells the target from its surroundings, and two templates that measure and verify it.

    One template is the marked frame's and never changes; the other is a running mean.
    """

    def __init__(self, frame: Frame, window: Window) -> None:
        aspect = min(max(window.width * window.pixel_aspect / window.height, 1 / LONGEST), LONGEST)
        self._cells = SIDE * math.sqrt(aspect), SIDE / math.sqrt(aspect)
        self.reach = (MIDDLE - 2) / self._cells[0], (MIDDLE - 2) / self._cells[1]
        """How far from a window's centre the target can be found, in target sizes along each side."""
        self._exposure = Exposure()
        for _ in range(2):
            self._exposure.adapt(self._sample(frame, window).patch, 1.0)
        maps = self._embed(frame, window)

        self._discriminant = Discriminant(self._cells, BORDER, SHARP)
        for _ in range(INIT):
            self._discriminant.learn(maps.identity, MIDDLE, MIDDLE)
        self._usual_peak = max(float(self._discriminant.respond(maps.identity)[MIDDLE, MIDDLE]), 0.2)
        self._samples = [(aligned_copy(maps.identity), float(MIDDLE), float(MIDDLE))]
        self._lessons, self._random = 0, random.Random(0)

        self._marked, self._recent, self._seen = new_template(), new_template(), new_template()
        for template in (self._marked, self._recent):
            crop(maps.detail, float(maps.middle), float(maps.middle), 1.0, 1.0, 0.0, 1.0, template)
        self._inside = box_cover(self._cells, GRID, GRID)
        self._focus = bell(self._cells, GRID, GRID, FOCUS)
        steps = np.arange(2 * MIDDLE, dtype=np.float32) - MIDDLE
        self._near = np.exp(-(steps**2 + steps[:, None] ** 2) / (2 * (SPREAD * SIDE) ** 2))

    def look(self, frame: Frame, window: Window, least: float = 0.0) -> Sighting:
        """Judge the window's best candidate. One whose peak is under `least` of the usual is not examined further."""
        maps = self._embed(frame, window)
        response = self._discriminant.respond(maps.identity)
        peak = find_peak(response, self._near, 0.6 * SIDE)
        if peak.height < least * self._usual_peak:
            return Sighting(window, 0.0, 0.0, peak, peak[:2], (1.0, 1.0, 0.0), response)
        best = self._examine(maps, window, response, peak)
        if peak.rival * RIVAL < 0 or peak.rival > RIVAL * peak.height:
            rows, columns = np.ogrid[: 2 * MIDDLE, : 2 * MIDDLE]
            away = (rows - peak.y) ** 2 + (columns - peak.x) ** 2 > (0.4 * SIDE) ** 2
            other = (
                self._examine(maps, window, response, find_peak(response, self._near * away, 0.6 * SIDE))
                if peak.rival > 0
                else best
            )
            near = lambda s: s.confidence * self._near[round(s.peak.y), round(s.peak.x)]
            best = max(best, other, key=near)
        return best

    def learn(self, sighting: Sighting, rate: float) -> None:
        """Learn from the sighting that the latest `look` gave."""
        maps, (x, y) = per_thread(Embedding, CELLS), sighting.place
        self._lessons += 1
        self._usual_peak += 0.02 * (max(sighting.peak.height, 0.2) - self._usual_peak)
        self._exposure.adapt(maps.patch, EXPO)
        crop(maps.detail, x + BORDER, y + BORDER, *sighting.shape, TLR * rate, self._recent)
        self._discriminant.learn(maps.identity, x, y, rate, sighting.response)
        # Each lesson is followed by an old one, often the first, so that the filter does not forget.
        if self._lessons % SAMPLE_EVERY == 0:
            if len(self._samples) > SAMPLES:
                del self._samples[self._random.randrange(1, 2 * SAMPLES // 3)]
            self._samples.append((aligned_copy(maps.identity), x, y))
        old = self._samples[0] if self._lessons % FIRST_EVERY == 0 else self._random.choice(self._samples)
        self._discriminant.learn(*old, rate * REPLAY)

    def _examine(self, maps: Embedding, window: Window, response: Array, peak: Peak) -> Sighting:
        crop(maps.detail, peak.x + BORDER, peak.y + BORDER, 1.0, 1.0, 0.0, 1.0, self._seen)
        stretch = window.width * window.pixel_aspect / window.height * self._cells[1] / self._cells[0]
        marked, recent = (
            per_thread(Matcher).match(template, self._seen, self._inside, self._focus, SIDE / 2, stretch)
            for template in (self._marked, self._recent)
        )
        dx, dy, zoom, widening, turn = solve_pose(marked, recent, SIDE / 2)
        x, y = peak.x + dx, peak.y + dy
        shape = math.exp(zoom + widening), math.exp(zoom - widening), turn
        # Part of each change of shape is left to later frames to confirm.
        zoom, widening = min(max(GS * zoom, -CLAMP), CLAMP), GA * widening
        window = window.moved((x - MIDDLE) / self._cells[0], (y - MIDDLE) / self._cells[1])
        window = window.reshaped(math.exp(zoom + widening), math.exp(zoom - widening), math.degrees(GR * turn))
        strength = min(max(peak.height, 0) * (USUAL_PEAK / self._usual_peak) ** NORM, 1)
        presence = P0 * marked.presence + (1 - P0) * recent.presence
        return Sighting(window, strength ** (1 - WP) * presence**WP, marked.presence, peak, (x, y), shape, response)

    def _sample(self, frame: Frame, window: Window) -> Embedding:
        maps = per_thread(Embedding, CELLS)
        matrix = window.matrix((CELL * self._cells[0], CELL * self._cells[1]), maps.patch_middle)
        sample(frame, matrix, maps.patch, level=self._exposure.level, gain=self._exposure.gain)
        return maps

    def _embed(self, frame: Frame, window: Window) -> Embedding:
        maps = self._sample(frame, window)
        maps.run()
        return maps
