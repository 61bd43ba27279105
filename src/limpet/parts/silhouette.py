"""From a mask to a box."""

import math

import numpy as np

from limpet.core.frame import Array
from limpet.core.masks import Mask
from limpet.parts.window import Window

TRIM = 0.004
"""The share of the pixels that each side of a box may leave out, so that a thin stray part does not stretch it."""
TIGHTER = 0.8
"""A turned box is taken only if its area is under this share of the upright one's."""
MOST_POINTS = 20_000


def box_of(mask: Mask, near: Window, *, turned: bool = True) -> Window:
    """The box along the axes of the ellipse with the mask's moments, with its sides drawn in to the mask.

    Of the equal angles, it has the one closest to that of `near`. The mask must not be empty.
    """
    skip = math.ceil(math.sqrt(mask.width * mask.height / MOST_POINTS))
    pixels = mask.pixels()
    skip = skip if pixels[::skip, ::skip].any() else 1
    y, x = np.nonzero(pixels[::skip, ::skip])
    places = (mask.x + skip * x) * near.pixel_aspect + 1j * (mask.y + skip * y)
    axis = math.degrees(np.angle(np.mean((places - places.mean()) ** 2))) / 2 if turned else 0.0
    upright, along = (_fitted(places, angle + 90 * round((near.angle - angle) / 90), skip) for angle in (0, axis))
    centre, width, height, angle = along if along[1] * along[2] < TIGHTER * upright[1] * upright[2] else upright
    aspect = near.pixel_aspect
    return Window(centre.real / aspect, centre.imag, width / aspect, height, angle, aspect)


def _fitted(places: Array, angle: float, pixel: int) -> tuple[complex, float, float, float]:
    turn = np.exp(1j * math.radians(angle))
    local = places / turn
    (left, top), (right, bottom) = np.quantile([local.real, local.imag], [TRIM, 1 - TRIM], axis=1).tolist()
    return complex(complex(left + right, top + bottom) / 2 * turn), right - left + pixel, bottom - top + pixel, angle
