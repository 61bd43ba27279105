"""The fast trackers of a face's five places, which are complex numbers in square pixels."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from limpet.core.estimate import Status
from limpet.core.frame import Array, Frame
from limpet.core.shapes import Point
from limpet.core.tracker import Tracker
from limpet.faces.detection import regress
from limpet.faces.ert import ERT
from limpet.faces.geometry import EYES, MIDDLE, SIDE, as_places, as_points, face_patch, oddness, pose_of
from limpet.parts.consensus import mlesac, similarity_of
from limpet.parts.jit import kernel
from limpet.parts.sparse_flow import flow_both_ways, pyramid
from limpet.parts.window import Window

HELPERS = np.array([complex(x, y) for y in (-0.62, -0.35, -0.08, 0.2, 0.5) for x in (-0.42, -0.14, 0.14, 0.42)])
"""More places to follow, in eye distances from the face's middle. They give the head's own motion."""
LEVELS, WINDOW, MISS, MATCH = 3, 8, 0.6, 0.8
"""Of the flow, in the patch's pixels; then the largest miss on the way back, and the least correlation."""
PULL, RESCUE, ODDEST = 0.25, 0.8, 0.35
"""The share of the way to the ERT's answer that is gone on a frame, and more for each unit of confidence that
it would gain. An answer that is farther than the last from a usual face is not used."""
HALF, UNLIKE, ALIKE, LOOK_RATE = 6, 0.25, 0.75, 0.08
"""A landmark's look is so many pixels each way. Then the correlations with it at which confidence is 0 and 1."""


class Landmarker(Protocol):
    def begin(self, frame: Frame, places: Array) -> None:
        """Start, or start again, from these places."""

    def step(self, frame: Frame) -> tuple[Array, Array]:
        """The places, and a confidence for each."""


class Steady:
    """Optical flow moves the landmarks, so they neither shake nor lag. An ERT draws them gently to where they belong,
    so they do not drift. A landmark that is covered moves with the head. Without a `model` there is only the flow."""

    def __init__(self, model: ERT | None) -> None:
        self._model, self._looks, self._velocity = model, np.empty(0), 0j

    def begin(self, frame: Frame, places: Array) -> None:
        self._places, self._pose = places, pose_of(places)
        patch = face_patch(frame, *self._pose)
        self._pyramid = pyramid(patch, LEVELS, WINDOW)
        if not len(self._looks):
            self._looks = _looks(patch, self._in_patch(places, self._pose))

    def step(self, frame: Frame) -> tuple[Array, Array]:
        a, b = pose_of(self._places)
        pose = a, b + self._velocity
        patch = face_patch(frame, *pose)
        places = self._flow(np.r_[self._places, a * HELPERS + b], pose, pyramid(patch, LEVELS, WINDOW))
        looks, confidences = self._judge(patch, places, pose)
        if self._model and oddness(fitted := regress(self._model, frame, *pose_of(places))) < ODDEST:
            # A cover misleads the ERT about every landmark. But where its answer looks better, the flow has slipped.
            theirs = self._judge(patch, fitted, pose)[1]
            pulls = PULL * (0.1 + theirs * theirs.min()) + RESCUE * (theirs - confidences).clip(0)
            places = places + pulls.clip(max=1) * (fitted - places)
        self._looks += (LOOK_RATE * (confidences**2 + 0.02))[:, None] * (looks - self._looks)
        self._places = places
        return places, confidences

    def _judge(self, patch: Array, places: Array, pose: tuple[complex, complex]) -> tuple[Array, Array]:
        """The looks at these places, and how much each is like its landmark's usual one."""
        looks = _looks(patch, self._in_patch(places, pose))
        likeness = np.vecdot(looks, self._looks) / np.sqrt(np.vecdot(self._looks, self._looks) + 1e-6)
        return looks, ((likeness - UNLIKE) / (ALIKE - UNLIKE)).clip(0, 1)

    def _flow(self, places: Array, pose: tuple[complex, complex], after: Array) -> Array:
        """The landmarks, which are the first five of the places, on the new frame."""
        starts, guesses = self._in_patch(places, self._pose), self._in_patch(places + self._velocity, pose)
        ends, correlations, misses = flow_both_ways(self._pyramid, after, starts, guesses, WINDOW)
        ends, sound = (as_places(ends) - MIDDLE) / EYES * pose[0] + pose[1], (misses < MISS) & (correlations > MATCH)
        size, centre = abs(pose[0]), places.mean()
        own = (places - centre) / size
        head, agreeing = mlesac(own[sound], ends[sound], Window(0, 0, size, size), 0.012, 0.2)
        a, b = similarity_of(head) if agreeing.sum() >= 3 else (size, centre + 0.5 * self._velocity)
        self._velocity, self._pyramid, self._pose = b - centre, after, pose
        carried = a * own[:5] + b
        return np.where(sound[:5] & (abs(ends[:5] - carried) < 0.08 * size), ends[:5], carried)

    @staticmethod
    def _in_patch(places: Array, pose: tuple[complex, complex]) -> Array:
        return as_points((places - pose[1]) / pose[0] * EYES + MIDDLE)


class Regressed:
    """The ERT alone, started on each frame from the last one's pose."""

    def __init__(self, model: ERT) -> None:
        self._model = model

    def begin(self, frame: Frame, places: Array) -> None:
        self._places = places

    def step(self, frame: Frame) -> tuple[Array, Array]:
        a, b = pose_of(self._places)
        self._places = regress(self._model, frame, a, b)
        # On a face, a second fit from another start gives the same answer.
        again = regress(self._model, frame, a * (1 + 0.06j), pose_of(self._places)[1] + 0.05 * a)
        return self._places, (1.2 - abs((again - self._places) / a) / 0.08).clip(0, 1)


class Separate:
    """A tracker for each landmark. `make` is given the landmark's number and the eye distance."""

    def __init__(self, make: Callable[[int, float], Tracker]) -> None:
        self._make = make

    def begin(self, frame: Frame, places: Array) -> None:
        self._trackers = [self._make(number, abs(places[0] - places[1])) for number in range(len(places))]
        points = as_points(places, frame.pixel_aspect).clip(0, (frame.width - 1, frame.height - 1))
        for tracker, point in zip(self._trackers, points.tolist(), strict=True):
            tracker.init(frame, Point(*point))

    def step(self, frame: Frame) -> tuple[Array, Array]:
        estimates = [tracker.update(frame) for tracker in self._trackers]
        places = as_places(np.array([(estimate.x, estimate.y) for estimate in estimates]), frame.pixel_aspect)
        return places, np.array([estimate.confidence * (estimate.status != Status.LOST) for estimate in estimates])


@kernel
def _looks(patch: Array, points: Array) -> Array:
    """The pixels around each point, with a mean of 0 and a length of up to 1."""
    side = 2 * HALF + 1
    out = np.empty((len(points), side * side), np.float32)
    for n in range(len(points)):
        left = min(max(int(points[n, 0] + 0.5) - HALF, 0), SIDE - side)
        top = min(max(int(points[n, 1] + 0.5) - HALF, 0), SIDE - side)
        mean, squares = np.float32(0), np.float32(0.1)
        for i in range(side * side):
            out[n, i] = patch[top + i // side, left + i % side]
            mean += out[n, i] / (side * side)
        for i in range(side * side):
            squares += (out[n, i] - mean) ** 2
        for i in range(side * side):
            out[n, i] = (out[n, i] - mean) / np.sqrt(squares)
    return out
