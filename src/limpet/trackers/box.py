"""The default box tracker."""

import math
from dataclasses import dataclass

from limpet.core.estimate import Estimate
from limpet.core.frame import Frame
from limpet.parts.anchor import Anchor
from limpet.parts.appearance import Appearance
from limpet.parts.finder import FOUND, Finder
from limpet.parts.glide import Glide
from limpet.parts.window import Guess, Window
from limpet.trackers.long_term import Detector, LongTermRecipe, Rule
from limpet.trackers.recipe import check_settings

RESUME, JUMP = 0.4, 0.86
"""How much more confidence than `threshold` a lost target needs where it is expected; and the most that it needs."""
AGEING = 0.14
"""How much less that is after a long absence."""
FOLLOW = 0.08
"""Above this confidence, the best guess for a lost target still moves to what is seen."""
STEADY, FREEZE = 0.4, 2.5
"""A target that has looked exactly as marked and stops doing so is more likely covered than changed. It needs up to
so much more confidence, and its learning is slowed by up to so much."""
SURE = 0.7
"""Under this confidence, learning slows in proportion."""
SECOND_LOOK = (0.1, 0.6)
"""Between these confidences, a held target is looked at again, from the place and pose that the first look gave."""
SPIN, SPIN_KEPT = 0.15, 0.8
"""The share of each look's turn that is expected again, and the share of that expectation that is kept."""
RIGHTING = 0.6
"""Degrees a look by which a box that lies on its side is drawn upright, so that errors in angle do not pile up."""
REGROWTH = 0.05
"""The share of the way to its marked size that a shrunken box goes on a look, if it is nothing like the mark."""


@dataclass(kw_only=True)
class BoxTracker(LongTermRecipe):
    """Learned features, a filter that is learned online, a pose by matching, and a search when the target is lost.

    While the target only moves, optical flow carries the box from one such look to the next.
    """

    learning_rate: float = 0.085
    searches: int = 3
    interval: int = 5

    def __post_init__(self) -> None:
        check_settings(self, learning_rate=(0, 1), threshold=(0, 0.8), searches=(0, 1000), interval=(1, 1000))

    def compose(self, frame: Frame, window: Window) -> tuple["Keeper", Detector, Rule]:
        appearance = Appearance(frame, window)
        self._anchor, self._glide = Anchor(frame, window), Glide(frame, self.interval - 1)
        keeper = Keeper(appearance, self._anchor, window, self.learning_rate, self.threshold)
        return keeper, Finder(appearance, frame, window, self.searches), keeper.rule

    def step(self, frame: Frame) -> Estimate:
        if carried := self._glide.follow(frame, self._tracker.expected):
            window = self._tracker.carry(frame, self._anchor.pin(frame, *carried))
            return self.answer(Guess(window, carried.score), True)
        seen, held = self._tracker.step(frame)
        self._glide.restart(frame, seen, held)
        return self.answer(seen, held)


class Keeper:
    """The short-term part. It also sets the rule, by how the target has behaved."""

    def __init__(self, appearance: Appearance, anchor: Anchor, marked: Window, rate: float, threshold: float) -> None:
        self._appearance, self._anchor, self._marked = appearance, anchor, marked
        self._rate, self._threshold = rate, threshold
        self._angle, self._spin, self._held = marked.angle, 0.0, True
        self.rule = Rule(jump=JUMP, teach=0.0, ageing=AGEING)
        self._set_rule()

    @property
    def steadiness(self) -> float:
        """From 0 to 1: how much the target has lately looked exactly as marked."""
        return self._anchor.steadiness

    def locate(self, frame: Frame, window: Window) -> Guess:
        if not self._held:
            self._spin *= 0.7
            self._anchor.wake()
        seen = self._appearance.latest
        if window is not seen.window:  # which the finder has just seen
            seen = self._appearance.look(frame, window.reshaped(1, 1, self._spin))
            if self._held and SECOND_LOOK[0] < seen.confidence < SECOND_LOOK[1]:
                seen = self._appearance.look(frame, seen.window)
        self._held, self._angle = False, window.angle
        return Guess(seen.window, seen.confidence)

    def learn(self, frame: Frame, window: Window) -> Window:
        appearance, anchor, seen = self._appearance, self._anchor, self._appearance.latest
        self._held, self._spin = True, SPIN_KEPT * self._spin + SPIN * (window.angle - self._angle)
        covered = 0.0 if anchor.holds else FREEZE * anchor.steadiness**2
        appearance.learn(seen, self._rate * min(seen.confidence / SURE, 1) * max(1 - covered, 0))
        # A box that loses the look it was marked on tends to close in on a part.
        growth = max(self._marked.side / window.side, 1) ** (REGROWTH * appearance.lineage.strangeness)
        window = window.reshaped(growth, growth, -RIGHTING * math.sin(math.radians(window.angle)))
        window = anchor.pin(frame, window, seen.confidence)
        appearance.practise(frame, window)
        self._set_rule()
        return window

    def _set_rule(self) -> None:
        rule, strictness = self.rule, STEADY * self._anchor.steadiness**2
        rule.trust, rule.follow = min(self._threshold + strictness, FOUND), FOLLOW + strictness
        rule.resume, rule.doubt = min(rule.trust + RESUME, FOUND), math.inf if self._appearance.lineage.astray else 0.0
