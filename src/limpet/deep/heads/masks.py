"""The one mask decoder, and D3S's matching of foreground and background."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from limpet.deep.backbone import FINE
from limpet.deep.crops import TARGET, cell_places, distances
from limpet.deep.heads.head import Batch, Blend, Head, quickly, resized, weighted_mean


class Decoder(nn.Module):
    """Doubles a map twice, each time sharpening it by the picture's own edges, to logits at half the patch's size."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.entry, self.edges = nn.Conv2d(inputs, 16, 1), nn.Conv2d(3, 16, 5, 2, 2)
        self.mix, self.exit = nn.Conv2d(16, 16, 3, padding=1), nn.Conv2d(16, 4, 3, padding=1)

    def forward(self, maps: Tensor, pictures: Tensor) -> Tensor:
        with quickly(maps):
            edges = self.edges(pictures).relu()
            finer = self.mix((resized(self.entry(maps.relu()), edges.shape[-1]) + edges).relu()).relu()
            return F.pixel_shuffle(self.exit(finer), 2)[:, 0, :-1, :-1].float() - 1


def inside(boxes: Tensor, count: int, stride: float) -> Tensor:
    """(..., count, count): how much of each cell a box covers."""
    apart = (cell_places(count, stride, boxes) - boxes[..., :2, None]).abs()
    across, down = ((boxes[..., 2:, None] / 2 - apart) / stride + 0.5).clamp(0, 1).unbind(-2)
    return across[..., None, :] * down[..., None]


def mask_loss(logits: Tensor, masks: Tensor, boxes: Tensor) -> Tensor:
    """Mostly around the target, and nothing where the mask is not known."""
    near = inside(boxes * boxes.new_tensor([1, 1, 1.7, 1.7]), logits.shape[-1], 2)
    errors = F.binary_cross_entropy_with_logits(logits, masks.nan_to_num(), reduction="none")
    return 3 * weighted_mean(errors, (near + 0.05) * masks.isfinite())


class Matching(Head):
    """Each cell is likened to the mark's foreground cells and to its background ones, in no order. With the distance
    from where a filter puts the target, that is refined to a mask."""

    name, steps = "matching", 1500
    SOFTNESS, RIM = 0.05, 5
    """Of the maximum that stands for the mean of the best few matches; and cells of the mark's patch left out."""

    def __init__(self) -> None:
        super().__init__()
        self.blend, self.entry = Blend(32, 32), nn.Conv2d(4 + 32, 32, 3, padding=1)
        self.tower = nn.ModuleList(nn.Conv2d(32, 32, 3, padding=gap, dilation=gap) for gap in (2, 1))
        self.decoder = Decoder(32)

    def model(self, maps: Tensor, foreground: Tensor) -> tuple[Tensor, Tensor]:
        """The mark's cells, and each one's share in the foreground and the background."""
        middle = slice(self.RIM, -self.RIM)
        shares = foreground[:, middle, middle].flatten(1)
        return maps[..., middle, middle].flatten(2), torch.stack([shares, 1 - shares], -1).square()

    def forward(self, maps: Tensor, pictures: Tensor, model: tuple[Tensor, Tensor], boxes: Tensor) -> Tensor:
        cells, shares = model
        likeness = ((maps.flatten(2).mT @ (cells / self.SOFTNESS)).exp() @ shares + 1e-6).log() * self.SOFTNESS
        fore, back = torch.unflatten(likeness.mT, 2, maps.shape[2:]).unbind(1)
        place = 1 - distances(boxes, maps.shape[-1], FINE) / TARGET
        clues = torch.stack([2 * fore, 2 * back, 4 * (4 * (fore - back)).tanh(), 2 * place], 1)
        with quickly(maps):
            hidden = self.entry(torch.cat([clues, 6 * maps[:, :32]], 1).contiguous(memory_format=torch.channels_last))
            for layer in self.tower:
                hidden = hidden + layer(hidden.relu())
        return self.decoder(hidden, pictures)

    def loss(self, batch: Batch) -> Tensor:
        """The foreground is the mark's box half of the time, as it is when tracking starts."""
        count = batch.seen.shape[1]
        maps = self.blend(batch.features.pick(slice(2 * count)))
        box, mask = inside(batch.boxes[0], maps.shape[-1], FINE), F.avg_pool2d(batch.masks[0], 5, 4, 2)
        model = self.model(
            maps[:count], torch.where((torch.rand(count, 1, 1) < 0.5).to(box.device) | mask.isnan(), box, mask)
        )
        rough = batch.boxes[1] + 5 * torch.randn(count, 4).to(box.device)
        logits = self(maps[count:], batch.views(batch.features.picture)[1], model, rough)
        return mask_loss(logits, batch.masks[1], batch.boxes[1])
