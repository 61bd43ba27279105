"""A target's size and angle, from patches on which a zoom or a turn is a shift."""

import functools
import math

import numpy as np

from limpet.core.frame import Array, Frame
from limpet.parts.algebra import blend
from limpet.parts.correlation.cells import tapered
from limpet.parts.correlation.filters import LinearFilter
from limpet.parts.correlation.fourier import cross, fourier, hann
from limpet.parts.hog import CELL, RIM, hog
from limpet.parts.jit import kernel
from limpet.parts.lens import Lens
from limpet.parts.peaks import find_peak, peak_of_row
from limpet.parts.window import Window

SCALES, STEP, TILE_CELLS = 17, 1.04, 6
"""The sizes tried, the ratio of each to the next, and the cells along each side of one."""
SCALE_SIGMA, SCALE_RIDGE, CONTEXT = 1.0, 1e-3, 1.1
RINGS, SPOKES, INNERMOST, OUTERMOST = 19, 41, 0.2, 0.9
"""The log-polar grid in cells, and its radii in target sizes."""
WHITENING, PEAK_SIGMA = 0.05, 0.7


class ScaleFilter:
    """The one scale filter (DSST: Danelljan et al., BMVC 2014): a correlation filter along a row of sizes."""

    def __init__(self, frame: Frame, window: Window) -> None:
        span = CONTEXT * STEP ** (SCALES // 2) * (1 + RIM / (CELL * TILE_CELLS))
        self._lens, self._fourier = Lens(frame, 48, (span, span), 1), fourier((SCALES, 1))
        self._grid = _scale_grid(self._lens.middle, CONTEXT * self._lens.target[0])
        self._filter = LinearFilter(self._fourier, self._take(frame, window), SCALE_SIGMA, SCALE_RIDGE)

    def resize(self, frame: Frame, window: Window) -> Window:
        """The window, which is centred on the target, at the target's size."""
        self._sample = self._take(frame, window)
        self._steps = peak_of_row(self._filter.respond(self._sample)[:, 0])
        return window.reshaped(STEP**self._steps, STEP**self._steps)

    def learn(self, rate: float) -> None:
        """From the last `resize`."""
        self._fourier.recentre(self._sample, 0.0, self._steps)
        self._steps = 0.0
        self._filter.learn(self._sample, rate)

    def _take(self, frame: Frame, window: Window) -> Array:
        strip = hog(_looked_up(self._lens.take(frame, window)[0], *self._grid))
        tiles = strip.reshape(TILE_CELLS, SCALES, TILE_CELLS + 2, -1)[:, :, 1:-1].swapaxes(0, 1)
        return self._fourier.forward(tapered(np.ascontiguousarray(tiles).reshape(SCALES, 1, -1), hann(SCALES, 1)))


class LogPolar:
    """Phase correlation with a running mean of HOG in log-polar coordinates (LDES: Li et al., AAAI 2019)."""

    def __init__(self, frame: Frame, window: Window) -> None:
        span = 2.1 * OUTERMOST
        self._lens, self._fourier = Lens(frame, 64, (span, span), 1), fourier((RINGS, SPOKES))
        self._grid, self._taper = _polar_grid(self._lens.middle, self._lens.target[0]), hann(RINGS, 1).repeat(SPOKES, 1)
        self._label = self._fourier.gaussian(PEAK_SIGMA)
        self._prior = hann(RINGS, SPOKES) ** 4
        self._mean = self._take(frame, window)

    def reshape(self, frame: Frame, window: Window, gain: float) -> Window:
        """The window, which is centred on the target, moved `gain` of the way to the target's size and angle."""
        self._sample = self._take(frame, window)
        spectrum = cross(self._mean, self._sample, np.ones_like(self._label))
        size = np.hypot(spectrum[:, 0], spectrum[:, 1])[:, None]
        spectrum *= self._label[:, None, :, None] / (size + WHITENING * size.mean() + 1e-9)
        peak = find_peak(self._fourier.inverse(spectrum)[..., 0], self._prior)
        self._shift = peak.x - SPOKES // 2, peak.y - RINGS // 2
        zoom = (OUTERMOST / INNERMOST) ** (gain * self._shift[1] / RINGS)
        return window.reshaped(zoom, zoom, gain * self._shift[0] * 360 / SPOKES)

    def learn(self, rate: float) -> None:
        """From the last `reshape`."""
        self._fourier.recentre(self._sample, *self._shift)
        self._shift = 0.0, 0.0
        blend(self._mean, self._sample, rate)

    def _take(self, frame: Frame, window: Window) -> Array:
        # Only in a square window is a turn of the target a turn of the patch.
        side = window.side / math.sqrt(window.pixel_aspect)
        patch = self._lens.take(frame, window._replace(width=side, height=side * window.pixel_aspect))[0]
        return self._fourier.forward(tapered(hog(_looked_up(patch, *self._grid)), self._taper))


def _pixels(cells: int) -> Array:
    """The pixels of a HOG patch, in cells from its middle."""
    return (np.arange(CELL * cells + RIM) - (CELL * cells + RIM - 1) / 2) / CELL


@functools.lru_cache(8)
def _scale_grid(middle: float, target: float) -> tuple[Array, Array]:
    """The sizes side by side, each with a spare cell on its left and right."""
    columns = _pixels(SCALES * (TILE_CELLS + 2))
    tile = np.round(columns / (TILE_CELLS + 2)).clip(-(SCALES // 2), SCALES // 2)
    pace = target / TILE_CELLS * STEP**tile
    return _grid(middle, (columns - tile * (TILE_CELLS + 2)) * pace, _pixels(TILE_CELLS)[:, None] * pace)


@functools.lru_cache(8)
def _polar_grid(middle: float, target: float) -> tuple[Array, Array]:
    radii = target * INNERMOST * (OUTERMOST / INNERMOST) ** (_pixels(RINGS)[:, None] / RINGS + 0.5)
    turns = _pixels(SPOKES) * 2 * math.pi / SPOKES
    return _grid(middle, radii * np.cos(turns), radii * np.sin(turns))


def _grid(middle: float, across: Array, down: Array) -> tuple[Array, Array]:
    """For places around the middle of a square patch: the pixel above and left of each, and the two fractions."""
    places = (np.array(np.broadcast_arrays(across, down)) + middle).clip(0, 2 * middle - 1e-3)
    firsts = places[1].astype(np.uint32) * round(2 * middle + 1) + places[0].astype(np.uint32)
    return firsts, (places % 1).astype(np.float32)


@kernel
def _looked_up(patch: Array, firsts: Array, fractions: Array) -> Array:
    out, flat, below = np.empty((1, *firsts.shape), np.float32), patch.ravel(), np.uint32(patch.shape[1])
    for y in range(firsts.shape[0]):
        for x in range(firsts.shape[1]):
            at, right, one = firsts[y, x], fractions[0, y, x], np.uint32(1)
            upper = flat[at] + right * (flat[at + one] - flat[at])
            lower = flat[at + below] + right * (flat[at + below + one] - flat[at + below])
            out[0, y, x] = upper + fractions[1, y, x] * (lower - upper)
    return out
