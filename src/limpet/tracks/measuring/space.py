"""From the picture to the user's own coordinates. Every choice of scale, plane and axes is one homography."""

import re
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from limpet.core.errors import LimpetError
from limpet.core.frame import Array

Place = Sequence[float]
Scale = tuple[Place, Place, float]
"""Two points in the picture, and the real distance between them."""
Plane = Sequence[tuple[Place, Place]]
"""Four or more points in the picture, each with its real position on one plane."""


def to_world(
    *,
    pixel_aspect: float,
    scale: Scale | None,
    plane: Plane | None,
    origin: Place | None,
    axis: Place | None,
    y_down: bool,
) -> Array:
    """The 3x3 homography. `origin` and `axis`, a point on the positive x axis, are in the picture's pixels.

    With none of the four, the picture's own axes stay. Otherwise y points up, or as the plane's positions have it.
    """
    if scale is not None and plane is not None:
        raise LimpetError("A scale and a plane each set the size of things; give one of them.")
    matrix = np.diag([pixel_aspect, 1.0, 1.0]) if plane is None else _from_plane(plane)
    if plane is None and not y_down and any(given is not None for given in (scale, origin, axis)):
        matrix = np.diag([1.0, -1.0, 1.0]) @ matrix
    if scale is not None:
        *ends, distance = scale
        length = abs(np.diff(apply(matrix, _places(ends, "scale"))).item())
        if not (0 < distance < np.inf and length > 0):
            raise LimpetError("The scale needs two different points and a distance above 0; check its numbers.")
        matrix = np.diag([distance / length, distance / length, 1.0]) @ matrix
        origin = ends[0] if origin is None else origin
    if origin is not None:
        zero = apply(matrix, _places([origin], "origin")).item()
        matrix = np.array([[1, 0, -zero.real], [0, 1, -zero.imag], [0, 0, 1]]) @ matrix
    if axis is not None:
        towards = apply(matrix, _places([axis], "axis")).item()
        if not abs(towards) > 1e-12:
            raise LimpetError("The axis point is at the origin; give a point further along the x axis.")
        cos, sin = towards.real / abs(towards), towards.imag / abs(towards)
        matrix = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) @ matrix
    if not np.isfinite(matrix).all():
        raise LimpetError("The origin is beyond the plane's horizon; give a point on the plane.")
    return matrix


def check_unit(unit: str | None, calibrated: bool) -> str:
    if calibrated and not re.fullmatch(r"[^\W\d]\w{0,19}", unit or ""):
        raise LimpetError("A scale or plane needs the name of its unit in letters; add one, such as --unit mm.")
    if not calibrated and unit not in (None, "px"):
        raise LimpetError(f"Pixels cannot be turned into {unit} without a known size; add --scale or --plane.")
    return unit or "px"


def apply(matrix: Array, places: Array) -> Array:
    """Complex x + iy through a homography; NaN beyond a plane's horizon."""
    x, y, depth = (row[0] * places.real + row[1] * places.imag + row[2] for row in matrix)
    depth = np.where(depth > 0, depth, np.nan)
    return x / depth + 1j * (y / depth)


def _places(points: Sequence[Place], name: str) -> Array:
    if any(np.shape(point) != (2,) for point in points) or not np.isfinite(points).all():
        raise LimpetError(f"The {name} has a point that is not two numbers; give each as (x, y).")
    return np.array(points, float) @ (1, 1j)


def _from_plane(plane: Plane) -> Array:
    """The normalised direct linear transform (Hartley and Zisserman, algorithm 4.2)."""
    if len(plane) < 4:
        raise LimpetError(f"A plane needs four points, not {len(plane)}; add more, with no three on a line.")
    sides = [_places(side, "plane") for side in zip(*plane, strict=True)]
    centring = [np.array([[1, 0, -s.real.mean()], [0, 1, -s.imag.mean()], [0, 0, s.std() + 1e-12]]) for s in sides]
    seen, real = (apply(matrix, side) for matrix, side in zip(centring, sides, strict=True))
    source = np.c_[seen.real, seen.imag, np.ones(len(seen))]
    equations = np.block(
        [[source, 0 * source, -real.real[:, None] * source], [0 * source, source, -real.imag[:, None] * source]]
    )
    _, strengths, solutions = np.linalg.svd(equations)
    triples = (triple for side in (seen, real) for triple in combinations(side, 3) if len(plane) == 4)
    if strengths[7] < 1e-6 or any(abs(((b - a) * np.conj(c - a)).imag) < 1e-3 for a, b, c in triples):
        raise LimpetError("Three of the plane's points lie on a line; choose points that span an area.")
    fitted = solutions[-1].reshape(3, 3) * np.sign(solutions[-1][8])
    if not (source @ fitted[2] > 0).all():
        raise LimpetError("The plane's points and their real positions go round in different orders; check the pairs.")
    return np.linalg.inv(centring[1]) @ fitted @ centring[0]
