"""STARK's transformer, corner head and score head."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from limpet.deep.backbone import FINE
from limpet.deep.crops import cell_places, changed, distances, overlaps
from limpet.deep.heads.boxes import BINS, pool_with_rim
from limpet.deep.heads.head import Batch, Blend, Head, quickly, resized, weighted_mean

WIDTH, LOOKS, HEADS = 64, 96, 2
"""Of a token's state and of its look; and the heads of attention."""


class Layer(nn.Module):
    """Attention whose queries and keys also hold the tokens' looks, so that like attends to like from the first step of
    training. With so little data, that would otherwise never be learned."""

    def __init__(self) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(2))
        self.split, self.join = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.sharpness = nn.Parameter(torch.tensor([1.0, 0.6]).view(HEADS, 1, 1))
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, WIDTH))

    def forward(self, states: Tensor, looks: Tensor, skipped: int) -> Tensor:
        """The first tokens, so many `skipped`, ask but are not asked."""
        queries, keys, values = self.split(self.norms[0](states)).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        scores = queries @ keys[:, :, skipped:].mT / 6 + 14 * self.sharpness * (looks @ looks[:, skipped:].mT)[:, None]
        states = states + self.join((scores.softmax(-1) @ values[:, :, skipped:]).transpose(1, 2).flatten(2))
        return states + self.mlp(self.norms[1](states))


class Transformer(Head):
    name, steps = "transformer", 2500

    def __init__(self) -> None:
        super().__init__()
        self.blend, self.entry = Blend(48, LOOKS - 48), nn.Linear(LOOKS, WIDTH)
        self.bins = nn.Parameter(0.3 * torch.randn(BINS**2, WIDTH))
        self.kinds, self.query = nn.Parameter(0.1 * torch.randn(2, 1, WIDTH)), nn.Parameter(0.1 * torch.randn(WIDTH))
        self.where, self.layers = nn.Linear(2, WIDTH), nn.ModuleList(Layer() for _ in range(2))
        self.wide = nn.ModuleList(nn.Conv2d(WIDTH, WIDTH, 3, padding=1) for _ in range(2))
        self.detail, self.narrow = nn.Conv2d(48, 32, 1), nn.Conv2d(WIDTH, 32, 1)
        self.corners = nn.Sequential(
            nn.ReLU(), nn.Conv2d(32, 32, 3, padding=1), nn.ReLU(), nn.Conv2d(32, 2, 3, padding=1)
        )
        self.score = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))

    def template(self, maps: Tensor, boxes: Tensor) -> Tensor:
        return pool_with_rim(maps, boxes[:, None])[:, 0].flatten(1, 2)

    def forward(self, maps: Tensor, marked: Tensor, updated: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """A box for each patch, the logit that the target is in it, and the logarithms of the corners' densities."""
        search = maps[..., ::2, ::2].permute(0, 2, 3, 1)
        cells, looks = search.shape[1], torch.cat([search.flatten(1, 2), marked, updated], 1)
        axis, steps = cell_places(cells, 2 / cells, maps), cell_places(BINS, 8 / BINS, maps)
        grid = self.bins + F.pad(torch.cartesian_prod(steps, steps).repeat(1, 4), (0, WIDTH - 8))
        places = torch.cat([self.where(torch.cartesian_prod(axis, axis)), (grid + self.kinds).flatten(0, 1)])
        states = self.entry(looks) + places
        for layer, skipped in zip(self.layers, (cells**2, 0), strict=True):
            states = layer(states, looks, skipped)
        with quickly(maps):
            encoded = states[:, : cells**2].unflatten(1, (cells, cells)).permute(0, 3, 1, 2)
            for layer in self.wide:
                encoded = encoded + layer(encoded.relu())
            heat = self.corners(resized(self.narrow(encoded), maps.shape[-1]) + self.detail(6 * maps[:, :48])).float()
        # The target's query reads the search region; where it attends, the corners are likelier.
        tokens = encoded.float().flatten(2).mT
        attention = tokens @ self.query
        heat = 3 * heat + resized(attention.view(-1, 1, cells, cells), maps.shape[-1])
        heat = heat.flatten(2).log_softmax(2).view_as(heat)
        return self._box(heat.exp()), self.score((attention.softmax(1)[:, None] @ tokens)[:, 0])[:, 0], heat

    @staticmethod
    def _box(density: Tensor) -> Tensor:
        """From the expected places of the top left and the bottom right corner."""
        places = cell_places(density.shape[-1], FINE, density)
        first, last = torch.stack([density.sum(2) @ places, density.sum(3) @ places], -1).unbind(1)
        return torch.cat([(first + last) / 2, (last - first).clamp(min=4)], 1)

    def loss(self, batch: Batch) -> Tensor:
        maps, order = batch.views(self.blend(batch.features)), (1 + torch.randperm(2)).tolist()
        marked, slip = self.template(maps[0], batch.boxes[0]), 0.05 * torch.randn(len(maps[0]), 4).to(maps.device)
        updated = self.template(maps[order[0]], changed(batch.boxes[order[0]], slip))
        boxes, logits, heat = self(
            maps[order[1]], marked, updated.where(batch.seen[order[0], :, None, None] > 0.7, marked)
        )
        truth, visible = batch.boxes[order[1]], batch.visible[order[1]]
        corners = truth[:, None, :2] + truth[:, None, 2:] * truth.new_tensor([[-0.5], [0.5]])
        bells = F.normalize((-0.5 * (distances(corners, maps.shape[-1], FINE) / 5) ** 2).exp().flatten(2), 1, 2)
        errors = 3 * (1 - overlaps(boxes, truth)) - 0.5 * (bells * heat.flatten(2)).sum((1, 2))
        return weighted_mean(errors, visible) + 2 * F.binary_cross_entropy_with_logits(logits, visible)
