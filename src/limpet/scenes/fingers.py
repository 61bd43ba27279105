"""A bright finger that reaches over a dark screen, with the things that make it hard to follow."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from limpet.core.frame import Array
from limpet.core.shapes import Box
from limpet.scenes.sprites import clouds

CASES = ("plain", "bending", "overexposed", "white dot", "zooming", "trailing")
WIDTH, HEIGHT, RADIUS = 400, 300, 14.0
JOINT = 3.2
"""From the centre of the rounded tip to the last joint, in radii."""


@dataclass
class Reach(Sequence[Array]):
    """RGB frames of one of `CASES`, at `rate` frames a second. The shutter is open for 0.4 of a frame."""

    case: str = "plain"
    rate: float = 50.0
    seconds: float = 1.6
    seed: int = 0

    def pose(self, time: float) -> tuple[complex, float, complex, complex]:
        """The centre of the rounded tip as x + iy, its radius, and which way the last bone and the one before point."""
        phase = 2.1 * self.seed
        tip = 215 - 95 * np.cos(2.6 * time) + 1j * (150 + 55 * np.sin(3.3 * time + phase))
        tip += 0.6 * np.exp(2j * np.pi * 9 * time)
        hand = np.exp(0.35j * np.sin(2.3 * time + phase))
        bend = np.exp(1.1j * np.sin(2.5 * time) ** 2) if self.case == "bending" else 1
        zoom = 2.2 ** np.sin(3.9 * time) ** 3 if self.case == "zooming" and time < np.pi / 3.9 else 1
        return tip, RADIUS * zoom, hand * bend, hand

    @cached_property
    def tips(self) -> Array:
        """(frames, 2): the centre of the rounded tip."""
        places = np.array([self.pose(index / self.rate)[0] for index in range(len(self))])
        return np.c_[places.real, places.imag]

    def box(self, index: int = 0) -> Box:
        """Around the tip, with a little room."""
        (x, y), side = self.tips[index].tolist(), 2.6 * self.pose(index / self.rate)[1]
        return Box.around(x, y, side, side)

    def __len__(self) -> int:
        return round(self.rate * self.seconds)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        index = range(len(self))[index]
        moments = (index + np.linspace(-0.16, 0.16, 5 if self.rate < 200 else 1) * (self.rate < 200)) / self.rate
        picture = np.mean([self._instant(moment) for moment in moments], axis=0)
        if self.case == "overexposed":
            picture = picture * (1 + 1.6 * np.sin(2.2 * index / self.rate) ** 2)
        picture = picture + 1.5 * np.random.default_rng([self.seed, index]).standard_normal(picture.shape, np.float32)
        return (picture + 0.5).clip(0, 255).astype(np.uint8)[..., None].repeat(3, axis=2)

    @cached_property
    def _places(self) -> Array:
        y, x = np.indices((HEIGHT, WIDTH))
        return (x + 1j * y).astype(np.complex64)

    @cached_property
    def _screen(self) -> Array:
        random = np.random.default_rng(self.seed)
        specks = random.uniform(0, WIDTH, 25) + 1j * random.uniform(0, HEIGHT, 25)
        screen = 25 + sum(150 * np.exp(-(abs(self._places - speck) ** 2) / 4.5) for speck in specks)
        if self.case == "white dot":
            dot = self.pose(0.4 * self.seconds)[0] + 0.6 * RADIUS * (1 + 1j)
            screen += (0.8 * RADIUS - abs(self._places - dot)).clip(0, 1) * (225 - screen)
        return np.asarray(screen, np.float32)

    @cached_property
    def _skin(self) -> Array:
        return 4 * clouds(640, 64, self.seed, finest=5, roughness=0.6)

    def _instant(self, time: float) -> Array:
        picture = self._screen.copy()
        tip, radius, bone, hand = self.pose(time)
        if self.case == "trailing":
            lag = 1.5 + 1.2 * np.cos(3 * time)
            self._draw(picture, tip + radius * hand * (2.15j - lag), radius, hand, 40)
        self._draw(picture, tip - JOINT * radius * bone, radius, hand, 40, JOINT)
        self._draw(picture, tip, radius, bone, JOINT)
        return picture

    def _draw(self, picture: Array, end: complex, radius: float, way: complex, length: float, skip: float = 0) -> None:
        """One bone, `length` radii long, back from its round end; its skin starts `skip` radii from the tip."""
        from scipy.ndimage import map_coordinates

        local = (end - self._places) * np.complex64(way.conjugate() / radius)
        distance = abs(local - local.real.clip(0, length))
        near = distance < 1 + 1 / radius
        skin = map_coordinates(self._skin, [32 + 14 * local.imag[near], 14 * (local.real[near] + 1.2 + skip)], order=1)
        shade = 130 + 85 * np.sqrt(1 - distance[near].clip(0, 1) ** 2) + skin
        painted = picture[near] + ((1 - distance[near]) * radius / 1.5 + 0.5).clip(0, 1) * (shade - picture[near])
        # Where two bones meet, the brighter is the surface.
        joint = (local.real[near] > length - 1) & (picture[near] > painted) & (length == JOINT)
        picture[near] = np.where(joint, picture[near], painted)
