"""Finding a lost target again, without taking a look-alike for it."""

import itertools
from collections.abc import Iterator

from limpet.core.frame import Frame
from limpet.parts.appearance import Appearance, Sighting
from limpet.parts.search import sweep, tiles
from limpet.parts.view import View
from limpet.parts.window import Window

NEARBY, FOUND = 0.72, 0.8
"""The confidence that a candidate needs in the window where the target was lost, and in any other."""
TURNS = ((35, -35, 70, -70, 105, -105, 145, -145), (0, 20, -20, 55, -55, 90, -90, 125, -125, 180))
CLOSE = 0.6
"""Degrees to try first, and those to try next if a peak has reached this share of the usual."""
PROMISING = (0.32, 0.47, 0.6, 0.7)
"""The confidence that earns a candidate each further look."""
NEARLY, WATCHED = 0.6, 8
"""The confidence of a near miss, and the frames for which it is watched."""
LEAST = 0.25
"""A peak under this share of the usual is not worth examining."""
FIRST_SURVEY, SURVEY_EVERY = 24, 30
"""Windows around the mark that are checked for look-alikes at once, and frames between later ones."""
DECOYS, BETTER = 32, 0.1
"""How many look-alikes are remembered, and by how much the target has to beat one whose place it takes."""


class Finder:
    """While the target is held, it surveys the rest of the picture: whatever resembles the target there is not it."""

    def __init__(self, appearance: Appearance, frame: Frame, window: Window) -> None:
        self._appearance, self._marked = appearance, window
        self._decoys: list[tuple[Window, float]] = []
        self._near_miss: tuple[Window, int] | None = None
        self._lead: tuple[float, Window | None] = 0.0, None
        self._search: Iterator[Window] | None = None
        self._tour, self._frames = self._tiles(frame, window), 0
        for _ in range(FIRST_SURVEY):
            self._survey(frame, window)

    @property
    def searching(self) -> bool:
        return self._search is not None

    def held(self, frame: Frame, target: Window) -> None:
        """Note that the target is held. This may take a view, and so ends the life of any other."""
        self._search, self._near_miss, self._frames = None, None, self._frames + 1
        if self._frames % SURVEY_EVERY == 0 and not self._survey(frame, target):
            self._tour = self._tiles(frame, target)

    def find(self, frame: Frame, view: View, windows: int, least: float) -> Sighting | None:
        """Try earlier memories on the view in which the target was missed, and then the search's next few windows.

        There are more at its start, when the target has most likely just jumped. No confidence under `least` will do.
        """
        count = windows * (1 if self._search else 3)
        self._search = self._search or self._with_turns(
            view.window, sweep(view.window, self._marked, frame.width, frame.height, self._appearance.reach)
        )
        others = (
            self._appearance.view(frame, window)
            for window in itertools.islice(itertools.chain(self._watched(), self._search), count)
        )
        for each in itertools.chain([view], others):
            sighting = self._inspect(frame, each, max(NEARBY if each is view else FOUND, least))
            if sighting and not self.is_decoy(sighting):
                return sighting
        return None

    def is_decoy(self, sighting: Sighting) -> bool:
        """Whether something about as good stood in this place while the target was elsewhere."""
        return any(
            sighting.window.holds(place.x, place.y) and sighting.confidence < confidence + BETTER
            for place, confidence in self._decoys
        )

    def _with_turns(self, last: Window, windows: Iterator[Window]) -> Iterator[Window]:
        """The target may have turned unseen: every so often, the most promising place is tried at other angles.

        If that comes close, the angles in between are tried too.
        """
        for count in itertools.chain([8], itertools.repeat(16)):
            self._lead = 0.0, None
            yield from itertools.islice(windows, count)
            for least, turns in zip((LEAST, CLOSE), TURNS, strict=True):
                if (lead := self._lead[1]) and self._lead[0] > least:
                    yield from (last.at(lead.x, lead.y).reshaped(1, 1, degrees) for degrees in turns)

    def _inspect(self, frame: Frame, view: View, least: float) -> Sighting | None:
        """The view's best candidate, if it stands up to further looks that are centred on it and correct its pose."""
        seen = self._appearance.recall(view, LEAST)
        if seen and seen.peak > self._lead[0]:
            self._lead = seen.peak, seen.window
        for bar in PROMISING:
            if seen is None or seen.confidence < bar:
                break
            seen = self._appearance.look(frame, seen.window.kept_in(frame.width, frame.height), seen.memory)
            if seen.confidence > least:
                return seen
        if seen and seen.confidence > NEARLY and self._search and self._near_miss is None:
            self._near_miss = seen.window, WATCHED
        return None

    def _watched(self) -> list[Window]:
        """A near miss is looked at again for a few frames: it may be the target, still half hidden."""
        if self._near_miss is None:
            return []
        window, frames = self._near_miss
        self._near_miss = (window, frames - 1) if frames > 1 else None
        return [window]

    def _tiles(self, frame: Frame, target: Window) -> Iterator[Window]:
        return itertools.islice(tiles(target, frame.width, frame.height, self._appearance.reach), 1, None)

    def _survey(self, frame: Frame, target: Window) -> bool:
        """Check the tour's next window; False if the tour is over."""
        place = next(self._tour, None)
        if place is None:
            return False
        sighting = self._inspect(frame, self._appearance.view(frame, target.at(place.x, place.y)), FOUND)
        self._decoys = [decoy for decoy in self._decoys[-DECOYS:] if not place.reshaped(2, 2).holds(*decoy[0][:2])]
        if sighting and not target.reshaped(1.5, 1.5).holds(*sighting.window[:2]):
            self._decoys.append((sighting.window, sighting.confidence))
        return True
