"""Learning a target while tracking it: the one sample memory, and the interface of the online optimisers.

A filter's output is a score for each cell of 16 pixels. Samples are (episodes, samples, cells, cells, channels).
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn import functional as F

from limpet.deep.backbone import COARSE, Features, levelled
from limpet.deep.crops import TARGET, distances

TAPS = 5
"""A filter's side in cells."""
MARKED_SHARE = 0.25
"""The mark's samples keep at least this share of the weight."""


class Samples(NamedTuple):
    maps: Tensor
    boxes: Tensor
    weights: Tensor
    """(episodes, samples); each row sums to 1."""


class Memory:
    """Older samples weigh less, and the lightest makes room. The first ones, of the mark, stay."""

    def __init__(self, maps: Tensor, boxes: Tensor, capacity: int) -> None:
        self._marked = self._count = len(maps)
        self._maps, self._boxes = (torch.cat([x, x.new_zeros(capacity, *x.shape[1:])]) for x in (maps, boxes))
        self._weights = F.pad(torch.full((len(maps),), 1 / len(maps), device=maps.device), (0, capacity))

    @property
    def samples(self) -> Samples:
        return Samples(*(each[None, : self._count] for each in (self._maps, self._boxes, self._weights)))

    def add(self, maps: Tensor, box: Tensor, rate: float) -> None:
        weights, marked = self._weights, self._marked
        slot = self._count if self._count < len(weights) else marked + int(weights[marked:].argmin())
        self._count = max(self._count, slot + 1)
        weights[slot] = 0
        weights *= (1 - rate) / weights.sum()
        self._maps[slot], self._boxes[slot], weights[slot] = maps, box, rate
        if (share := float(weights[:marked].sum())) < MARKED_SHARE:
            weights[:marked] = MARKED_SHARE / marked
            weights[marked:] *= (1 - MARKED_SHARE) / (1 - share)


class Learner(Protocol):
    """An online optimiser with its filter."""

    def begin(self, features: Features, boxes: Tensor, steps: int) -> None:
        """Learn from the mark's patches."""

    def encode(self, features: Features) -> Tensor:
        """(patches, cells, cells, channels): what the memory keeps."""

    def fit(self, samples: Samples, steps: int) -> None: ...

    def scores(self, maps: Tensor) -> Tensor:
        """(cells, cells) for one encoded patch: high on the target, and about 0 elsewhere."""


def respond(maps: Tensor, filters: Tensor) -> Tensor:
    """(episodes, samples, cells, cells), from one filter for each episode: (episodes, TAPS², channels)."""
    count, samples, cells, _, channels = maps.shape
    taps = (maps.reshape(count, -1, channels) @ filters.mT).view(count * samples, cells**2, -1)
    return F.fold(taps.mT, cells, TAPS, padding=TAPS // 2).view(count, samples, cells, cells)


def pull(maps: Tensor, residuals: Tensor) -> Tensor:
    """The transpose of `respond`: from a value for each score to a change of the filters."""
    taps = F.unfold(residuals.flatten(0, 1)[:, None], TAPS, padding=TAPS // 2).mT
    return taps.reshape(len(maps), -1, TAPS**2).mT @ maps.reshape(len(maps), -1, maps.shape[-1])


class GaussNewton:
    """ATOM's classifier: a projection and a filter, with no training beforehand.

    Both layers are learned on the mark, and then only the filter. Each Gauss-Newton step is solved by conjugate
    gradients. The unknowns are scaled so that each one's penalty is its square, which preconditions that.
    """

    FILTER, PROJECTION = 0.1**-0.5, 1e-4**-0.5
    """One over the root of each layer's penalty."""
    CHANNELS, SPREAD, KNEE = 64, TARGET / 4, 0.05

    def begin(self, features: Features, boxes: Tensor, steps: int) -> None:
        whole, random = levelled(features), torch.Generator().manual_seed(0)
        projection = torch.randn(whole.shape[-1], self.CHANNELS, generator=random) / math.sqrt(whole.shape[-1])
        self._projection, self._filter = projection.to(whole.device), whole.new_zeros(1, TAPS**2, self.CHANNELS)
        for step in range(steps):
            samples = Samples((whole @ self._projection)[None], boxes[None], boxes.new_ones(1, len(boxes)) / len(boxes))
            self._step(samples, 10, whole if step else None)

    def encode(self, features: Features) -> Tensor:
        return levelled(features) @ self._projection

    def fit(self, samples: Samples, steps: int) -> None:
        self._step(samples, steps, None)

    def scores(self, maps: Tensor) -> Tensor:
        return respond(maps[None, None], self._filter)[0, 0]

    def _step(self, samples: Samples, iterations: int, whole: Tensor | None) -> None:
        """With the `whole` features that the samples are a projection of, that projection is learned too."""
        maps, filters, weights = samples.maps, self._filter, samples.weights[..., None, None]
        labels = (-0.5 * (distances(samples.boxes, maps.shape[2], COARSE) / self.SPREAD) ** 2).exp()
        scores = respond(maps, filters)
        slopes = (scores / self.KNEE).clamp(max=0).exp()  # of the PELU, which forgives negative scores

        def forward(change: Tensor) -> Tensor:
            moved = respond(maps, self.FILTER * change[: filters.numel()].view_as(filters))
            if whole is None:
                return moved
            turned = change[filters.numel() :].view_as(self._projection)
            return moved + respond(whole[None], self.PROJECTION * filters @ turned.T)

        def backward(values: Tensor) -> Tensor:
            parts = [self.FILTER * pull(maps, values)]
            parts += [] if whole is None else [self.PROJECTION * pull(whole[None], values)[0].T @ filters[0]]
            return torch.cat([part.flatten() for part in parts])

        now = [filters / self.FILTER] + ([] if whole is None else [self._projection / self.PROJECTION])
        slope = backward(weights * slopes * (F.celu(scores, self.KNEE) - labels)) + torch.cat(
            [x.flatten() for x in now]
        )
        change = conjugate_gradients(lambda v: backward(weights * slopes**2 * forward(v)) + v, -slope, iterations)
        self._filter = filters + self.FILTER * change[: filters.numel()].view_as(filters)
        if whole is not None:
            self._projection = self._projection + self.PROJECTION * change[filters.numel() :].view_as(self._projection)


def conjugate_gradients(times: Callable[[Tensor], Tensor], wanted: Tensor, iterations: int) -> Tensor:
    """The x for which `times(x)` is `wanted`, where that is a positive definite linear map."""
    found, residual, direction = torch.zeros_like(wanted), wanted, wanted
    for _ in range(iterations):
        image, energy = times(direction), residual @ residual
        length = energy / (direction @ image + 1e-20)
        found, residual = found + length * direction, residual - length * image
        direction = residual + residual @ residual / (energy + 1e-20) * direction
    return found
