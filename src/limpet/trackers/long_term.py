"""The one long-term composition: a short-term tracker, a detector, and a rule for trusting, learning and searching."""

import itertools
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from limpet.core.estimate import Estimate
from limpet.core.frame import Frame
from limpet.core.shapes import Shape
from limpet.parts.search import sweep
from limpet.parts.whereabouts import Whereabouts
from limpet.parts.window import Guess, Window
from limpet.trackers.follower import Windowed

LIKELY = 0.55
"""Over this confidence, the best guess for a lost target takes the size and angle that are seen too."""
LONG_ABSENCE = (50, 150)
"""The frames over which an absence becomes long."""
RESTART = 16
"""Frames after which a search that runs beside a held target starts again from the nearest places."""


class ShortTerm(Protocol):
    """Any `Follower` is one."""

    def locate(self, frame: Frame, window: Window) -> Guess:
        """Find the target near a window."""

    def learn(self, frame: Frame, window: Window) -> Window | None:
        """The target is in this window, where it has just been located. A more exact window may be returned."""


class Detector(Protocol):
    """Its scores are confidences, from 0 to 1."""

    reach: tuple[float, float]
    """How far from a window's centre it can find the target, in target sizes."""

    def judge(self, frame: Frame, guess: Guess) -> float:
        """The confidence in what the short-term tracker has just located."""

    def search(self, frame: Frame, places: Iterator[Window]) -> Guess | None:
        """The best candidate in as many of the endless `places` as one frame can afford."""

    def learn(self, frame: Frame, window: Window) -> None: ...


@dataclass
class Rule:
    """Confidences."""

    trust: float = 0.25
    """Under this the target is lost, and nothing is learned."""
    resume: float = 0.55
    """What it takes to resume where the target is expected."""
    jump: float = 0.7
    """What it takes to resume anywhere."""
    teach: float = 0.6
    """What it takes for the detector to learn."""
    doubt: float = 0.0
    """Under this the detector searches, though the target is held."""
    better: float = 0.15
    """By how much a detection has to beat a held target."""
    follow: float = 0.1
    """Over this, the best guess for a lost target still moves to what is seen."""
    ageing: float = 0.0
    """How much less `jump` is after a long absence, in which the target's look has had time to change."""


class Composition:
    """`short` and `detector` have learned the target in `window`."""

    def __init__(self, short: ShortTerm, detector: Detector, rule: Rule, window: Window) -> None:
        self._short, self._detector, self._rule = short, detector, rule
        self._marked, self._guess, self._whereabouts = window, window, Whereabouts(window)
        self._sweep: Iterator[Window] = iter(())
        self._searched = 0

    def step(self, frame: Frame) -> tuple[Guess, bool]:
        """The best guess with its confidence, and whether the target is held."""
        rule, whereabouts, start = self._rule, self._whereabouts, self._guess
        seen = self._short.locate(frame, start)
        seen = Guess(seen.window, self._detector.judge(frame, seen) * frame.holds(*seen.window[:2]))
        held = seen.score >= (self._needed(seen.window) if whereabouts.missed else rule.trust)
        if not held or seen.score < rule.doubt:
            found = self._detector.search(frame, self._places(frame, held))
            if (
                found
                and frame.holds(*found.window[:2])
                and found.score >= max(self._needed(found.window), (seen.score + rule.better) * held)
            ):
                seen, held, start = found, True, found.window
            if held:
                self._short.locate(frame, start)
        if held:
            window = self._short.learn(frame, seen.window) or seen.window
            if seen.score >= rule.teach:
                self._detector.learn(frame, window)
            self.carry(frame, window)
        else:
            whereabouts.miss(frame.width, frame.height)
            if seen.score > rule.follow:
                likely = seen.window if seen.score > LIKELY else self._guess.at(*seen.window[:2])
                self._guess = likely.kept_in(frame.width, frame.height)
        return Guess(self._guess, seen.score), held

    @property
    def expected(self) -> Window:
        """Where a held target will be on the next frame."""
        return self._whereabouts.next

    def carry(self, frame: Frame, window: Window) -> Window:
        """Hold the target in a window that is known by other means, in place of a step."""
        self._guess = window.kept_in(frame.width, frame.height)
        self._whereabouts.held(self._guess)
        return self._guess

    def _needed(self, window: Window) -> float:
        """To resume: the less plausible a place, the more confidence."""
        rule, whereabouts = self._rule, self._whereabouts
        jump = rule.jump - rule.ageing * ramp(whereabouts.missed, *LONG_ABSENCE)
        return max(jump + (rule.resume - jump) * whereabouts.plausibility(window), rule.trust)

    def _places(self, frame: Frame, held: bool) -> Iterator[Window]:
        """A sweep of the picture that starts afresh with each loss, and now and then where the target would be."""
        whereabouts = self._whereabouts
        if whereabouts.missed == 0 and (not held or self._searched % RESTART == 0):
            self._sweep = sweep(whereabouts.last, self._marked, frame.width, frame.height, self._detector.reach)
        self._searched += 1
        return itertools.chain([whereabouts.expected] if held or whereabouts.missed % 4 == 1 else [], self._sweep)


@dataclass(kw_only=True)
class LongTermRecipe(Windowed):
    """A recipe that only names its three parts."""

    @abstractmethod
    def compose(self, frame: Frame, window: Window) -> tuple[ShortTerm, Detector, Rule]:
        """The parts, once they have learned the target."""

    def start(self, frame: Frame, shape: Shape) -> None:
        window = self.window_on(frame, shape)
        self._tracker = Composition(*self.compose(frame, window), window)

    def step(self, frame: Frame) -> Estimate:
        return self.answer(*self._tracker.step(frame))


def best_of(guesses: Iterator[Guess | None]) -> Guess | None:
    return max(filter(None, guesses), key=lambda guess: guess.score, default=None)


def ramp(value: float, low: float, high: float) -> float:
    """0 up to `low`, and 1 from `high`."""
    return min(max(float(value - low) / (high - low), 0.0), 1.0)
