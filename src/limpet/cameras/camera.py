"""A camera, as OpenCV models it; and the point in space that several of them see."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from limpet.core.frame import Array
from limpet.parts.jit import inlined, kernel

OUTLIER, BETTER = 2.0, 0.3
"""Of three or more views, one is dropped if the error is over so many pixels and that leaves this share of it."""


@dataclass(frozen=True, eq=False)
class Camera:
    name: str
    size: tuple[int, int] | None
    """Width and height; None if the file did not say."""
    matrix: Array
    distortion: Array = field(default_factory=lambda: np.zeros(5))
    """OpenCV's k1, k2, p1, p2, k3 and perhaps k4 to k6; for a fisheye, k1 to k4."""
    rotation: Array = field(default_factory=lambda: np.eye(3))
    translation: Array = field(default_factory=lambda: np.zeros(3))
    """With `rotation`, from the world to the camera."""
    fisheye: bool = False
    either_way_up: bool = False
    """Whether it may count rows from the bottom, as DLT coefficients do not say."""

    @property
    def position(self) -> Array:
        return -self.rotation.T @ self.translation

    def project(self, points: Array) -> Array:
        """(n, 3) in the world as (n, 2) pixels."""
        return _project(self.packed(), np.array(points, float).reshape(-1, 3))

    def rays(self, pixels: Array) -> Array:
        """(n, 2) pixels as x and y at a depth of 1, with the lens's distortion taken out."""
        return _rays(self.packed(), np.array(pixels, float).reshape(-1, 2))

    def undistort(self, pixels: Array) -> Array:
        """Where (n, 2) pixels would be behind a perfect lens."""
        return self.rays(pixels) @ self.matrix[:2, :2].T + self.matrix[:2, 2]

    def packed(self) -> Array:
        """For kernels: fx, skew, cx, fy, cy; 8 of distortion; 1 for a fisheye; 9 of rotation; 3 of translation."""
        lens = np.pad(self.distortion, (0, 8 - len(self.distortion)))
        return np.r_[self.matrix[0], self.matrix[1, 1:], lens, self.fisheye, self.rotation.ravel(), self.translation]


def intersect(cameras: Sequence[Camera], pixels: Array) -> tuple[Array, Array]:
    """From (cameras, n, 2) pixels, which are NaN where unseen: (n, 3) points, and (n, cameras) reprojection errors.

    A point with under two views is NaN, and so is the error of a view that was not used.
    """
    if np.ndim(pixels) != 3 or np.shape(pixels)[::2] != (len(cameras), 2):
        raise ValueError("Give pixels as (cameras, n, 2).")
    pixels = np.ascontiguousarray(pixels, float)
    rays = np.array([camera.rays(each) for camera, each in zip(cameras, pixels, strict=True)])
    return _intersect(np.array([camera.packed() for camera in cameras]), pixels, rays)


@inlined
def _bend(c: Array, x: float, y: float) -> tuple[float, float]:
    square = x * x + y * y
    if c[13]:
        turn = math.atan(math.sqrt(square))
        gain = (
            turn
            * (1 + turn**2 * (c[5] + turn**2 * (c[6] + turn**2 * (c[7] + turn**2 * c[8]))))
            / math.sqrt(square + 1e-30)
        )
        return x * gain, y * gain
    gain = (1 + square * (c[5] + square * (c[6] + square * c[9]))) / (
        1 + square * (c[10] + square * (c[11] + square * c[12]))
    )
    gain += 2 * (c[7] * y + c[8] * x)
    return x * gain + c[8] * square, y * gain + c[7] * square


@inlined
def _pixel(c: Array, x: float, y: float, z: float) -> tuple[float, float]:
    depth = c[20] * x + c[21] * y + c[22] * z + c[25]
    u, v = _bend(
        c, (c[14] * x + c[15] * y + c[16] * z + c[23]) / depth, (c[17] * x + c[18] * y + c[19] * z + c[24]) / depth
    )
    return c[0] * u + c[1] * v + c[2], c[3] * v + c[4]


@kernel
def _project(c: Array, points: Array) -> Array:
    out = np.empty((len(points), 2))
    for n in range(len(points)):
        out[n, 0], out[n, 1] = _pixel(c, points[n, 0], points[n, 1], points[n, 2])
    return out


@kernel
def _rays(c: Array, pixels: Array) -> Array:
    """By Newton's method. Where the lens model has no inverse, the ray is NaN."""
    out = np.full((len(pixels), 2), np.nan)
    for n in range(len(pixels)):
        v = (pixels[n, 1] - c[4]) / c[3]
        u = (pixels[n, 0] - c[2] - c[1] * v) / c[0]
        x, y = u, v
        for _ in range(30 if math.isfinite(u) else 0):
            p, q = _bend(c, x, y)
            if abs(p - u) + abs(q - v) < 1e-9:
                out[n, 0], out[n, 1] = x, y
                break
            (a, d), (b, e) = _bend(c, x + 1e-6, y), _bend(c, x, y + 1e-6)
            scale = 1e-6 / ((a - p) * (e - q) - (b - p) * (d - q))
            x, y = (
                x + scale * ((e - q) * (u - p) - (b - p) * (v - q)),
                y + scale * ((a - p) * (v - q) - (d - q) * (u - p)),
            )
    return out


@kernel
def _intersect(cameras: Array, pixels: Array, rays: Array) -> tuple[Array, Array]:
    points, errors = np.full((pixels.shape[1], 3), np.nan), np.full((pixels.shape[1], len(cameras)), np.nan)
    used = np.empty(len(cameras), np.bool_)
    for n in range(len(points)):
        for view in range(len(cameras)):
            used[view] = math.isfinite(rays[view, n, 0])
        while used.sum() >= 2:
            error, worst = _solve(cameras, pixels, rays, n, used, points, errors), -1
            least = BETTER * error
            if error <= OUTLIER or used.sum() == 2:
                break
            for odd in np.flatnonzero(used):
                used[odd] = False
                without, used[odd] = _solve(cameras, pixels, rays, n, used, points, errors), True
                least, worst = (without, int(odd)) if without < least else (least, worst)
            if worst < 0:
                _solve(cameras, pixels, rays, n, used, points, errors)
                break
            used[worst] = False
    return points, errors


@kernel
def _solve(cameras: Array, pixels: Array, rays: Array, n: int, used: Array, points: Array, errors: Array) -> float:
    """Linear least squares, and again with each residual weighted to be in pixels. Gives the mean error."""
    x = y = z = 0.0
    for weighted in range(2):
        xx = xy = xz = yy = yz = zz = xe = ye = ze = 0.0
        for view in range(len(cameras)):
            c = cameras[view]
            weight = (c[0] / (c[20] * x + c[21] * y + c[22] * z + c[25])) ** 2 if weighted else 1.0
            for axis in range(2 if used[view] else 0):
                ray, row = rays[view, n, axis], 14 + 3 * axis
                p, q, r = ray * c[20] - c[row], ray * c[21] - c[row + 1], ray * c[22] - c[row + 2]
                e = c[23 + axis] - ray * c[25]
                xx, xy, xz = xx + weight * p * p, xy + weight * p * q, xz + weight * p * r
                yy, yz, zz = yy + weight * q * q, yz + weight * q * r, zz + weight * r * r
                xe, ye, ze = xe + weight * p * e, ye + weight * q * e, ze + weight * r * e
        p, q, r = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
        scale, s = 1 / (xx * p + xy * q + xz * r), xy * xz - xx * yz
        x, y = scale * (p * xe + q * ye + r * ze), scale * (q * xe + (xx * zz - xz * xz) * ye + s * ze)
        z = scale * (r * xe + s * ye + (xx * yy - xy * xy) * ze)
    points[n, 0], points[n, 1], points[n, 2], total = x, y, z, 0.0
    for view in range(len(cameras)):
        u, v = _pixel(cameras[view], x, y, z)
        errors[n, view] = (
            math.sqrt((u - pixels[view, n, 0]) ** 2 + (v - pixels[view, n, 1]) ** 2) if used[view] else np.nan
        )
        total += errors[n, view] if used[view] else 0.0
    return total / used.sum()
