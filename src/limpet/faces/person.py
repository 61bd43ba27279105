"""One face through a clip: its fast tracker, what late detections do to that, and how it is known again."""

from collections import deque
from collections.abc import Callable

import numpy as np

from limpet.core.estimate import Estimate, Status
from limpet.core.frame import Array, Frame
from limpet.faces.geometry import as_points, pose_of
from limpet.faces.landmarkers import Landmarker
from limpet.parts.hog import hog
from limpet.parts.lens import Lens
from limpet.parts.window import Window

CLOSE, SAME_FACE = 0.12, 0.6
"""In eye distances: a detection with a landmark farther than the first from the track needs a second one to agree; and
one whose middle is farther than the second is of another face."""
GAIN, EASING = 0.6, 0.75
"""The share of a detection's correction that is taken, and the share of it that is still held back after each frame."""
FAINT, FAINT_FRAMES, UNCONFIRMED = 0.3, 2, 0.6
"""The face is lost after so many frames with a mean confidence under the first; or if the detector misses it twice
while that is under the last."""
PORTRAITS = 8


class Person:
    def __init__(self, make: Callable[[], Landmarker], gain: float) -> None:
        self._make, self._gain = make, gain
        self._portraits: deque[Array] = deque(maxlen=PORTRAITS)
        self.held = False

    def appear(self, frames: list[Frame], places: Array) -> None:
        """It was at these places in the first of the frames. It is followed through the rest, to the present."""
        self._tracker, self.places, self.confidences = self._make(), places, np.ones(5)
        self._tracker.begin(frames[0], places)
        self._portraits.append(portrait(frames[0], places))
        self._withheld, self._dissent = np.zeros(5, complex), np.full(5, np.inf, complex)
        self.held, self._faint, self._unseen = True, 0, 0
        for frame in frames[1:]:
            self.follow(frame)

    def follow(self, frame: Frame) -> None:
        if self.held:
            self.places, confidences = self._tracker.step(frame)
            inside = [frame.holds(x, y) for x, y in as_points(self.places, frame.pixel_aspect).tolist()]
            self.confidences, self._withheld = confidences * inside, EASING * self._withheld
            self._faint = self._faint + 1 if self.confidences.mean() < FAINT else 0
            self.held = self._faint < FAINT_FRAMES

    def correct(self, frames: list[Frame], tracked: Array, detected: Array) -> None:
        """A detection in the first of the frames, where the track was at `tracked`.

        Its difference is carried to the present in the face's own frame. The tracker takes it at once, but the answers
        ease into it.
        """
        self._unseen, difference = 0, (detected - tracked) / pose_of(tracked)[0]
        close, seconded = abs(difference).max() < CLOSE, abs(difference - self._dissent).max() < CLOSE
        self._dissent = np.full(5, np.inf, complex) if close or seconded else difference
        if close and self.confidences.min() > UNCONFIRMED:
            self._portraits.append(portrait(frames[0], detected))
        step = difference * pose_of(self.places)[0] * (self._gain if close else seconded)
        if step.any():
            self.places, self._withheld = self.places + step, self._withheld + step
            self._tracker.begin(frames[-1], self.places)

    def unseen(self) -> None:
        """The detector has missed it."""
        self._unseen += 1
        self.held &= self._unseen < 2 or bool(self.confidences.mean() > UNCONFIRMED and self._unseen < 6)

    def likeness(self, seen: Array) -> float:
        return max(float(seen @ known) for known in self._portraits)

    def estimates(self, pixel_aspect: float) -> list[Estimate]:
        angle = float(np.degrees(np.angle(pose_of(self.places)[0])))
        points, status = (
            as_points(self.places - self._withheld, pixel_aspect),
            Status.TRACKED if self.held else Status.LOST,
        )
        return [
            Estimate(x, y, 0.0, 0.0, angle, confidence * self.held, status, pixel_aspect)
            for (x, y), confidence in zip(points.tolist(), self.confidences.tolist(), strict=True)
        ]


def portrait(frame: Frame, places: Array) -> Array:
    """What a face and its hair look like, with a length of 1. It tells apart a few people in one clip, and no more."""
    a, b = pose_of(places)
    window = Window(
        b.real / frame.pixel_aspect,
        b.imag,
        abs(a) / frame.pixel_aspect,
        abs(a),
        np.degrees(np.angle(a)),
        frame.pixel_aspect,
    )
    cells = hog(Lens(frame, 53, (2.0, 2.3)).take(frame, window.moved(0, -0.2)), 0.5)
    cells -= cells.mean((0, 1))
    return cells.ravel() / (np.linalg.norm(cells) + 1e-6)
