"""What a marked point looks like, and how to find and measure it in a frame."""

import copy
import math
from collections.abc import Iterator

from limpet.core.frame import Array, Frame
from limpet.parts import tilt
from limpet.parts.outline import Outline, find_outline
from limpet.parts.scan import Scanner
from limpet.parts.surface import SMALLEST, Hold, Surface, choose_radius
from limpet.parts.warps import UNIT, point_window, stretches, turned_like, warp_of
from limpet.parts.window import Window

TRACED = 0.55
"""The share of an outline that has to be found."""
OUTLINE_EVIDENCE = 5.0
"""What a whole outline counts for, beside a surface's evidence."""
CONTEXT = 3.0
"""How much wider than the point's own neighbourhood the second scanner sees."""


def size_up(frame: Frame, x: float, y: float, radius: float = 0.0) -> tuple[int, float, Array | None]:
    """Pixels to a template step, the narrowest window's radius in steps, and the outline around a point, if any.

    A `radius` in pixels is used as given; 0 chooses one.
    """
    outline = find_outline(frame, warp_of(point_window(Window(x, y, 1, 1, 0, frame.pixel_aspect), 1), UNIT))
    chosen = max(radius, 3.0) if radius else choose_radius(frame, x, y)
    if outline is not None and not radius:
        chosen = max(min(chosen, 2 * SMALLEST), 1.2 * float(abs(outline).max()))
    step = max(int(chosen / SMALLEST), 1)
    return step, chosen / step, None if outline is None else outline / step


class Spot:
    """A point is held by the surface around it or, if it is on a small thing that moves alone, by that thing's outline.

    `radius` is that of the narrowest useful window, in template steps.
    """

    def __init__(self, frame: Frame, warp: Array, radius: float, points: Array | None) -> None:
        self._outline = outline = None if points is None else Outline(frame, warp, points)
        inside = outline.holds if outline else None
        self._surface = Surface(frame, warp, radius, inside)
        near = max(radius, 1.3 * outline.reach) if outline else radius
        self._scanners = Scanner(near, inside), Scanner(CONTEXT * radius)
        self.spacing = self._scanners[0].spacing
        """Template steps to a sample of the search."""
        self._marker = outline is not None and outline.stands_out(frame, warp)
        large = outline is not None and outline.radius * stretches(warp)[0] > tilt.LEAST
        self._tilt = tilt.Tilt(frame, warp, outline) if outline and large else None
        self._alone = 0.4 if outline else 0.0
        """The share of recent frames on which the outline held the point."""
        self.refresh(frame, warp)
        self._as_marked = copy.deepcopy(self._scanners)

    def hold(self, frame: Frame, start: Array, *, widest: bool = False) -> Hold:
        """Measure the point, starting within a pixel or two of it."""
        hold = self._surface.hold(frame, start, widest=widest)
        if self._outline is None or (
            hold.evidence > OUTLINE_EVIDENCE and self._alone < 0.05 and not (widest or self._marker)
        ):
            return hold
        trace = self._outline.trace(frame, start)
        # A surface can fit well and be the background, around a thing that has its brightness but not its colour.
        agreed = math.dist(trace.warp[1:, 0], hold.warp[1:, 0]) < 0.3 + 8 * (1 - trace.quality)
        if trace.quality < TRACED or (agreed and not self._marker and hold.evidence > OUTLINE_EVIDENCE * trace.quality):
            return hold
        warp = turned_like(
            trace.warp, hold.warp if agreed and hold.rung > 1 else self._surface.interior(frame, trace.warp)
        )
        warp = self._tilt.corrected(frame, warp) if self._tilt else warp
        return Hold(warp, (1 + trace.quality) / 2, hold.rung * agreed, OUTLINE_EVIDENCE * trace.quality, trace)

    def candidates(
        self, frame: Frame, guess: Array, reach: int, count: int, as_marked: bool = False
    ) -> Iterator[Array]:
        """Starts within `reach` samples of the guess, by the point's own look and then by its surroundings'."""
        near, wide = self._as_marked if as_marked else self._scanners
        yield from near.scan(frame, guess, reach, count)
        if self._alone < 0.5:
            for start in wide.scan(frame, guess, max(reach // 3, 8), 2):
                yield from near.scan(frame, start, 2, 1)

    def looks_right(self, frame: Frame, hold: Hold) -> bool:
        """Whether the colours are about those last seen. Alignment knows only brightness, and forgives much of that."""
        return hold.trace is not None or any(
            near.difference(frame, hold.warp) < 0.5 for near, _ in (self._scanners, self._as_marked)
        )

    def accept(self, hold: Hold) -> None:
        self._surface.settle(hold.rung)
        self._alone += 0.3 * ((hold.trace is not None) - self._alone)
        if self._outline and hold.trace:
            self._outline.learn(hold.trace)

    def refresh(self, frame: Frame, warp: Array) -> None:
        """Let the search go by this frame's look. Measuring never does, so it cannot drift."""
        for scanner in self._scanners:
            scanner.remember(frame, warp)
