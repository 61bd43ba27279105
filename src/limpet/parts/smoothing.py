"""Blur and derivatives of small float32 pictures. Edges repeat."""

import functools

import numpy as np

from limpet.core.frame import Array
from limpet.parts.jit import kernel

SAME = np.ones(1, np.float32)
DERIVATIVE = np.array([1, -8, 0, 8, -1], np.float32) / 12


@functools.cache
def gaussian(sigma: float) -> Array:
    taps = np.exp(-0.5 * (np.arange(-int(2.5 * sigma + 0.5), int(2.5 * sigma + 0.5) + 1) / sigma) ** 2)
    return (taps / taps.sum()).astype(np.float32)


def blurred(picture: Array, sigma: float) -> Array:
    return separable(picture, gaussian(sigma), gaussian(sigma))


def slopes(picture: Array) -> tuple[Array, Array]:
    """The derivatives along x and along y."""
    return separable(picture, DERIVATIVE, SAME), separable(picture, SAME, DERIVATIVE)


@kernel
def separable(picture: Array, across: Array, down: Array) -> Array:
    """Correlate a (rows, columns) picture with an odd number of taps along each axis."""
    (rows, columns), rim = picture.shape, len(across) // 2
    out, line = np.zeros((rows, columns), np.float32), np.empty(columns + 2 * rim, np.float32)
    inner = line[rim:]
    for row in range(rows):
        for i in range(columns):
            inner[i] = 0
        for k in range(len(down)):
            tap, source = down[k], picture[min(max(row + k - len(down) // 2, 0), rows - 1)]
            for i in range(columns):
                inner[i] += tap * source[i]
        for i in range(rim):
            line[i], inner[columns + i] = inner[0], inner[columns - 1]
        for k in range(len(across)):
            tap, source, target = across[k], line[k:], out[row]
            for i in range(columns):
                target[i] += tap * source[i]
    return out


def pyramid(picture: Array, *, smallest: int, levels: int = 99) -> list[Array]:
    """The picture and ever smaller halves of it, while they keep `smallest` pixels a side. Pixel k covers pixel 2k."""
    pictures = [picture]
    while len(pictures) < levels and min(pictures[-1].shape) >= 2 * smallest:
        pictures.append(blurred(pictures[-1], 0.95)[::2, ::2].copy())
    return pictures
