"""Every look that the target's keypoints have had, and those of its surroundings (Pernici and Del Bimbo, PAMI 2014)."""

from typing import NamedTuple

import numpy as np

from limpet.core.frame import Frame
from limpet.parts.consensus import inside, mlesac, own_places
from limpet.parts.keypoints import LENGTH, KeypointFinder, Keypoints, nearest
from limpet.parts.learning.store import Store
from limpet.parts.window import Window

FARTHEST, DISTINCT = 0.62, 0.85
"""A match is nearer than this, and nearer than this share of the distance to anything in the context."""
TOLERANCE, PLAY = 0.04, 0.25
CORE, KNOWN, CONTEXT_BATCH = 0.8, 0.3, 60
"""The share of the box that is the target; the distance under which a look is not new; new context for each lesson."""


class Recognition(NamedTuple):
    window: Window
    inliers: int
    intruders: int
    """Keypoints in the window that are known as context: the sign of an occluder."""


class KeypointMemory:
    def __init__(self, frame: Frame, window: Window, sizes: tuple[int, int], seed: int) -> None:
        self._finder, self._random = KeypointFinder(frame, window), np.random.default_rng(seed)
        self.reach = self._finder.reach
        self._object, self._context = Store(sizes[0], LENGTH + 2, self._random), Store(sizes[1], LENGTH, self._random)
        self.recognise(frame, window)
        self.learn(window, sizes[1])

    def recognise(self, frame: Frame, near: Window) -> Recognition:
        self._seen: Keypoints = self._finder.find(frame, near)
        places, descriptors = self._seen
        match, self._to_object, *_ = nearest(descriptors, self._object.rows[:, 2:])
        self._to_context = nearest(descriptors, self._context.rows).distances
        distinct = self._to_object < np.minimum(FARTHEST, DISTINCT * self._to_context)
        own = self._object.rows[match[distinct], :2] @ np.array([1, 1j])
        window, inliers = mlesac(own, places[distinct], near, TOLERANCE, PLAY)
        self._intruding = self._to_context < np.minimum(FARTHEST, DISTINCT * self._to_object)
        return Recognition(window, int(inliers.sum()), int((self._intruding & inside(places, window, 0.8)).sum()))

    def learn(self, window: Window, context: int = CONTEXT_BATCH) -> None:
        """From the last `recognise`, with the target in this window."""
        places, descriptors = self._seen
        new = inside(places, window, CORE) & (self._to_object > KNOWN) & ~self._intruding
        own = own_places(places[new], window)
        self._object.add(np.column_stack([own.real, own.imag, descriptors[new]]))
        around = np.flatnonzero(~inside(places, window, 1.25) & (self._to_context > KNOWN))
        self._context.add(descriptors[self._random.permutation(around)[:context]])
