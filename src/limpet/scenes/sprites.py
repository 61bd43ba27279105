"""Sprites that move over a still background."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from limpet.core.frame import Array
from limpet.core.shapes import Box

FINE = 3
"""Sprites have so many pixels to one of the picture's, and are reduced after they are placed."""


@dataclass
class Actor:
    """An RGBA sprite, and for each frame its x, y, scale and angle in degrees; NaN where it is absent."""

    sprite: Image.Image
    poses: Array

    def draw(self, picture: Image.Image, index: int) -> None:
        x, y, scale, angle = self.poses[min(index, len(self.poses) - 1)]
        if math.isnan(x):
            return
        reach = math.ceil(math.hypot(*self.sprite.size) * scale / FINE / 2) + 1
        left, top = round(x) - reach, round(y) - reach
        cos, sin = math.cos(math.radians(angle)) / scale, math.sin(math.radians(angle)) / scale
        u, v = (left - 0.5 - x) * FINE, (top - 0.5 - y) * FINE
        to_sprite = (
            *(cos, sin, cos * u + sin * v + self.sprite.width / 2),
            *(-sin, cos, cos * v - sin * u + self.sprite.height / 2),
        )
        size = (2 * reach * FINE,) * 2
        placed = self.sprite.transform(size, Image.Transform.AFFINE, to_sprite, Image.Resampling.BILINEAR).reduce(FINE)
        picture.paste(placed, (left, top), placed)


@dataclass
class Scene(Sequence[Array]):
    """A sequence of RGB frames. The first actor is the target; later ones pass in front of it."""

    background: Image.Image
    actors: list[Actor]
    noise: float = 2.0

    @property
    def poses(self) -> Array:
        """(frames, 4): the target's x, y, scale and angle."""
        return self.actors[0].poses

    def box(self, index: int = 0) -> Box:
        """The target's box, were it upright."""
        x, y, scale, _ = self.poses[index].tolist()
        return Box.around(x, y, *(side * scale / FINE for side in self.actors[0].sprite.size))

    def __len__(self) -> int:
        return len(self.poses)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        index, picture = range(len(self))[index], self.background.copy()
        for actor in self.actors:
            actor.draw(picture, index)
        grain = np.random.default_rng(index).standard_normal((picture.height, picture.width, 1), np.float32)
        return _bytes(np.asarray(picture) + self.noise * grain)


def poses(x: Array, y: Array | float, scale: Array | float = 1.0, angle: Array | float = 0.0) -> Array:
    return np.stack(np.broadcast_arrays(x, y, scale, angle), 1).astype(float)


def clouds(width: int, height: int, seed: int, *, finest: float = 2.0, roughness: float = 0.45) -> Array:
    """(height, width) of noise at every scale from `finest` pixels up, with mean 0 and deviation 1."""
    random, field, size = np.random.default_rng(seed), np.zeros((height, width)), finest
    while size < max(width, height, 2 * finest):
        knots = random.standard_normal((int(height / size) + 2, int(width / size) + 2), np.float32)
        field += size ** (1 - 2 * roughness) * np.asarray(Image.fromarray(knots).resize((width, height), 3))
        size *= 2
    return (field - field.mean()) / field.std()


def texture(width: int, height: int, seed: int, *, finest: float = 3.0) -> Image.Image:
    """A blotchy coloured picture."""
    grey, *tints = (clouds(width, height, 4 * seed + part, finest=finest * (1 + (part > 0))) for part in range(4))
    return Image.fromarray(_bytes(125 + 36 * grey[..., None] + 20 * np.stack(tints, 2)))


def card(width: int, height: int, seed: int) -> Image.Image:
    """A sprite that is a textured rectangle of this size in the picture."""
    return texture(width * FINE, height * FINE, seed, finest=4.0 * FINE).convert("RGBA")


def ball(diameter: int, colour: tuple[int, int, int]) -> Image.Image:
    """A sprite that is a plain disc."""
    x, y = _grid(diameter, diameter)
    return _sprite(np.broadcast_to(colour, (*x.shape, 3)), (1 - np.hypot(x, y)) * diameter * FINE / 2 + 0.5)


def ladybird_walk(frames: int = 210) -> Scene:
    """A ladybird walks over pebbles, turns, comes nearer, and is hidden for a while under a leaf."""
    t = np.linspace(0, 1, frames)
    x, y = 70 + 500 * t, 190 - 85 * np.cos(2.6 * np.pi * t)
    heading = np.degrees(np.arctan2(np.gradient(y), np.gradient(x)))
    walker = Actor(_ladybird(), poses(x, y, 1 + 0.3 * np.sin(np.pi * t / 2) ** 2, heading - heading[0]))
    sway = poses(362 + 2 * np.sin(9 * t), 196 + 2 * np.sin(7 * t), 1.0, 28 + 2 * np.sin(11 * t))
    return Scene(_pebbles(640, 360), [walker, Actor(_leaf(), sway)])


def _bytes(values: Array) -> Array:
    return (values + 0.5).clip(0, 255).astype(np.uint8)


def _grid(width: int, height: int) -> tuple[Array, Array]:
    """x and y from -1 to 1 across a sprite."""
    y, x = np.mgrid[-1 : 1 : 1j * height * FINE, -1 : 1 : 1j * width * FINE]
    return x, y


def _sprite(colour: Array, opacity: Array) -> Image.Image:
    return Image.fromarray(_bytes(np.dstack([colour, 255 * opacity.clip(0, 1)])))


def _pebbles(width: int, height: int) -> Image.Image:
    random, grit = np.random.default_rng(1), clouds(width, height, 1, finest=1.0, roughness=0.55)
    ground = np.array([168, 150, 120]) * (1 + 0.09 * grit + 0.05 * clouds(width, height, 2, finest=40))[..., None]
    for radius in np.sort(3 + 22 * random.random(650) ** 5):
        cx, cy, reach = random.uniform(0, width), random.uniform(0, height), int(2 * radius) + 2
        near = np.s_[
            max(int(cy) - reach, 0) : min(int(cy) + reach, height),
            max(int(cx) - reach, 0) : min(int(cx) + reach, width),
        ]
        y, x = np.mgrid[near]
        place, phases = (x - cx + 1j * (y - cy)) / radius, random.uniform(0, 2 * np.pi, 2)
        bearing = np.angle(place)
        outline = 1 + 0.17 * np.cos(2 * bearing + phases[0]) + 0.06 * np.cos(3 * bearing + phases[1])
        ground[near] *= 1 - 0.5 * ((1.3 - abs(place - 0.2 - 0.25j) / outline) * 2.5).clip(0, 1)[..., None]
        inward = 1 - abs(place) / outline
        light = 0.62 + 0.45 * np.sqrt(inward.clip(0)) - 0.16 * (place.real + place.imag) + 0.05 * grit[near]
        stone = random.uniform(120, 215) * (1 + random.uniform(-0.04, 0.13) * np.array([1, 0, -1.2]))
        ground[near] += (inward * radius + 0.5).clip(0, 1)[..., None] * (stone * light[..., None] - ground[near])
    return Image.fromarray(_bytes(ground))


def _ladybird() -> Image.Image:
    x, y = _grid(52, 40)
    shell, head = 1 - np.hypot((x + 0.16) / 0.84, y), 1 - np.hypot((x - 0.66) / 0.34, y / 0.5)

    def spot(across: float, out: float, radius: float) -> Array:
        return ((radius - np.hypot(1.3 * (x - across), abs(y) - out)) * 30).clip(0, 1)[..., None]

    dark = sum(spot(*each) for each in ((0.3, 0, 0.18), (0.08, 0.62, 0.16), (-0.25, 0.3, 0.2), (-0.6, 0.5, 0.14)))
    dark = (dark + ((abs(y) < 0.022) | (x > 0.46 + 0.1 * y**2))[..., None]).clip(0, 1)
    colour = np.array([228, 42, 22]) * (1 - dark) + 22 * dark + 210 * (spot(0.62, 0.36, 0.11) + spot(0.88, 0.14, 0.06))
    dome = 0.45 + 0.6 * np.sqrt(np.maximum(shell, head).clip(0))
    gloss = 150 * np.exp(-((x + 0.05) ** 2 / 0.05 + (y + 0.35) ** 2 / 0.015))
    return _sprite(colour * dome[..., None] + gloss[..., None], np.maximum(shell * 40, head * 20))


def _leaf() -> Image.Image:
    x, y = _grid(250, 128)
    edge = (1 - x**2) * (1 - 0.25 * x) * (0.96 + 0.02 * np.sin(60 * x)) - abs(y)
    veins = np.exp(-((y / 0.02) ** 2)) + 0.5 * np.exp(-((np.sin(13 * (x - 0.4 * abs(y))) / 0.1) ** 2))
    light = 0.9 + 0.16 * np.tanh(6 * y) * (1 - abs(y)) + 0.05 * clouds(x.shape[1], x.shape[0], 3, finest=4)
    colour = np.array([74, 128, 44]) * light[..., None] + np.array([60, 55, 35]) * veins.clip(0, 1)[..., None]
    return _sprite(colour, edge * 80)
