"""DiMP's and PrDiMP's model predictors: features, a first filter and an optimiser, all trained through its steps."""

from abc import abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from limpet.deep.backbone import COARSE, Features
from limpet.deep.crops import TARGET, distances, pooled
from limpet.deep.heads.head import Batch, Blend, Head
from limpet.deep.online import TAPS, Samples, pull, respond

CHANNELS, TRAINED_STEPS = 128, 4
SPREAD = TARGET / 4


class Predictor(Head):
    steps, neck_rate = 1000, 0.07

    def __init__(self) -> None:
        super().__init__()
        self.neck = Blend(32, CHANNELS - 32, coarse=True)
        self.first = nn.Parameter(torch.full((TAPS**2, CHANNELS), 0.1))
        self.pace, self.penalty = nn.Parameter(torch.zeros(())), nn.Parameter(torch.tensor(-2.5))
        """Logarithms."""

    def encode(self, features: Features) -> Tensor:
        return self.neck(features).permute(0, 2, 3, 1)

    def initial(self, samples: Samples) -> Tensor:
        """The target's own features, averaged over the samples."""
        boxes = F.pad(samples.boxes[..., :2], (0, 2), value=TAPS * COARSE).view(-1, 1, 4)
        looks = pooled(samples.maps.flatten(0, 1).permute(0, 3, 1, 2), boxes, TAPS, COARSE)
        mean = (looks.view(*samples.weights.shape, TAPS**2, -1) * samples.weights[..., None, None]).sum(1)
        # `respond` convolves, so the filter is the look turned by half a circle.
        return self.first * mean.flip(1)

    def descend(self, filters: Tensor, samples: Samples, steps: int) -> list[Tensor]:
        """The filters after each step of steepest descent, whose length is the best if the loss is quadratic."""
        maps, weights, penalty = samples.maps, samples.weights[..., None, None], self.penalty.exp() ** 2
        goal, path = self.goal(distances(samples.boxes, maps.shape[2], COARSE)), [filters]
        scores = respond(maps, filters)
        for _ in range(steps):
            slopes, state = self.slopes(scores, goal)
            gradient = pull(maps, weights * slopes) + penalty * filters
            moved, size = respond(maps, gradient), gradient.square().sum((1, 2))
            bend = (weights * self.curvature(moved, state)).sum((1, 2, 3)) + penalty * size
            length = (self.pace.exp() * size / (bend + 1e-12)).view(-1, 1, 1)
            filters, scores = filters - length * gradient, scores - length[..., None] * moved
            path.append(filters)
        return path

    def loss(self, batch: Batch) -> Tensor:
        """The filter learns from the mark and, half of the time, another view; it is judged on the third."""
        maps, order = batch.views(self.encode(batch.features)), [0, *(1 + torch.randperm(2)).tolist()]
        maps, boxes, visible = (each[order].transpose(0, 1) for each in (maps, batch.boxes, batch.visible))
        weights = visible[:, :2] * F.pad((torch.rand(len(maps), 1) < 0.5).to(visible), (1, 0), value=1)
        samples = Samples(maps[:, :2].contiguous(), boxes[:, :2].contiguous(), F.normalize(weights, 1))
        path, away = self.descend(self.initial(samples), samples, TRAINED_STEPS), distances(boxes[:, 2:], 15, COARSE)
        errors = [self.error(respond(maps[:, 2:], filters), away, visible[:, 2]) for filters in path[::2]]
        return 0.2 * errors[0] + 0.3 * errors[1] + errors[2]

    @abstractmethod
    def goal(self, away: Tensor) -> Tensor:
        """What the online loss needs to know of each cell, given its distance from the target."""

    @abstractmethod
    def slopes(self, scores: Tensor, goal: Tensor) -> tuple[Tensor, Tensor]:
        """The online loss's derivative by each score, and what `curvature` needs."""

    @abstractmethod
    def curvature(self, moved: Tensor, state: Tensor) -> Tensor:
        """Each cell's share of its second derivative, when the scores change by `moved`."""

    @abstractmethod
    def error(self, scores: Tensor, away: Tensor, visible: Tensor) -> Tensor:
        """The loss in training."""

    def shown(self, scores: Tensor) -> Tensor:
        return scores


def _bell(away: Tensor) -> Tensor:
    return (-0.5 * (away / SPREAD) ** 2).exp()


class Hinge(Predictor):
    """DiMP: least squares on the target and a hinge on the background. The label, the boundary between the two and
    each cell's weight are learned functions of the distance from the target."""

    name = "hinge"
    KNOTS, GAP = 16, 5.0

    def __init__(self) -> None:
        super().__init__()
        away = torch.arange(self.KNOTS) * self.GAP
        self.curves = nn.Parameter(torch.stack([_bell(away), 3 * (2 - away / COARSE).tanh(), 1 + 0 * away], 1))

    def goal(self, away: Tensor) -> Tensor:
        knots = torch.arange(self.KNOTS, device=away.device)
        return (1 - ((away / self.GAP).clamp(max=self.KNOTS - 1)[..., None] - knots).abs()).relu() @ self.curves

    def slopes(self, scores: Tensor, goal: Tensor) -> tuple[Tensor, Tensor]:
        label, inside, weight = goal.unbind(-1)
        gain = torch.where(scores > 0, 1, inside.sigmoid())
        return gain * weight**2 * (gain * scores - label), gain * weight

    def curvature(self, moved: Tensor, state: Tensor) -> Tensor:
        return (state * moved).square()

    def error(self, scores: Tensor, away: Tensor, visible: Tensor) -> Tensor:
        label = _bell(away) * visible.view(-1, 1, 1, 1)
        return torch.where(label > 0.05, scores - label, scores.relu()).square().sum() / len(scores)


class Likelihood(Predictor):
    """PrDiMP: the scores are the logarithm of a density of the centre, fitted by KL divergence and Newton's step
    length. One more score, fixed at 0, stands for a target that is nowhere in the patch."""

    name = "likelihood"
    SHARPNESS, ROOT = 1.5, 0.2

    def goal(self, away: Tensor) -> Tensor:
        bell = _bell(self.SHARPNESS * away)
        return bell / (bell.sum((-2, -1), keepdim=True) + 1e-9)

    def slopes(self, scores: Tensor, goal: Tensor) -> tuple[Tensor, Tensor]:
        density = self._logarithms(scores)[..., :-1].exp().view_as(scores)
        return density - goal, density

    def curvature(self, moved: Tensor, state: Tensor) -> Tensor:
        return (state * moved * (moved - (state * moved).sum((-2, -1), keepdim=True))) + 0.002 * moved.square()

    def error(self, scores: Tensor, away: Tensor, visible: Tensor) -> Tensor:
        visible = visible.view(-1, 1, 1)
        truth = torch.cat([self.goal(away).flatten(-2) * visible, 1 - visible], -1)
        return F.kl_div(self._logarithms(scores), truth, reduction="batchmean")

    def shown(self, scores: Tensor) -> Tensor:
        """A root of the density, not normalised: the best of a poor lot should still score low."""
        return (self.ROOT * scores.clamp(max=40)).exp()

    @staticmethod
    def _logarithms(scores: Tensor) -> Tensor:
        return F.pad(scores.flatten(-2) - 4, (0, 1)).log_softmax(-1)


class SteepestDescent:
    """A predictor as a `Learner`."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor, self.encode = predictor, predictor.encode

    def begin(self, features: Features, boxes: Tensor, steps: int) -> None:
        samples = Samples(self.encode(features)[None], boxes[None], boxes.new_ones(1, len(boxes)) / len(boxes))
        self._filter = self._predictor.initial(samples)
        self.fit(samples, steps)

    def fit(self, samples: Samples, steps: int) -> None:
        self._filter = self._predictor.descend(self._filter, samples, steps)[-1]

    def scores(self, maps: Tensor) -> Tensor:
        return self._predictor.shown(respond(maps[None, None], self._filter)[0, 0])
