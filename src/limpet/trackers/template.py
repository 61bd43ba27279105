"""Alignment to the marked patch."""

import math
from dataclasses import dataclass

import numpy as np

from limpet.core.estimate import Estimate, Status
from limpet.core.frame import Frame
from limpet.core.shapes import Box, Shape
from limpet.parts.alignment import Template, cut_for, look_through
from limpet.parts.kalman import MODELS, Kalman
from limpet.parts.warps import moved_to, reshaped, warp_of, window_of
from limpet.parts.window import Window
from limpet.trackers.recipe import Recipe, check_settings

WARPS = ["translation", "similarity", "affine", "homography"]
STEPS = 48
"""A larger patch is shrunk to so many template steps along its mean side."""
FREE = np.full(8, 3.0)


@dataclass(kw_only=True)
class TemplateTracker(Recipe):
    """Inverse-compositional alignment of the marked patch (Baker and Matthews, IJCV 2004), coarse to fine.

    It adds gain and bias, robust weights and a choice of the pixels that tell most. It cannot drift, and it is lost
    once the target stops looking as it was marked.
    """

    warp: str = "affine"
    """translation, similarity, affine or homography. Each follows more kinds of motion, and needs more texture."""
    size: float = 31.0
    """The side of the patch around a point, in pixels. A box is its own patch."""
    threshold: float = 0.7
    """The correlation under which the target is lost."""
    motion: str = "constant-velocity"
    """The Kalman model that says where to start."""

    def __post_init__(self) -> None:
        check_settings(self, warp=WARPS, size=(5, 1000), threshold=(0, 1), motion=list(MODELS))

    def start(self, frame: Frame, shape: Shape) -> None:
        self._is_box = isinstance(shape, Box)
        self._window = window = Window.on(shape, frame.pixel_aspect, self.size)
        step = max(window.side / STEPS, max(window[2:4]) / (4 * STEPS), 1.0)
        self._size = window.width / step, window.height / step
        self._warp, self._kalman = warp_of(window, self._size), Kalman(window[:2], self.motion)
        self._levels = []
        for zoom, kind in ((3.0, "translation"), (1.0, self.warp)):
            wide, tall = (max(side / 2 / zoom, 5) for side in self._size)
            look = look_through(frame, reshaped(self._warp, zoom, 0), max(wide, tall))
            inside = (abs(look.u) < wide) & (abs(look.v) < tall)
            self._levels.append((zoom, Template(look, inside, warp=kind, light="gain")))

    def step(self, frame: Frame) -> Estimate:
        warp = moved_to(self._warp, *self._kalman.predict())
        for zoom, template in self._levels:
            start = reshaped(warp, zoom, 0)
            fit = template.align(cut_for(frame, start, math.hypot(*template.reach) + 4), start, FREE, steps=20)
            warp = reshaped(fit.warp, 1 / zoom, 0) if fit.correlation > self.threshold / 2 else warp
        window = window_of(warp, self._size, self._window)
        held = (
            fit.correlation > self.threshold and 0.5 < window.side / self._window.side < 2 and frame.holds(*window[:2])
        )
        if held:
            self._warp, self._window = warp, window
            self._kalman.correct(*window[:2])
        else:
            self._kalman = Kalman(self._window[:2], self.motion)
        shown = self._window if self._is_box else self._window.reshaped(0, 0)
        return shown.estimate(min(fit.correlation**2, 1.0 if held else 0.3), Status.TRACKED if held else Status.LOST)
