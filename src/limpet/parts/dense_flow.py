"""Dense optical flow, coarse to fine.

Both methods warp the second picture by the flow so far and linearise brightness constancy there, which gives each
pixel one equation, gx u + gy v = c. They differ in where the second equation comes from. A flow is (2, rows, columns).
"""

from collections.abc import Callable

import numpy as np

from limpet.core.frame import Array
from limpet.parts.jit import kernel
from limpet.parts.smoothing import blurred, pyramid, slopes

Solver = Callable[[Array, Array, Array, Array], Array]
"""From gx, gy, c and the flow so far to a better flow."""


def coarse_to_fine(first: Array, second: Array, solve: Solver, warps: int) -> Array:
    """The pictures are grey float32. The finest level, which costs the most and changes the least, gets fewer warps."""
    gain = np.float32(1 / (first.std() + 1e-12))
    levels = [pyramid((picture - picture.mean()) * gain, smallest=12) for picture in (first, second)]
    flow = np.zeros((2, *levels[0][-1].shape), np.float32)
    for a, b in reversed(list(zip(*levels, strict=True))):
        flow = flow if flow.shape[1:] == a.shape else _doubled(flow, *a.shape)
        for _ in range(warps if a.shape == first.shape else warps + 2):
            warped = _warped(b, flow, a)
            gx, gy = slopes(a + warped)
            flow = _median(solve(gx, gy, _constraint(gx, gy, a, warped, flow), flow))
    return flow


def window_solver(sigma: float) -> Solver:
    """Lucas and Kanade (1981): the flow is constant over a Gaussian window."""

    def solve(gx: Array, gy: Array, c: Array, flow: Array) -> Array:
        xx, xy, yy, xc, yc = (blurred(a * b, sigma) for a, b in ((gx, gx), (gx, gy), (gy, gy), (gx, c), (gy, c)))
        return _solve_windows(xx, xy, yy, xc, yc, flow)

    return solve


def smoothness_solver(smoothness: float, sweeps: int) -> Solver:
    """Horn and Schunck (1981): the flow's gradient is penalised, quadratically, over the whole picture."""
    return lambda gx, gy, c, flow: _relax(gx, gy, c, flow, np.float32(4 * smoothness**2), sweeps)


@kernel
def _warped(picture: Array, flow: Array, outside: Array) -> Array:
    """Bilinear samples at each pixel plus its flow; `outside`'s own value where that leaves the picture."""
    (rows, columns), flat = picture.shape, picture.reshape(-1)
    out, one, below = np.empty((rows, columns), np.float32), np.uintp(1), np.uintp(columns)
    for row in range(rows):
        for column in range(columns):
            x, y = np.float32(column) + flow[0, row, column], np.float32(row) + flow[1, row, column]
            if x >= 0 and y >= 0 and x <= columns - 1 and y <= rows - 1:
                i, j = min(np.int32(y), rows - 2), min(np.int32(x), columns - 2)
                at, across, down = np.uintp(i * columns + j), x - np.float32(j), y - np.float32(i)
                upper = flat[at] + across * (flat[at + one] - flat[at])
                lower = flat[at + below] + across * (flat[at + below + one] - flat[at + below])
                out[row, column] = upper + down * (lower - upper)
            else:
                out[row, column] = outside[row, column]
    return out


@kernel
def _constraint(gx: Array, gy: Array, first: Array, warped: Array, flow: Array) -> Array:
    """Each equation's right side. `gx` and `gy` come in as sums over both pictures, and are halved in place."""
    rows, columns = first.shape
    c, half = np.empty((rows, columns), np.float32), np.float32(0.5)
    for row in range(rows):
        for i in range(columns):
            x, y = half * gx[row, i], half * gy[row, i]
            gx[row, i], gy[row, i] = x, y
            c[row, i] = x * flow[0, row, i] + y * flow[1, row, i] + first[row, i] - warped[row, i]
    return c


@kernel
def _solve_windows(xx: Array, xy: Array, yy: Array, xc: Array, yc: Array, flow: Array) -> Array:
    """Each window's 2x2 system. Where it has no texture, the coarser level's flow stays."""
    out, stay = np.empty_like(flow), np.float32(1e-4)
    for row in range(xx.shape[0]):
        for i in range(xx.shape[1]):
            a, b, d = xx[row, i] + stay, xy[row, i], yy[row, i] + stay
            p, q = xc[row, i] + stay * flow[0, row, i], yc[row, i] + stay * flow[1, row, i]
            scale = np.float32(1) / max(a * d - b * b, stay * stay)
            out[0, row, i], out[1, row, i] = (d * p - b * q) * scale, (a * q - b * p) * scale
    return out


@kernel
def _relax(gx: Array, gy: Array, c: Array, flow: Array, weight: np.float32, sweeps: int) -> Array:
    """Horn and Schunck's iteration, over-relaxed by its own step before last, which unlike Gauss-Seidel vectorises."""
    rows, columns = c.shape
    now, before, means = flow.copy(), flow.copy(), np.empty((2, columns), np.float32)
    for sweep in range(sweeps):
        push, quarter = np.float32(min(1 + sweep / 4, 1.75)), np.float32(0.25)
        for row in range(rows):
            for axis in range(2):
                up, here, down = now[axis, max(row - 1, 0)], now[axis, row], now[axis, min(row + 1, rows - 1)]
                mean, right = means[axis], here[2:]
                inner, above, below = mean[1:], up[1:], down[1:]
                for i in range(columns - 2):
                    inner[i] = quarter * (above[i] + below[i] + here[i] + right[i])
                mean[0] = quarter * (up[0] + down[0] + here[0] + here[1])
                mean[-1] = quarter * (up[-1] + down[-1] + here[-1] + here[-2])
            x, y, side, u, v = gx[row], gy[row], c[row], before[0, row], before[1, row]
            for i in range(columns):
                excess = (x[i] * means[0, i] + y[i] * means[1, i] - side[i]) / (weight + x[i] * x[i] + y[i] * y[i])
                u[i] += push * (means[0, i] - x[i] * excess - u[i])
                v[i] += push * (means[1, i] - y[i] * excess - v[i])
        now, before = before, now
    return now


@kernel
def _middle_of_five(a: Array, b: Array, c: Array, d: Array, e: Array, out: Array) -> None:
    for i in range(len(out)):
        low, high = max(min(a[i], b[i]), min(c[i], d[i])), min(max(a[i], b[i]), max(c[i], d[i]))
        out[i] = max(min(low, high), min(max(low, high), e[i]))


@kernel
def _median(flow: Array) -> Array:
    """A median of 5 down the columns and then along the rows, which removes outliers (Sun, Roth and Black, 2010)."""
    _, rows, columns = flow.shape
    out, line = np.empty_like(flow), np.empty(columns + 4, np.float32)
    for axis in range(2):
        part = flow[axis]
        for row in range(rows):
            near = (
                part[max(row - 2, 0)],
                part[max(row - 1, 0)],
                part[min(row + 1, rows - 1)],
                part[min(row + 2, rows - 1)],
            )
            _middle_of_five(near[0], near[1], near[2], near[3], part[row], line[2:-2])
            line[0] = line[1] = line[2]
            line[-1] = line[-2] = line[-3]
            _middle_of_five(line, line[1:], line[2:], line[3:], line[4:], out[axis, row])
    return out


@kernel
def _doubled(flow: Array, rows: int, columns: int) -> Array:
    """The flow on the next finer level, where coarse pixel k is pixel 2k."""
    out, line, last = (
        np.empty((2, rows, columns), np.float32),
        np.empty(flow.shape[2] + 1, np.float32),
        flow.shape[1] - 1,
    )
    for axis in range(2):
        for row in range(rows):
            above, below, target = flow[axis, row // 2], flow[axis, min((row + 1) // 2, last)], out[axis, row]
            for i in range(len(above)):
                line[i] = above[i] + below[i]
            line[-1] = line[-2]
            for i in range(columns):
                target[i] = np.float32(0.5) * (line[np.uintp(i >> 1)] + line[np.uintp((i + 1) >> 1)])
    return out
