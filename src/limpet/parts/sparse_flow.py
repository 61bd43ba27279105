"""Pyramidal Lucas-Kanade for single points, from one picture to the next (Bouguet, 2001)."""

import numpy as np

from limpet.core.frame import Array
from limpet.parts.jit import kernel

STEPS, TOLERANCE = 20, 0.01


def follow_point(
    before: list[Array], after: list[Array], start: tuple[float, float], guess: tuple[float, float], radius: int
) -> tuple[tuple[float, float], float]:
    """Where `start` in one pyramid is in another, beginning at `guess`, and the two windows' correlation there.

    Places are (column, row) on the finest level. Pixels that are NaN or outside do not count.
    """
    (x, y), correlation = guess, 0.0
    for level in reversed(range(min(len(before), len(after)))):
        size = 2.0**level
        x, y, correlation = _refine(
            before[level], after[level], start[0] / size, start[1] / size, x / size, y / size, radius
        )
        x, y = x * size, y * size
    return (x, y), correlation


@kernel
def _window(picture: Array, x: float, y: float, out: Array) -> None:
    """A square of bilinear samples centred on (x, y). All share one fraction of a pixel."""
    size, (rows, columns) = len(out), picture.shape
    x, y = x if abs(x) < 1e6 else -1e6, y if abs(y) < 1e6 else -1e6
    left, top = int(np.floor(x)) - size // 2, int(np.floor(y)) - size // 2
    across, down = np.float32(x - np.floor(x)), np.float32(y - np.floor(y))
    first, last = max(-left, 0), min(size, columns - 1 - left)
    for row in range(size):
        for i in range(size):
            out[row, i] = np.nan
        if 0 <= top + row < rows - 1 and first < last:
            upper, lower, target = (
                picture[top + row, left + first :],
                picture[top + row + 1, left + first :],
                out[row, first:last],
            )
            for i in range(len(target)):
                a, b = upper[i] + across * (upper[i + 1] - upper[i]), lower[i] + across * (lower[i + 1] - lower[i])
                target[i] = a + down * (b - a)


@kernel
def _refine(
    before: Array, after: Array, x0: float, y0: float, x: float, y: float, radius: int
) -> tuple[float, float, float]:
    """Gauss-Newton on one level."""
    size = 2 * radius + 3
    template, seen, zero = np.empty((size, size), np.float32), np.empty((size, size), np.float32), np.float32(0)
    _window(before, x0, y0, template)
    t, s, correlation = template.reshape(-1), seen.reshape(-1), 0.0
    gx, gy = np.full(size * size, np.nan, np.float32), np.empty(size * size, np.float32)
    for row in range(1, size - 1):
        for i in range(row * size + 1, (row + 1) * size - 1):
            gx[i], gy[i] = (t[i + 1] - t[i - 1]) / 2, (t[i + size] - t[i - size]) / 2
    for _ in range(STEPS):
        _window(after, x, y, seen)
        n = xx = xy = yy = xe = ye = a = b = aa = bb = ab = zero
        for i in range(size * size):
            valid = (gx[i] == gx[i]) & (gy[i] == gy[i]) & (s[i] == s[i]) & (t[i] == t[i])
            p, q = gx[i] if valid else zero, gy[i] if valid else zero
            old, new = t[i] if valid else zero, s[i] if valid else zero
            n, xx, xy, yy = n + np.float32(valid), xx + p * p, xy + p * q, yy + q * q
            xe, ye = xe + p * (old - new), ye + q * (old - new)
            a, b, aa, bb, ab = a + old, b + new, aa + old * old, bb + new * new, ab + old * new
        determinant = xx * yy - xy * xy
        if not determinant > 1e-5 * (xx + yy) * (xx + yy):
            return x, y, 0.0
        correlation = np.float64(n * ab - a * b) / np.sqrt(abs(np.float64((n * aa - a * a) * (n * bb - b * b))) + 1e-30)
        dx, dy = (yy * xe - xy * ye) / determinant, (xx * ye - xy * xe) / determinant
        x, y = x + np.float64(dx), y + np.float64(dy)
        if dx * dx + dy * dy < TOLERANCE * TOLERANCE:
            break
    return x, y, min(correlation, 1.0) if correlation > 0 else 0.0
