"""The default point tracker."""

from dataclasses import dataclass

from limpet.core.estimate import Estimate, Status
from limpet.core.frame import Array, Frame
from limpet.core.shapes import Shape
from limpet.parts.course import Course
from limpet.parts.lock import Lock
from limpet.parts.roamer import Roamer
from limpet.parts.spot import Spot, size_up
from limpet.parts.surface import Hold
from limpet.parts.understudy import Understudy
from limpet.parts.warps import UNIT, point_window, warp_of, window_of
from limpet.parts.window import Window
from limpet.trackers.recipe import Recipe, check_settings

WORN = 0.88
"""Under this quality, the marked look no longer holds a point by itself."""
EXACT = 3.3
"""With this much evidence, even the narrowest window does."""
LED, RESUMED, STEADY = 0.25, 0.45, 0.95
"""The confidence that the understudy needs to lead: usually; after a loss; and for a point that has looked exactly as
marked, which is more likely covered than changed."""
RENEW = 0.9
"""A renewed look is replaced once its quality falls under this."""
PATIENCE = 30
"""Frames of loss after which the understudy looks only on every third."""


@dataclass(kw_only=True)
class PointTracker(Recipe):
    """Aligns every frame to the marked one, so that it cannot drift.

    While the point looks too different for that, the box tracker's features lead, and a renewed look that they keep
    in check gives the fractions of a pixel. The marked look takes over again whenever it fits.
    """

    radius: float = 0.0

    def __post_init__(self) -> None:
        check_settings(self, radius=(0, 1000))

    def start(self, frame: Frame, shape: Shape) -> None:
        point = Window.on(shape, frame.pixel_aspect)
        step, self._radius, outline = size_up(frame, point.x, point.y, self.radius)
        self._window = point_window(point, step)
        warp = warp_of(self._window, UNIT)
        self._course = Course(warp, 2.5 * self._radius)
        self._lock = Lock(Spot(frame, warp, self._radius, outline), warp)
        self._understudy = Understudy(frame, self._window, self._radius)
        self._roamer = Roamer(frame, self._window, self._lock)
        self._renewed: Spot | None = None
        self._frames = self._led = 0

    def step(self, frame: Frame) -> Estimate:
        lock, course = self._lock, self._course
        self._frames += 1
        guess = course.predict()
        hold = lock.near(frame, guess, course)
        led = self._lead(frame, guess, hold)
        if led is None and (hold is None or lock.is_weak(hold)):
            hold = self._search(frame, guess, hold)

        if led:
            warp, confidence = led
            self._led += 1
            lock.safe = warp if self._led > 5 else lock.safe
        elif hold:
            warp, confidence = hold.warp, hold.quality
            self._led, self._renewed = 0, None
            lock.accept(frame, hold)
        else:
            course.coast(lock.safe)
            x, y = course.warp[1:, 0].tolist()
            return Estimate(x, y, 0.0, 0.0, self._window.angle, 0.0, Status.LOST)
        course.measured(warp, shaped=not led and hold is not None and hold.rung > 0)
        self._window = window = window_of(warp, UNIT, self._window)
        return Estimate(window.x, window.y, 0.0, 0.0, window.angle, confidence, Status.TRACKED)

    def _search(self, frame: Frame, guess: Array, weak: Hold | None) -> Hold | None:
        """Search widely at once, and then on every third frame and all over the picture.

        A weak hold gives way only to a strong one.
        """
        turn = self._course.missed if weak is None else self._frames
        found = self._lock.far(frame, guess, self._course, turn // 3) if turn < 3 or turn % 3 == 0 else None
        if found is None and weak is None and turn >= 3:
            found = self._roamer.search(frame, guess, self._course)
        return found if found and (weak is None or not self._lock.is_weak(found)) else weak

    def _lead(self, frame: Frame, guess: Array, hold: Hold | None) -> tuple[Array, float] | None:
        """The understudy's warp and confidence, if the marked look is in doubt and it knows better."""
        rigid = min(max(self._lock.steadiness - 0.3, 0) / 0.3, 1)
        trusted = hold is not None and (
            rigid == 1 or hold.trace or (hold.quality > WORN and (hold.rung > 0 or hold.evidence > EXACT))
        )
        if trusted or (self._course.missed > PATIENCE and self._course.missed % 3):
            return None
        expected = window_of(guess if self._led else self._lock.safe, UNIT, self._window).at(*guess[1:, 0])
        seen = self._understudy.find(
            frame, expected, max(RESUMED * (self._course.missed > 2), LED + (STEADY - LED) * rigid)
        )
        if seen is None or (hold and hold.quality > 0.8 and self._understudy.agrees(seen[0], hold.warp)):
            return None
        warp = warp_of(seen[0], UNIT)
        renewed = self._renewed.hold(frame, guess) if self._renewed else None
        if renewed and renewed.quality > RENEW and self._understudy.agrees(seen[0], renewed.warp):
            warp[1:, 0] = renewed.warp[1:, 0]
        elif self._led % 4 == 1:
            self._renewed = Spot(frame, warp, self._radius, None)
        return warp, seen[1]
