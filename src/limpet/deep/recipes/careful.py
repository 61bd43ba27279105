"""The default box tracker, checked and corrected by a deep one."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from limpet.core.estimate import Estimate, upright_sides
from limpet.core.frame import Frame
from limpet.core.shapes import Shape
from limpet.deep.recipes.base import Trained
from limpet.deep.recipes.discriminative import ATOM, State
from limpet.parts.gauge import Gauge
from limpet.parts.window import Guess, Window
from limpet.trackers.box import BoxTracker
from limpet.trackers.long_term import Composition
from limpet.trackers.recipe import check_settings
from limpet.trackers.tandem import Late, Tandem

AGREED = 0.3
"""The overlap from which the two trackers are on the same thing."""
SHARE = 0.55
"""The checker's share in the answer. It has none in that for a rigid target, which the fast tracker pins exactly."""
DOUBTED, SURE = 0.7, 0.8
"""The fast tracker's confidence under which every frame is checked; and the checker's from which it may overrule."""
UNCHANGED = (0.0, 0.0, 1.0, 1.0)
"""A correction: a shift in target sizes, and factors for the sides."""
PATIENCE = 3
"""Checks on which it has to do so before the fast tracker is started again."""


class Claim(NamedTuple):
    """What the fast tracker says."""

    guess: Guess
    held: bool


class Verdict(NamedTuple):
    guess: Guess
    agreed: bool
    overrules: bool


@dataclass(kw_only=True)
class Careful(Trained):
    """The default box tracker answers every frame, and ATOM checks it on a crop, at intervals and when it is in doubt.

    Where they agree, the answer lies between them, since they err in different ways. Where ATOM is sure of another
    place, that is the answer, and the default tracker is soon started again there.
    """

    interval: int = 2
    """Frames between checks while all is well."""
    latency: int = 0
    """Frames after which a check is taken. Tracking goes on meanwhile, and then catches up."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_settings(self, interval=(1, 1e6), latency=(0, 1000))

    def start(self, frame: Frame, shape: Shape) -> None:
        window = self.window_on(frame, shape)
        checker = Checker(ATOM(device=self.device, weights=self.weights, size_rate=0.6), frame, window, self.threshold)
        self._tandem = Tandem[Verdict, Claim](checker, self.latency, live=False)
        self._overruled = 0
        self._restart(frame, window)

    def step(self, frame: Frame) -> Estimate:
        tandem, claim = self._tandem, Claim(*self._fast.step(frame))
        tandem.advance(frame)
        due = tandem.age >= self.interval or self._overruled or not claim.held or claim.guess.score < DOUBTED
        if due and not tandem.busy:
            tandem.ask(frame, claim)
        if late := tandem.answer():
            claim = self._take(late) or claim
        return self.answer(Guess(self._corrected(claim.guess.window), claim.guess.score), claim.held)

    def _take(self, late: Late[Verdict, Claim]) -> Claim | None:
        """The claim for the present frame, if it has changed."""
        (found, _), agreed, overrules = late.result
        self._overruled = (self._overruled + 1) * overrules
        if agreed:
            own = _upright(late.note.guess.window)
            shift, sides = own.offset_of(found.x, found.y), (found.width / own.width, found.height / own.height)
            share = SHARE * (1 - self._keeper.steadiness)
            self._correction = share * shift[0], share * shift[1], sides[0] ** share, sides[1] ** share
        if not overrules:
            return None
        claim, self._correction = Claim(late.result.guess, True), UNCHANGED
        if self._overruled >= PATIENCE or len(late.frames) > 1:
            self._restart(late.frames[0], found)
            for frame in late.frames[1:]:
                claim = Claim(*self._fast.step(frame))
        return claim

    def _restart(self, frame: Frame, window: Window) -> None:
        self._keeper, finder, rule = BoxTracker(threshold=min(self.threshold, 0.8)).compose(frame, window)
        self._fast = Composition(self._keeper, finder, rule, window)
        self._correction, self._overruled = UNCHANGED, 0

    def _corrected(self, window: Window) -> Window:
        """The correction is to the upright box, whose sides mix those of a turned window."""
        across, down, wider, taller = self._correction
        level, place = math.cos(math.radians(window.angle)) ** 2, _upright(window).moved(across, down)
        sides = wider**level * taller ** (1 - level), taller**level * wider ** (1 - level)
        return window.at(place.x, place.y).reshaped(*sides)


class Checker:
    """Looks around the fast tracker's place or, while it overrules that, around its own."""

    def __init__(self, deep: ATOM, frame: Frame, window: Window, threshold: float) -> None:
        self._deep, self._last, self._threshold, self._leading = deep.begun(frame, window), window, threshold, False
        self._gauge = Gauge(deep.locate(frame, window).score)

    def __call__(self, frame: Frame, claim: Claim) -> Verdict:
        claimed, last = _upright(claim.guess.window), self._last
        around = last.at(claimed.x, claimed.y) if claim.held and not self._leading else last
        found, score = self._deep.locate(frame, around)
        confidence = self._gauge.confidence(score) * frame.holds(found.x, found.y)
        agreed = claim.held and found.overlap(claimed) > AGREED and confidence > self._threshold
        sure = confidence > max(SURE, claim.guess.score * claim.held) and self._deep.state != State.UNCERTAIN
        self._leading = sure and not agreed
        if agreed or sure:
            self._gauge.note(score)
        if agreed or sure or claim.held:
            # It learns where the fast tracker is, so that it does not wander off by itself.
            self._deep.learn(frame, found if self._leading else claimed)
            self._last = (found if agreed or sure else claimed).kept_in(frame.width, frame.height)
        return Verdict(Guess(found, confidence), agreed, self._leading)


def _upright(window: Window) -> Window:
    width, height = upright_sides(*window[2:])
    return window._replace(width=float(width), height=float(height), angle=0.0)
