"""What a target looks like, now and earlier, and the judgement of one window of a frame against that."""

import functools
import math
import random
from typing import NamedTuple

import numpy as np

from limpet.core.frame import Array, Frame
from limpet.core.workspaces import per_thread
from limpet.parts.colours import colour_slope
from limpet.parts.discriminant import box_cover
from limpet.parts.lanes import aligned_copy
from limpet.parts.lineage import Lineage
from limpet.parts.matching import GRID, Matcher, crop, new_template, similarity
from limpet.parts.memory import Memory
from limpet.parts.peaks import Peak, find_peak
from limpet.parts.view import BORDER, MIDDLE, SIDE, View, Viewer
from limpet.parts.window import Window

SPREAD = 0.9
"""The deviation of a target's step from one frame to the next, in target sizes."""
SAMPLES, SAMPLE_EVERY = 12, 10
"""Old views that the filter rehearses, and the lessons between additions to them."""
MIRROR_EVERY, MIRROR_RATE, FIRST_MIRROR_RATE = 10, 0.2, 0.5
"""Lessons between those on the target's mirror image; their rate; and that of the one on the mark's."""
MEMORY_EVERY, SURE = 20, 0.7
"""Lessons between additions to the earlier memories, and the confidence that one needs."""
ZOOM_GAIN, WIDENING_GAIN, TURN_GAIN = 0.6, 0.4, 0.7
"""The share of each measured change of shape that is taken. The rest is left to later frames to confirm."""
CENTRING, DISTINCT = 7.0, 0.45
"""Cells moved for each unit of the colour response's slope, and the colour contrast from which that is done."""


class Sighting(NamedTuple):
    """The best candidate in one window."""

    window: Window
    """Where it is, with its size and angle."""
    confidence: float
    peak: float
    """The response's height, where 1 is usual."""
    likeness: float
    """The cosine between it and the memory's template."""
    memory: Memory
    """By which it was judged."""
    view: View
    answers: tuple[Array, Array]
    place: tuple[float, float]
    """Its centre in the response."""
    shape: tuple[float, float, float]
    """Its width and height as multiples of the searched window's, and its turn from that in radians."""


class Appearance:
    """A working memory that learns from every look, and copies of it from moments when it was sure.

    A working memory can be led astray, by an occluder above all; the copies notice that, and find the target again.
    """

    latest: Sighting

    def __init__(self, frame: Frame, window: Window) -> None:
        self._viewer = Viewer(frame, window)
        self._cells, self.reach = self._viewer.cells, self._viewer.reach
        view = self._viewer.view(frame, window)
        self._working = Memory(view, self._cells)
        self._samples = [(aligned_copy(view.identity), float(MIDDLE), float(MIDDLE))]
        self._learn_mirrored(frame, window, FIRST_MIRROR_RATE)
        self._working.filter.learn(*self._samples[0], 0.3)
        self._lessons, self._random, self._seen = 0, random.Random(0), new_template()
        self._inside = box_cover(self._cells, GRID, GRID)
        self._focus = box_cover((self._cells[0] + 1, self._cells[1] + 1), GRID, GRID)
        steps = np.arange(2 * MIDDLE, dtype=np.float32) - MIDDLE
        self._near = np.exp(-(steps**2 + steps[:, None] ** 2) / (2 * (SPREAD * SIDE) ** 2))
        self._anywhere = self._near**0.2
        self.lineage = Lineage(self._working.copy(), self._inside)
        self.look(frame, window)

    def kinship(self, sighting: Sighting) -> float:
        """The most confidence that the earlier memories allow the latest sighting."""
        step = math.dist(sighting.place, (MIDDLE, MIDDLE)) / SIDE
        return self.lineage.audit(functools.partial(self._recognition, sighting), sighting.confidence, step)

    def rival(self, frame: Frame, window: Window) -> Sighting | None:
        """What is near a window, if it is like the mark, and far more so than what is held."""
        marked, latest = self.lineage.marked, self.latest
        seen, self.latest = self.look(frame, window, marked), latest
        return seen if self.lineage.outdone_by(self._recognition(seen, marked)) else None

    def look(self, frame: Frame, window: Window, memory: Memory | None = None) -> Sighting:
        """Judge the best candidate near the window's centre, by the working memory unless another is given."""
        view, memory = self._viewer.view(frame, window), memory or self._working
        answers = memory.answers(view)
        self.latest = self._examine(view, memory, answers, find_peak(memory.blend(answers), self._near))
        return self.latest

    def recall(self, view: View, least: float, count: int = 1) -> Sighting | None:
        """The best candidate anywhere in a view by several memories, if its peak is over `least`."""
        options = []
        for memory in self.lineage.to_ask(self._working, count):
            answers = memory.answers(view)
            options.append((memory, answers, find_peak(memory.blend(answers), self._anywhere)))
        memory, answers, peak = max(options, key=lambda option: option[2].height)
        return self._examine(view, memory, answers, peak) if peak.height > least else None

    def view(self, frame: Frame, window: Window) -> View:
        return self._viewer.view(frame, window)

    def learn(self, sighting: Sighting, rate: float) -> None:
        """Learn from a sighting in the latest view. If an earlier memory made it, that one becomes the working one."""
        if sighting.memory is not self._working:
            self._working = sighting.memory.copy()
            del self._samples[1:]
            self.lineage.restore()
        view, working = sighting.view, self._working
        self._lessons += 1
        self._viewer.adapt(view)
        working.learn(view, sighting.answers, sighting.place, sighting.shape, sighting.likeness, rate)
        # Each lesson is followed by an old one, often the first, so that the filter does not forget.
        if self._lessons % SAMPLE_EVERY == 0:
            if len(self._samples) >= SAMPLES:  # the first stays, and the newest for a while
                del self._samples[self._random.randrange(1, 3 * SAMPLES // 4)]
            self._samples.append((aligned_copy(view.identity), *sighting.place))
        old = self._samples[0] if self._lessons % 3 == 0 else self._random.choice(self._samples)
        working.filter.learn(*old, 0.6 * rate)
        self.lineage.note(working, self._lessons % MEMORY_EVERY == 0 and sighting.confidence > SURE and rate > 0.03)

    def practise(self, frame: Frame, window: Window) -> None:
        """After a lesson. This may take a view, and so ends the life of any other."""
        if self._lessons % MIRROR_EVERY == 3 and self.latest.confidence > SURE:
            self._learn_mirrored(frame, window, MIRROR_RATE)

    def _learn_mirrored(self, frame: Frame, window: Window, rate: float) -> None:
        """What a target shares with its mirror image is what best survives a change of pose."""
        self._working.filter.learn(self._viewer.view(frame, window.reshaped(-1, 1)).identity, MIDDLE, MIDDLE, rate)

    def _recognition(self, sighting: Sighting, memory: Memory) -> float:
        return memory.recognises(sighting.view, sighting.place, self._seen, self._inside)

    def _examine(self, view: View, memory: Memory, answers: tuple[Array, Array], peak: Peak) -> Sighting:
        window = view.window
        crop(view.detail, peak.x + BORDER, peak.y + BORDER, 1.0, 1.0, 0.0, 1.0, self._seen)
        stretch = window.width * window.pixel_aspect / window.height * self._cells[1] / self._cells[0]
        templates = self.lineage.marked.template, memory.template
        match = per_thread(Matcher).match(templates, self._seen, self._inside, self._focus, SIDE / 2, stretch)
        dx, dy, zoom, widening, turn, (marked, recent) = match
        # Where colour alone sets the target apart, it keeps the box on the whole of it.
        toward_x, toward_y, contrast = colour_slope(answers[1], peak.x, peak.y)
        pull = CENTRING * min(max((contrast - DISTINCT) / 0.15, 0), 1)
        x, y = peak.x + dx + pull * toward_x, peak.y + dy + pull * toward_y
        shape = math.exp(zoom + widening), math.exp(zoom - widening), turn
        zoom, widening = ZOOM_GAIN * zoom, WIDENING_GAIN * widening
        window = window.moved((x - MIDDLE) / self._cells[0], (y - MIDDLE) / self._cells[1])
        window = window.reshaped(math.exp(zoom + widening), math.exp(zoom - widening), math.degrees(TURN_GAIN * turn))
        likeness = similarity(memory.template, self._seen, self._inside)
        confidence = _confidence(peak.height, likeness, memory.usual_likeness, 0.3 * marked + 0.7 * recent)
        return Sighting(window, confidence, peak.height, likeness, memory, view, answers, (x, y), shape)


def _confidence(peak: float, likeness: float, usual_likeness: float, presence: float) -> float:
    """A logistic score of the filter's peak, the template's likeness and the matching network's own verdict.

    The weights follow a regression of right against wrong candidates in real clips. None depends on a clip's contrast.
    """
    evidence = 6 * min(peak, 1.2) + 10 * likeness + 4 * min(likeness - usual_likeness, 0.05)
    evidence += 0.8 * math.log((presence + 0.01) / (1.01 - presence))
    return 0.5 + 0.5 * math.tanh((evidence - 8.3) / 6)
