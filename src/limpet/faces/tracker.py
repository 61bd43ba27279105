"""Faces in a clip: a fast tracker on every frame, and a slow detector in tandem."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from limpet.core.errors import LimpetError
from limpet.core.estimate import Estimate
from limpet.core.frame import Array, Frame
from limpet.core.shapes import LANDMARKS, Face
from limpet.faces import ert
from limpet.faces.detection import detect
from limpet.faces.geometry import OF_68, as_places, oddness, pose_of
from limpet.faces.landmarkers import Landmarker, Steady
from limpet.faces.person import GAIN, SAME_FACE, Person, portrait
from limpet.trackers.recipe import check_settings
from limpet.trackers.tandem import Late, Tandem

ODDEST, SMALLEST = 0.33, 6.0
"""A detection is no face if it is farther than this from a usual one's shape, or has its eyes fewer pixels apart."""
KNOWN, KNOWN_IN_PLACE = 0.55, 0.35
"""The likeness at which a detection is a lost face: anywhere, and where that face was lost."""
NEAR = 2.0
"""In eye distances."""
SEARCH_EVERY, MOST_FACES = 5, 400
"""Frames between detections while no face is held, or a new one has been seen once."""

Seen = list[Array | None]
"""Each person's places; None if lost."""


@dataclass(kw_only=True)
class FaceTracker:
    """`update` gives estimates by the ending of their targets' names: `.nose`, and `2.nose` for a second face."""

    interval: int = 30
    """Frames between detections. A face that enters is found at the next one."""
    latency: int = 10
    """Frames after which a detection is taken, on a file. Tracking goes on meanwhile."""
    model: str = ""
    """The path of another landmark model."""
    detector: Callable[[Array], Iterable[Any]] | None = None
    """In place of YuNet: from an RGB array to each face's 5 or 68 landmarks, as (points, 2) or as `.landmarks`."""
    landmarker: Callable[[], Landmarker] | None = None
    """Makes the fast tracker, in place of the default one."""
    live: bool = False
    """Whether detections are taken when they are ready, so that no frame waits."""

    def __post_init__(self) -> None:
        check_settings(self, interval=(1, 1e6), latency=(0, 1000))

    def init(self, frame: Frame | Array, shape: Face | None = None) -> dict[str, Estimate]:
        """Unlike other trackers, it has an answer for the first frame."""
        frame, self._near, model = Frame.of(frame), shape.near if shape else None, self.model or None
        make = self.landmarker or functools.partial(Steady, ert.load(model))
        # The default tracker has the detector's ERT in it, and gains nothing from a detection that agrees.
        self._new = functools.partial(Person, make, GAIN if self.landmarker or self.detector else 0.0)
        self._people: list[Person] = []
        self._strangers: list[Array] = []
        self._tandem = Tandem[list[Array], Seen](
            functools.partial(_detections, self.detector, model), self.latency, self.live
        )
        return self._finish(frame, first=True)

    def update(self, frame: Frame | Array) -> dict[str, Estimate]:
        frame = Frame.of(frame)
        self._tandem.advance(frame)
        for person in self._people:
            person.follow(frame)
        return self._finish(frame)

    def _finish(self, frame: Frame, first: bool = False) -> dict[str, Estimate]:
        tandem, holding = self._tandem, any(person.held for person in self._people)
        if late := tandem.answer(now=not holding):
            self._take(late)
        interval = self.interval if holding and not self._strangers else min(self.interval, SEARCH_EVERY)
        if not tandem.busy and (first or tandem.age >= interval):
            tandem.ask(frame, [person.places if person.held else None for person in self._people])
            if late := tandem.answer(now=not holding):
                self._take(late)
        return {
            f"{number if number > 1 else ''}.{name}": estimate
            for number, person in enumerate(self._people, 1)
            for name, estimate in zip(LANDMARKS, person.estimates(frame.pixel_aspect), strict=True)
        }

    def _take(self, late: Late[list[Array], Seen]) -> None:
        """Each detection corrects the face that was there, or is a lost face, or a new one."""
        found, frames = [places for places in late.result if _is_face(places)], late.frames
        for person, tracked in zip(self._people, late.note, strict=False):
            if tracked is None or not person.held:
                continue
            gaps = [abs((places.mean() - tracked.mean()) / pose_of(tracked)[0]) for places in found]
            if min(gaps, default=np.inf) < SAME_FACE:
                person.correct(frames, tracked, found.pop(int(np.argmin(gaps))))
            else:
                person.unseen()
        if self._near and not self._people:
            near = complex(self._near.x * frames[0].pixel_aspect, self._near.y)
            found = sorted(found, key=lambda places: abs(places.mean() - near))[:1]
        # Once there are faces, a further one has to be seen twice running, so that a false detection gets no name.
        earlier, self._strangers, first = self._strangers, [], not self._people
        for places in found:
            owner = self._recognised(frames[0], places)
            if owner is None and len(self._people) < (1 if self._near else MOST_FACES):
                if first or any(_near(places, other) for other in earlier):
                    self._people.append(owner := self._new())
                else:
                    self._strangers.append(places)
            if owner:
                owner.appear(frames, places)

    def _recognised(self, frame: Frame, places: Array) -> Person | None:
        seen = portrait(frame, places)

        def surplus(person: Person) -> float:
            return person.likeness(seen) - (KNOWN_IN_PLACE if _near(places, person.places) else KNOWN)

        best = max((person for person in self._people if not person.held), key=surplus, default=None)
        return best if best and surplus(best) > 0 else None


def _detections(
    detector: Callable[[Array], Iterable[Any]] | None, model: str | None, frame: Frame, _: Seen
) -> list[Array]:
    faces = detector(frame.rgb()) if detector else detect(frame, model=model)
    shapes = [np.asarray(getattr(face, "landmarks", face), float) for face in faces]
    if any(shape.shape not in ((5, 2), (68, 2)) for shape in shapes):
        raise LimpetError("A face detector must give a list of faces, each with 5 or 68 landmarks as rows of x and y.")
    return [as_places(shape[OF_68] if len(shape) == 68 else shape, frame.pixel_aspect) for shape in shapes]


def _near(places: Array, others: Array) -> bool:
    return bool(abs(places.mean() - others.mean()) < NEAR * abs(pose_of(places)[0]))


def _is_face(places: Array) -> bool:
    return bool(np.isfinite(places).all()) and abs(pose_of(places)[0]) > SMALLEST and oddness(places) < ODDEST
