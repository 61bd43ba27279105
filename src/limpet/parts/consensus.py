"""A window from matched points, many of which are wrong. Points are complex, so a similarity is `a * z + b`."""

import cmath
import math

import numpy as np

from limpet.core.frame import Array
from limpet.parts.jit import kernel
from limpet.parts.window import Window

TRIALS, STIFFNESS = 120, 1.0
"""Pairs of matches tried; and how many matches the expected size and angle count for."""


def similarity_of(window: Window) -> tuple[complex, complex]:
    """From the target's own frame, in which its mean side is 1, to the picture with square pixels."""
    size = window.side * math.sqrt(window.pixel_aspect)
    return cmath.rect(size, math.radians(window.angle)), complex(window.x * window.pixel_aspect, window.y)


def window_by(a: complex, b: complex, near: Window) -> Window:
    """The inverse of `similarity_of`, with the shape of `near` and an angle close to its own."""
    zoom, turn = cmath.polar(a / similarity_of(near)[0])
    return near.at(b.real / near.pixel_aspect, b.imag).reshaped(zoom, zoom, math.degrees(turn))


def own_places(places: Array, window: Window) -> Array:
    a, b = similarity_of(window)
    return (places - b) / a


def inside(places: Array, window: Window, margin: float = 1.0) -> Array:
    own, stretch = own_places(places, window), math.sqrt(window.width * window.pixel_aspect / window.height)
    return (abs(own.real) < margin * stretch / 2) & (abs(own.imag) < margin / stretch / 2)


def mlesac(own: Array, seen: Array, near: Window, tolerance: float, play: float) -> tuple[Window, Array]:
    """The likeliest window whose `own` places were `seen` so (Torr and Zisserman, CVIU 2000); and the inliers.

    `tolerance` is an inlier's deviation in target sizes. Log size and angle are within `play` of those of `near`.
    """
    expected = similarity_of(near)[0]
    a, b, inliers = _mlesac(own.astype(complex), seen / expected, tolerance, play)
    return window_by(a * expected, b * expected, near) if inliers.any() else near, inliers


@kernel
def _mlesac(own: Array, seen: Array, tolerance: float, play: float) -> tuple[complex, complex, Array]:
    """Each trial's likelihood is that of a mixture of Gaussian inliers and uniform outliers."""
    count, best, a, b, draw = len(own), -1.0, 1 + 0j, 0j, 1
    for trial in range(min(TRIALS, count * count)):
        draw = draw * 48271 % 2147483647  # a fixed sequence, so that results repeat
        i, j = draw % count, draw // 1024 % count
        p = (seen[i] - seen[j]) / (own[i] - own[j]) if trial % 2 and abs(own[i] - own[j]) > 0.2 else 1 + 0j
        if abs(p - 1) > play:
            p = 1 + 0j
        q, likelihood = seen[i] - p * own[i], -4 * abs(p - 1)
        for k in range(count):
            miss = p * own[k] + q - seen[k]
            squared = (miss.real**2 + miss.imag**2) / tolerance**2
            likelihood += math.log1p(20 * math.exp(-squared / 2)) if squared < 12 else 0.0
        if likelihood > best:
            best, a, b = likelihood, p, q
    inliers = np.zeros(count, np.bool_)
    for _ in range(2 if count else 0):
        weight, own_mean, seen_mean, product, spread = 1e-9, 0j, 0j, STIFFNESS + 0j, STIFFNESS
        for k in range(count):
            inliers[k] = abs(a * own[k] + b - seen[k]) < 2.5 * tolerance
            weight, own_mean, seen_mean = (
                weight + inliers[k],
                own_mean + inliers[k] * own[k],
                seen_mean + inliers[k] * seen[k],
            )
        own_mean, seen_mean = own_mean / weight, seen_mean / weight
        for k in range(count):
            product += inliers[k] * (seen[k] - seen_mean) * (own[k] - own_mean).conjugate()
            spread += inliers[k] * abs(own[k] - own_mean) ** 2
        a = product / spread
        b = seen_mean - a * own_mean
    return a, b, inliers


@kernel
def largest_cluster(votes: Array, cutoff: float) -> Array:
    """Which votes are in the largest group that is joined by steps shorter than `cutoff`."""
    groups, stack = np.full(len(votes), -1), np.empty(len(votes), np.int64)
    best, most = 0, 0
    for seed in range(len(votes)):
        if groups[seed] >= 0:
            continue
        groups[seed], stack[0], done, size = seed, seed, 0, 1
        while done < size:
            for other in range(len(votes)):
                gap = votes[other] - votes[stack[done]]
                if groups[other] < 0 and gap.real**2 + gap.imag**2 < cutoff * cutoff:
                    groups[other], stack[size], size = seed, other, size + 1
            done += 1
        if size > most:
            best, most = seed, size
    return groups == best
