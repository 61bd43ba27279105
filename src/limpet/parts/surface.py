"""The textured surface around a point, as a ladder of ever wider templates.

A wide window is precise, but wrong once it takes in something that moves differently. So the narrowest window says
where the point is, and the widest one that agrees with it says so precisely: Lepski's rule for choosing a bandwidth.
"""

import math
from typing import NamedTuple

import numpy as np

from limpet.core.frame import Array, Frame
from limpet.parts.alignment import Fit, Template, cut_for, look_through, resample
from limpet.parts.cutout import cut_out
from limpet.parts.outline import Inside, Trace
from limpet.parts.smoothing import blurred, slopes
from limpet.parts.warps import stretches

SMALLEST = 9.0
"""The narrowest window's radius in pixels, if there is enough in it to hold on to."""
RUNGS = (
    (1.0, "affine", "blur", 160),
    (1.9, "affine", "streaks", 400),
    (3.2, "quadratic", "shading", 700),
    (5.3, "quadratic", "shading", 1200),
)
"""Each window's radius as a multiple of the narrowest, its warp, its light and its samples."""
WIDEST = 52.0
"""Pixels beyond which a surface is seldom simple enough, unless the narrowest window is itself large."""
CORE_PLAY = np.array([2.0, 2.0, 0.15, 0.15, 0.05, 0.05])
PLAY = np.array([1.0] * 4 + [0.1] * 2 + [0.025] * 6)
"""How far each parameter of the narrowest window, and of the others, may be from its prediction, in steps."""
TAPER = 1.6
"""A window's weight is exp(-TAPER) at its rim."""
AGREEMENT, SLACK = 14.0, 0.25
"""Windows agree within so many of the narrowest one's standard errors, which are too hopeful, plus so many steps."""
MISFIT = 0.3
"""The most that a wide window may leave unexplained."""
DOUBT = 0.15
"""The share of the misfit that a deformation has to explain."""
ROUND = 0.04
"""The least share of a window's detail that has to lie along its weakest direction: an edge alone fixes no point."""


class Hold(NamedTuple):
    warp: Array
    quality: float
    """From 0 to 1: how like the template the point's own neighbourhood is."""
    rung: int
    """The widest window that agreed."""
    evidence: float
    """Grows with the closeness of the fit and the size of the window: what tells the point from a repeat of it."""
    trace: Trace | None = None
    """The outline, if that is what holds the point."""


def choose_radius(frame: Frame, x: float, y: float) -> float:
    """The least radius, in pixels, at which the picture around (x, y) fixes a position in both directions."""
    for spacing in (1, 2, 4, 8):
        cutout = cut_out(frame, x, y, 30 * spacing, 30 * spacing, spacing)
        patch = resample(
            cutout, np.array([[1, 0, 0, 0, 0, 0], [x, spacing, 0, 0, 0, 0], [y, 0, spacing, 0, 0, 0.0]]), 57, 57
        )
        seen = np.isfinite(patch)
        filled = np.where(seen, patch, patch[seen].mean() if seen.any() else np.float32(0))
        grain = abs(filled - blurred(filled, 1.0))[seen]
        noise = float(np.partition(grain, len(grain) // 4)[len(grain) // 4]) if len(grain) else 0.0
        least = 2.0 * noise + 0.012 * filled.std() + 0.0005 * abs(filled.mean())
        across, down = slopes(filled)
        distance = np.hypot(*(np.indices(patch.shape) - 28))
        for radius in (9.0, 11.5, 14.5):
            weights = np.exp(-TAPER * (distance / radius) ** 2) * (distance < radius - 1) * seen
            xx, xy, yy = (float((weights * product).sum()) for product in (across**2, across * down, down**2))
            weakest = (xx + yy) / 2 - math.hypot((xx - yy) / 2, xy)
            if weakest > least**2 * weights.sum() and (weakest > ROUND * (xx + yy) or spacing * radius > 2 * SMALLEST):
                return radius * spacing
    return SMALLEST


class Surface:
    """The look of a frame through `warp`, with the narrowest window `radius` template steps wide."""

    def __init__(self, frame: Frame, warp: Array, radius: float, inside: Inside | None = None) -> None:
        self._step = stretches(warp)[0]
        self._radii = [min(radius * rung[0], max(WIDEST / self._step, 3 * radius)) for rung in RUNGS]
        look = look_through(frame, warp, self._radii[-1])
        self._templates: list[Template] = []
        for reach, (_, kind, light, samples) in zip(self._radii, RUNGS, strict=True):
            part = look.within(reach)
            share = (part.u**2 + part.v**2) / np.float32(reach**2)
            weights = np.exp(-TAPER * share) * (share < 1)
            if self._templates:  # neighbours say much the same
                weights[::2, ::2] = weights[1::2, 1::2] = 0
            self._templates.append(Template(part, weights, warp=kind, light=light, samples=samples))
        self._interior = None
        if inside:
            part = look.within(self._radii[2])
            interior = Template(part, inside(part.u, part.v, 2.0), warp="similarity", light="gain", samples=200)
            self._interior = interior if interior.contrast > 0.08 * self._templates[1].contrast else None
        self._rung, self._wait, self._patience = len(RUNGS) - 1, 0, 2

    def hold(self, frame: Frame, start: Array, *, widest: bool = False) -> Hold:
        """Align from `start`. Unless `widest`, wider windows than last time's are tried only now and then."""
        top = len(RUNGS) - 1 if widest else min(self._rung + (self._wait <= 0), len(RUNGS) - 1)
        cutout = cut_for(frame, start, self._radii[top] + 4)
        core = self._templates[0].align(cutout, start, CORE_PLAY, steps=10, tolerance=0.05)
        quality = _quality(core)
        best = Hold(core.warp, quality, 0, _evidence(core, quality, 0))
        step = max(stretches(start)[0], self._step)
        x, y, seed = core.warp.item(1, 0), core.warp.item(2, 0), start.copy()
        seed[1, 0], seed[2, 0] = x, y
        for rung in range(top if quality > 0.3 else 0, 0, -1):
            fit = self._templates[rung].align(cutout, seed, PLAY, steps=5, tolerance=0.1)
            apart = math.hypot(fit.warp.item(1, 0) - x, fit.warp.item(2, 0) - y)
            if fit.misfit < MISFIT and apart < (SLACK + AGREEMENT * core.error) * step:
                wide = _quality(fit)
                warp = self._templates[rung].stiffened(fit, DOUBT, frame.pixel_aspect)
                hold = Hold(warp, max(quality, (quality + wide) / 2), rung, _evidence(fit, wide, rung))
                best = hold if hold.evidence > best.evidence else best
                if fit.misfit < 0.02 + 2 * core.misfit:  # it fits about as well as the point itself
                    break
        return best

    def settle(self, rung: int) -> None:
        """Note which window was used. Each failed try of a wider one doubles the wait before the next."""
        if rung > self._rung:
            self._patience = 2
        elif self._wait <= 0:
            self._wait, self._patience = self._patience, min(2 * self._patience, 16)
        self._rung, self._wait = rung, self._wait - 1

    def interior(self, frame: Frame, warp: Array) -> Array:
        """`warp` fitted to the pattern inside the thing's outline, if it has one."""
        if self._interior is None:
            return warp
        cutout = cut_for(frame, warp, max(self._interior.reach) + 3)
        fit = self._interior.align(cutout, warp, CORE_PLAY, tolerance=0.05)
        return fit.warp if _quality(fit) > 0.8 else warp


def _evidence(fit: Fit, quality: float, rung: int) -> float:
    return -(1 + rung / 2) * math.log(min(0.85 * fit.misfit + 0.15 * (1 - quality) + 0.01, 1))


def _quality(fit: Fit) -> float:
    """Blur and light may explain away a part of what plain correlation misses, but not all of it."""
    return (fit.correlation**2 + 1 - fit.misfit) / 2 if fit.misfit < 1 else 0.0
