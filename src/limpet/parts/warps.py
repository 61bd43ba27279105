"""Warps from a template to the picture.

A warp is a (3, 6) array. Its columns multiply 1, u, v, u², uv and v² of a place in the template, and its rows give a
divisor, x and y. The kinds of warp differ only in which of those entries may change.
"""

import math

import numpy as np

from limpet.core.estimate import box_axes
from limpet.core.frame import Array
from limpet.parts.window import Window

DEGREES = np.array([0, 1, 1, 2, 2, 2])
UNIT = (1, 1)
"""The size of a point's window: its sides are one template step."""


def _directions(*changes: dict[tuple[int, int], float]) -> Array:
    directions = np.zeros((len(changes), 3, 6))
    for direction, entries in zip(directions, changes, strict=True):
        for place, value in entries.items():
            direction[place] = value
    return directions


_SHIFT = _directions({(1, 0): 1}, {(2, 0): 1})
_ZOOM_AND_TURN = _directions({(1, 1): 1, (2, 2): 1}, {(1, 2): -1, (2, 1): 1})
_STRETCH_AND_SHEAR = _directions({(1, 1): 1, (2, 2): -1}, {(1, 2): 1, (2, 1): 1})
_TILT = _directions({(0, 1): 1}, {(0, 2): 1})
_BEND = _directions(*({(row, column): 1.0} for row in (1, 2) for column in (3, 4, 5)))

KINDS = {
    "translation": _SHIFT,
    "similarity": np.r_[_SHIFT, _ZOOM_AND_TURN],
    "affine": np.r_[_SHIFT, _ZOOM_AND_TURN, _STRETCH_AND_SHEAR],
    "homography": np.r_[_SHIFT, _ZOOM_AND_TURN, _STRETCH_AND_SHEAR, _TILT],
    "quadratic": np.r_[_SHIFT, _ZOOM_AND_TURN, _STRETCH_AND_SHEAR, _BEND],
}
"""Each kind's parameters, as the (3, 6) changes that they make."""


def point_window(near: Window, step: float) -> Window:
    """A point's window at the place and angle of `near`: one template step, which is square on screen."""
    squeeze = math.sqrt(near.pixel_aspect)
    return near._replace(width=step / squeeze, height=step * squeeze)


def warp_of(window: Window, size: tuple[float, float]) -> Array:
    """The warp that lays a centred rectangle of `size` template steps over the window."""
    xx, xy, yx, yy = box_axes(window.width / size[0], window.height / size[1], window.angle, window.pixel_aspect)
    return np.array([[1.0, 0, 0, 0, 0, 0], [window.x, xx, xy, 0, 0, 0], [window.y, yx, yy, 0, 0, 0]])


def window_of(warp: Array, size: tuple[float, float], near: Window) -> Window:
    """The window that is most like a warp at its centre; of the equal angles, the one closest to that of `near`."""
    (_, tilt_u, tilt_v, *_), (x, xx, xy, *_), (y, yx, yy, *_) = warp.tolist()
    aspect = near.pixel_aspect
    xx, xy = (xx - x * tilt_u) * size[0], (xy - x * tilt_v) * size[1] * aspect
    yx, yy = (yx - y * tilt_u) * size[0] / aspect, (yy - y * tilt_v) * size[1]
    # The longer side says more about the angle.
    turn = math.degrees(math.atan2(yx * aspect - xy, xx * aspect + yy)) - near.angle
    return Window(x, y, math.hypot(xx, yx), math.hypot(xy, yy), near.angle + (turn + 180) % 360 - 180, aspect)


def stretches(warp: Array) -> tuple[float, float, float]:
    """Pixels to a template step: on the whole, and the most that a step can move x and y."""
    _, (_, xx, xy, *_), (_, yx, yy, *_) = warp.tolist()
    return math.sqrt(abs(xx * yy - xy * yx)), math.hypot(xx, xy), math.hypot(yx, yy)


def patch_matrix(warp: Array, spacing: float, middle: float) -> Array:
    """(2, 3) for the sampler: a patch with a pixel every `spacing` steps, and the warp's centre at (middle, middle)."""
    _, (x, xx, xy, *_), (y, yx, yy, *_) = warp.tolist()
    xx, xy, yx, yy = xx * spacing, xy * spacing, yx * spacing, yy * spacing
    return np.array([[xx, xy, x - (xx + xy) * middle], [yx, yy, y - (yx + yy) * middle]])


def moved_to(warp: Array, x: float, y: float) -> Array:
    """The warp shifted so that its centre lands on (x, y)."""
    moved = warp.copy()
    moved[1] += (x - warp[1, 0]) * warp[0]
    moved[2] += (y - warp[2, 0]) * warp[0]
    return moved


def reshaped(warp: Array, zoom: float, degrees: float) -> Array:
    """The warp with its template zoomed and turned clockwise about the centre."""
    cos, sin = zoom * math.cos(math.radians(degrees)), zoom * math.sin(math.radians(degrees))
    turned = warp.copy()
    turned[:, 1:3] = warp[:, 1:3] @ [[cos, -sin], [sin, cos]]
    return turned


def turned_like(warp: Array, other: Array) -> Array:
    """`warp`, turned about its centre to the angle of `other`."""
    (a, b), (c, d) = np.array([[warp[2, 2], -warp[1, 2]], [-warp[2, 1], warp[1, 1]]]) @ other[1:, 1:3]
    return reshaped(warp, 1.0, math.degrees(math.atan2(c - b, a + d)))
