"""Pyramidal Lucas-Kanade for many points, from one patch to the next (Bouguet, 2001).

A point's window is a square of 4 by 4 blocks, each of which is one register.
"""

import numpy as np

from limpet.core.frame import Array
from limpet.parts.jit import inlined, kernel
from limpet.parts.lanes import LANES, load, load_square, splat, store, total

STEPS, TOLERANCE, COARSE_TOLERANCE = 12, 0.02, 0.2
BLOCK = 4


@kernel
def pyramid(patch: Array, levels: int, side: int) -> Array:
    """(levels, rows, columns) for windows of `side`. Each level is at the top left, inside a rim of its repeated edge.

    Pixel k of a level is centred on pixel 2k of the one below.
    """
    rim, (rows, columns) = side // 2 + 2, patch.shape
    out = np.empty((levels, rows + 2 * rim, columns + 2 * rim), np.float32)
    line = np.empty(columns + 2 * rim, np.float32)
    for level in range(levels):
        for y in range(rows):
            target = out[level, y + rim, rim:]
            if level:
                above, middle, below = (
                    out[level - 1, 2 * y + rim - 1, rim - 1 :],
                    out[level - 1, 2 * y + rim, rim - 1 :],
                    out[level - 1, 2 * y + rim + 1, rim - 1 :],
                )
                for x in range(2 * columns + 1):
                    line[x] = (above[x] + below[x] + middle[x] + middle[x]) * np.float32(1 / 16)
                for x in range(columns):
                    at = np.uintp(2 * x)
                    target[x] = line[at] + line[at + np.uintp(2)] + np.float32(2) * line[at + np.uintp(1)]
            else:
                for x in range(columns):
                    target[x] = patch[y, x]
            for x in range(rim):
                out[level, y + rim, x], target[columns + x] = target[0], target[columns - 1]
        for y in range(rim):
            for x in range(columns + 2 * rim):
                out[level, y, x], out[level, rows + rim + y, x] = out[level, rim, x], out[level, rows + rim - 1, x]
        rows, columns = (rows + 1) // 2, (columns + 1) // 2
    return out


def flow_both_ways(before: Array, after: Array, starts: Array, guesses: Array, side: int) -> tuple[Array, Array, Array]:
    """Where (points, 2) `starts` in one pyramid are in another; the windows' correlations; and how far tracking back
    misses each start (Kalal et al., ICPR 2010). Places are column and row on the finest level."""
    assert before.shape == after.shape and starts.shape == guesses.shape and side % BLOCK == 0
    ends, correlations = flow(before, after, starts, guesses, side)
    # The way back starts as far off as the way there did, so that it is a test.
    misses = flow(after, before, ends, starts + (ends - guesses), side)[0] - starts
    return ends, correlations, np.hypot(misses[:, 0], misses[:, 1])


@kernel
def flow(before: Array, after: Array, starts: Array, guesses: Array, side: int) -> tuple[Array, Array]:
    """Gauss-Newton on each level in turn. A difference of brightness between the windows is taken out."""
    levels, rim, count = len(before), side // 2 + 2, np.float32(side * side)
    ends, correlations = guesses.copy(), np.zeros(len(starts))
    template, seen = np.empty((5, side * side), np.float32), np.empty((1, side * side), np.float32)
    for level in range(levels - 1, -1, -1):
        size, tolerance = 2.0**level, COARSE_TOLERANCE if level else TOLERANCE
        right, bottom = (before.shape[2] - 2 * rim - 1) // size, (before.shape[1] - 2 * rim - 1) // size
        for point in range(len(starts)):
            x, y = _inside(starts[point, 0] / size, right), _inside(starts[point, 1] / size, bottom)
            for row, (dx, dy) in enumerate(((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1))):
                _window(before, level, x + dx, y + dy, side, template, row)
            sx = sy = xx = xy = yy = splat(0.0)
            for at in range(0, side * side, LANES):
                gx = (load(template, side * side + at) - load(template, 2 * side * side + at)) * splat(0.5)
                gy = (load(template, 3 * side * side + at) - load(template, 4 * side * side + at)) * splat(0.5)
                store(template, side * side + at, gx)
                store(template, 2 * side * side + at, gy)
                sx, sy, xx, xy, yy = sx + gx, sy + gy, xx + gx * gx, xy + gx * gy, yy + gy * gy
            mean_x, mean_y = total(sx) / count, total(sy) / count
            a, b, c = total(xx) - count * mean_x**2, total(xy) - count * mean_x * mean_y, total(yy) - count * mean_y**2
            damping = np.float32(2e-3) * (a + c) + np.float32(1e-9)
            a, c = a + damping, c + damping
            x, y, scale = ends[point, 0] / size, ends[point, 1] / size, 1 / (a * c - b * b)
            for _ in range(STEPS):
                x, y, xe, ye = _inside(x, right), _inside(y, bottom), splat(0.0), splat(0.0)
                _window(after, level, x, y, side, seen, 0)
                for at in range(0, side * side, LANES):
                    error = load(template, at) - load(seen, at)
                    xe += error * (load(template, side * side + at) - splat(mean_x))
                    ye += error * (load(template, 2 * side * side + at) - splat(mean_y))
                p, q = total(xe), total(ye)
                step_x, step_y = (c * p - b * q) * scale, (a * q - b * p) * scale
                x, y = x + step_x, y + step_y
                if step_x * step_x + step_y * step_y < tolerance * tolerance:
                    break
            ends[point, 0], ends[point, 1] = _inside(x, right) * size, _inside(y, bottom) * size
            if level == 0:
                correlations[point] = _correlation(template, seen)
    return ends, correlations


@kernel
def _inside(place: float, last: float) -> float:
    return min(place, last) if place > 0 else 0.0


@inlined
def _window(levels: Array, level: int, x: float, y: float, side: int, out: Array, row: int) -> None:
    """Bilinear samples around (x, y), which may be a pixel outside the level, into a row of `out`, block by block."""
    stride, x, y = levels.shape[2], x + 2.5, y + 2.5
    across, down = splat(x - int(x)), splat(y - int(y))
    corner, to = (level * levels.shape[1] + int(y)) * stride + int(x), row * side * side
    for top in range(0, side, BLOCK):
        for left in range(0, side, BLOCK):
            at = corner + top * stride + left
            upper, lower = load_square(levels, at, stride), load_square(levels, at + stride, stride)
            upper += across * (load_square(levels, at + 1, stride) - upper)
            lower += across * (load_square(levels, at + stride + 1, stride) - lower)
            store(out, to, upper + down * (lower - upper))
            to += LANES


@inlined
def _correlation(first: Array, second: Array) -> float:
    a = b = aa = bb = ab = splat(0.0)
    for at in range(0, second.size, LANES):
        p, q = load(first, at) - splat(first[0, 0]), load(second, at) - splat(second[0, 0])
        a, b, aa, bb, ab = a + p, b + q, aa + p * p, bb + q * q, ab + p * q
    n, sum_a, sum_b = second.size, np.float64(total(a)), np.float64(total(b))
    spreads = (n * total(aa) - sum_a * sum_a) * (n * total(bb) - sum_b * sum_b)
    return min(max((n * total(ab) - sum_a * sum_b) / np.sqrt(abs(spreads) + 1e-18), 0.0), 1.0)
