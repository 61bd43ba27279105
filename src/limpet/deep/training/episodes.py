"""What the heads learn from: a few views of one target, kept on disk as the backbone's features."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from limpet.core.errors import LimpetError
from limpet.core.files import replacing
from limpet.datasets import Dataset
from limpet.deep.backbone import Features, features_of
from limpet.deep.crops import SIDE, Crop, normalised
from limpet.deep.devices import quick_type
from limpet.deep.heads.head import Batch
from limpet.parts.window import Window

VIEWS, SHARD = 3, 50
GAP = 100
"""The most frames between the views of a real clip."""


class Episode(NamedTuple):
    """The first view is the mark, with the target in the middle. Each tensor starts with the views."""

    patches: Tensor
    masks: Tensor
    """What is seen of the target, from 0 to 1; NaN if that is not known."""
    boxes: Tensor
    seen: Tensor
    """The share of the target that is in sight."""


class Maker(Protocol):
    def episode(self, random: np.random.Generator) -> Episode: ...


class Footage:
    """Episodes from a data set's boxes."""

    def __init__(self, dataset: Dataset) -> None:
        self._clips = [clip for clip in dataset.clips if not clip.truth.points and clip.truth.present.sum() > 1]
        if not self._clips:
            raise LimpetError(f"{dataset.path} has no clip with boxes on several frames; give a training split.")

    def episode(self, random: np.random.Generator) -> Episode:
        clip = self._clips[random.integers(len(self._clips))]
        known, video = np.flatnonzero(clip.truth.present), clip.video()
        first, patches, boxes = random.choice(known), [], []
        for later, index in enumerate([first, *random.choice(known[abs(known - first) <= GAP], VIEWS - 1)]):
            left, top, width, height = clip.truth.boxes[index].tolist()
            left, top = left - clip.origin, top - clip.origin
            window = Window(left + (width - 1) / 2, top + (height - 1) / 2, max(width, 2), max(height, 2))
            slip, zoom = random.normal(0, 0.3 * bool(later), 2), np.exp(random.normal(0, 0.17 * bool(later)))
            crop = Crop.around(window.moved(*slip).reshaped(zoom, zoom))
            patches.append(crop.cut(video[clip.first + index], torch.device("cpu"))[0])
            boxes.append(crop.box_of(window))
        unknown = torch.full((VIEWS, SIDE, SIDE), torch.nan)
        return Episode(torch.stack(patches), unknown, torch.stack(boxes), torch.ones(VIEWS))


class Store:
    """Shards of episodes in a folder. Each depends only on the seed and its number, so missing ones can be added."""

    def __init__(self, folder: Path, episodes: int, seed: int) -> None:
        self._seed, self._shards = seed, list[dict[str, Tensor]]()
        self._paths = [folder / f"{seed}-{number}.safetensors" for number in range(-(-episodes // SHARD))]

    @property
    def complete(self) -> bool:
        return all(path.exists() for path in self._paths)

    def fill(self, makers: Sequence[Maker], device: torch.device, progress: Callable[[int, int], None] | None) -> None:
        for number, path in enumerate(self._paths):
            if not path.exists():
                random = np.random.default_rng([self._seed, number])
                made = [_stored(makers[n % len(makers)].episode(random), device) for n in range(SHARD)]
                with replacing(path) as draft:
                    save_file({key: torch.stack([each[key] for each in made]) for key in made[0]}, draft)
            if progress:
                progress((number + 1) * SHARD, len(self._paths) * SHARD)

    def batch(self, size: int, device: torch.device) -> Batch:
        """Drawn by PyTorch's own generator. The files are mapped, not read, so they may be larger than memory."""
        self._shards = self._shards or [load_file(path) for path in self._paths]
        chosen = [divmod(number, SHARD) for number in torch.randint(len(self._shards) * SHARD, (size,)).tolist()]

        def gathered(key: str) -> Tensor:
            return torch.stack([self._shards[shard][key][n] for shard, n in chosen], 1).to(device)

        maps = (gathered(key).flatten(0, 1).permute(0, 3, 1, 2).to(quick_type(device)) for key in Features._fields)
        return Batch(Features(*maps), *(gathered(key).float() for key in ("masks", "boxes", "seen")))


def _stored(episode: Episode, device: torch.device) -> dict[str, Tensor]:
    features = features_of(normalised(episode.patches.to(device)))
    stored = {key: maps.permute(0, 2, 3, 1).to("cpu", torch.bfloat16) for key, maps in features._asdict().items()}
    return stored | {"masks": episode.masks[:, ::2, ::2].bfloat16(), "boxes": episode.boxes, "seen": episode.seen}
