"""Keeping hold of a spot: which measurement to believe, and where to search when none is good."""

import math

from limpet.core.frame import Array, Frame
from limpet.parts.course import Course
from limpet.parts.spot import Spot
from limpet.parts.surface import Hold
from limpet.parts.warps import reshaped

SURE, FAIR = 0.85, 0.65
"""The quality needed to take up a lost point, and to keep a held one."""
DROP = 0.12
"""How far quality may fall below the usual before the narrowest window is taken to be covered."""
ENOUGH = 0.75
"""With this share of the recent evidence, a measurement is taken without a search."""
NEEDED, PER_SURPRISE, MOST_NEEDED = 0.35, 0.15, 0.85
"""The share of the usual evidence that a new place needs: at least, more for each unit of surprise, and at most."""
EXACT_QUALITY, EXACT_EVIDENCE = 0.96, 8.5
"""Either shows that a point looks exactly as marked."""
WHOLE = 0.95
"""An outline that is found so completely where it was expected needs no search."""
TWIN = 0.55
"""Something else with this share of the usual evidence is a twin."""
WIDEST = 3
"""The rung of the widest window."""
NEAR, FAR = 12, 72
"""The reach of the searches, in scanner samples."""
POSES = ((1, 25), (1, -25), (1.35, 0), (0.74, 0), (1, 50), (1, -50), (1.35, 25), (0.74, -25), (1.35, -25), (0.74, 25))
"""Zooms and turns to try in turn on a point that stays lost."""


class Lock:
    """A spot with a record of how well it usually fits. The less expected a place, the better it has to fit."""

    def __init__(self, spot: Spot, warp: Array) -> None:
        self._spot, self._count = spot, 0
        self.safe = warp
        """The last warp that fitted as well as ever."""
        self.quality = SURE
        self.evidence = 0.0
        """The evidence when all is well: it rises quickly and falls slowly."""
        self.steadiness = 0.0
        """From 0 to 1: how much the point itself has lately looked exactly as marked."""
        self._recent, self._traced = 0.0, False

    def near(self, frame: Frame, guess: Array, course: Course) -> Hold | None:
        """The best believable measurement at the guess or close to it."""
        hold = self._spot.hold(frame, guess, widest=course.missed > 0)
        if hold.evidence > ENOUGH * self._recent > 0 and hold.quality > self.quality - DROP and not course.missed:
            return hold
        best = hold if self._believes(frame, hold, guess, course, course.missed == 0) else None
        if best and best.trace and best.trace.quality > WHOLE:
            return best
        start = self.safe.copy()
        start[:, 0] = guess[:, 0]
        return self._search(frame, start, guess, course, NEAR if self._count else FAR, best)

    def far(self, frame: Frame, guess: Array, course: Course, turn: int) -> Hold | None:
        """Search widely. Successive turns try the last safe place, the marked look, and other poses."""
        start = self.safe.copy()
        if turn % 2 == 0:
            start[:, 0] = guess[:, 0]
        if turn % 3 == 2:
            start = reshaped(start, *POSES[turn // 3 % len(POSES)])
        return self._search(frame, start, guess, course, FAR, None, as_marked=turn % 4 > 1)

    def anywhere(self, frame: Frame, place: Array, guess: Array, course: Course) -> Hold | None:
        """Search as widely around another place, by the marked look."""
        return self._search(frame, place, guess, course, FAR, None, as_marked=True)

    def has_twin(self, marked: Frame, place: Array, point: tuple[float, ...]) -> bool:
        """Whether anything around a place in the marked frame, but for the point itself, could be taken for it."""
        holds = (
            self._spot.hold(marked, start, widest=True) for start in self._spot.candidates(marked, place, FAR, 3, True)
        )
        return any(
            math.dist(hold.warp[1:, 0], point) > 3 and hold.quality > SURE and self._share(hold) > TWIN
            for hold in holds
        )

    @property
    def reach(self) -> float:
        """Of a wide search, in template steps."""
        return FAR * self._spot.spacing

    def is_weak(self, hold: Hold) -> bool:
        return self._share(hold) < 0.6

    def accept(self, frame: Frame, hold: Hold) -> None:
        self._count += 1
        self._traced |= hold.trace is not None and self._share(hold) > 0.5
        self._spot.accept(hold)
        exact = hold.quality > EXACT_QUALITY or hold.evidence > EXACT_EVIDENCE
        self.steadiness += (0.015 if self.is_weak(hold) else 0.05) * (exact - self.steadiness)
        self.quality += max(0.05, 1 / self._count) * (hold.quality - self.quality)
        self._recent += max(0.3 if hold.rung == WIDEST or hold.trace else 0.05, 1 / self._count) * (
            hold.evidence - self._recent
        )
        rate = max(0.1 if hold.evidence > self.evidence else 0.005, 1 / self._count**2)
        self.evidence += rate * (hold.evidence - self.evidence)
        if self._share(hold) > 0.8:
            self.safe = hold.warp
            if self._count % 6 == 0:
                self._spot.refresh(frame, hold.warp)

    def _share(self, hold: Hold) -> float:
        """The evidence as a share of the usual."""
        return max(
            hold.evidence / (self.evidence + 1e-9), 0.95 * hold.trace.quality if hold.trace and self._traced else 0.0
        )

    def _believes(self, frame: Frame, hold: Hold, guess: Array, course: Course, continuing: bool) -> bool:
        least = min(SURE, self.quality - 0.1) if course.missed else max(FAIR, self.quality - DROP * (1 + hold.rung))
        needed = 0.0 if continuing else NEEDED
        if hold.quality < least or self._share(hold) < min(
            needed + PER_SURPRISE * course.away(hold.warp, guess), MOST_NEEDED
        ):
            return False
        return (continuing and hold.rung > 1) or self._spot.looks_right(frame, hold)

    def _search(
        self,
        frame: Frame,
        start: Array,
        guess: Array,
        course: Course,
        reach: int,
        best: Hold | None,
        as_marked: bool = False,
    ) -> Hold | None:
        # A fit that is as good as usual at the point itself gives way only to one that is as good as usual all round.
        bar = (
            0.0
            if best is None
            else max(1.05 * best.evidence, ENOUGH * self.evidence * (best.quality > self.quality - 0.03))
        )
        for candidate in self._spot.candidates(frame, start, reach, 3, as_marked):
            hold = self._spot.hold(frame, candidate, widest=True)
            score = hold.evidence / (1 + 0.03 * course.away(hold.warp, guess))
            if score > bar and self._believes(frame, hold, guess, course, False):
                best, bar = hold, 1.05 * score
            if hold is best and hold.evidence > 0.85 * self._recent > 0:
                break
        return best
