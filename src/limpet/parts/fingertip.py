"""From a rough click to the very tip of a finger, and its direction, by fitting a rod with a round end to its edge."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage, optimize

from limpet.core.frame import Array, Frame
from limpet.core.shapes import Point
from limpet.parts.sampling import sample

HALF = 64
"""The patch's half side in samples."""
THINNEST, THICKEST = 5, 15
"""The radii, in samples, at which a finger is fitted."""
BACK = 3.0
"""How far behind the tip the second point is, and the edge is used; in radii."""


class Fingertip(NamedTuple):
    tip: Point
    axis: Point


def find_fingertip(frame: Frame, click: Point) -> Fingertip | None:
    """The finger has to differ in brightness from its background, and the click to be within its width of the tip."""
    for spacing in (0.5, 1, 2, 4, 8, 16):
        steps = spacing * np.array([1 / frame.pixel_aspect, 1])
        matrix = np.c_[np.diag(steps), np.array(click) - HALF * steps]
        patch = ndimage.gaussian_filter(sample(frame, matrix, np.empty((1, 2 * HALF + 1, 2 * HALF + 1), "f4"))[0], 0.6)
        for sign in (1, -1):
            if rod := _fit_rod(sign * patch):
                centre, radius, way = rod
                places = (centre + radius * way, centre + radius * way * (1 - BACK))
                return Fingertip(*(Point(*(matrix @ (place.real, place.imag, 1)).tolist()) for place in places))
    return None


def _fit_rod(patch: Array) -> tuple[complex, float, complex] | None:
    """The centre of the round end of a bright rod near the middle, its radius, and the way that it points."""
    level = (patch.min() + patch.max()) / 2
    if np.ptp(patch) < 0.05:
        return None
    for _ in range(8):
        level = (patch[patch > level].mean() + patch[patch <= level].mean()) / 2
    depth = ndimage.distance_transform_edt(patch > level)
    places = np.arange(len(patch)) + 1j * np.arange(len(patch))[:, None]
    away = abs(places - HALF * (1 + 1j))
    radius = float((depth * (away < 2 * depth + THICKEST)).max())
    if not THINNEST <= radius <= THICKEST:
        return None
    # Specks and dots are thinner than the finger, so its spine leaves them out.
    spines, count = ndimage.label(depth > 0.8 * radius, np.ones((3, 3)))
    spine = places[spines == 1 + np.argmin(ndimage.minimum(away, spines, range(1, count + 1)))]
    start = spine[abs(spine - HALF * (1 + 1j)).argmin()]
    near = spine[abs(spine - start) < BACK * radius]
    way = (start - near.mean()) / (abs(start - near.mean()) + 1e-9)
    centre = near[(near * way.conjugate()).real.argmax()] - 0.2 * radius * way
    edge = _edge(patch, places, float(level))

    def misses(rod: Array) -> Array:
        local = (complex(*rod[:2]) - used) * np.exp(-1j * rod[3])
        return abs(local - local.real.clip(0)) - rod[2]

    rod = np.array([centre.real, centre.imag, radius, np.angle(way)])
    for slack in (0.5, 0.25):
        used = edge[abs(edge - complex(*rod[:2])) < (BACK - 0.5) * radius]
        used = used[abs(misses(rod)) < slack * radius]
        if len(used) < 4 * radius:
            return None
        rod = optimize.least_squares(misses, rod, loss="cauchy", f_scale=0.3).x
    centre, radius, way = complex(*rod[:2]), float(rod[2]), complex(np.exp(1j * rod[3]))
    close = used[abs(misses(rod)) < 0.1 * radius + 0.3]
    ahead = ((close - centre) * way.conjugate()).real
    whole = (ahead > 0).sum() > 0.6 * math.pi * radius and (ahead < -radius).sum() > radius
    return (centre, radius, way) if whole and abs(centre + radius * way - HALF * (1 + 1j)) < 2.5 * radius else None


def _edge(patch: Array, places: Array, level: float) -> Array:
    """Where the patch crosses a level, between neighbours across and down."""
    found = []
    for values, where, step in ((patch - level, places, 1), (patch.T - level, places.T, 1j)):
        before, after = values[:, :-1], values[:, 1:]
        crosses = before * after < 0
        found.append(where[:, :-1][crosses] + step * before[crosses] / (before - after)[crosses])
    return np.concatenate(found)
