"""Episodes from photographs: real things, cut out, that move, bend and hide among others."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from limpet.core.errors import LimpetError
from limpet.deep.crops import LONGEST, SIDE, TARGET, cell_places
from limpet.deep.training.cutouts import things_in
from limpet.deep.training.episodes import VIEWS, Episode
from limpet.video.stills import IMAGES

AXIS = cell_places(SIDE, 1, torch.zeros(0))
PLACES = torch.stack(torch.meshgrid(AXIS, AXIS, indexing="xy"), -1)
LARGEST = 400
"""Photographs are shrunk to this."""


class Sprite(NamedTuple):
    pixels: Tensor
    """(1, 4, rows, columns): a whole photograph, and the thing's opacity."""
    centre: Tensor
    per_pixel: Tensor
    """Of the patch, in the photograph's coordinates from -1 to 1."""


class Studio:
    def __init__(
        self, folder: Path, cache: Path, device: torch.device, progress: Callable[[int, int], None] | None = None
    ) -> None:
        files = sorted(path for path in folder.iterdir() if path.suffix.lower() in IMAGES)
        self._photos: list[Tensor] = []
        self._things: list[tuple[int, Tensor]] = []
        for number, file in enumerate(files):
            with Image.open(file) as image:
                image.thumbnail((LARGEST, LARGEST))
                photo = image.convert("RGB")
            self._photos.append(torch.tensor(np.asarray(photo)).permute(2, 0, 1))
            self._things += [(number, torch.tensor(mask)) for mask in things_in(photo, cache, device)]
            if progress:
                progress(number + 1, len(files))
        if not self._things:
            raise LimpetError(f"{folder} holds no photograph with a whole thing in it; give some hundreds of them.")

    def episode(self, random: np.random.Generator) -> Episode:
        self._random, chance = random, self._chance
        photo, mask = self._things[random.integers(len(self._things))]
        box, part = _box_around(mask), chance(0.3)
        if part:  # such as a face, which is a part of a head
            inside = mask.nonzero()
            centre = (inside[random.integers(len(inside))].flip(0) + box[:2]) / 2
            box = torch.cat([centre, (box[2:].prod().sqrt() * random.uniform(0.4, 0.8) * self._noise(0.2, 2).exp())])
        aspect = min(max(float(box[2] / box[3]) * math.exp(random.normal(-0.25, 0.35)), 1 / LONGEST), LONGEST)
        size = TARGET * torch.tensor([aspect, 1 / aspect]).sqrt()
        # People draw boxes loosely, or too tight.
        margins = torch.cat([self._noise(0.04, 2), self._noise(0.09, 2) + 0.02])
        target = self._sprite(photo, mask, box, size / margins[2:].exp())
        home, native = self._backdrop(), chance(0.6)
        crowd = [(self._twin(target) if chance(0.45) else self._stranger(), self._beside()) for _ in range(3)]
        crowd, camera = crowd[: random.integers(4)], self._camera()
        outline = ((PLACES / size * margins[2:].exp()).abs() * 2).pow(3).sum(-1)[None, None] < 1 if part else None
        views = [self._view(number > 0, target, home, native, crowd, outline, margins, size) for number in range(VIEWS)]
        scenes, masks, boxes, seen = (torch.stack(parts) for parts in zip(*views, strict=True))
        return Episode(torch.stack([camera(scene, n > 0) for n, scene in enumerate(scenes)]), masks, boxes, seen)

    def _view(
        self,
        later: bool,
        target: Sprite,
        home: Sprite,
        native: bool,
        crowd: list[tuple[Sprite, Tensor]],
        outline: Tensor | None,
        margins: Tensor,
        size: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """A `native` target is often seen amid its own photograph. An `outline` marks a part of it as the target."""
        random, chance, noise = self._random, self._chance, self._noise
        change = later * random.uniform(0.1, 1.2)
        place = noise(random.choice([6, 14, 30]) * later, 2).clamp(-65, 65)
        origin = place - margins[:2] * size
        on_target = self._warp(origin, change)
        colour, whole = _look_up(target, on_target)
        gone = later and chance(0.07)
        scene = _look_up(home, self._warp(noise(40 * change, 2), 0.3 * change))[0]
        if native and not (gone or (later and chance(0.5))):
            grid = torch.addcmul(target.centre, on_target, target.per_pixel)
            scene = scene.lerp(colour, (12 - 12 * grid.abs().amax(-1)).clamp(0, 1))
        for other, beside in crowd:
            if chance(0.8):
                scene = scene.lerp(*_look_up(other, self._warp(place + beside * (1 + noise(0.25, 2)), 0.7)))
        lit = (noise(0.2 * change, 1, 1, 1) + self._smooth(1, 9) * 0.2 * change + noise(0.04 * change, 3, 1, 1)).exp()
        scene, extent = scene.lerp(colour * lit, whole * (not gone)), whole[0]
        if outline is not None:
            extent = F.grid_sample(outline.float(), on_target[None] / (SIDE / 2), align_corners=False)[0, 0]
        mask = extent * (not gone)
        if later and chance(0.3):
            colour, cover = _look_up(self._stranger(), self._warp(place + size * noise(0.55, 2), 0.7))
            scene, mask = scene.lerp(colour, cover), mask * (1 - cover[0])
        box = _box_around(extent > 0.5) - torch.tensor([SIDE // 2, SIDE // 2, 0, 0])
        box = torch.cat([box[:2] + margins[:2] * box[2:], box[2:] * margins[2:].exp()])
        return scene, mask, box, mask.sum() / (extent.sum() + 1)

    def _warp(self, place: Tensor, change: float) -> Tensor:
        """Where each pixel of a view lies on a thing that has moved to `place`, and has turned, grown and bent."""
        random = self._random
        angle = random.normal(0, 0.6 if self._chance(0.12) else 0.13) * change
        zoom = (self._noise(0.11 * change, 2) + random.normal(0, 0.17) * min(2 * change, 1)).clamp(-0.5, 0.5).exp()
        zoom[0] *= -1 if change > 0.6 and self._chance(0.15) else 1
        turn = torch.tensor([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        bend = self._smooth(2, int(random.integers(7, 16))).permute(1, 2, 0) * 4.5 * change * random.random()
        return (PLACES - place + bend) @ (turn / zoom)

    def _sprite(self, photo: int, mask: Tensor, box: Tensor, size: Tensor) -> Sprite:
        """The photograph, shrunk so as not to alias when `box` is shown at `size`."""
        pixels, whole = torch.cat([self._photos[photo] / 255, mask[None]])[None], torch.tensor(mask.shape[::-1])
        shape = (whole * (1.2 * size / box[2:]).clamp(max=1)).round().clamp(min=4).int().tolist()
        pixels = F.interpolate(pixels, shape[::-1], mode="bilinear", antialias=True)
        mirror = torch.tensor([self._random.choice([-1, 1]), 1])
        if self._chance(0.5):
            pixels = self._dyed(pixels, 0.25)
        return Sprite(pixels, (2 * box[:2] + 1) / whole - 1, 2 * box[2:] / size / whole * mirror)

    def _stranger(self) -> Sprite:
        photo, mask = self._things[self._random.integers(len(self._things))]
        return self._sprite(photo, mask, _box_around(mask), TARGET * self._noise(0.35, 2).exp())

    def _twin(self, target: Sprite) -> Sprite:
        """Of the target's kind, but not the target."""
        pixels = self._dyed(target.pixels, 0.3)
        pixels[:, :3] *= F.interpolate(self._noise(0.35, 1, 1, 8, 8), pixels.shape[2:], mode="bilinear").exp()
        return Sprite(pixels, target.centre, target.per_pixel * torch.tensor([-1, 1]) * self._noise(0.12, 2).exp())

    def _backdrop(self) -> Sprite:
        number = int(self._random.integers(len(self._photos)))
        rows, columns = self._photos[number].shape[1:]
        side = min(rows, columns) * self._random.uniform(0.6, 1.6)
        box = torch.tensor([columns / 2, rows / 2, side, side]) + F.pad(self._noise(30, 2), (0, 2))
        return self._sprite(number, torch.ones(rows, columns), box, torch.full((2,), float(SIDE)))

    def _beside(self) -> Tensor:
        return F.normalize(self._noise(1, 2), dim=0) * TARGET * self._random.uniform(0.7, 1.9)

    def _dyed(self, pixels: Tensor, strength: float) -> Tensor:
        """In other hues, with grey kept grey."""
        twist = self._noise(2 * strength, 3, 3)
        mix = torch.eye(4) + F.pad(twist - twist.mean(1, keepdim=True), (0, 1, 0, 1))
        return torch.einsum("oc,nchw->nohw", mix, pixels).clamp(0, 1)

    def _camera(self) -> Callable[[Tensor, bool], Tensor]:
        """Small targets are enlarged from few pixels, so most cameras are soft."""
        random = self._random
        vivid, coarse = random.uniform(0.4, 1.2) * self._chance(0.85), 1 + 2.8 * random.random() ** 1.5
        grain, gamma = 0.03 * random.random() ** 2, math.exp(random.normal(0, 0.25))

        def photograph(scene: Tensor, later: bool) -> Tensor:
            side = round(SIDE / max(coarse * math.exp(random.normal(0, 0.2) * later), 1))
            small = F.interpolate(scene[None], side, mode="bilinear", antialias=True)
            if later and self._chance(0.2):  # motion blur
                steps = (self._noise(side / 45, 2) * torch.linspace(-1, 1, 7)[:, None]).round().int().tolist()
                small = torch.stack([small.roll(step, (2, 3)) for step in steps]).mean(0)
            small = small.mean(1, keepdim=True).lerp(small, vivid).clamp(1e-3, 1.2)
            small = small ** (gamma * math.exp(random.normal(0, 0.15) * later)) + self._noise(grain, side, side)
            return F.interpolate(small, SIDE, mode="bilinear")[0]

        return photograph

    def _chance(self, share: float) -> bool:
        return self._random.random() < share

    def _noise(self, deviation: float, *shape: int) -> Tensor:
        return torch.from_numpy(self._random.standard_normal(shape, np.float32)) * float(deviation)

    def _smooth(self, channels: int, knots: int) -> Tensor:
        return F.interpolate(self._noise(1, 1, channels, knots, knots), SIDE, mode="bilinear")[0]


def _look_up(sprite: Sprite, places: Tensor) -> tuple[Tensor, Tensor]:
    """Colour and opacity. The photograph is mirrored at its edges, but the thing is there only once."""
    grid = torch.addcmul(sprite.centre, places, sprite.per_pixel)
    found = F.grid_sample(sprite.pixels, grid[None], padding_mode="reflection", align_corners=False)[0]
    return found[:3], found[3:] * ((grid[..., 0].abs() < 1) & (grid[..., 1].abs() < 1))


def _box_around(mask: Tensor) -> Tensor:
    """x, y, width and height, from the first pixel. Thin stray parts are left out, as people leave them."""
    sums = mask.float().sum(0), mask.float().sum(1)
    ends = torch.stack([(each >= 0.06 * each.max()).nonzero()[[0, -1], 0] for each in sums]).float()
    return torch.cat([ends.mean(1), (ends[:, 1] - ends[:, 0] + 1).clamp(min=4)])
