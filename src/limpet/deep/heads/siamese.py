"""Heads that correlate the mark's features with a search patch's: SiamFC's, and SiamRPN's with a mask branch."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from limpet.deep.backbone import FINE
from limpet.deep.crops import TARGET, cell_places, changed, distances, overlaps
from limpet.deep.heads.boxes import BINS, pool_with_rim
from limpet.deep.heads.head import Batch, Blend, Head, quickly, weighted_mean
from limpet.deep.heads.masks import Decoder, inside, mask_loss


def correlate(maps: Tensor, template: Tensor) -> Tensor:
    """Each cell of a template, (patches, rows, columns, channels), with each of the maps': a channel for each."""
    return (maps.permute(0, 2, 3, 1) @ template.flatten(1, 2).mT[:, None]).permute(0, 3, 1, 2)


def slid(maps: Tensor, template: Tensor) -> Tensor:
    """(patches, cells, cells): the cross-correlation of the whole template with the maps."""
    taps, products = template.shape[1], correlate(maps, template.flip(1, 2)).flatten(2).float()
    return F.fold(products, maps.shape[-1], taps, padding=taps // 2)[:, 0]


class Template(NamedTuple):
    bins: Tensor
    """Pooled over the box, whatever its shape."""
    cells: Tensor
    """As they are, inside the box."""
    sides: Tensor


class Embedding(Head):
    """The score of a place is the cross-correlation of the two embeddings there."""

    name, steps, neck_rate = "embedding", 1000, 0.07
    TAPS = 9

    def __init__(self) -> None:
        super().__init__()
        self.blend = Blend(48, 48)
        self.weights = nn.Parameter(torch.zeros(self.TAPS, self.TAPS, 1))
        self.channels, self.level = nn.Parameter(torch.ones(96)), nn.Parameter(torch.zeros(()))

    def template(self, maps: Tensor) -> Tensor:
        rim = (maps.shape[-1] - self.TAPS) // 2
        return maps[..., rim:-rim, rim:-rim].permute(0, 2, 3, 1) * self.channels * (3 * self.weights).exp()

    def forward(self, maps: Tensor, template: Tensor) -> Tensor:
        """(patches, cells, cells): logits."""
        return 0.25 * slid(maps, template) + 5 * self.level - 6

    def loss(self, batch: Batch) -> Tensor:
        """SiamFC's balanced logistic loss, and a cross-entropy that sharpens the peak."""
        maps = batch.views(self.blend(batch.features))
        scores = torch.stack([self(view, self.template(maps[0])) for view in maps[1:]])
        away, visible = distances(batch.boxes[1:], scores.shape[-1], FINE), batch.visible[1:, :, None, None]
        near = (away < 1.3 * FINE) * visible
        logistic = weighted_mean(F.softplus(-scores), near) + weighted_mean(
            F.softplus(scores), (away > 2 * FINE).float()
        )
        truth = F.normalize((-0.5 * (away / 6) ** 2).exp().flatten(2), 1, 2)
        return logistic - weighted_mean((truth * scores.flatten(2).log_softmax(2)).sum(2), batch.visible[1:])


class Proposals(Head):
    """For five anchor boxes on each cell, whether the target is there and how to change the box; and a mask."""

    name, steps, neck_rate = "proposals", 3400, 0.07
    ASPECTS, WIDTH = (1 / 3, 1 / 2, 1.0, 2.0, 3.0), 48

    def __init__(self) -> None:
        super().__init__()
        self.blend, self.entry = Blend(48, 48), nn.Conv2d(BINS**2 + 3, self.WIDTH, 1)
        self.tower = nn.ModuleList(nn.Conv2d(self.WIDTH, self.WIDTH, 3, padding=gap, dilation=gap) for gap in (1, 3, 2))
        self.exit, self.decoder = nn.Conv2d(self.WIDTH, 5 * len(self.ASPECTS), 1), Decoder(self.WIDTH + 16)

    def template(self, maps: Tensor, boxes: Tensor) -> Template:
        rim = (maps.shape[-1] - 7) // 2
        cells = maps[..., rim:-rim, rim:-rim].permute(0, 2, 3, 1) * inside(boxes, 7, FINE)[..., None]
        return Template(pool_with_rim(maps, boxes[:, None])[:, 0], cells, (boxes[:, 2:] / TARGET).log())

    def forward(self, maps: Tensor, template: Template) -> tuple[Tensor, Tensor, Tensor]:
        """Logits, (patches, anchors); their boxes; and the maps that the decoder reads."""
        with quickly(maps):
            whole, sides = slid(maps, template.cells)[:, None] / 12, template.sides[..., None, None]
            clues = [correlate(maps, template.bins), whole, sides.expand(-1, -1, *maps.shape[2:])]
            hidden = self.entry(4 * torch.cat(clues, 1).contiguous(memory_format=torch.channels_last))
            for layer in self.tower:
                hidden = hidden + layer(hidden.relu())
            out = self.exit(hidden.relu()).float().permute(0, 2, 3, 1).reshape(len(maps), -1, 5)
        both = torch.cat([hidden, 6 * maps[:, :16].to(hidden)], 1)
        return out[..., 0] - 3, changed(self.anchors(maps), 0.3 * out[..., 1:]), both

    def anchors(self, maps: Tensor) -> Tensor:
        places, roots = cell_places(maps.shape[-1], FINE, maps), maps.new_tensor(self.ASPECTS).sqrt()
        y, x, root = torch.meshgrid(places, places, roots, indexing="ij")
        return torch.stack([x, y, TARGET * root, TARGET / root], -1).flatten(0, 2)

    def loss(self, batch: Batch) -> Tensor:
        view = 1 + int(torch.randint(2, ()))
        maps = [self.blend(batch.view(each)) for each in (0, view)]
        logits, boxes, hidden = self(maps[1], self.template(maps[0], batch.boxes[0]))
        truth, visible = batch.boxes[view, :, None], batch.visible[view, :, None]
        fit = overlaps(self.anchors(maps[1]), truth)
        right = (fit > 0.8 * fit.amax(1, keepdim=True)) * visible
        # The anchors that fit best should win, and of the many wrong ones the hardest count the most.
        truths = F.normalize(right * fit**4, 1, 1)
        ranking = weighted_mean(-(truths * logits.log_softmax(1)).sum(1, keepdim=True), visible)
        wrong = (F.softplus(logits) * (fit * visible < 0.3)).topk(16).values.mean()
        sorting = weighted_mean(F.softplus(-logits), truths) + wrong + ranking
        patches, anchors = right.nonzero().T
        fitting = (1 - overlaps(boxes[patches, anchors], truth[patches, 0])).sum() / (len(patches) + 1e-6)
        masks = self.decoder(hidden, batch.view(view).picture)
        return sorting + 10 * fitting + 0.7 * mask_loss(masks, batch.masks[view], batch.boxes[view])
