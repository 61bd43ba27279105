"""The closed edge around a small thing, which holds a plain ball or marker against any background.

The outline is found once, as the best closed path through a polar picture of edge strength. On later frames, each of
its points looks across the edge for the place where the thing's own colour has half given way to whatever is behind.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from limpet.core.frame import Array, Frame
from limpet.parts.jit import kernel
from limpet.parts.sampling import sample
from limpet.parts.warps import patch_matrix, stretches

RAYS = 32
BEARINGS = np.exp(2j * np.pi * np.arange(RAYS) / RAYS)
RADII = np.arange(1.0, 30.0, 0.5)
"""Where the polar picture is sampled, in pixels of a patch."""
LARGEST = 14.0
"""A larger outline is measured on a patch that shrinks it to this radius, which shrinks its blur too."""
ACROSS, PACE = 9, 0.5
"""A profile across the edge has so many samples on each side, so many patch pixels apart."""
CLEAR, FAINT, UNIFORM = 1.5, 0.25, 0.7
"""An outline's weaker edges must be CLEAR times those around it and FAINT times the patch's contrast, and the colours
inside it may differ by UNIFORM times those edges."""


Inside = Callable[[Array, Array, float], Array]
"""Which of the template places u, v are at least a margin inside an outline."""


class Trace(NamedTuple):
    warp: Array
    quality: float
    """The share of the outline that was found where it should be."""
    colours: Array
    """(RAYS, 3): just inside each point; NaN where the edge was not found."""


class Outline:
    """`points` are complex template places around the origin, as `find_outline` gives them."""

    def __init__(self, frame: Frame, warp: Array, points: Array) -> None:
        self._lay(points)
        self.radius = float(abs(points - points.mean()).mean())
        self.reach = float(abs(points).max())
        self._colours = np.full((RAYS, 3), np.nan)
        # The points are moved onto the edge as tracing sees it, so that both have the same bias.
        for _ in range(2):
            shifts, weights, self._colours, spacing = self._measure(frame, warp, np.full((RAYS, 3), np.nan))
            self._points += self._normals * (shifts * (weights > 0) * (abs(shifts) < 1.5) * spacing)[:, None]
        points, share = _on_ellipse(self._points @ (1, 1j), 0.4 * spacing)
        if share > 0.5:
            self._lay(points)

    def _lay(self, points: Array) -> None:
        tangents = np.roll(points, -2) - np.roll(points, 2)
        normals = -1j * tangents / (abs(tangents) + 1e-9)
        self._points, self._normals = np.c_[points.real, points.imag], np.c_[normals.real, normals.imag]

    def holds(self, u: Array, v: Array, margin: float) -> Array:
        """Which template places are at least `margin` inside."""
        corners = self._points @ (1, 1j)
        edge = np.interp(np.arctan2(v, u), np.angle(corners), abs(corners), period=2 * np.pi)
        return np.hypot(u, v) < edge - margin

    def stands_out(self, frame: Frame, warp: Array) -> bool:
        """Whether the thing is a marker or ball on plain surroundings, where nothing else is as well defined."""
        spacing = self.reach / 10
        patch = sample(frame, patch_matrix(warp, spacing, 21), np.empty((3, 43, 43), np.float32))
        rings = _profiles(patch, np.full((RAYS, 2), 21.0), self._points / spacing, np.array([0.6, 1.5, 1.7, 1.9]))
        around = _lengths(rings[:, 1:] - np.median(rings[:, 1:], (0, 1)))
        return bool(np.percentile(around, 75) < 0.2 * np.median(_lengths(rings[:, 0] - rings[:, 1])))

    def trace(self, frame: Frame, start: Array) -> Trace:
        """Move and stretch `start` onto the edge. An outline says little of turning, which is left as it is."""
        warp, quality, colours = start.copy(), 0.0, self._colours
        for _ in range(3):
            shifts, weights, colours, spacing = self._measure(frame, warp, self._colours)
            moved, quality = _fit(self._points, self._normals, shifts, weights, spacing, self.radius, warp)
            if moved < 0.3:
                break
        return Trace(warp, quality, np.where((weights > 0)[:, None], colours, np.nan))

    def learn(self, trace: Trace) -> None:
        self._colours += 0.25 * np.nan_to_num(trace.colours - self._colours)

    def _measure(self, frame: Frame, warp: Array, colours: Array) -> tuple[Array, Array, Array, float]:
        spacing = max(self.radius / LARGEST, min(1 / stretches(warp)[0], self.radius / 3))
        half = math.ceil(self.reach / spacing + ACROSS * PACE) + 3
        patch = sample(frame, patch_matrix(warp, spacing, half), np.empty((3, 2 * half + 1, 2 * half + 1), np.float32))
        profiles = _profiles(patch, self._points / spacing + half, self._normals, PACE * np.arange(-ACROSS, ACROSS + 1))
        return *_crossings(profiles, colours, min(4, int(self.radius / spacing / PACE * 0.7))), spacing


def find_outline(frame: Frame, warp: Array) -> Array | None:
    """A clear, roughly elliptical edge around the warp's centre, as RAYS complex template places; or None."""
    for pixels in (1, 4):
        spacing, half = pixels / stretches(warp)[0], int(RADII[-1]) + 3
        patch = sample(frame, patch_matrix(warp, spacing, half), np.empty((3, 2 * half + 1, 2 * half + 1), np.float32))
        polar = _profiles(patch, np.full((RAYS, 2), float(half)), np.c_[BEARINGS.real, BEARINGS.imag], RADII)
        edges, radii = _lengths(polar[:, 4:] - polar[:, :-4]), RADII[2:-2]
        # Roots favour an edge that goes all the way round; the last factor favours the nearer of two.
        path = _closed_path(np.sqrt(edges) * radii**-0.08, radii)
        across = edges[np.arange(RAYS), path]
        # On the coarse scale even a finger leaves only a few rays open, so nearly all have to meet an edge.
        weak = np.sort(across)[RAYS // 8 if pixels == 1 else 1]
        if path.max() > len(radii) - 3 or not weak > max(CLEAR * np.median(edges), FAINT * patch.std((1, 2)).sum()):
            continue
        # A path that merely crosses other edges has many colours just inside it, and one through noise the same beyond.
        ring = polar[np.arange(RAYS), np.searchsorted(RADII, 0.7 * radii[path])]
        along = _lengths(ring - ring.mean(0))
        size = radii[path].mean()
        beyond = _lengths(polar[np.arange(RAYS), np.minimum(path + 7, len(RADII) - 1)] - ring)
        uniform = np.sort(along)[-RAYS // 5] < UNIFORM * weak and np.median(beyond) > 2.5 * np.median(along)
        if size > (2.5 if pixels == 1 else 5) and uniform:
            points, share = _on_ellipse(radii[path] * BEARINGS, 0.6 + 0.02 * size)
            if share > 0.7:
                return points * spacing
    return None


def _lengths(colours: Array) -> Array:
    return np.sqrt(np.einsum("...c,...c", colours, colours))


def _on_ellipse(points: Array, tolerance: float) -> tuple[Array, float]:
    """The points moved onto the ellipse that most of them lie on, and the share that were within `tolerance` of it."""
    centre, weights = points.mean(), np.ones(len(points))
    for _ in range(8):
        radii, turn = abs(points - centre), np.exp(1j * np.angle(points - centre))
        terms = np.c_[np.ones(len(points)), (turn**2).real, (turn**2).imag, turn.real, turn.imag]
        # An ellipse's inverse squared radius is a constant plus a second harmonic; a first one is an offset centre.
        fit = np.linalg.solve(
            (terms.T * weights) @ terms + 1e-9 * np.eye(5), (terms.T * weights) @ (radii + 1e-6) ** -2
        )
        fitted = np.maximum(terms @ fit, 1e-9) ** -0.5
        weights = 1 / (1 + ((radii - fitted) / (0.6 * tolerance)) ** 2) ** 2
        on_it = centre + fitted * turn
        centre -= complex(*fit[3:]) * np.median(radii) ** 3 / 2
    return on_it, float(np.mean(abs(radii - fitted) < tolerance)) if fitted.max() < 3 * fitted.min() else 0.0


@kernel
def _profiles(patch: Array, starts: Array, directions: Array, distances: Array) -> Array:
    """(rays, distances, 3): bilinear samples of a (3, side, side) patch along each ray."""
    out, last = np.empty((len(starts), len(distances), 3)), patch.shape[1] - 1.001
    for ray in range(len(starts)):
        for k in range(len(distances)):
            x, y = (
                starts[ray, 0] + directions[ray, 0] * distances[k],
                starts[ray, 1] + directions[ray, 1] * distances[k],
            )
            x, y = min(x, last) if x > 0 else 0.0, min(y, last) if y > 0 else 0.0
            i, j = int(y), int(x)
            for c in range(3):
                upper = patch[c, i, j] + (x - j) * (patch[c, i, j + 1] - patch[c, i, j])
                lower = patch[c, i + 1, j] + (x - j) * (patch[c, i + 1, j + 1] - patch[c, i + 1, j])
                out[ray, k, c] = upper + (y - i) * (lower - upper)
    return out


@kernel
def _closed_path(gains: Array, radii: Array) -> Array:
    """Each ray's index on the smooth path of most gain, by dynamic programming: the middle one of three laps."""
    rays, count = gains.shape
    scores, came = np.zeros((3 * rays + 1, count)), np.zeros((3 * rays + 1, count), np.int64)
    unit = 0.0
    for ray in range(rays):
        for k in range(count):
            unit += gains[ray, k] / (rays * count)
    for step in range(3 * rays):
        for k in range(count):
            scores[step + 1, k] = -1e30
            for before in range(max(k - 5, 0), min(k + 6, count)):
                slope = (radii[k] - radii[before]) / (radii[k] + 2)
                score = scores[step, before] + gains[step % rays, k] - 40 * unit * slope * slope
                if score > scores[step + 1, k]:
                    scores[step + 1, k], came[step + 1, k] = score, before
    path, at = np.zeros(rays, np.int64), 0
    for k in range(count):
        at = k if scores[3 * rays, k] > scores[3 * rays, at] else at
    for step in range(3 * rays, rays, -1):
        path[(step - 1) % rays], at = at, came[step, at]
    return path


@kernel
def _crossings(profiles: Array, known: Array, depth: int) -> tuple[Array, Array, Array]:
    """For each ray: the edge's distance in patch pixels, a weight, and the colour `depth` samples inside it.

    The edge is the steepest step that starts from the `known` colour, if there is one, and that is near the middle.
    """
    rays, count = profiles.shape[0], profiles.shape[1]
    shifts, weights, colours = np.zeros(rays), np.zeros(rays), np.zeros((rays, 3))
    for ray in range(rays):
        p, best, at = profiles[ray], 0.0, ACROSS
        for k in range(4, count - 4):
            step = strange = 0.0
            for c in range(3):
                step += (p[k + 2, c] - p[k - 2, c]) ** 2
                strange += (p[k - depth, c] - known[ray, c]) ** 2
            score = step * step / (step + 4 * (strange if strange == strange else 0.0) + 1e-30)
            if score / (1 + 0.04 * (k - ACROSS) ** 2) > best:
                best, at = score / (1 + 0.04 * (k - ACROSS) ** 2), k
        # How much of the way from the inner to the outer colour each sample is; the sum places the edge.
        contrast = inner = strange = 0.0
        for c in range(3):
            rise = p[at + 4, c] - p[at - 4, c]
            contrast += rise * rise
            colours[ray, c] = p[at - depth, c]
            strange += (colours[ray, c] - known[ray, c]) ** 2
            for k in range(at - 3, at + 4):
                inner += (p[at + 4, c] - p[k, c]) * rise
        if contrast > 0 and 1 < inner / contrast < 6 and not strange > 0.5 * contrast:
            shifts[ray], weights[ray] = (at - ACROSS + inner / contrast - 3.5) * PACE, math.sqrt(contrast)
    return shifts, weights, colours


@kernel
def _fit(
    points: Array, normals: Array, shifts: Array, weights: Array, spacing: float, radius: float, warp: Array
) -> tuple[float, float]:
    """Robustly fit a shift, a zoom and two stretches to the edge's shifts, and apply them to `warp`.

    Returns how far the centre moved in patch pixels, and the share of rays that agree with the result.
    """
    rays, typical = len(points), 1e-30
    slopes, change, residuals = np.empty((5, rays)), np.zeros(5), np.empty(rays)
    for i in range(rays):
        (x, y), (nx, ny) = (points[i, 0] / radius, points[i, 1] / radius), (normals[i, 0], normals[i, 1])
        slopes[0, i], slopes[1, i], slopes[2, i] = nx, ny, nx * x + ny * y
        slopes[3, i], slopes[4, i], residuals[i] = nx * x - ny * y, nx * y + ny * x, shifts[i]
        typical += weights[i] / rays
    # Around a closed edge the five are nearly orthogonal, so solving for one at a time converges at once.
    for sweep in range(8):
        scale = max(2.0 / (1 + sweep), 0.35)
        for k in range(5):
            stiffness = 0.01 if k < 2 else 1.0 if k == 2 else 6.0
            pull, bend = -stiffness * change[k], stiffness
            for i in range(rays):
                trust = min(weights[i] / typical, 1.3) ** 2 / (1 + (residuals[i] / scale) ** 2)
                pull, bend = pull + trust * slopes[k, i] * residuals[i], bend + trust * slopes[k, i] ** 2
            change[k] += pull / bend
            for i in range(rays):
                residuals[i] -= pull / bend * slopes[k, i]
    agreeing = 0.0
    for i in range(rays):
        agreeing += (weights[i] > 0) / (1 + (residuals[i] / 0.7) ** 4) / rays
    zoom, stretch, shear = change[2] * spacing / radius, change[3] * spacing / radius, change[4] * spacing / radius
    for row in (1, 2):
        a, b = warp[row, 1], warp[row, 2]
        warp[row, 0] += (a * change[0] + b * change[1]) * spacing
        warp[row, 1], warp[row, 2] = a * (1 + zoom + stretch) + b * shear, a * shear + b * (1 + zoom - stretch)
    return math.hypot(change[0], change[1]), agreeing
