"""The discrete Fourier transform of small maps with many channels, as two matrix products.

Sides are odd and the origin is the middle cell, so a centred label has a real spectrum and a response needs no
unwrapping. A map is (rows, columns, channels). Its spectrum is (rows // 2 + 1, 2, columns, channels): the half that
determines the rest, with real parts before imaginary ones.
"""

import functools
import math

import numpy as np

from limpet.core.frame import Array
from limpet.parts.algebra import multiply
from limpet.parts.jit import kernel


class Fourier:
    """For maps of `shape` cells. With `inner`, only the middle cells of that shape are read and given."""

    def __init__(self, shape: tuple[int, int], inner: tuple[int, int] | None = None) -> None:
        (rows, columns), self._inner = shape, inner or shape
        assert all(side % 2 for side in (*shape, *self._inner))
        self.shape, self._half = shape, rows // 2 + 1
        down = 2 * np.pi / rows * np.outer(np.arange(self._half), _centred(self._inner[0]))
        across = 2 * np.pi / columns * np.outer(_centred(columns), _centred(self._inner[1]))
        self._down = np.stack([np.cos(down), -np.sin(down)], 1).reshape(2 * self._half, -1).astype(np.float32)
        self._across = np.block([[np.cos(across), np.sin(across)], [-np.sin(across), np.cos(across)]]).astype(
            np.float32
        )
        self._weights = np.r_[1, np.full(self._half - 1, 2)].astype(np.float32) / (rows * columns)
        self._up, self._back = (self._down.T * self._weights.repeat(2)).copy(), self._across.T.copy()

    def forward(self, maps: Array) -> Array:
        halves = multiply(self._down, maps.reshape(len(maps), -1))
        return self._along_rows(self._across, self._back, halves).reshape(self._half, 2, self.shape[1], -1)

    def inverse(self, spectrum: Array) -> Array:
        halves = self._along_rows(self._back, self._across, spectrum)
        return multiply(self._up, halves.reshape(2 * self._half, -1)).reshape(*self._inner, -1)

    def total(self, power: Array) -> float:
        """The sum of squares of the map that has this (half, columns) power spectrum."""
        return float(self._weights @ power.sum(1))

    def gaussian(self, sigma: float) -> Array:
        """(half, columns): the spectrum of a centred peak of height 1."""
        squares = _centred(self.shape[0])[:, None] ** 2 + _centred(self.shape[1]) ** 2
        return self.forward(np.exp(-squares / (2 * sigma**2)))[:, 0, :, 0].copy()

    def recentre(self, spectrum: Array, x: float, y: float) -> None:
        """Shift a map, in place, so that what lay (x, y) cells from its middle lies there."""
        _turn(spectrum, 2 * math.pi * x / self.shape[1], 2 * math.pi * y / self.shape[0])

    def _along_rows(self, matrix: Array, transposed: Array, values: Array) -> Array:
        if self.shape[1] == 1:
            return values
        if values.size == self._half * matrix.shape[1]:
            return multiply(values.reshape(self._half, -1), transposed)
        return multiply(matrix, values.reshape(self._half, matrix.shape[1], -1))


fourier = functools.lru_cache(64)(Fourier)


def _centred(count: int) -> Array:
    return np.arange(count) - count // 2


@functools.cache
def hann(rows: int, columns: int) -> Array:
    return np.outer(np.hanning(rows + 2)[1:-1], np.hanning(columns + 2)[1:-1]).astype(np.float32)


@kernel
def cross(model: Array, seen: Array, gains: Array) -> Array:
    """The one-channel spectrum of two maps' correlation, times the real (half, columns) `gains`."""
    half, _, columns, channels = model.shape
    out = np.empty((half, 2, columns, 1), np.float32)
    for u in range(half):
        for v in range(columns):
            real = imaginary = np.float32(0)
            for c in range(channels):
                real += model[u, 0, v, c] * seen[u, 0, v, c] + model[u, 1, v, c] * seen[u, 1, v, c]
                imaginary += model[u, 0, v, c] * seen[u, 1, v, c] - model[u, 1, v, c] * seen[u, 0, v, c]
            out[u, 0, v, 0], out[u, 1, v, 0] = real * gains[u, v], imaginary * gains[u, v]
    return out


@kernel
def cross_each(model: Array, seen: Array) -> Array:
    """The spectrum of each channel's own correlation."""
    out = np.empty_like(seen)
    for u in range(len(seen)):
        a, b, c, d = model[u, 0].ravel(), model[u, 1].ravel(), seen[u, 0].ravel(), seen[u, 1].ravel()
        real, imaginary = out[u, 0].ravel(), out[u, 1].ravel()
        for i in range(len(real)):
            real[i], imaginary[i] = a[i] * c[i] + b[i] * d[i], a[i] * d[i] - b[i] * c[i]
    return out


@kernel
def power(spectrum: Array) -> Array:
    """(half, columns): the squared magnitudes, summed over channels."""
    half, _, columns, channels = spectrum.shape
    out = np.empty((half, columns), np.float32)
    for u in range(half):
        for v in range(columns):
            energy = np.float32(0)
            for c in range(channels):
                energy += spectrum[u, 0, v, c] ** 2 + spectrum[u, 1, v, c] ** 2
            out[u, v] = energy
    return out


@kernel
def _turn(spectrum: Array, per_column: float, per_row: float) -> None:
    half, _, columns, channels = spectrum.shape
    step = complex(math.cos(per_column), math.sin(per_column))
    for u in range(half):
        angle = u * per_row - columns // 2 * per_column
        phase = complex(math.cos(angle), math.sin(angle))
        for v in range(columns):
            cos, sin, real, imaginary = (
                np.float32(phase.real),
                np.float32(phase.imag),
                spectrum[u, 0, v],
                spectrum[u, 1, v],
            )
            for c in range(channels):
                real[c], imaginary[c] = real[c] * cos - imaginary[c] * sin, real[c] * sin + imaginary[c] * cos
            phase *= step
