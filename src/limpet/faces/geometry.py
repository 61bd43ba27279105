"""The five landmarks, and the patch in which a face is always upright and of one size. Places are complex: x + iy."""

import numpy as np

from limpet.core.frame import Array, Frame
from limpet.parts.jit import kernel
from limpet.parts.sampling import sample

OF_68 = [36, 45, 30, 48, 54]
USUAL = np.array([-0.5 - 0.4j, 0.5 - 0.4j, 0.02j, -0.31 + 0.39j, 0.31 + 0.39j])
"""A usual face, with its outer eye corners 1 apart."""
SIDE, EYES = 104, 54.0
"""The patch's side, and the distance of the outer eye corners in it."""
MIDDLE = (SIDE - 1) / 2 * (1 + 1j)
BOX = np.array([[SIDE, 0, 0], [0, SIDE, 0]], float)
"""From a model's shapes to the patch."""


def as_places(points: Array, pixel_aspect: float = 1.0) -> Array:
    """(..., 2) of x, y as complex numbers, in square pixels."""
    return points[..., 0] * pixel_aspect + 1j * points[..., 1]


def as_points(places: Array, pixel_aspect: float = 1.0) -> Array:
    return np.stack([places.real / pixel_aspect, places.imag], -1)


def pose_of(places: Array, usual: Array = USUAL) -> tuple[complex, complex]:
    """The `a` and `b` that bring `a * usual + b` nearest to the places. `abs(a)` is about the eye distance."""
    middle, centre = complex(usual.sum()) / len(usual), complex(places.sum()) / len(places)
    arms = usual - middle
    a = complex(np.vdot(arms, places) / np.vdot(arms, arms)) or 1e-6
    return a, centre - a * middle


def oddness(places: Array) -> float:
    """How far five places are from any usual face, in eye distances. Faces in half profile reach 0.25."""
    a, b = pose_of(places)
    return float(abs((places - b) / a - USUAL).max())


def patch_matrix(a: complex, b: complex, pixel_aspect: float = 1.0) -> Array:
    """(2, 3): from the patch of a face with this pose to the picture."""
    step = a / EYES
    origin = b - step * MIDDLE
    return np.array(
        [
            [step.real / pixel_aspect, -step.imag / pixel_aspect, origin.real / pixel_aspect],
            [step.imag, step.real, origin.imag],
        ]
    )


def face_patch(frame: Frame, a: complex, b: complex) -> Array:
    return levelled(sample(frame, patch_matrix(a, b, frame.pixel_aspect), np.empty((1, SIDE, SIDE), np.float32))[0])


@kernel
def levelled(patch: Array) -> Array:
    """In place, with a mean of 0 and a deviation of 1 in its middle."""
    rim, total, squares = SIDE // 4, 0.0, 0.0
    for y in range(rim, SIDE - rim):
        for value in patch[y, rim : SIDE - rim]:
            total, squares = total + value, squares + np.float64(value) * value
    mean = total / (SIDE - 2 * rim) ** 2
    gain = np.float32(1 / (np.sqrt(abs(squares / (SIDE - 2 * rim) ** 2 - mean * mean)) + 0.02 * abs(mean) + 1e-6))
    for y in range(SIDE):
        for x in range(SIDE):
            patch[y, x] = (patch[y, x] - np.float32(mean)) * gain
    return patch
