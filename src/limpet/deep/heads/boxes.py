"""The one box head, under its three losses.

It pools a box and its rim from the search patch, and modulates that by the same pooling of the mark. ATOM modulates
each channel by one number; here each bin has its own, which lets a head that saw little data match part to part.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from limpet.deep.backbone import FINE, Features
from limpet.deep.crops import changed, overlaps, pooled
from limpet.deep.heads.head import Batch, Head, Neck, weighted_mean

BINS, CHANNELS = 8, 32
RIM = torch.tensor([1, 1, 4 / 3, 4 / 3])
"""What is pooled is the box with a bin more on each side."""
TRIED = 12
"""Boxes for each view in training."""


class BoxHead(Head):
    outputs = 1

    def __init__(self) -> None:
        super().__init__()
        self.neck = Neck(CHANNELS)
        self.own, self.marked = nn.Linear(2 * CHANNELS + 9, 16), nn.Linear(CHANNELS, 16)
        self.judge = nn.Sequential(nn.Linear(16 * BINS**2, 128), nn.SiLU(), nn.Linear(128, self.outputs))

    def reference(self, features: Features, boxes: Tensor) -> Tensor:
        """From the mark's patches and one box in each, (patches, 4)."""
        return pool_with_rim(self.neck(features), boxes[:, None])

    def forward(self, maps: Tensor, boxes: Tensor, reference: Tensor) -> Tensor:
        """(patches, boxes, outputs), from the neck's maps."""
        seen = pool_with_rim(maps, boxes)
        # Each bin's likeness to the mark's nine nearest bins says which way the box is off.
        around = F.pad(reference[:, 0], (0, 0, 1, 1, 1, 1)).unfold(1, 3, 1).unfold(2, 3, 1).flatten(-2)
        likeness = torch.einsum("nbyxc,nyxck->nbyxk", seen, around)
        bins = self.own(torch.cat([4 * seen, 16 * seen * reference, 4 * likeness], -1)) + self.marked(4 * reference)
        return self.judge(F.silu(bins).flatten(2))

    def refine(self, maps: Tensor, boxes: Tensor, reference: Tensor, steps: int) -> Tensor:
        """One box from some rough ones, (boxes, 4): each climbs the head's score, and the best three are averaged."""
        pace = torch.full((len(boxes), 1), 0.09, device=boxes.device)
        slope = torch.zeros_like(boxes)
        with torch.enable_grad():
            for _ in range(steps):
                changes = torch.zeros_like(boxes, requires_grad=True)
                scores = self(maps, changed(boxes, changes)[None], reference)
                last, slope = slope, F.normalize(torch.autograd.grad(scores.sum(), changes)[0], dim=1)
                pace = pace * (0.75 + 0.35 * (last * slope).sum(1, keepdim=True))
                boxes = changed(boxes, pace * slope)
        return boxes[self(maps, boxes[None], reference).flatten().topk(min(3, len(boxes))).indices].mean(0)

    def _trials(self, batch: Batch, changes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The true boxes of the later views with `changes`, the head's outputs for them, and each view's weight."""
        maps = batch.views(self.neck(batch.features))
        reference = pool_with_rim(maps[0], batch.boxes[0, :, None]).repeat(len(maps) - 1, 1, 1, 1, 1)
        boxes = changed(batch.boxes[1:].flatten(0, 1)[:, None], changes)
        return boxes, self(maps[1:].flatten(0, 1), boxes, reference), (batch.visible * batch.seen)[1:].reshape(-1, 1)


def pool_with_rim(maps: Tensor, boxes: Tensor) -> Tensor:
    return pooled(maps, boxes * RIM.to(boxes.device), BINS, FINE)


def likeness(maps: Tensor, box: Tensor, template: Tensor) -> float:
    """The cosine between what is in a box of one patch and a template that was pooled in the same way."""
    return max(float(F.cosine_similarity(pool_with_rim(maps, box[None, None]).flatten(), template.flatten(), 0)), 0.0)


def _slips(batch: Batch, spreads: Tensor) -> Tensor:
    """(later views, boxes, 4), with a deviation for each box."""
    return (torch.randn(batch.seen[1:].numel(), len(spreads), 4) * spreads[:, None]).to(batch.seen.device)


class Overlap(BoxHead):
    """Predicts a box's IoU with the target, as in ATOM and DiMP."""

    name = "overlap"

    def loss(self, batch: Batch) -> Tensor:
        boxes, scores, weights = self._trials(batch, _slips(batch, torch.linspace(0.03, 0.3, TRIED)))
        errors = scores[..., 0] - (4 * overlaps(boxes, batch.boxes[1:].flatten(0, 1)[:, None]) - 2.5)
        # Only differences within a view steer the box.
        return weighted_mean((errors - 0.8 * errors.mean(1, keepdim=True)).square(), weights)


class Density(BoxHead):
    """Gives the logarithm of a density over boxes, as in PrDiMP. The KL divergence is estimated from samples."""

    name = "density"
    DOUBT, SPREADS = 0.05, (0.06, 0.25)
    """The deviation of a true box; and those of the two Gaussians that the samples are drawn from."""

    def loss(self, batch: Batch) -> Tensor:
        changes = _slips(batch, torch.tensor(self.SPREADS).repeat(TRIED * 2 // 3))
        _, scores, weights = self._trials(batch, changes)

        def log_gaussian(spread: float) -> Tensor:
            return -changes.square().sum(-1) / (2 * spread**2) - 4 * math.log(spread)

        drawn = torch.logaddexp(*map(log_gaussian, self.SPREADS))
        truth, predicted = (
            (log_gaussian(self.DOUBT) - drawn).log_softmax(1),
            (4 * scores[..., 0] - drawn).log_softmax(1),
        )
        return weighted_mean((truth.exp() * (truth - predicted)).sum(1, keepdim=True), weights)


class Regression(BoxHead):
    """Predicts how to change a box, and is trained on the distance-IoU of the result, as in DRNet."""

    name, outputs = "regression", 4

    def refine(self, maps: Tensor, boxes: Tensor, reference: Tensor, steps: int) -> Tensor:
        for _ in range(steps):
            boxes = changed(boxes, 0.2 * self(maps, boxes[None], reference)[0])
        return boxes.mean(0)

    def loss(self, batch: Batch) -> Tensor:
        boxes, changes, weights = self._trials(batch, _slips(batch, torch.linspace(0.03, 0.27, TRIED * 2 // 3)))
        made, truth = changed(boxes, 0.2 * changes), batch.boxes[1:].flatten(0, 1)[:, None]
        apart = made[..., :2] - truth[..., :2]
        hull = (apart.abs() + (made[..., 2:] + truth[..., 2:]) / 2).maximum(made[..., 2:].maximum(truth[..., 2:]))
        return weighted_mean(1 - overlaps(made, truth) + apart.square().sum(-1) / hull.square().sum(-1), weights)
