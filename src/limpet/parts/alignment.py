"""The one alignment solver: inverse-compositional Gauss-Newton (Baker and Matthews, IJCV 2004), for any warp.

Changes of light and focus are fitted together with the warp, as a sum of pictures derived from the template. Pixels
that do not fit lose weight. Template and picture are both read through a cubic B-spline, whose slight blur is the same
at every fraction of a pixel, so that positions are not drawn toward whole pixels.
"""

import copy
import functools
import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from limpet.core.frame import Array, Frame
from limpet.parts.cutout import Cutout, cut_out
from limpet.parts.jit import kernel
from limpet.parts.lanes import load, load_one, load_square, total
from limpet.parts.smoothing import blurred, slopes
from limpet.parts.warps import DEGREES, KINDS, stretches

LIGHTS = {"gain": 2, "blur": 5, "streaks": 8, "shading": 11}
"""How many of the pictures in `Look.pictures` each model of appearance uses."""

_CUBIC = np.array([[-1, 3, -3, 1], [3, -6, 3, 0], [-3, 0, 3, 0], [1, 4, 1, 0]], np.float32) / 6
SPLINE = np.r_[np.tile(_CUBIC, 4), _CUBIC.repeat(4, axis=1)]
"""The weights of a square of 4 x 4 taps as cubics in the fraction of a pixel: along x, then along y."""


class Stop(IntEnum):
    CONVERGED = 0
    OUT_OF_STEPS = 1
    NOTHING_TO_MATCH = 2
    """Most of the template is outside the picture, or what is there is flat or inverted."""


class Fit(NamedTuple):
    warp: Array
    correlation: float
    """Between the template and what it was laid on."""
    misfit: float
    """The share of the picture's variance that neither warp nor light explains."""
    error: float
    """The standard error of the position in template steps, if the residuals were independent."""
    stop: Stop


def resample(cutout: Cutout, warp: Array, columns: int, rows: int) -> Array:
    """The picture on a centred grid of template places, (rows, columns); NaN outside it."""
    v, u = np.indices((rows, columns), np.float32).reshape(2, -1)
    values = np.empty(rows * columns, np.float32)
    _sample(*cutout, warp, u - np.float32((columns - 1) / 2), v - np.float32((rows - 1) / 2), values)
    return values.reshape(rows, columns)


class Look:
    """A resampled patch with what templates need of it, so that templates of several sizes can share the work."""

    def __init__(self, patch: Array) -> None:
        seen = np.isfinite(patch)
        mean = float(patch[seen].mean()) if seen.any() else 0.0
        values = np.where(seen, patch - np.float32(mean), np.float32(0))
        self.v, self.u = np.indices(patch.shape, np.float32) - (np.array(patch.shape, "f4")[:, None, None] - 1) / 2
        self.usable = blurred(seen.astype(np.float32), 1.0) > 0.99
        self.slope_u, self.slope_v = slopes(values)
        soft_u, soft_v = slopes(blurred(values, 1.6))
        streaks = (*slopes(self.slope_u), slopes(self.slope_v)[1], *slopes(soft_u), slopes(soft_v)[1])
        lit = values + np.float32(mean)
        self.pictures = np.stack([values, np.ones_like(values), *streaks, self.u * lit, self.v * lit, values**2])
        """What appearance is a sum of: the patch, a constant, three blurs at two scales, shading and gamma."""

    def within(self, radius: float) -> "Look":
        """The square in the middle that holds a circle of this radius."""
        rim, part = max((len(self.u) - 1) // 2 - math.ceil(radius), 1), copy.copy(self)
        vars(part).update({name: array[..., rim:-rim, rim:-rim] for name, array in vars(self).items()})
        return part


def cut_for(frame: Frame, warp: Array, radius: float) -> Cutout:
    """The cut-out that a template of this radius needs, laid on the frame by `warp`."""
    step, across, down = stretches(warp)
    return cut_out(frame, warp[1, 0], warp[2, 0], radius * across, radius * down, step * 1.05)


def look_through(frame: Frame, warp: Array, radius: float) -> Look:
    """The look of a frame in template steps, for templates of up to this radius."""
    size = 2 * math.ceil(radius) + 7
    return Look(resample(cut_for(frame, warp, 0.71 * size), warp, size, size))


class Template:
    """A look with a weight for each place, ready to be aligned.

    `warp` names one of `KINDS` and `light` one of `LIGHTS`. `samples` keeps only so many places, those that tell most;
    time is proportional to it.
    """

    def __init__(
        self, look: Look, weights: Array, *, warp: str = "affine", light: str = "blur", samples: int = 1024
    ) -> None:
        weights = (weights * look.usable).ravel()
        worth = weights * (look.slope_u**2 + look.slope_v**2 + np.float32(1e-30)).ravel()
        chosen = np.flatnonzero(weights > 0)
        if len(chosen) > samples:
            chosen = np.sort(chosen[np.argpartition(worth[chosen], -samples)[-samples:]])
        u, v = look.u.ravel()[chosen], look.v.ravel()[chosen]
        weights = (weights[chosen] / max(weights[chosen].sum(), 1e-30)).astype(np.float32)
        self.reach = float(abs(u).max(initial=1)), float(abs(v).max(initial=1))
        """How far the places in use lie from the centre, along u and v."""
        # Each parameter is scaled to move a typical place by one step, so that all have the same unit.
        radius = math.sqrt(max(float(weights @ (u**2 + v**2)), 1.0))
        directions = KINDS[warp] / radius ** (DEGREES + np.array([[1], [0], [0]]))
        slope_u, slope_v = look.slope_u.ravel()[chosen], look.slope_v.ravel()[chosen]
        effects = np.stack([-u * slope_u - v * slope_v, slope_u, slope_v])[:, None]
        terms = np.stack([np.ones_like(u), u, v, u * u, u * v, v * v])
        motion = directions.reshape(-1, 18).astype(np.float32) @ (effects * terms).reshape(18, len(u))
        pictures = look.pictures.reshape(len(look.pictures), -1)[: LIGHTS[light], chosen]
        pictures[0] -= weights @ pictures[0]
        deviations = np.sqrt(pictures**2 @ weights) + np.float32(1e-20)
        pictures /= deviations[:, None]
        contrast = float(deviations[0])
        columns = np.ascontiguousarray(np.r_[motion / np.float32(contrast), pictures])
        wide = columns.astype(float)
        self.contrast = contrast
        """The template's own deviation."""
        self.parameters = len(directions)
        self.hessian: Array = (wide * weights) @ wide.T
        self._directions = directions
        self._arguments = (u, v, weights, columns, self.hessian, directions, np.zeros(len(pictures)))

    def align(self, cutout: Cutout, start: Array, play: Array, *, steps: int = 8, tolerance: float = 0.02) -> Fit:
        """Refine the warp `start`. `play` is how far each parameter may be expected to move, in template steps.

        It stops once a step moves the template by less than `tolerance`.
        """
        assert len(play) >= self.parameters and start.shape == (3, 6)
        warp = start.copy()
        correlation, misfit, error, stop = _align(*cutout, *self._arguments, play, steps, tolerance, warp)
        return Fit(warp, correlation, misfit, error, _STOPS[stop])

    def stiffened(self, fit: Fit, doubt: float, pixel_aspect: float) -> Array:
        """The fit's warp without its stretch, shear and bend, unless they lessen the misfit by `doubt` of it or more.

        Along a plain edge they are barely fixed, yet they move the centre. This is for the affine and quadratic warps.
        """
        return _stiffened(fit.warp, pixel_aspect, self._directions, *self._strain, doubt * fit.misfit)

    @functools.cached_property
    def _strain(self) -> tuple[Array, Array]:
        """If those parameters change and the rest are fitted again: how the first four follow; the misfit's rise."""
        h, soft, free = self.hessian, slice(4, self.parameters), np.r_[:4, self.parameters : len(self.hessian)]
        follow = -np.linalg.solve(h[free][:, free] + 1e-5 * np.eye(len(free)), h[free, soft])
        return np.ascontiguousarray(follow[:4]), h[soft, soft] + h[soft][:, free] @ follow


_STOPS = tuple(Stop)
ALIKE = 6.0
"""Neighbouring residuals are alike, so about this many samples count as one."""


@kernel
def _align(
    pixels: Array,
    placement: Array,
    u: Array,
    v: Array,
    weights: Array,
    columns: Array,
    hessian: Array,
    directions: Array,
    light: Array,
    play: Array,
    steps: int,
    tolerance: float,
    warp: Array,
) -> tuple[float, float, float, int]:
    """`columns` is (parameters + pictures, samples): how each unknown changes each sample. Updates `warp`.

    `light` is each picture's amount as a share of the gain. It carries over from one call to the next.
    """
    count, moving, unknowns = len(u), len(directions), len(columns)
    values, residuals = np.empty(count, np.float32), np.empty(count, np.float32)
    state, step, system = np.zeros(unknowns), np.empty(unknowns), np.empty((unknowns, unknowns))
    correlation, misfit, error, independent = 0.0, 1.0, 1e3, max(count / ALIKE, 1.0)
    mean, deviation, moved = 0.0, 1.0, 1e3
    for iteration in range(steps):
        _sample(pixels, placement, warp, u, v, values)
        seen, mean, deviation, correlation = _compare(values, columns[moving], weights)
        if not (seen > 0.3 and deviation > 0 and correlation > 0.1):
            return 0.0, 1.0, 1e3, 2
        if iteration == 0:
            for k in range(moving, unknowns):
                state[k] = light[k - moving] * deviation
            state[moving] = max(state[moving], deviation * correlation * (light[0] == 0))
            state[moving + 1] += mean
        # The gain turns residuals into the template's own contrast, which the columns assume.
        gain = max(state[moving], 0.3 * deviation)
        for i in range(count):
            residuals[i] = values[i]
        for k in range(moving, unknowns):
            amount, picture = np.float32(state[k]), columns[k]
            for i in range(count):
                residuals[i] -= amount * picture[i]
        energy = _weigh(residuals, weights, np.float32(1 / gain)) / seen
        for k in range(unknowns):
            pull, column = np.float32(0), columns[k]
            for i in range(count):
                pull += residuals[i] * column[i]
            step[k] = pull
            for j in range(unknowns):
                system[k, j] = hessian[k, j] * (seen if seen > 0.9 else 1.0)
            stiffness = (energy / independent + 1e-9) / (play[k] * play[k]) if k < moving else 1e-5
            system[k, k] += stiffness
            step[k] -= stiffness * state[k] if k < moving else 0.0
        explained, spread = solve(system, step)
        left = max(energy - explained, 0.1 * energy)
        misfit, error = left * (gain / deviation) ** 2, math.sqrt(left * spread / count)
        moved = 0.0
        for k in range(unknowns):
            state[k] += step[k] if k < moving else step[k] * gain
            moved += step[k] * step[k] if k < moving else 0.0
        _compose(warp, directions, step)
        if not moved < 1e4:
            return 0.0, 1.0, 1e3, 2
        if moved < tolerance * tolerance:
            break
    for k in range(moving, unknowns):
        light[k - moving] = (state[k] - mean * (k == moving + 1)) / deviation if misfit < 0.2 else 0.0
    return correlation, misfit, error, 0 if moved < tolerance * tolerance else 1


@kernel
def _sample(pixels: Array, placement: Array, warp: Array, u: Array, v: Array, values: Array) -> None:
    """The cubic B-spline of `pixels` at each warped place; NaN where it reaches past their edge."""
    count, (rows, columns), flat = len(u), pixels.shape, pixels.reshape(-1)
    m = np.empty((3, 6), np.float32)
    for k in range(6):
        m[0, k] = warp[0, k]
        for axis in range(2):
            m[axis + 1, k] = placement[axis, 0] * warp[1, k] + placement[axis, 1] * warp[2, k]
            m[axis + 1, k] += placement[axis, 2] * warp[0, k]
    across, down, starts = np.empty(count, np.float32), np.empty(count, np.float32), np.empty(count, np.int32)
    one, right, bottom = np.float32(1), np.float32(columns - 2), np.float32(rows - 2)
    for i in range(count):
        a, b = u[i], v[i]
        scale = one / (m[0, 0] + a * m[0, 1] + b * m[0, 2])
        x = (m[1, 0] + a * (m[1, 1] + a * m[1, 3] + b * m[1, 4]) + b * (m[1, 2] + b * m[1, 5])) * scale
        y = (m[2, 0] + a * (m[2, 1] + a * m[2, 3] + b * m[2, 4]) + b * (m[2, 2] + b * m[2, 5])) * scale
        inside = (x >= one) & (x < right) & (y >= one) & (y < bottom)
        x, y = x if inside else one, y if inside else one
        across[i] = x - np.float32(np.int32(x)) if inside else np.float32(np.nan)
        down[i] = y - np.float32(np.int32(y))
        starts[i] = (np.int32(y) - 1) * columns + np.int32(x) - 1
    x3, x2, x1, x0 = load(SPLINE, 0), load(SPLINE, 16), load(SPLINE, 32), load(SPLINE, 48)
    y3, y2, y1, y0 = load(SPLINE, 64), load(SPLINE, 80), load(SPLINE, 96), load(SPLINE, 112)
    for i in range(count):
        s, t = load_one(across, i), load_one(down, i)
        taps = (((x3 * s + x2) * s + x1) * s + x0) * (((y3 * t + y2) * t + y1) * t + y0)
        values[i] = total(load_square(flat, starts[i], columns) * taps)


@kernel
def _compare(values: Array, template: Array, weights: Array) -> tuple[float, float, float, float]:
    """Over the samples that are in the picture: their weight, mean, deviation and correlation with the template."""
    zero, level = np.float32(0), np.float32(0)
    for i in range(len(values)):
        if values[i] == values[i]:
            level = values[i]  # sums about a nearby level keep their precision
            break
    w = a = b = aa = bb = ab = zero
    for i in range(len(values)):
        seen = values[i] == values[i]
        weight, value = weights[i] if seen else zero, values[i] - level if seen else zero
        w, a, b = w + weight, a + weight * value, b + weight * template[i]
        aa, bb, ab = (
            aa + weight * value * value,
            bb + weight * template[i] * template[i],
            ab + weight * value * template[i],
        )
    variance = aa / w - (a / w) * (a / w)
    correlation = (ab - a * b / w) / np.sqrt(variance * w * (bb - b * b / w))
    return np.float64(w), np.float64(level + a / w), np.sqrt(np.float64(variance)), np.float64(correlation)


@kernel
def _weigh(residuals: Array, weights: Array, scale: np.float32) -> float:
    """Scale and weight the residuals in place, damping outliers as Cauchy's loss does. Returns their energy before."""
    energy = spread = np.float32(0)
    for i in range(len(residuals)):
        residuals[i] = residuals[i] * scale if residuals[i] == residuals[i] else np.float32(0)
        energy += weights[i] * residuals[i] * residuals[i]
        spread += weights[i] * abs(residuals[i])
    damping = np.float32(1 / (25 * spread * spread + 1e-12))
    for i in range(len(residuals)):
        residuals[i] *= weights[i] * np.float32(1.1) / (np.float32(1) + damping * residuals[i] * residuals[i])
    return np.float64(energy)


@kernel
def solve(system: Array, vector: Array) -> tuple[float, float]:
    """Solve in place by elimination from the last unknown up, which leaves the position's own 2x2 system at the top.

    Returns the drop in energy, and the position's variance along its least certain axis for residuals of variance 1.
    """
    size, explained, spread = len(vector), 0.0, 0.0
    for k in range(size - 1, -1, -1):
        if k == 1:
            middle, gap = (system[0, 0] + system[1, 1]) / 2, (system[0, 0] - system[1, 1]) / 2
            spread = 1 / max(middle - math.sqrt(gap * gap + system[1, 0] * system[1, 0]), 1e-12)
        pivot = 1 / max(system[k, k], 1e-12)
        explained += vector[k] * vector[k] * pivot
        for row in range(k):
            factor = system[k, row] * pivot
            vector[row] -= factor * vector[k]
            for column in range(row + 1):
                system[row, column] -= factor * system[k, column]
    for k in range(size):
        for column in range(k):
            vector[k] -= system[k, column] * vector[column]
        vector[k] /= max(system[k, k], 1e-12)
    return explained, spread


@kernel
def _stiffened(warp: Array, aspect: float, directions: Array, follow: Array, cost: Array, bar: float) -> Array:
    # The warp, on screen, as a turn and zoom of a deformed template.
    cos, sin = (aspect * warp[1, 1] + warp[2, 2]) / 2, (warp[2, 1] - aspect * warp[1, 2]) / 2
    step, gain = np.zeros(len(directions)), 0.0
    for k in range(4, len(step)):
        size = 0.0
        for column in range(1, 6):
            x, y = aspect * warp[1, column], warp[2, column]
            u, v = cos * x + sin * y, cos * y - sin * x
            step[k] += u * directions[k, 1, column] + v * directions[k, 2, column]
            size += directions[k, 1, column] ** 2 + directions[k, 2, column] ** 2
        step[k] /= size * (cos * cos + sin * sin) + 1e-12
    for k in range(len(cost)):
        for j in range(len(cost)):
            gain += step[4 + k] * cost[k, j] * step[4 + j]
    share = 1 / (1 + (gain / (bar + 1e-12)) ** 2)
    for k in range(len(cost)):
        step[4 + k] *= share
        for j in range(4):
            step[j] += follow[j, k] * step[4 + k]
    stiff = warp.copy()
    _compose(stiff, directions, step)
    return stiff


@kernel
def _compose(warp: Array, directions: Array, step: Array) -> None:
    """Compose the warp with the inverse of a small step, to first order, and keep its divisor 1 at the centre."""
    change = np.zeros((3, 6))
    for k in range(len(directions)):
        for row in range(3):
            for column in range(6):
                change[row, column] += step[k] * directions[k, row, column]
    for row in range(3):
        a, b, c = warp[row, 0], warp[row, 1], warp[row, 2]
        for column in range(6):
            warp[row, column] -= a * change[0, column] + b * change[1, column] + c * change[2, column]
    scale = 1 / warp[0, 0]
    for row in range(3):
        for column in range(6):
            warp[row, column] *= scale
