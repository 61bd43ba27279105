"""Train a de-interlacing network on progressive pictures that are woven into fields.

python training/deinterlace.py best PHOTOS VIDEO ... -o src/limpet/video/deinterlacing/weights/best.npz
"""

import argparse
import itertools
from pathlib import Path

import av
import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor, nn
from torch.nn import functional as F

from limpet.video.deinterlacing import filters, motion

SIDE, LENGTH = 128, 12
STEPS = {"best": 36000, "dvdi": 12000, "nnedi": 8000}


class Footage:
    """Short grey clips, (LENGTH, SIDE, SIDE) uint8: cut from videos, or photographs that move over each other."""

    def __init__(self, photos: Path, videos: list[Path], random: np.random.Generator) -> None:
        self.random = random
        self.photos = [np.asarray(Image.open(file).convert("L")) for file in sorted(photos.glob("*.jpg"))]
        self.videos = [[frame.to_ndarray(format="gray") for frame in av.open(str(v)).decode(video=0)] for v in videos]

    def clip(self) -> np.ndarray:
        random = self.random
        frames = self.filmed() if self.videos and random.random() < 0.35 else self.animated()
        if random.random() < 0.04:  # a cut
            cut = random.integers(3, LENGTH - 3)
            frames[cut:] = self.animated()[cut:]
        frames = frames.transpose(0, 2, 1) if random.random() < 0.3 else frames
        frames = frames[:: random.choice([1, -1]), :: random.choice([1, -1]), :: random.choice([1, -1])]
        frames = 128 + (frames - 128) * random.uniform(0.6, 1.1) * random.choice([1, -1])
        frames = frames + random.standard_normal(frames.shape, "f4") * 3.5 * random.random() ** 2
        return frames.round().clip(0, 255).astype(np.uint8)

    def filmed(self) -> np.ndarray:
        """Shrinking hides the compression, and makes the picture as sharp as a good camera's."""
        random = self.random
        video, pace = self.videos[random.integers(len(self.videos))], random.integers(1, 3)
        side = random.uniform(0.5, 1) * min(*video[0].shape, 5 * SIDE)
        side = max(side, SIDE)
        top, left = (random.uniform(0, length - side) for length in video[0].shape)
        frames = video[random.integers(len(video) - pace * LENGTH) :: pace][:LENGTH]
        box = (left, top, left + side, top + side)
        return np.array([Image.fromarray(frame).resize((SIDE, SIDE), Image.LANCZOS, box) for frame in frames], "f4")

    def animated(self) -> np.ndarray:
        frames = self.layer()[0]
        for _ in range(self.random.choice([0, 0, 1, 1, 2])):
            colour, cover = self.layer()
            frames = frames.lerp(colour, cover)
        return frames[:, 0].numpy()

    def printed(self, photo: np.ndarray) -> np.ndarray:
        """With text and fine lines, which photographs have too little of."""
        random, page = self.random, Image.fromarray(photo).resize((600, 600), Image.BICUBIC)
        draw = ImageDraw.Draw(page)
        for _ in range(random.integers(3, 12)):
            (left, top), (width, height) = random.integers(-50, 550, 2), random.integers(60, 300, 2)
            paper, ink = random.permutation([random.integers(110), random.integers(140, 256)]).tolist()
            size, ruled = int(random.integers(7, 40)), random.random() < 0.4
            draw.rectangle((left, top, left + width, top + height), paper)
            for y in range(top, top + height, size):
                if ruled:
                    draw.line((left, y, left + width, y), ink, 1 + size // 12)
                else:
                    letters = "".join(map(chr, random.integers(48, 123, 2 * width // size)))
                    draw.text((left, y), letters, ink, font_size=size)
        return np.asarray(page.resize((300, 300), Image.LANCZOS))

    def layer(self) -> tuple[Tensor, Tensor]:
        """A photograph that drifts, shakes, turns and bends; and a ragged mask that moves with it."""
        random = self.random

        def noise(*shape: int) -> Tensor:
            return torch.from_numpy(random.standard_normal(shape, "f4"))

        photo = self.photos[random.integers(len(self.photos))]
        photo = torch.tensor(self.printed(photo) if random.random() < 0.3 else photo)[None, None].float()
        zoom = random.uniform(0.7, 1.9)
        # Smoothing a little less than the zoom calls for leaves the aliasing that cameras have.
        smaller = min(random.uniform(1, 1.5) / zoom, 1)
        photo = F.interpolate(photo, scale_factor=smaller, mode="bicubic", antialias=True)
        speed = np.exp(random.uniform(np.log(0.07), np.log(6))) * (random.random() > 0.12)
        times = torch.arange(LENGTH).view(-1, 1, 1, 1) - LENGTH / 2
        axis = torch.arange(SIDE) - SIDE / 2
        places = torch.stack(torch.meshgrid(axis, axis, indexing="xy"), -1)
        bend = F.interpolate(noise(1, 2, 5, 5), size=SIDE, mode="bicubic").permute(0, 2, 3, 1)
        pace = noise(2) * torch.tensor([1, 0.6]) + places @ noise(2, 2) * 0.004 * random.random()
        pace = pace + bend * 0.4 * random.random() ** 3
        places = places + speed * (times * pace + noise(LENGTH, 1, 1, 2).cumsum(0) * 0.3 * random.random())
        grid = (places * zoom * smaller * 2 / torch.tensor(photo.shape[:1:-1]) + 0.15 * noise(2)).float()
        colour = F.grid_sample(photo.expand(LENGTH, -1, -1, -1), grid, "bicubic", "reflection", False)
        depth = F.interpolate(noise(1, 1, 6, 6), size=48, mode="bicubic").expand(LENGTH, -1, -1, -1)
        depth = F.grid_sample(depth, (places / SIDE).float(), "bilinear", "reflection", False)
        return colour, (25 * (depth - 0.4)).clamp(0, 1)


def woven(clip: np.ndarray) -> np.ndarray:
    frames = clip[::2].copy()
    frames[:, 1::2] = clip[1::2, 1::2]
    return frames


def convolutions(*layers: tuple[int, int, int | tuple[int, int]]) -> nn.ModuleList:
    return nn.ModuleList(nn.Conv2d(*layer) for layer in layers)


def level(layer: nn.Conv2d) -> Tensor:
    """Weights that sum to 0, and so ignore brightness."""
    return layer.weight - layer.weight.mean((1, 2, 3), keepdim=True)


def middle(maps: Tensor, like: Tensor) -> Tensor:
    top, left = ((maps.shape[axis] - like.shape[axis]) // 2 for axis in (2, 3))
    return maps[..., top : top + like.shape[2], left : left + like.shape[3]]


class Best(nn.Module):
    """Gives each clue a weight. An example is the clues, and last the guess's error."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = convolutions((motion.CLUES, 16, 3), (16, 16, 3), (16, 16, 3), (16, motion.CLUES, 1))
        nn.init.normal_(self.layers[-1].weight, std=0.01)
        nn.init.zeros_(self.layers[-1].bias)

    @staticmethod
    def examples(clip: np.ndarray) -> list[np.ndarray]:
        guesses = [guess / np.float32(255 * motion.UNIT) for guess in filters.ffmpeg("bwdif", woven(clip), 0)]
        halves = [motion.halved(guess) for guess in guesses[3:9]]
        steps = [motion.step(*pair) for pair in itertools.pairwise(halves)]
        found = []
        for now in (5, 6):
            parity, clues = now % 2, np.empty((motion.CLUES + 1, SIDE // 2, SIDE), np.float32)
            motion.gather(guesses[now], parity, motion.neighbours(guesses[3:9], steps, now - 3, parity), 0, 0, clues)
            clues[-1] = (clip[now] / (255 * motion.UNIT) - guesses[now])[1 - parity :: 2]
            found.append(clues)
        return found

    def forward(self, batch: Tensor) -> Tensor:
        maps = clues = batch[:, :-1]
        for layer in self.layers[:-1]:
            maps = layer(maps).relu()
        weights = self.layers[-1](maps)
        return (weights * middle(clues, weights)).sum(1, True) - middle(batch[:, -1:], weights)


class Dvdi(nn.Module):
    """An example is a woven frame, and the lines that its two fields lack, woven too."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = convolutions((1, 32, 3), (32, 32, 3), (32, 16, 1), (16, 16, 3), (16, 2, 3))

    @staticmethod
    def examples(clip: np.ndarray) -> list[np.ndarray]:
        return [np.stack([woven(clip[4:6])[0], woven(clip[5:3:-1])[0]]) / (255 * motion.UNIT) - 8]

    def forward(self, batch: Tensor) -> Tensor:
        frame = batch[:, :1]
        with torch.autocast("cpu", enabled=False):
            maps = F.conv2d(frame, level(self.layers[0]), self.layers[0].bias).relu()
        for layer in self.layers[1:-1]:
            maps = layer(maps).relu()
        maps = self.layers[-1](maps)
        odd = torch.arange(maps.shape[2])[:, None] % 2 == 1
        between = (frame[:, :, 2:] + frame[:, :, :-2]) / 2
        return torch.where(odd, maps[:, :1], maps[:, 1:]) + middle(between, maps) - middle(batch[:, 1:], maps)


class Nnedi(nn.Module):
    """An example is a field, and the line under each of its lines."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = convolutions((1, 64, (6, 11)))

    @staticmethod
    def examples(clip: np.ndarray) -> list[np.ndarray]:
        return [np.stack([clip[5, ::2], clip[5, 1::2]]) / (255 * motion.UNIT) - 8]

    def forward(self, batch: Tensor) -> Tensor:
        field, layer = batch[:, :1], self.layers[0]
        with torch.autocast("cpu", enabled=False):
            mean, square = (F.avg_pool2d(maps, layer.kernel_size, 1) for maps in (field, field**2))
            spread = ((square - mean**2).clamp(min=0) + 1e-3).sqrt()
            votes, values = (F.conv2d(field, level(layer)) / spread + layer.bias[:, None, None]).chunk(2, 1)
        made = 5 * spread * (votes.softmax(1) * F.softsign(values)).sum(1, True)
        return made + (field[..., 2:-3, 5:-5] + field[..., 3:-2, 5:-5]) / 2 - batch[:, 1:, 2:-3, 5:-5]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", choices=STEPS)
    parser.add_argument("photos", type=Path, help="a folder of JPEG photographs")
    parser.add_argument("videos", type=Path, nargs="*", help="progressive videos")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--clips", type=int, default=4000)
    parser.add_argument("--steps", type=int)
    args = parser.parse_args()
    torch.manual_seed(0)
    random, steps = np.random.default_rng(0), args.steps or STEPS[args.method]
    footage = Footage(args.photos, args.videos, random)
    network = {"best": Best, "dvdi": Dvdi, "nnedi": Nnedi}[args.method]().to(memory_format=torch.channels_last)
    examples = [
        torch.tensor(example).half().permute(1, 2, 0).contiguous()
        for _ in range(args.clips)
        for example in network.examples(footage.clip())
    ]
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.99), weight_decay=0.01)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, steps, pct_start=0.05, cycle_momentum=False)
    mean = 0.0
    for step in range(steps):
        crops = []
        for number in random.integers(len(examples), size=16):
            top, left = (2 * random.integers((side - 40) // 2 + 1) for side in examples[number].shape[:2])
            crops.append(examples[number][top : top + 40, left : left + 40])
        batch = torch.stack(crops).float().permute(0, 3, 1, 2)
        with torch.autocast("cpu", torch.bfloat16):
            error = network(batch)
        # Between the squared error, which only the hardest crops would decide, and its logarithm, which the easiest.
        loss = (error.float().square().mean((1, 2, 3)) + 0.003).sqrt().mean()
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 0.3)
        optimiser.step()
        schedule.step()
        mean += loss.item() / 1000
        if step % 1000 == 999:
            print(step + 1, f"{mean:.4f}", flush=True)
            mean = 0.0
    weights = {}
    for number, layer in enumerate(network.layers):
        weight = level(layer) if layer.in_channels == 1 else layer.weight
        weights |= {f"{number}.weight": weight.detach().permute(2, 3, 1, 0), f"{number}.bias": layer.bias.detach()}
    np.savez_compressed(args.output, **weights)


if __name__ == "__main__":
    main()
