"""What the heads share: how they read the backbone, what they learn from, and where their weights are."""

import functools
from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from limpet.core.errors import LimpetError
from limpet.deep.backbone import Features, levelled
from limpet.deep.devices import quick_type

SHIPPED = Path(__file__).parent.parent / "weights"
VISIBLE = 0.35
"""With less of it in sight, a target counts as absent."""


class Batch(NamedTuple):
    """Episodes. The first view is the mark. Tensors start with (views, episodes); in `features` those are one axis."""

    features: Features
    masks: Tensor
    """At half the patch's size; NaN where the data has none."""
    boxes: Tensor
    seen: Tensor

    def views(self, maps: Tensor) -> Tensor:
        """Split the first axis of maps that were made from `features`."""
        return torch.unflatten(maps, 0, self.seen.shape)

    def view(self, number: int) -> Features:
        count = self.seen.shape[1]
        return self.features.pick(slice(number * count, (number + 1) * count))

    @property
    def visible(self) -> Tensor:
        return (self.seen > VISIBLE).float()


class Head(nn.Module, ABC):
    name: str
    """Of its weights."""
    steps = 3000
    """Of training."""
    neck_rate = 1.0
    """The share of the learning rate that its neck gets. In some heads, more collapses the neck to one direction."""

    def prepare(self, batch: Batch) -> None:
        """Before training."""
        for part in self.modules():
            if isinstance(part, Blend):
                part.prepare(batch.features)

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor: ...


Kind = TypeVar("Kind", bound=Head)


def load_head(kind: type[Kind], folder: str, device: torch.device) -> Kind:
    """From a folder of the user's own heads if it is there, and otherwise as shipped."""
    own = Path(folder, f"{kind.name}.safetensors").expanduser()
    path = own if folder and own.exists() else SHIPPED / own.name
    return cast(Kind, _loaded(kind, path, path.stat().st_mtime, device))


@functools.lru_cache(32)
def _loaded(kind: type[Head], path: Path, _changed: float, device: torch.device) -> Head:
    with torch.random.fork_rng([]):
        head = kind()
    try:
        head.load_state_dict(load_file(path))
    except (OSError, RuntimeError, SafetensorError):
        raise LimpetError(f"{path} does not hold the head {kind.name} of this limpet; train it again.") from None
    return head.to(device, memory_format=torch.channels_last).eval().requires_grad_(False)  # type: ignore[call-overload]


def quickly(like: Tensor) -> torch.autocast:
    """A context in which layers compute in the precision of the backbone."""
    return torch.autocast("cpu", torch.bfloat16, quick_type(like.device) == torch.bfloat16)


class Neck(nn.Module):
    """Both stages as one map, with cells of 8 pixels or, if `coarse`, of 16. Each cell has a length of about 1."""

    def __init__(self, outputs: int, width: int = 64, *, coarse: bool = False) -> None:
        super().__init__()
        self.fine, self.coarse, self._halved = nn.Conv2d(128, width, 1), nn.Conv2d(256, width, 1), coarse
        self.mix = nn.Conv2d(width, outputs, 3, padding=1)

    def forward(self, features: Features) -> Tensor:
        with quickly(features.fine):
            fine, coarse = self.fine(features.fine), self.coarse(features.coarse)
            if self._halved:
                fine = F.avg_pool2d(fine, 3, 2, 1)
            else:
                coarse = resized(coarse, fine.shape[-1])
            maps = self.mix((fine + coarse).relu()).float()
        return maps * (maps.square().sum(1, keepdim=True) + 1).rsqrt()


class Blend(nn.Module):
    """A few learned channels beside the principal components of the backbone's third stage.

    Learned ones alone fit synthetic episodes best, where a thing hardly changes, and so forget what kind it is.
    """

    mean: Tensor
    axes: Tensor

    def __init__(self, learned: int, kept: int, *, coarse: bool = False) -> None:
        super().__init__()
        self.neck = Neck(learned, coarse=coarse)
        self.register_buffer("mean", torch.zeros(256))
        self.register_buffer("axes", torch.zeros(256, kept))

    def prepare(self, features: Features) -> None:
        """Find the components, and even out their variances by half."""
        cells = levelled(features).flatten(0, 2)
        variances, axes = (part[..., -self.axes.shape[1] :] for part in torch.linalg.eigh(cells.T.cov().cpu()))
        self.mean[:], self.axes[:] = cells.mean(0), axes * variances**-0.25 / variances.sqrt().sum().sqrt()

    def forward(self, features: Features) -> Tensor:
        learned, kept = self.neck(features), ((levelled(features) - self.mean) @ self.axes).permute(0, 3, 1, 2)
        kept = kept * (kept.square().sum(1, keepdim=True) + 0.2).rsqrt()
        return torch.cat([0.5 * learned, resized(kept, learned.shape[-1])], 1)


def resized(maps: Tensor, side: int) -> Tensor:
    """Bilinear, with the outermost cells staying where they are."""
    return maps if maps.shape[-1] == side else F.interpolate(maps, side, mode="bilinear", align_corners=True)


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.expand_as(values).sum().clamp(min=1e-6)
