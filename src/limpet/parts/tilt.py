"""Perspective for large round markers: on a tilted plane, a circle's centre is not the centre of its ellipse."""

import numpy as np

from limpet.core.frame import Array, Frame
from limpet.parts.alignment import Stop, Template, cut_for, look_through
from limpet.parts.outline import Outline
from limpet.parts.warps import moved_to

LEAST = 12.0
"""For a radius under so many pixels, the shift is too small to matter."""
PLAY = np.array([1.0, 1.0, 0.3, 0.3, 0.3, 0.3, 0.1, 0.1])


class Tilt:
    """Fits a homography to the plane around an outline. The outline alone cannot tell: it stays an ellipse."""

    def __init__(self, frame: Frame, warp: Array, outline: Outline) -> None:
        look = look_through(frame, warp, 3 * outline.reach)
        share = (look.u**2 + look.v**2) / (3 * outline.reach) ** 2
        weights = np.exp(-1.6 * share) * (share < 1)
        self._plane = Template(look, weights, warp="homography", light="streaks", samples=700)
        detail = weights * (look.slope_u**2 + look.slope_v**2) * look.usable
        around = ~outline.holds(look.u, look.v, -0.4 * outline.radius)
        self._telling = detail[around].sum() > 0.1 * detail.sum()
        self._surroundings = Template(look, weights * around, warp="translation", light="gain", samples=200)
        self._squared_radius, self._warp = outline.radius**2, warp
        self._shift = np.zeros(2)

    def corrected(self, frame: Frame, traced: Array) -> Array:
        """`traced`, moved by what the tilt does to the outline. That fades unless the surroundings move with it."""
        if not self._telling:
            return traced
        start = moved_to(self._warp, *traced[1:, 0])
        cutout = cut_for(frame, start, 1.2 * max(self._plane.reach))
        fit = self._plane.align(cutout, start, PLAY)
        along = self._surroundings.align(cutout, fit.warp, PLAY, steps=1).correlation > 0.7
        apart = np.linalg.lstsq(traced[1:, 1:3], fit.warp[1:, 0] - traced[1:, 0])[0]
        if along and fit.misfit < 0.25 and apart @ apart < 0.03**2 * self._squared_radius:
            self._warp, tilt = fit.warp, fit.warp[0, 1:3]
            self._shift = self._squared_radius * (fit.warp[1:, 1:3] - np.outer(fit.warp[1:, 0], tilt)) @ tilt
        else:
            self._warp = fit.warp if fit.misfit < 0.25 and fit.stop is Stop.CONVERGED else traced
            self._shift *= 0.98
        return moved_to(traced, *(traced[1:, 0] + self._shift))
