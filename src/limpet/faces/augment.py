"""Endless new faces from a few labelled ones: bent, mirrored, misplaced, relit, blurred and partly covered."""

import numpy as np

from limpet.core.frame import Array, Frame
from limpet.faces.geometry import EYES, MIDDLE, SIDE, levelled, pose_of
from limpet.parts.jit import kernel
from limpet.parts.sampling import sample
from limpet.parts.smoothing import blurred

CANVAS, KNOTS = 176, 14
"""The side of the picture that is kept of each face, and of the grid on which a bend is worked out."""
MIRRORED = [1, 0, 2, 4, 3]
MISPLACED = np.array([0.055, 0.11, 0.07])
"""The deviations of the first guess at a face's log size, angle and place."""


class Portrait:
    """A face, upright and at the patch's scale. `places` are its five landmarks in eye distances from the middle."""

    def __init__(self, frame: Frame, places: Array) -> None:
        a, b = pose_of(places)
        step, origin = a / EYES, b - a / EYES * (CANVAS - 1) / 2 * (1 + 1j)
        matrix = np.array([[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag]])
        sharp = sample(frame, matrix, np.empty((1, CANVAS, CANVAS), np.float32))[0]
        self.pictures, self.places = (sharp, sharp, blurred(sharp, 0.7), blurred(sharp, 1.3)), (places - b) / a

    def variant(self, random: np.random.Generator, grain: Array) -> tuple[Array, Array]:
        """A patch, and the landmarks in it as a model's shape. `grain` is a large field of noise."""
        draws, mirrored = random.standard_normal(32), random.random() < 0.5
        size, angle, shift = MISPLACED * (0.45 if random.random() < 0.5 else 1.2)
        a, b = np.exp(size * draws[0] + 1j * angle * draws[1]), shift * (draws[2] + 1j * draws[3])
        # Each landmark carries its surroundings a little way, as in another face or another expression.
        pulls = 0.022 * (draws[4:9] + 1j * draws[9:14]) + 0.07 * draws[14] * np.array([0, 0, 1, 0.3, 0.3])
        pulls += 0.04 * draws[15] * np.array([0, 0, 0, -1, 1]) + 0.03j * draws[16] * np.array([0, 0, 1, 0, 0])
        patch, places = np.empty((SIDE, SIDE), np.float32), self.places.copy()
        _render(self.pictures[random.integers(4)], places, pulls, a, b, 0.04 * draws[17], mirrored, draws[18:], patch)
        y, x = random.integers(len(grain) - SIDE, size=2)
        if random.random() < 0.3:
            (top, left), (tall, wide) = (
                random.integers(-10, SIDE - 15, 2),
                random.integers(14, (110, 36))[:: random.choice([1, -1])],
            )
            part = patch[max(top, 0) : top + tall, max(left, 0) : left + wide]
            part[:] = (
                random.random() * 0.8
                + random.random() * 0.08 * blurred(grain[x : x + SIDE, :SIDE].copy(), 1.0)[: len(part), : part.shape[1]]
            )
        patch += np.float32(0.012 * random.random()) * grain[y : y + SIDE, x : x + SIDE]
        places = (places[MIRRORED] if mirrored else places) / SIDE
        return levelled(patch), np.column_stack([places.real, places.imag]).astype(np.float32)


@kernel
def _source(place: complex, places: Array, pulls: Array, stretch: float) -> complex:
    """Where in the portrait a place of the bent face comes from."""
    source = complex(place.real * (1 + stretch), place.imag * (1 - stretch))
    for n in range(len(places)):
        gap = place - places[n]
        source -= pulls[n] * np.exp(-(gap.real**2 + gap.imag**2) / 0.11)
    return source


@kernel
def _render(
    picture: Array,
    places: Array,
    pulls: Array,
    a: complex,
    b: complex,
    stretch: float,
    mirrored: bool,
    light: Array,
    out: Array,
) -> None:
    """Fill the patch, and replace `places` by the landmarks' pixels in it."""
    knots, pace, original = np.empty((3, KNOTS, KNOTS), np.float32), SIDE / (KNOTS - 1), places.copy()
    for row in range(KNOTS):
        for column in range(KNOTS):
            seen = (complex(column, row) * pace - MIDDLE) / EYES
            source = _source(a * (-seen.conjugate() if mirrored else seen) + b, original, pulls, stretch) * EYES
            knots[0, row, column] = min(max(source.real + (CANVAS - 1) / 2, 0), CANVAS - 1.01)
            knots[1, row, column] = min(max(source.imag + (CANVAS - 1) / 2, 0), CANVAS - 1.01)
            shade = 0.25 * light[0] * seen.real + 0.15 * light[1] * seen.imag
            knots[2, row, column] = np.exp(
                shade + 0.1 * light[2] * np.sin(3 * (seen.real * light[3] + seen.imag * light[4]))
            )
    line, curve = np.empty((3, KNOTS), np.float32), np.float32(min(max(0.4 * light[5], -0.9), 0.9))
    for y in range(SIDE):
        row, down = int(y / pace), np.float32(y / pace % 1)
        for k in range(3):
            for column in range(KNOTS):
                line[k, column] = knots[k, row, column] + down * (knots[k, row + 1, column] - knots[k, row, column])
        for x in range(SIDE):
            at = np.uintp(x * (KNOTS - 1) // SIDE)
            share, after = np.float32(x * (KNOTS - 1) % SIDE) / np.float32(SIDE), at + np.uintp(1)
            u, v = (
                line[0, at] + share * (line[0, after] - line[0, at]),
                line[1, at] + share * (line[1, after] - line[1, at]),
            )
            i, j, one = np.uintp(u), np.uintp(v), np.uintp(1)
            across = u - np.float32(i)
            upper = picture[j, i] + across * (picture[j, i + one] - picture[j, i])
            lower = picture[j + one, i] + across * (picture[j + one, i + one] - picture[j + one, i])
            value = upper + (v - np.float32(j)) * (lower - upper)
            out[y, x] = (value + curve * value * (np.float32(1) - value)) * (
                line[2, at] + share * (line[2, after] - line[2, at])
            )
    for n in range(len(places)):
        bent = original[n]
        for _ in range(8):
            bent += original[n] - _source(bent, original, pulls, stretch)
        seen = (bent - b) / a
        places[n] = (-seen.conjugate() if mirrored else seen) * EYES + MIDDLE
