"""Finding a lost target again, without taking a look-alike for it. Each frame gets only a few looks."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from limpet.core.frame import Frame
from limpet.parts.appearance import Appearance, Sighting
from limpet.parts.decoys import Decoys
from limpet.parts.memory import Memory
from limpet.parts.scout import Scout
from limpet.parts.search import tiles
from limpet.parts.window import Guess, Window

NEARBY, FOUND = 0.72, 0.8
"""The confidence from which a candidate is proposed, and from which a sighting is sure."""
TURNS = ((35, -35, 70, -70, 105, -105, 145, -145), (0, 20, -20, 55, -55, 90, -90, 125, -125, 180))
CLOSE = 0.6
"""Degrees to try first, and those to try next if a peak has reached this share of the usual."""
PROMISING = (0.32, 0.47, 0.6, 0.7)
"""The confidence that earns a candidate each further look, which is centred on it and corrects its pose."""
NEARLY, WATCHED = 0.6, 8
"""The confidence of a near miss, and the frames for which it is watched."""
LEAST = 0.25
"""A peak under this share of the usual is not worth examining."""
SWEPT, TURN_EVERY = 3, 3
"""Places of the sweep between two of the scout's scans, and scans between two tries at other angles."""
FIRST_SURVEY, SURVEY_EVERY = 24, 30
"""Windows around the mark that are checked for look-alikes at once, and lessons between later ones."""
HOME_EVERY = 4
"""Lessons between looks at where the target was last itself, while what is held is strange."""


class _Chase(NamedTuple):
    window: Window
    memory: Memory
    looks: int


class Finder:
    """The detector of the default tracker. It takes `looks` on a frame, each of about the cost of a normal frame.

    While the target is held, it surveys the rest of the picture: whatever resembles the target there is not it.
    """

    def __init__(self, appearance: Appearance, frame: Frame, window: Window, looks: int) -> None:
        self._appearance, self._looks, self.reach = appearance, looks, appearance.reach
        self._scout, self._target = Scout(frame, window), window
        self._decoys, self._home = Decoys(), window
        self._near_miss: tuple[Window, int] | None = None
        self._chase: _Chase | None = None
        self._lead: tuple[float, Window | None] = 0.0, None
        self._plan: Iterator[Window | None] | None = None
        self._tour, self._frames = self._tiles(frame), 0
        for _ in range(FIRST_SURVEY):
            self._survey(frame)
            while self._chase:
                self._survey(frame)

    def judge(self, frame: Frame, guess: Guess) -> float:
        seen = self._appearance.latest
        strayed = self._plan is not None or not self._target.holds(*guess.window[:2])
        if strayed and self._decoys.include(seen):
            return 0.0
        return min(guess.score, self._appearance.kinship(seen))

    def search(self, frame: Frame, places: Iterator[Window]) -> Guess | None:
        """Earlier memories are tried on the view in which the target was missed, and then the plan goes on."""
        if self._plan is None:
            self._plan, self._chase = self._planned(), None
        self._now = frame, places
        try:
            if self._chase is None:
                self._consider(self._appearance.recall(self._appearance.latest.view, LEAST, 3), 0)
            watched = self._watched()
            for _ in range(self._looks):
                if self._chase:
                    seen = self._pursue(frame)
                    if seen.confidence > NEARBY and not self._decoys.include(seen):
                        return Guess(seen.window, seen.confidence)
                elif window := watched.pop() if watched else next(self._plan):
                    self._glance(frame, window)
            return None
        finally:
            del self._now

    def learn(self, frame: Frame, window: Window) -> None:
        """This may take a view, and so ends the life of any other."""
        self._target, self._frames = window, self._frames + 1
        if self._appearance.lineage.itself:
            self._home = window
        elif self._appearance.lineage.strangeness and self._frames % HOME_EVERY == 0:
            self._look_home(frame)
        if self._appearance.lineage.astray:
            return
        if self._plan:
            self._plan = self._near_miss = self._chase = None
        if self._frames % 8 == 0 and self._appearance.latest.confidence > FOUND:
            self._scout.remember(frame, window)
        if self._chase or self._frames % SURVEY_EVERY == 0:
            self._survey(frame)

    def _look_home(self, frame: Frame) -> None:
        """An occluder may have carried the box away, and left the target where it was last itself."""
        rival = self._appearance.rival(frame, self._home)
        if rival and not self._target.holds(*rival.window[:2]) and not self._decoys.include(rival):
            self._appearance.lineage.disown()
            self._near_miss = rival.window, WATCHED - 1

    def _planned(self) -> Iterator[Window | None]:
        """The scout's suggestions, in turn with the sweep's places. None is a look that the scout has used.

        The target may have turned unseen: every so often, the most promising place is tried at other angles.
        """
        last, self._lead = self._target, (0.0, None)
        for count, area in enumerate(self._scout.areas(last, self._now[0].width, self._now[0].height), 1):
            suggestions = self._scout.scan(self._now[0], *area)
            yield None
            yield from suggestions
            for _ in range(SWEPT):
                yield next(self._now[1])
            if count % TURN_EVERY == 1:
                for least, turns in zip((LEAST, CLOSE), TURNS, strict=True):
                    if (lead := self._lead[1]) and self._lead[0] > least:
                        yield from (last.at(lead.x, lead.y).reshaped(1, 1, degrees) for degrees in turns)
                self._lead = 0.0, None

    def _glance(self, frame: Frame, window: Window) -> None:
        self._consider(self._appearance.recall(self._appearance.view(frame, window), LEAST), 0)

    def _pursue(self, frame: Frame) -> Sighting:
        assert self._chase
        window, memory, looks = self._chase
        seen = self._appearance.look(frame, window.kept_in(frame.width, frame.height), memory)
        self._consider(seen, looks)
        return seen

    def _consider(self, seen: Sighting | None, looks: int) -> None:
        self._chase = None
        if seen is None or self._decoys.include(seen):
            return
        if not looks and seen.peak > self._lead[0]:
            self._lead = seen.peak, seen.window
        if looks < len(PROMISING) and seen.confidence >= PROMISING[looks]:
            self._chase = _Chase(seen.window, seen.memory, looks + 1)
        elif seen.confidence > NEARLY and self._plan and self._near_miss is None:
            self._near_miss = seen.window, WATCHED

    def _watched(self) -> list[Window]:
        """A near miss is looked at again for a few frames: it may be the target, still half hidden."""
        if self._near_miss is None:
            return []
        window, frames = self._near_miss
        self._near_miss = (window, frames - 1) if frames > 1 else None
        return [window] * (frames % 2)

    def _tiles(self, frame: Frame) -> Iterator[Window]:
        return itertools.islice(tiles(self._target, frame.width, frame.height, self.reach), 1, None)

    def _survey(self, frame: Frame) -> None:
        """One look for look-alikes: at the tour's next window, or again at something that was promising there."""
        if self._chase:
            seen = self._pursue(frame)
            if self._target.reshaped(1.5, 1.5).holds(*seen.window[:2]):
                self._chase = None
            elif seen.confidence > (FOUND if self._chase else NEARLY):
                self._chase = None
                self._decoys.note(seen)
        elif place := next(self._tour, None):
            self._decoys.forget_within(place.reshaped(2, 2))
            self._glance(frame, self._target.at(place.x, place.y))
        else:
            self._tour = self._tiles(frame)
