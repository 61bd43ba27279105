"""Synthetic tracking episodes: cut-outs of photographs that move, bend and hide over other photographs.

An episode is one reference view of a target and some later views of it. Lengths are in patch pixels, measured from
the patch's centre. Tensors start with (episodes, views).
"""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

PATCH = 128
VIEWS = 3
PHOTO = 256
BLURS = (0.0, 0.9, 1.9)


@dataclass
class Episodes:
    patches: Tensor
    """(episodes, views, 3, PATCH, PATCH), normalised as the tracker does it."""
    size: Tensor
    """(episodes, 2): the target's width and height in the reference view."""
    pose: Tensor
    """(episodes, views, 5): x, y, log width ratio, log height ratio, angle."""
    visible: Tensor
    """(episodes, views, 1, PATCH, PATCH): 1 where nothing covers the target's layer."""


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return torch.rand(shape) * (high - low) + low


def log_uniform(low: float, high: float, *shape: int) -> Tensor:
    return uniform(math.log(low), math.log(high), *shape).exp()


def chance(share: float, *shape: int) -> Tensor:
    return (torch.rand(shape) < share).float()


def px(value: Tensor) -> Tensor:
    """Let a value per view broadcast over that view's pixels."""
    return value[..., None, None]


def smooth_noise(count: int, views: int, channels: int, knots: int) -> Tensor:
    noise = torch.randn(count * views, channels, knots, knots)
    return F.interpolate(noise, size=PATCH, mode="bilinear").view(count, views, channels, PATCH, PATCH)


def look_up(images: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Sample one image per episode at (episodes, views, H, W) places in [-1, 1]: (episodes, views, C, H, W)."""
    count, views, height, width = x.shape
    grid = torch.stack([x, y], -1).view(count, views * height, width, 2)
    found = F.grid_sample(images, grid, padding_mode="reflection", align_corners=False)
    return found.view(count, -1, views, height, width).transpose(1, 2)


def to_object(x: Tensor, y: Tensor, pose: Tensor) -> tuple[Tensor, Tensor]:
    """Undo a pose: where each pixel of a view lies on the object."""
    x, y = x - px(pose[..., 0]), y - px(pose[..., 1])
    cos, sin = px(pose[..., 4].cos()), px(pose[..., 4].sin())
    return (cos * x + sin * y) * px((-pose[..., 2]).exp()), (cos * y - sin * x) * px((-pose[..., 3]).exp())


def gaussian_blur(images: Tensor, sigma: Tensor | float, streak: Tensor | None = None) -> Tensor:
    """Blur by `sigma`, and along the vector `streak` as a moving camera does."""
    fy, fx = torch.fft.fftfreq(images.shape[-2])[:, None], torch.fft.rfftfreq(images.shape[-1])
    gain = (-2 * math.pi**2 * sigma**2 * (fx**2 + fy**2)).exp()
    if streak is not None:
        gain = gain * torch.sinc(px(streak[..., :1]) * fx + px(streak[..., 1:]) * fy)
    return torch.fft.irfft2(torch.fft.rfft2(images) * gain)


def recoloured(colour: Tensor, tint: Tensor) -> Tensor:
    return sum(px(tint[:, None, :, channel]) * colour[:, :, channel, None] for channel in range(3))


class Studio:
    """Renders episodes from a folder of photographs."""

    def __init__(self, folder: Path, limit: int | None = None) -> None:
        files = sorted(folder.glob("*.jpg"))[:limit]
        photos = np.stack([np.asarray(Image.open(file).convert("RGB").resize((PHOTO, PHOTO))) for file in files])
        sharp = torch.tensor(photos).permute(0, 3, 1, 2) / 255
        self.photos = torch.stack([gaussian_blur(sharp, sigma) for sigma in BLURS])

    def pick(self, count: int) -> Tensor:
        return torch.randint(self.photos.shape[1], (count,))

    def texture(self, photo: Tensor, zoom: Tensor, centre: Tensor, x: Tensor, y: Tensor) -> Tensor:
        """A photograph around `centre`, at `zoom` of its pixels to one of ours, blurred enough not to alias."""
        level = (zoom[:, 0] > 1.7).long() + (zoom[:, 0] > 3.4).long()
        step = px(zoom) * 2 / PHOTO
        return look_up(self.photos[level, photo], px(centre[..., 0]) + step * x, px(centre[..., 1]) + step * y)

    def cut_out(self, x: Tensor, y: Tensor, size: Tensor, change: Tensor, *look: Tensor) -> tuple[Tensor, Tensor]:
        """Colour and opacity of a ragged object that bends, turns in depth and changes by `change` in each view."""
        count = len(x)
        u, v = x / px(size[:, :1] / 2), y / px(size[:, 1:] / 2)
        supple = change * chance(0.65, count, 1) * uniform(0.2, 1, count, 1)
        bends = torch.randn(count * VIEWS, 4, 9, 9)
        bend = look_up(bends, *(c.flatten(0, 1)[:, None] / 2.5 for c in (u, v))).view(count, VIEWS, 4, PATCH, PATCH)
        limbs = px(supple) * (0.4 + 0.7 * (u**2 + v**2).clamp(max=1.5))
        u, v = u + 0.22 * limbs * bend[:, :, 0], v + 0.16 * limbs * bend[:, :, 1]
        power = px(log_uniform(1.7, 6, count, 1))
        radius = (u.abs() ** power + v.abs() ** power + 1e-9) ** (1 / power)
        ragged = look_up(torch.randn(count, 1, 10, 10), u / 2, v / 2)[:, :, 0] * px(uniform(0, 0.55, count, 1) ** 1.5)
        depth = px(uniform(0.6, 1.25, count, 1)) - radius + ragged + 0.25 * px(change) * bend[:, :, 2]
        body = torch.minimum(px(uniform(0.5, 1.8, count, 1)) - u.abs(), v - 0.7) - 9 * px(chance(0.8, count, 1))
        opacity = (torch.maximum(depth, body) * px(log_uniform(3, 20, count, 1)) + 0.5).clamp(0, 1)

        bulge = (1.1 - radius**2).clamp(min=0) * px(change * chance(0.25, count, VIEWS))
        u, v = u + bulge * px(0.35 * torch.randn(count, VIEWS)), v + bulge * px(0.15 * torch.randn(count, VIEWS))
        about_face = 1 - 2 * px(chance(0.07, count, VIEWS) * (change > 0.5))
        x, y = about_face * u * px(size[:, :1] / 2), v * px(size[:, 1:] / 2)
        colour = self.texture(*look, x, y)
        other = self.texture(*look, -x + px(6 * torch.randn(count, VIEWS)), y + px(4 * torch.randn(count, VIEWS)))
        replaced = (bend[:, :, 3] * 2 + px(change * uniform(0, 6, count, VIEWS)) - 3.5).clamp(0, 1) * px(change > 0)
        return colour.lerp(other, replaced[:, :, None]), opacity[:, :, None]

    def render(self, count: int) -> Episodes:
        later = (torch.arange(VIEWS) > 0).float()
        change = uniform(-0.1, 1.1, count, VIEWS).clamp(0.02, 1) * later
        side, aspect = uniform(28, 44, count, 1), (0.22 * torch.randn(count, 1) - 0.08).clamp(-0.45, 0.45)
        size = side * torch.cat([aspect, -aspect], 1).exp()
        spread = log_uniform(0.15, 1.8, count, VIEWS, 1) * later[:, None]
        scale, stretch, angle = (torch.randn(count, VIEWS, 1) * spread * sigma for sigma in (0.09, 0.05, 0.13))
        place = uniform(-1, 1, count, VIEWS, 2) * (4 + 22 * later[:, None])
        pose = torch.cat([place, scale + stretch, scale - stretch, angle], -1)

        # Past the picture's edge, a patch repeats the edge's pixels.
        axis = torch.arange(PATCH) - (PATCH - 1) / 2
        edges = side[..., None] * uniform(0.35, 1.5, count, 1, 4) + 999 * chance(0.94, count, 1, 4)
        x = axis.expand(PATCH, -1).clamp(px(place[..., 0] - edges[..., 0]), px(place[..., 0] + edges[..., 1]))
        y = axis[:, None].expand(-1, PATCH).clamp(px(place[..., 1] - edges[..., 2]), px(place[..., 1] + edges[..., 3]))

        photo, zoom = self.pick(count), log_uniform(0.8, 5.5, count, 1)
        centre = uniform(-0.6, 0.6, count, 1, 2) / zoom[..., None].clamp(min=1) ** 0.5
        tint, plain = self.tint(count), chance(0.15, count, 1, 1, 1, 1) * uniform(0.5, 1, count, 1, 1, 1, 1)
        paint, dim = torch.rand(count, 1, 3, 1, 1), self.dimming(count)

        def dress(colour: Tensor) -> Tensor:
            return recoloured(colour, tint).lerp(paint, plain) * dim

        scene = self.background(x, y, pose, photo)
        # Clutter that reaches into the reference box, and moves on its own.
        beside = F.normalize(torch.randn(count, 1, 2), dim=-1) * size[:, None] * uniform(0.35, 0.9, count, 1, 1)
        drift = torch.randn(count, VIEWS, 2) * log_uniform(1, 25, count, VIEWS, 1) * later[:, None]
        colour, opacity = self.stranger(x, y, place + beside + drift, size, change, 0.06)
        scene = scene.lerp(colour, opacity * chance(0.65, count, 1, 1, 1, 1))
        for _ in range(3):  # look-alikes
            bearing = uniform(0, 2 * math.pi, count, 1) + torch.randn(count, VIEWS) * change
            away = torch.stack([bearing.cos(), bearing.sin()], -1) * size[:, None] * uniform(0.7, 2, count, VIEWS, 1)
            own = torch.cat([place + away, 0.12 * torch.randn(count, VIEWS, 3)], -1)
            near = centre + F.normalize(torch.randn(count, 1, 2), dim=-1) * zoom[..., None] * uniform(
                0.08, 0.4, count, 1, 1
            )
            # Half are another part of the target's photograph, and half the same part in other colours.
            twin = chance(0.5, count, 1, 1)
            colour, opacity = self.cut_out(
                *to_object(x, y, own), size, change, photo, zoom, near.lerp(centre, 0.9 * twin)
            )
            dye = (0.3 * smooth_noise(count, 1, 3, 5) + 0.35 * torch.randn(count, 1, 1, 1, 1)) * px(twin)
            there = chance(0.5, count, 1) * chance(0.7, count, VIEWS)
            scene = scene.lerp(dress(colour) * dye.exp() + 0.15 * dye, opacity * px(there)[..., None])

        on_x, on_y = to_object(x, y, pose)
        colour, opacity = self.cut_out(on_x, on_y, size, change, photo, zoom, centre)
        lit = (0.25 * torch.randn(count, VIEWS) * change * chance(0.5, count, VIEWS)).exp()
        gone = px(chance(0.06, count, VIEWS) * later)[..., None]
        # Some targets are a part of a larger thing, and keep their natural surroundings.
        whole = px(chance(0.13, count, 1))[..., None]
        scene = scene.lerp(dress(colour) * px(lit)[..., None], torch.maximum(opacity, whole) * (1 - gone))

        colour, cover = self.stranger(
            x, y, place + 0.6 * size[:, None] * torch.randn(count, VIEWS, 2), size, change, 0.4
        )
        cover = cover * px(chance(0.33, count, VIEWS) * later)[..., None]
        patches = self.photograph(scene.lerp(colour, cover), change)
        return Episodes(patches, size, pose, (1 - cover) * (1 - gone))

    def stranger(
        self, x: Tensor, y: Tensor, place: Tensor, size: Tensor, change: Tensor, sway: float
    ) -> tuple[Tensor, Tensor]:
        """A cut-out of some other photograph, of about the target's size."""
        count = len(x)
        pose = torch.cat([place, sway * torch.randn(count, VIEWS, 3)], -1)
        look = self.pick(count), log_uniform(0.6, 4, count, 1), uniform(-0.6, 0.6, count, 1, 2)
        colour, opacity = self.cut_out(*to_object(x, y, pose), size * log_uniform(0.4, 2, count, 2), change, *look)
        return recoloured(colour, self.tint(count)), opacity

    def dimming(self, count: int) -> Tensor:
        """Gains that leave some layers with far less contrast than their neighbours."""
        return (uniform(-1.5, 0, count, 1, 1, 1, 1) * chance(0.35, count, 1, 1, 1, 1)).exp()

    def tint(self, count: int) -> Tensor:
        """Colour matrices that keep grey grey, so that the photographs' hues are not learned by heart."""
        twist = 0.35 * torch.randn(count, 3, 3) * chance(0.6, count, 1, 1)
        return torch.eye(3) + twist - twist.mean(2, keepdim=True)

    def background(self, x: Tensor, y: Tensor, pose: Tensor, target_photo: Tensor) -> Tensor:
        count = len(x)
        photo = torch.where(torch.rand(count) < 0.3, target_photo, self.pick(count))
        own = pose * torch.cat([torch.ones(count, 1, 2), chance(0.25, count, 1, 1).expand(-1, -1, 3)], -1)
        own = own + F.pad(0.07 * torch.randn(count, VIEWS, 3) * chance(0.6, count, 1, 1), (2, 0))
        slide = torch.randn(count, VIEWS, 2) * log_uniform(0.7, 50, count, VIEWS, 1)
        x, y = to_object(x, y, own + F.pad(slide, (0, 3)))
        colour = self.texture(photo, log_uniform(0.6, 3.3, count, 1), uniform(-0.5, 0.5, count, 1, 2), x, y)
        return recoloured(colour, self.tint(count)) * self.dimming(count).sqrt()

    def photograph(self, scene: Tensor, change: Tensor) -> Tensor:
        """Light, lens, sensor, and last the tracker's own normalisation."""
        count = len(scene)
        light = px(change * chance(0.6, count, VIEWS))[..., None]
        shade = (smooth_noise(count, VIEWS, 1, 6) * log_uniform(0.3, 5, count, VIEWS, 1, 1, 1)).tanh()
        shade = shade * 0.7 * uniform(0, 1, count, VIEWS, 1, 1, 1) ** 2
        cast = 0.3 * torch.randn(count, VIEWS, 1, 1, 1) + 0.07 * torch.randn(count, VIEWS, 3, 1, 1)
        gamma = (0.25 * torch.randn(count, 1, 1, 1, 1) + 0.25 * light * torch.randn(count, VIEWS, 1, 1, 1)).exp()
        haze = (light * 0.15 * torch.randn(count, VIEWS, 1, 1, 1)).clamp(min=0)
        scene = (scene.clamp(1e-3, 1) ** gamma * (light * (shade + cast)).exp() + haze).clamp(max=1)

        noise = log_uniform(0.002, 0.035, count, 1, 1, 1, 1)
        scene = (
            scene + noise * torch.randn(count, VIEWS, 1, PATCH, PATCH) + 0.7 * noise * smooth_noise(count, VIEWS, 3, 24)
        )
        soft = uniform(0, 1, count, 1) ** 3 * 1.6 + uniform(0, 1, count, VIEWS) ** 4 * 1.8 * (change + 0.2)
        streak = torch.randn(count, VIEWS, 2) * (6 * chance(0.2, count, VIEWS) * (change + 0.15))[..., None]
        grey = 0.299 * scene[:, :, :1] + 0.587 * scene[:, :, 1:2] + 0.114 * scene[:, :, 2:]
        vivid = uniform(0.3, 1.25, count, 1, 1, 1, 1) * chance(0.78, count, 1, 1, 1, 1)
        soft = px(soft)[..., None]
        scene = gaussian_blur(grey, soft, streak) + vivid * gaussian_blur(scene - grey, 0.5 + 1.5 * soft, streak)
        scene = scene + 0.3 * noise * torch.randn(count, VIEWS, 1, PATCH, PATCH)

        middle = scene[..., PATCH // 4 : -PATCH // 4, PATCH // 4 : -PATCH // 4]
        level, contrast = middle.mean((2, 3, 4), keepdim=True), middle.std((2, 3, 4), keepdim=True)
        stale = torch.rand(count, VIEWS, 1, 1, 1)
        level, contrast = level.lerp(level[:, :1], stale), contrast.lerp(contrast[:, :1], stale)
        return (scene - level) / (contrast + 0.005 * level.abs() + 1e-6)
