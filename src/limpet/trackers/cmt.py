"""Consensus of matched and tracked keypoints."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from limpet.core.frame import Array, Frame
from limpet.parts.consensus import inside, largest_cluster, own_places, similarity_of, window_by
from limpet.parts.flock import Flock, median, zoom_and_turn
from limpet.parts.keypoints import KeypointFinder, distance, nearest
from limpet.parts.window import Guess, Window
from limpet.trackers.long_term import Detector, LongTermRecipe, Rule, ShortTerm, best_of, ramp

FARTHEST, RATIO, FARTHEST_NEARBY = 0.82, 0.85, 0.77
"""A match is nearer than this, and than this share of the second best; and the limit once its place is known."""
CUTOFF, NEARBY, MISS = 0.08, 0.15, 1.5
"""In target sizes: the step that joins two votes, and how far a point may be from its place. Then the largest miss."""
FEWEST, ENOUGH = 0.03, 0.25
"""The shares of the marked keypoints at which confidence is 0 and 1."""
RESUME, JUMP, SHAPE_GAIN = 0.4, 0.55, 0.3


@dataclass(kw_only=True)
class CMT(LongTermRecipe):
    """Clustering of static-adaptive correspondences (Nebehay and Pflugfelder, CVPR 2015).

    The marked keypoints are both matched and followed by optical flow. Each votes for the centre, and the largest
    cluster of votes wins, so the target may bend. Nothing is learned. The keypoints are SIFT, not BRISK.
    """

    tiles: int = 4
    """Searched on each frame while it is lost. Each costs about as much as a normal frame."""

    def compose(self, frame: Frame, window: Window) -> tuple[ShortTerm, Detector, Rule]:
        model = _Model(frame, window, self.tiles)
        return _Flow(frame, window, model), model, Rule(self.threshold, RESUME, JUMP, math.inf)


class _Model:
    """The marked frame's keypoints. A correspondence is the number of one of the target's, and where it is now."""

    def __init__(self, frame: Frame, window: Window, tiles: int) -> None:
        self.finder, self._tiles = KeypointFinder(frame, window), tiles
        found, self.reach = self.finder.find(frame, window), self.finder.reach
        within = inside(found.places, window)
        self._own = own_places(found.places[within], window)
        self._descriptors = np.concatenate([found.descriptors[within], found.descriptors[~within]])
        self.active = np.arange(len(self._own)), found.places[within]

    def consensus(self, frame: Frame, near: Window, numbers: Array, places: Array) -> Guess:
        """From the followed correspondences that are given, and from fresh matches. `active` gets those that agree."""
        seen, count = self.finder.find(frame, near), len(self._own)
        if min(count, len(seen.places)) < 2:
            return Guess(near, 0.0)
        match, gap, runners_up, cosines = nearest(seen.descriptors, self._descriptors)
        good = (match < count) & (gap < np.minimum(FARTHEST, RATIO * runners_up))
        numbers, places = _merged((match[good], seen.places[good]), (numbers, places))
        a = similarity_of(near)[0]
        agreeing = largest_cluster(places / a - self._own[numbers], CUTOFF)
        numbers, places = numbers[agreeing], places[agreeing]
        if len(numbers) < 2:
            return Guess(near, 0.0)
        zoom, turn = zoom_and_turn(*(np.column_stack([z.real, z.imag]) for z in (a * self._own[numbers], places)))
        a *= (min(max(zoom, 0.5), 2) * np.exp(1j * math.radians(turn))) ** SHAPE_GAIN
        votes = places - a * self._own[numbers]
        b = complex(median(votes.real), median(votes.imag))
        # Now that each keypoint's place is known, it has few rivals, and more can be matched.
        rivals = np.where(abs((seen.places - b) / a - self._own[:, None]) < NEARBY, cosines[:count], -1)
        good = distance(rivals.max(1)) < FARTHEST_NEARBY
        self.active = _merged((np.flatnonzero(good), seen.places[rivals.argmax(1)[good]]), (numbers, places))
        return Guess(window_by(a, b, near), ramp(len(numbers) / max(count, 20), FEWEST, ENOUGH))

    def judge(self, frame: Frame, guess: Guess) -> float:
        return guess.score

    def search(self, frame: Frame, places: Iterator[Window]) -> Guess | None:
        nothing = np.empty(0, int), np.empty(0, complex)
        found = best_of(self.consensus(frame, place, *nothing) for place in itertools.islice(places, self._tiles))
        return self.consensus(frame, found.window, *nothing) if found and found.score > 0 else None

    def learn(self, frame: Frame, window: Window) -> None:
        """The model is static."""


class _Flow:
    def __init__(self, frame: Frame, window: Window, model: _Model) -> None:
        self._model, self._flock = model, Flock(model.finder.lens, 3, 8)
        self._flock.look(frame, window)
        self.learn(frame, window)

    def locate(self, frame: Frame, window: Window) -> Guess:
        (numbers, places), stretch = self._active, window.pixel_aspect
        self._flock.look(frame, window)
        ends, correlations, misses = self._flock.follow(np.column_stack([places.real / stretch, places.imag]))
        kept = (misses < MISS) & (correlations > 0.7)
        return self._model.consensus(frame, window, numbers[kept], ends[kept] @ np.array([stretch, 1j]))

    def learn(self, frame: Frame, window: Window) -> None:
        self._active = self._model.active
        self._flock.keep()


def _merged(first: tuple[Array, Array], second: tuple[Array, Array]) -> tuple[Array, Array]:
    """One correspondence for each keypoint, from the first where both have it."""
    numbers, firsts = np.unique(np.r_[first[0], second[0]], return_index=True)
    return numbers, np.r_[first[1], second[1]][firsts]
