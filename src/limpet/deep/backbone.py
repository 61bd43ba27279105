"""The frozen ResNet-18 (He et al., 2016) that every head reads from."""

import functools
from typing import NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional as F

from limpet.core.models import model_file
from limpet.deep.devices import quick_type

REPOSITORY = "timm/resnet18.a1_in1k"
FINE, COARSE = 8, 16
"""Pixels to a cell. In a patch whose side is a multiple of 16 plus 1, the middle cell is on the middle pixel."""


class Features(NamedTuple):
    """Each is (patches, channels, rows, columns)."""

    picture: Tensor
    """The patch at half its size."""
    fine: Tensor
    """The second stage: 128 channels."""
    coarse: Tensor
    """The third: 256."""

    @property
    def blank(self) -> bool:
        """The heads never saw a patch with nothing in it, and may say anything of one."""
        return float(self.picture[..., ::4, ::4].std()) < 0.05

    def pick(self, which: slice | Tensor) -> "Features":
        return Features(*(maps[which] for maps in self))


@functools.cache
def _layers(device: torch.device) -> dict[str, tuple[Tensor, Tensor]]:
    """Each convolution with its batch normalisation folded in."""
    stored, layers = load_file(model_file(REPOSITORY, "model.safetensors", apart=True)), {}
    for name in (key.removesuffix(".weight") for key, value in stored.items() if value.ndim == 4):
        norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
        gain = stored[f"{norm}.weight"] / (stored[f"{norm}.running_var"] + 1e-5).sqrt()
        weight = (stored[f"{name}.weight"] * gain.view(-1, 1, 1, 1)).contiguous(memory_format=torch.channels_last)
        bias = stored[f"{norm}.bias"] - gain * stored[f"{norm}.running_mean"]
        if not name.startswith("layer4"):
            layers[name] = weight.to(device, quick_type(device)), bias.to(device, quick_type(device))
    return layers


def features_of(patches: Tensor) -> Features:
    """Patches are (patches, 3, rows, columns), as `crops.normalised` leaves them."""
    layers = _layers(patches.device)

    def convolve(name: str, maps: Tensor, stride: int = 1) -> Tensor:
        return F.conv2d(maps, *layers[name], stride, layers[name][0].shape[-1] // 2)

    patches = patches.to(quick_type(patches.device), memory_format=torch.channels_last)
    maps, stages = F.max_pool2d(convolve("conv1", patches, 2).relu_(), 3, 2, 1), []
    for stage in (1, 2, 3):
        for block, stride in ((f"layer{stage}.0", min(stage, 2)), (f"layer{stage}.1", 1)):
            change = convolve(f"{block}.conv2", convolve(f"{block}.conv1", maps, stride).relu_())
            maps = change.add_(convolve(f"{block}.downsample.0", maps, 2) if stride > 1 else maps).relu_()
        stages.append(maps)
    return Features(patches[..., ::2, ::2], *stages[1:])


def levelled(features: Features) -> Tensor:
    """The third stage, channels last, with a mean square of 1 in each patch."""
    maps = features.coarse.permute(0, 2, 3, 1).float()
    return maps * (maps.square().mean((1, 2, 3), keepdim=True) + 1e-6).rsqrt()
