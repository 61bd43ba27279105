"""What a target looks like, now and earlier, and the judgement of one window of a frame against that."""

import itertools
import math
import random
from typing import NamedTuple

import numpy as np

from limpet.core.frame import Array, Frame
from limpet.core.workspaces import per_thread
from limpet.parts.colours import colour_slope
from limpet.parts.discriminant import box_cover
from limpet.parts.lanes import aligned_copy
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
MEMORIES, MEMORY_EVERY, SURE = 10, 20, 0.7
"""Earlier memories, the lessons between additions to them, and the confidence that an addition needs."""
ZOOM_GAIN, WIDENING_GAIN, TURN_GAIN = 0.6, 0.4, 0.7
"""The share of each measured change of shape that is taken. The rest is left to later frames to confirm."""
CENTRING, DISTINCT = 7.0, 0.45
"""Cells moved for each unit of the colour response's slope, and the colour contrast from which that is done."""
FAMILIAR, PEDIGREE = 0.48, 0.3
"""Recognition by the marked memory: from which the target is not strange at all, and under which it may have been
exchanged for something else, so that no memory of it is kept."""
ITSELF, OUTDONE = 0.62, 0.2
"""That from which something is the target for certain, and by which it has to beat what is held."""
ALIEN, KIN = 0.17, 0.46
"""Recognition by the best of the earlier memories at which confidence is capped at 0, and at 1."""
PEDIGREE_RATE, SLIDING = 0.02, 0.1
"""How fast the usual recognition by the marked memory adapts, and how far under that a memory is not vouched for."""
VOUCHED = 0.38
"""Nor is one under this. Such a memory helps to find a lost target, but does not speak for a held one."""
AUDIT_EVERY, AUDIT_RATE = 3, 0.35
BRISK, DOUBTED = 0.025, 0.35
"""What changed its look while it moved by over this many of its sizes a frame is no creeping occluder, but may be a
target that tumbles. Its confidence is never capped under the second figure."""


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
        self._earlier = [self._working.copy()]
        self._lessons, self._random, self._seen = 0, random.Random(0), new_template()
        self._inside = box_cover(self._cells, GRID, GRID)
        self._focus = box_cover((self._cells[0] + 1, self._cells[1] + 1), GRID, GRID)
        steps = np.arange(2 * MIDDLE, dtype=np.float32) - MIDDLE
        self._near = np.exp(-(steps**2 + steps[:, None] ** 2) / (2 * (SPREAD * SIDE) ** 2))
        self._anywhere = self._near**0.2
        self._pedigree = self._usual_pedigree = self._kin = 0.8
        self._recalls, self._audits, self._pace = 0, 0, 0.0
        self.look(frame, window)

    @property
    def astray(self) -> bool:
        """Whether what is held has lately been so unlike the mark that the target is worth seeking elsewhere."""
        return self._pedigree < PEDIGREE

    @property
    def itself(self) -> bool:
        """Whether it has lately been so like the mark that it cannot be anything else."""
        return self._pedigree > ITSELF

    @property
    def strangeness(self) -> float:
        """From 0 to 1: how unlike the mark it has lately been."""
        return min(max((FAMILIAR - self._pedigree) / (FAMILIAR - PEDIGREE), 0.0), 1.0)

    def kinship(self, sighting: Sighting) -> float:
        """The most confidence that the earlier memories, which are asked every few frames, allow a sighting."""
        self._audits += 1
        if sighting.confidence > 0.5 and (self._audits % AUDIT_EVERY == 0 or self._kin < KIN):
            vouched = [memory for memory in self._earlier if memory.vouched]
            first, *others = (
                memory.recognises(sighting.view, sighting.place, self._seen, self._inside)
                for memory in vouched[: 1 if min(self._pedigree, self._kin) > KIN + 0.1 else None]
            )
            self._pedigree += AUDIT_RATE * (first - self._pedigree)
            self._kin += AUDIT_RATE * (max([first, *others]) - self._kin)
        if not self.astray:
            self._pace += 0.05 * (min(math.dist(sighting.place, (MIDDLE, MIDDLE)) / SIDE, 0.15) - self._pace)
        return min(max((self._kin - ALIEN) / (KIN - ALIEN), DOUBTED * (self._pace > BRISK), 0.0), 1.0)

    def rival(self, frame: Frame, window: Window) -> Sighting | None:
        """What is near a window, if it is like the mark, and far more so than what is held."""
        marked, latest = self._earlier[0], self.latest
        seen, self.latest = self.look(frame, window, marked), latest
        pedigree = marked.recognises(seen.view, seen.place, self._seen, self._inside)
        return seen if pedigree > max(self._pedigree + OUTDONE, ITSELF) else None

    def disown(self) -> None:
        """What is held is not the target, and the memories since the mark may not be of it either."""
        self._pedigree = self._kin = ALIEN
        for memory in self._earlier[1:]:
            memory.vouched = False

    def look(self, frame: Frame, window: Window, memory: Memory | None = None) -> Sighting:
        """Judge the best candidate near the window's centre, by the working memory unless another is given."""
        view, memory = self._viewer.view(frame, window), memory or self._working
        answers = memory.answers(view)
        self.latest = self._examine(view, memory, answers, find_peak(memory.blend(answers), self._near))
        return self.latest

    def recall(self, view: View, least: float, count: int = 1) -> Sighting | None:
        """The best candidate anywhere in a view, if its peak is over `least`.

        The working memory and the marked one are asked, and `count` of the others in turn.
        """
        options, self._recalls = [], self._recalls + count
        earlier = [self._earlier[0], *(self._earlier[(n - self._recalls) % len(self._earlier)] for n in range(count))]
        for memory in dict.fromkeys([m for m in earlier if m.vouched] if self.astray else [self._working, *earlier]):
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
            self._pedigree, self._kin = max(self._pedigree, FAMILIAR), max(self._kin, KIN)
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
        # While the target is becoming less like the mark, an occluder may be creeping over it.
        self._usual_pedigree += PEDIGREE_RATE * (self._pedigree - self._usual_pedigree)
        if self._lessons % MEMORY_EVERY == 0 and sighting.confidence > SURE and rate > 0.03 and not self.astray:
            memory = working.copy()
            memory.vouched = self._pedigree > max(self._usual_pedigree - SLIDING, VOUCHED)
            self._remember(memory)

    def practise(self, frame: Frame, window: Window) -> None:
        """After a lesson. This may take a view, and so ends the life of any other."""
        if self._lessons % MIRROR_EVERY == 3 and self.latest.confidence > SURE:
            self._learn_mirrored(frame, window, MIRROR_RATE)

    def _learn_mirrored(self, frame: Frame, window: Window, rate: float) -> None:
        """What a target shares with its mirror image is what best survives a change of pose."""
        self._working.filter.learn(self._viewer.view(frame, window.reshaped(-1, 1)).identity, MIDDLE, MIDDLE, rate)

    def _remember(self, memory: Memory) -> None:
        """The marked memory stays for ever. Of the rest, the older of the two that are most alike makes room."""
        self._earlier.append(memory)
        if len(self._earlier) > MEMORIES:
            pairs = itertools.combinations(self._earlier, 2)
            older, newer = max(pairs, key=lambda pair: similarity(pair[0].template, pair[1].template, self._inside))
            self._earlier.remove(newer if older is self._earlier[0] else older)

    def _examine(self, view: View, memory: Memory, answers: tuple[Array, Array], peak: Peak) -> Sighting:
        window = view.window
        crop(view.detail, peak.x + BORDER, peak.y + BORDER, 1.0, 1.0, 0.0, 1.0, self._seen)
        stretch = window.width * window.pixel_aspect / window.height * self._cells[1] / self._cells[0]
        templates = self._earlier[0].template, memory.template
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
