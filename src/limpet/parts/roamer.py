"""Searching the whole picture for a lost point, a few tiles on each frame."""

import itertools
import math
import weakref
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

from limpet.core.frame import Array, Frame
from limpet.parts.course import Course
from limpet.parts.lock import Lock
from limpet.parts.search import tiles
from limpet.parts.surface import Hold
from limpet.parts.warps import UNIT, moved_to, warp_of
from limpet.parts.window import Window

TILES, EAGER_PASSES, IDLE = 3, 4, 6
"""Tiles on a frame; and the passes over the picture after which that falls to one tile in so many frames."""


@dataclass
class _Keepsake:
    frame: Frame


_keepsakes: weakref.WeakValueDictionary[tuple[int, ...], _Keepsake] = weakref.WeakValueDictionary()


class Roamer:
    """A small patch often has twins, such as other markers. So the marked frame is searched first, once, and a point
    that has a twin there is sought only near where it was lost."""

    def __init__(self, frame: Frame, marked: Window, lock: Lock) -> None:
        self._lock, self._marked, self._unique = lock, marked, True
        self._keepsake: _Keepsake | None = _keep(frame)
        self._survey = self._tiles(frame, marked)
        self._sweep: Iterator[Window] = iter(())
        self._missed = self._passes = 0

    def search(self, frame: Frame, guess: Array, course: Course) -> Hold | None:
        if course.missed < self._missed:
            self._sweep, self._passes = iter(()), 0
        self._missed = course.missed
        if self._keepsake:
            self._look_for_twins(self._keepsake.frame)
            return None
        eager = self._passes <= EAGER_PASSES
        for _ in range(self._unique * (TILES if eager else course.missed % IDLE == 0)):
            if (tile := next(self._sweep, None)) is None:
                self._sweep, self._passes = self._tiles(frame, self._marked.at(*guess[1:, 0])), self._passes + 1
            elif hold := self._lock.anywhere(frame, moved_to(self._lock.safe, tile.x, tile.y), guess, course):
                return hold
        return None

    def _look_for_twins(self, marked: Frame) -> None:
        places = list(itertools.islice(self._survey, 2 * TILES))
        self._unique = not any(self._lock.has_twin(marked, warp_of(place, UNIT), self._marked[:2]) for place in places)
        if not (places and self._unique):
            self._keepsake = None

    def _tiles(self, frame: Frame, centre: Window) -> Iterator[Window]:
        return tiles(centre.kept_in(frame.width, frame.height), frame.width, frame.height, (self._lock.reach,) * 2)


def _keep(frame: Frame) -> _Keepsake:
    """One copy of a frame for all the points that are marked on it."""
    data = frame.planes[0].data
    key = frame.width, frame.height, zlib.crc32(data[:: math.isqrt(len(data)) // 16 * 2 + 1].tobytes())
    if (kept := _keepsakes.get(key)) is None:
        kept = _keepsakes[key] = _Keepsake(frame.copy())
    return kept
