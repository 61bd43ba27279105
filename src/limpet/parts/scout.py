"""A quick look over a wide area for places that are worth a proper one."""

import itertools
from collections.abc import Iterator

from limpet.core.frame import Frame
from limpet.parts.scan import Scanner
from limpet.parts.search import SCALES, tiles
from limpet.parts.warps import UNIT, warp_of
from limpet.parts.window import Window

RADIUS, REACH, SUGGESTIONS = 0.62, 48, 2
"""The thumbnail's radius in target sizes; how many of its pixels a scan reaches; and the places that one gives."""


class Scout:
    """Compares thumbnails of the target, as marked and as last seen, with twenty times the area of a proper look."""

    def __init__(self, frame: Frame, window: Window) -> None:
        self._marked, self._as_marked, self._lately = window, Scanner(RADIUS), Scanner(RADIUS)
        for scanner in (self._as_marked, self._lately):
            scanner.remember(frame, warp_of(window, UNIT))

    def remember(self, frame: Frame, window: Window) -> None:
        self._lately.remember(frame, warp_of(window, UNIT))

    def areas(self, last: Window, width: int, height: int) -> Iterator[tuple[Window, Scanner]]:
        """For ever: the whole picture in rings from `last`, by each thumbnail in turn and at several sizes."""
        reach = (REACH * self._lately.spacing,) * 2
        for scale in itertools.cycle(SCALES[1:]):
            for pose, scanner in ((last, self._lately), (self._marked.at(last.x, last.y), self._as_marked)):
                yield from ((area, scanner) for area in tiles(pose.reshaped(scale, scale), width, height, reach))

    @staticmethod
    def scan(frame: Frame, area: Window, scanner: Scanner) -> list[Window]:
        places = (start[1:, 0].tolist() for start in scanner.scan(frame, warp_of(area, UNIT), REACH, SUGGESTIONS))
        return [area.at(x, y).kept_in(frame.width, frame.height) for x, y in places]
