"""One window of a frame, as the default box tracker sees it."""

import math
from typing import NamedTuple

import numpy as np

from limpet.core.frame import Array, Frame
from limpet.core.workspaces import per_thread
from limpet.parts.colours import bin_colours
from limpet.parts.embedding import CELL, MARGIN, Embedding
from limpet.parts.exposure import Exposure
from limpet.parts.sampling import sample
from limpet.parts.window import Window

CELLS = 32
SIDE = 8.6
"""The patch's side and the target's mean side, in cells."""
LONGEST = 2.25
"""A longer target is squeezed to this shape in the patch."""
BORDER = MARGIN + 4
"""Cells of the feature maps outside a response."""
MIDDLE = CELLS // 2 + MARGIN - BORDER
"""A response's middle cell."""
EXPOSURE_RATE = 0.15


class View(NamedTuple):
    """Its maps are this thread's buffers, and last until the next view is taken."""

    window: Window
    patch: Array
    identity: Array
    detail: Array
    bins: Array
    """Colour bins, two to a cell along each side."""


class Viewer:
    """Takes views in which the target, whatever its pose, has the size `cells` and about the same contrast."""

    def __init__(self, frame: Frame, window: Window) -> None:
        aspect = min(max(window.width * window.pixel_aspect / window.height, 1 / LONGEST), LONGEST)
        self.cells = SIDE * math.sqrt(aspect), SIDE / math.sqrt(aspect)
        self.reach = (MIDDLE - 2) / self.cells[0], (MIDDLE - 2) / self.cells[1]
        """How far from a window's centre the target can be found, in target sizes along each side."""
        self._exposure = exposure = Exposure()
        for _ in range(2):
            exposure.adapt(self._sample(frame, window).patch, 1.0)
        self._white = abs(exposure.level) + 2.5 / exposure.gain

    def view(self, frame: Frame, window: Window) -> View:
        maps, bins = self._sample(frame, window), np.empty((2 * CELLS, 2 * CELLS), np.int32)
        maps.run()
        bin_colours(maps.patch, 1 / (self._exposure.gain * self._white), self._exposure.level / self._white, 1, 2, bins)
        return View(window, maps.patch, maps.identity, maps.detail, bins)

    def adapt(self, view: View) -> None:
        self._exposure.adapt(view.patch, EXPOSURE_RATE)

    def _sample(self, frame: Frame, window: Window) -> Embedding:
        maps = per_thread(Embedding, CELLS)
        matrix = window.matrix((CELL * self.cells[0], CELL * self.cells[1]), maps.patch_middle)
        sample(frame, matrix, maps.patch, level=self._exposure.level, gain=self._exposure.gain)
        return maps
