"""Pinning a box to the pixels that were marked, for as long as the target still looks like them."""

import math

import numpy as np

from limpet.core.estimate import box_axes
from limpet.core.frame import Frame
from limpet.parts.alignment import Look, Template, resample
from limpet.parts.cutout import Cutout, cut_out
from limpet.parts.warps import warp_of, window_of
from limpet.parts.window import Window

CORE = 0.8
"""The squared radius of the ellipse that is used, where the box's sides are at 1. Its rim is often background."""
TIGHT, LOOSE = 0.04, 0.12
"""The misfits at which the alignment is trusted wholly, and not at all."""
RISE, FADE = 0.15, 0.025
"""How fast steadiness grows while the picture fits, and fades while the target is surely seen but has changed."""
REST = 7
"""Frames to wait after a misfit that was far too large."""
STEPS = 40
"""Template steps along the target's mean side, at the most."""
PLAY = np.array([1.0, 1.0, 0.5, 0.5, 0.2, 0.2])
"""How far the shift, the zoom and turn, and the stretch and shear may be from the given window's, in steps."""


class Anchor:
    """Aligns the marked picture to each frame. Where that fits well it is exact, and it cannot drift."""

    def __init__(self, frame: Frame, window: Window) -> None:
        self._rest = 0
        self.steadiness = 0.0
        """From 0 to 1: how much the target has lately looked exactly as marked."""
        self.holds = True
        """Whether it did on the last frame."""
        spacing = max(window.side / STEPS, 1.0)
        self._size = min(max(window.width / spacing, 6), 4 * STEPS), min(max(window.height / spacing, 6), 4 * STEPS)
        columns, rows = (math.ceil(side) + 6 for side in self._size)
        look = Look(resample(self._cut(frame, window), warp_of(window, self._size), columns, rows))
        weights = (1 - (look.u / self._size[0] * 2) ** 2 / CORE - (look.v / self._size[1] * 2) ** 2 / CORE).clip(0)
        self._template = Template(look, weights, samples=640)

    def pin(self, frame: Frame, window: Window, confidence: float) -> Window:
        """The window moved toward where the marked picture fits, as far as that can be trusted."""
        self._rest -= 1
        self.steadiness *= 1 - FADE * confidence**4
        if self._rest >= 0:
            return window
        fit = self._template.align(self._cut(frame, window), warp_of(window, self._size), PLAY, steps=5, tolerance=0.05)
        trust = min(max((LOOSE - fit.misfit) / (LOOSE - TIGHT), 0.0), 1.0)
        self.holds, self.steadiness = trust > 0, self.steadiness + RISE * trust**2 * (1 - self.steadiness)
        if trust == 0:
            self._rest = REST * (fit.misfit > 2 * LOOSE)
            return window
        pinned = window_of(fit.warp, self._size, window)
        return Window(*(a + trust * (b - a) for a, b in zip(window, pinned, strict=True)))

    def wake(self) -> None:
        """Try again on the next frame, whatever the last misfit was."""
        self._rest = 0

    def _cut(self, frame: Frame, window: Window) -> Cutout:
        spacing = math.sqrt(window.width * window.height / (self._size[0] * self._size[1]))
        xx, xy, yx, yy = box_axes(*window[2:])
        rim = 5 * spacing
        return cut_out(frame, window.x, window.y, (abs(xx) + abs(xy)) / 2 + rim, (abs(yx) + abs(yy)) / 2 + rim, spacing)
