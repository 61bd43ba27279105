"""TLD's detector (Kalal et al., PAMI 2012): a window's variance, then random ferns, then its nearest neighbours.

Each stage throws out most of what the one before let through. A tile of the picture is resampled so that the target
would be 15 pixels square in it, and every place in the tile is a window.
"""

from typing import NamedTuple

import numpy as np

from limpet.core.frame import Array, Frame
from limpet.parts.algebra import multiply
from limpet.parts.jit import kernel
from limpet.parts.learning.store import Store
from limpet.parts.lens import Lens
from limpet.parts.smoothing import blurred
from limpet.parts.window import Guess, Window

SIDE, TILE = 15, 95
FERNS, BITS = 10, 11
LEAST_VARIANCE, FERNS_PASS, SURVIVORS = 0.3, 0.3, 24
"""A share of the marked window's variance; the mean vote that passes; and the most windows that pass in a tile."""
EXAMPLES, NEW, FALSE = 150, 0.7, 0.5
"""Patches of each kind. One of the target is kept if it scores under `NEW`, and any other if over `FALSE`."""
JITTERS, APART = 6, 0.25


class _Scan(NamedTuple):
    windows: list[Window]
    codes: Array
    patches: Array
    scores: Array


class Cascade:
    reach = ((TILE - SIDE) / 2 / SIDE,) * 2

    def __init__(self, frame: Frame, window: Window, seed: int = 0) -> None:
        self._random = random = np.random.default_rng(seed)
        self._tile, self._near = (Lens(frame, side, (side / SIDE,) * 2, 1) for side in (TILE, SIDE + 4))
        # Each bit compares two pixels in one row or one column.
        self._pairs = random.integers(1, SIDE - 1, (FERNS, BITS, 2, 2))
        self._pairs[:, ::2, 1, 0], self._pairs[:, 1::2, 1, 1] = self._pairs[:, ::2, 0, 0], self._pairs[:, 1::2, 0, 1]
        self._counts, self._votes = np.zeros((2, FERNS, 2**BITS), np.float32), np.zeros((FERNS, 2**BITS), np.float32)
        self._positives, self._negatives = Store(EXAMPLES, SIDE * SIDE, random), Store(EXAMPLES, SIDE * SIDE, random)
        self._scans: list[_Scan] = []
        self._least = LEAST_VARIANCE * float(self._take(frame, window)[2:-2, 2:-2].var())
        self.learn(frame, window, 4 * JITTERS)
        for zoom in (1.0, 0.7, 1.5, 1.0):
            self.scan(frame, window.reshaped(zoom, zoom), passes=-1.0 if zoom == 1 else 0.0)
            self.learn(frame, window)

    def score(self, frame: Frame, window: Window) -> float:
        """How much nearer a window is to the target's patches than to the others: 0.5 is as near."""
        return float(self._similarity(_patches(self._take(frame, window), np.array([[2, 2]])))[0])

    def forget_scans(self) -> None:
        """On a new frame."""
        self._scans = []

    def scan(self, frame: Frame, place: Window, passes: float = FERNS_PASS) -> Guess | None:
        """The best window in the tile around a place."""
        tile = blurred(self._tile.take(frame, place)[0], 0.6)
        codes = _codes(tile, self._pairs)
        corners = _survivors(tile, codes, self._votes, self._least, passes)
        if not len(corners):
            return None
        windows = [self._tile.window_at(place, x + SIDE // 2, y + SIDE // 2) for x, y in corners.tolist()]
        patches = _patches(tile, corners)
        scores = self._similarity(patches)
        self._scans.append(_Scan(windows, codes[:, corners[:, 1] * TILE + corners[:, 0]].T, patches, scores))
        return Guess(windows[scores.argmax()], float(scores.max()))

    def learn(self, frame: Frame, window: Window, jitters: int = JITTERS) -> None:
        """P-N learning: the target is here, so what the ferns miss here is a positive, and what this frame's scans
        found elsewhere is a negative."""
        for number, (x, y, zoom, turn) in enumerate(
            self._random.normal(0, (0.02, 0.02, 0.04, 4), (jitters, 4)).tolist()
        ):
            near = self._take(frame, window.moved(x, y).reshaped(1 + zoom, 1 + zoom, turn) if number else window)
            self._teach(_codes(near, self._pairs)[None, :, 2 * (SIDE + 4) + 2], True)
            patch = _patches(near, np.array([[2, 2]]))
            if not number and (not len(self._positives) or self._similarity(patch)[0] < NEW):
                self._positives.add(patch)
        for scan in self._scans:
            apart = np.array([window.overlap(other) < APART for other in scan.windows])
            self._teach(scan.codes[apart], False)
            false = np.flatnonzero(apart & (scan.scores > FALSE))
            self._negatives.add(
                scan.patches[false[np.argsort(-scan.scores[false])[: 3 if len(self._negatives) > 20 else 12]]]
            )
        self._scans = []

    def _take(self, frame: Frame, window: Window) -> Array:
        return blurred(self._near.take(frame, window)[0], 0.6)

    def _teach(self, codes: Array, positive: bool) -> None:
        _teach(np.ascontiguousarray(codes), positive, self._counts, self._votes)

    def _similarity(self, patches: Array) -> Array:
        own, other = (
            1 - multiply(store.rows, patches.T).max(0) if len(store) else np.ones(len(patches))
            for store in (self._positives, self._negatives)
        )
        # However few negatives are known, something is always about this near.
        other = np.minimum(other, 0.6)
        return other / (own + other + 1e-6)


@kernel
def _codes(tile: Array, pairs: Array) -> Array:
    """(ferns, places): each fern's leaf for the window whose first pixel is at each place of the flattened tile."""
    side, flat = len(tile), tile.ravel()
    codes = np.zeros((len(pairs), (side - SIDE) * (side + 1) + 1), np.int32)
    for fern in range(len(pairs)):
        leaves = codes[fern]
        for pair in pairs[fern]:
            first, second = flat[pair[0, 0] * side + pair[0, 1] :], flat[pair[1, 0] * side + pair[1, 1] :]
            for i in range(len(leaves)):
                leaves[i] = leaves[i] + leaves[i] + np.int32(first[i] > second[i])
    return codes


@kernel
def _survivors(tile: Array, codes: Array, votes: Array, least: float, passes: float) -> Array:
    """(n, 2): the first column and row of windows that pass the first two stages, one at most in each 4 by 4."""
    side, places = len(tile), len(tile) - SIDE + 1
    sums, squares = np.zeros((side + 1, side + 1)), np.zeros((side + 1, side + 1))
    for y in range(side):
        run = square = 0.0
        for x in range(side):
            run, square = run + tile[y, x], square + tile[y, x] ** 2
            sums[y + 1, x + 1], squares[y + 1, x + 1] = sums[y, x + 1] + run, squares[y, x + 1] + square
    blocks = (places + 3) // 4
    best, where = np.full(blocks * blocks, passes), np.zeros((blocks * blocks, 2), np.int64)
    for y in range(places):
        for x in range(places):
            mean = (sums[y + SIDE, x + SIDE] - sums[y, x + SIDE] - sums[y + SIDE, x] + sums[y, x]) / SIDE**2
            square = squares[y + SIDE, x + SIDE] - squares[y, x + SIDE] - squares[y + SIDE, x] + squares[y, x]
            if square / SIDE**2 - mean * mean <= least:
                continue
            vote, block = np.float32(0), y // 4 * blocks + x // 4
            for fern in range(FERNS):
                vote += votes[fern, np.uintp(codes[fern, y * side + x])]
            if vote / FERNS > best[block]:
                best[block], where[block, 0], where[block, 1] = vote / FERNS, x, y
    corners, count = np.empty((SURVIVORS, 2), np.int64), 0
    while count < SURVIVORS and best.max() > passes:
        block = int(best.argmax())
        corners[count, 0], corners[count, 1], best[block], count = where[block, 0], where[block, 1], passes, count + 1
    return corners[:count]


@kernel
def _patches(tile: Array, corners: Array) -> Array:
    """(n, 225), each with a mean of 0 and a length of 1, so that a product is a normalised correlation."""
    out = np.empty((len(corners), SIDE * SIDE), np.float32)
    for n in range(len(corners)):
        patch, mean, squares = out[n], np.float32(0), np.float32(1e-5)
        for i in range(SIDE * SIDE):
            patch[i] = tile[corners[n, 1] + i // SIDE, corners[n, 0] + i % SIDE]
            mean += patch[i] / np.float32(SIDE * SIDE)
        for i in range(SIDE * SIDE):
            squares += (patch[i] - mean) ** 2
        for i in range(SIDE * SIDE):
            patch[i] = (patch[i] - mean) / np.sqrt(squares)
    return out


@kernel
def _teach(codes: Array, positive: bool, counts: Array, votes: Array) -> None:
    """Count each example in its leaves, unless the ferns already judge it well."""
    for leaves in codes:
        vote = 0.0
        for fern in range(FERNS):
            vote += votes[fern, leaves[fern]] / FERNS
        for fern in range(FERNS if (vote < 0.7 if positive else vote > FERNS_PASS) else 0):
            leaf = leaves[fern]
            counts[int(positive), fern, leaf] += 1
            votes[fern, leaf] = counts[1, fern, leaf] / (counts[0, fern, leaf] + counts[1, fern, leaf])
