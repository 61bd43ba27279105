"""The one way from a frame to a network's input, and from places in that patch back to the picture.

A box in a patch is a tensor of x, y, width and height in its pixels, measured from its centre.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from limpet.core.frame import Array, Frame
from limpet.core.masks import Mask
from limpet.parts.sampling import sample
from limpet.parts.window import Window

SIDE, TARGET = 225, 52.0
"""Of a patch, and the target's mean side in it."""
LONGEST = 3.0
"""A target that is more elongated than this is squeezed to it."""


class Crop(NamedTuple):
    """An upright square of `side` pixels around (x, y), each of which spans `across` and `down` of the frame's."""

    x: float
    y: float
    across: float
    down: float
    side: int = SIDE

    @classmethod
    def around(cls, window: Window, target: float = TARGET, side: int = SIDE) -> "Crop":
        aspect = math.sqrt(min(max(window.width * window.pixel_aspect / window.height, 1 / LONGEST), LONGEST))
        return cls(window.x, window.y, window.width / (target * aspect), window.height * aspect / target, side)

    @property
    def matrix(self) -> Array:
        middle = (self.side - 1) / 2
        return np.array([[self.across, 0, self.x - middle * self.across], [0, self.down, self.y - middle * self.down]])

    def cut(self, frame: Frame, device: torch.device) -> Tensor:
        """(1, 3, side, side), normalised."""
        pixels = sample(frame, self.matrix, np.empty((3, self.side, self.side), np.float32))
        return normalised(torch.from_numpy(pixels)[None].to(device))

    def box_of(self, window: Window) -> Tensor:
        x, y = (window.x - self.x) / self.across, (window.y - self.y) / self.down
        return torch.tensor([x, y, window.width / self.across, window.height / self.down], dtype=torch.float32)

    def window_of(self, box: Tensor, like: Window) -> Window:
        x, y, width, height = box.tolist()
        x, y = self.x + x * self.across, self.y + y * self.down
        return Window(x, y, width * self.across, height * self.down, 0.0, like.pixel_aspect)

    def mask_of(self, logits: Tensor, width: int, height: int) -> Mask:
        """A picture's pixels at which a square map is above 0. Its outermost cells are on the patch's outermost."""
        weights, corner = [], []
        for centre, step, length in ((self.y, self.down, height), (self.x, self.across, width)):
            reach = step * (self.side - 1) / 2
            first, last = max(math.ceil(centre - reach), 0), min(math.floor(centre + reach), length - 1)
            places = (torch.arange(first, max(last + 1, first)) - centre) / (2 * reach) * (len(logits) - 1)
            weights.append((1 - (places[:, None] - cell_places(len(logits), 1, places)).abs()).relu())
            corner.append(first)
        return Mask.of((weights[0] @ logits.float().cpu() @ weights[1].T > 0).numpy(), corner[1], corner[0])


def normalised(patches: Tensor) -> Tensor:
    """With a mean of 0 and a deviation of about 1, so that neither the light nor the depth of the pixels matters."""
    contrast, level = torch.std_mean(patches[..., ::4, ::4], (1, 2, 3), keepdim=True)
    return (patches - level) * (1 / (contrast + 0.05 * level.abs() + 1e-6))


def cell_places(count: int, stride: float, like: Tensor) -> Tensor:
    """Where a row of cells is, in pixels from the middle one."""
    return (torch.arange(count, device=like.device) - (count - 1) / 2) * stride


def distances(boxes: Tensor, count: int, stride: float) -> Tensor:
    """(..., count, count): from each cell to each box's centre, in pixels."""
    places = cell_places(count, stride, boxes)
    across, down = places - boxes[..., 0, None], places - boxes[..., 1, None]
    return (across[..., None, :] ** 2 + down[..., None] ** 2).sqrt()


def pooled(maps: Tensor, boxes: Tensor, bins: int, stride: float) -> Tensor:
    """Precise RoI pooling (Jiang et al., 2018): each bin's mean of the bilinear map, which is smooth in the box.

    From (patches, channels, rows, columns) and (patches, boxes, 4) to (patches, boxes, bins, bins, channels). The
    integral is separable, so it is two matrix products.
    """
    count, channels, rows, columns = maps.shape
    edges = boxes[..., :2, None] + boxes[..., 2:, None] * torch.linspace(-0.5, 0.5, bins + 1, device=boxes.device)
    reach = (edges[..., None] / stride - cell_places(columns, 1, boxes)).clamp(-1, 1)
    weights = (reach - reach * reach.abs() / 2).diff(dim=-2) * (bins * stride / boxes[..., 2:, None, None])
    lines = weights[:, :, 1].flatten(1, 2) @ maps.permute(0, 2, 3, 1).reshape(count, rows, -1)
    return weights[:, :, 0, None] @ lines.view(count, -1, bins, columns, channels)


def overlaps(boxes: Tensor, others: Tensor) -> Tensor:
    """Intersection over union."""
    sides = (boxes[..., 2:] + others[..., 2:]) / 2 - (boxes[..., :2] - others[..., :2]).abs()
    both = sides.clamp(min=0).minimum(boxes[..., 2:].minimum(others[..., 2:])).prod(-1)
    return both / (boxes[..., 2:].prod(-1) + others[..., 2:].prod(-1) - both)


def changed(boxes: Tensor, changes: Tensor) -> Tensor:
    """Boxes moved by shares of their sides, and with those multiplied by the exponentials of the other two numbers."""
    return torch.cat([boxes[..., :2] + changes[..., :2] * boxes[..., 2:], boxes[..., 2:] * changes[..., 2:].exp()], -1)
