"""MDNet's shared layers, and the one verifier that is made of them."""

import copy
from collections import deque

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from limpet.deep.backbone import FINE
from limpet.deep.crops import changed, overlaps, pooled
from limpet.deep.heads.head import Batch, Blend, Head, weighted_mean

BINS, WIDTH = 4, 96
DEEP, BIAS = 0.1, 12.0
"""The weight of the shared layers beside a direct linear one; and how far under 0 the logit of the unknown is. Alone,
those layers give a high score to an occluder that they have never seen."""
PACE, FIRST, LATER = 0.01, 60, 10
"""The learning rate; and the steps on the mark, and on a later lesson."""
RIM = torch.tensor([1, 1, 1.25, 1.25])


def drawn(boxes: Tensor, count: int, shift: float, zoom: float, random: torch.Generator | None = None) -> Tensor:
    """(..., count, 4): Gaussian draws around each box, with these deviations in mean sides and in the log of size."""
    noise = torch.randn(*boxes.shape[:-1], count, 5, generator=random).to(boxes.device)
    sizes = zoom * (noise[..., 2:3] + 0.35 * noise[..., 3:])
    boxes = boxes[..., None, :]
    shifts = shift * noise[..., :2] * boxes[..., 2:].prod(-1, keepdim=True).sqrt() / boxes[..., 2:]
    return changed(boxes, torch.cat([shifts, sizes], -1))


class Domains(Head):
    """Every episode is a domain with a last layer of its own. Here that layer is not stored but solved for, by ridge
    regression on the mark's view, so there can be thousands."""

    name, steps = "domains", 1000

    def __init__(self) -> None:
        super().__init__()
        self.blend, self.shared = Blend(32, 64), nn.Linear(96 * BINS**2, WIDTH)

    def pool(self, maps: Tensor, boxes: Tensor) -> Tensor:
        return 3 * pooled(maps, boxes * RIM.to(boxes.device), BINS, FINE).flatten(2)

    def loss(self, batch: Batch) -> Tensor:
        count = 2 * batch.seen.shape[1]
        maps, truth = self.blend(batch.features.pick(slice(count))), batch.boxes[:2].flatten(0, 1)
        boxes = torch.cat([drawn(truth, 10, 0.05, 0.05), drawn(truth, 14, 0.3, 0.4), drawn(truth, 16, 0.9, 0.2)], 1)
        fit = overlaps(boxes, truth[:, None]) * batch.visible[:2].reshape(-1, 1)
        hidden, labels = F.pad(self.shared(self.pool(maps, boxes)).relu(), (0, 1), value=1), (fit > 0.6).float()
        (marked, later), (known, wanted) = hidden.chunk(2), labels.chunk(2)
        kernel = marked @ marked.mT + 3 * torch.eye(boxes.shape[1], device=boxes.device)
        logits = later @ marked.mT @ torch.linalg.solve(kernel, 8 * known[..., None] - 4)
        errors = F.binary_cross_entropy_with_logits(logits[..., 0], wanted, reduction="none")
        return weighted_mean(errors, ((fit - 0.6).abs() > 0.1).float().chunk(2)[1])


class Verifier:
    """Tells boxes of one target from all others. It learns from the mark, then now and then from the last hundred sure
    frames and, after a failure, from the last twenty; always against the hardest of the negatives."""

    LONG, SHORT, EVERY = 100, 20, 10

    def __init__(self, head: Domains, maps: Tensor, box: Tensor) -> None:
        self.head, self._random, self._lessons = head, torch.Generator().manual_seed(0), 0
        self._shared = copy.deepcopy(head.shared).requires_grad_(True)
        self._own = torch.zeros(WIDTH, device=box.device, requires_grad=True)
        self._direct = torch.zeros(head.shared.in_features, device=box.device, requires_grad=True)
        self._optimiser = torch.optim.SGD(
            [self._own, self._direct, *self._shared.parameters()], PACE, 0.9, weight_decay=5e-4
        )
        self._marked = self._examples(maps, box, 5)
        self._rights: deque[Tensor] = deque(maxlen=self.LONG)
        self._wrongs: deque[Tensor] = deque(maxlen=self.SHORT)
        self._train(self.LONG, FIRST)

    def scores(self, maps: Tensor, boxes: Tensor) -> Tensor:
        """A logit for each box."""
        with torch.no_grad():
            return self._logits(self.head.pool(maps, boxes[None])[0])

    def learn(self, maps: Tensor, box: Tensor) -> None:
        right, wrong = self._examples(maps, box, 1)
        self._rights.append(right)
        self._wrongs.append(wrong)
        self._lessons += 1
        if self._lessons % self.EVERY == 0 or self._lessons in (2, 4, 7):
            self._train(self.LONG, LATER)

    def recover(self) -> None:
        self._train(self.SHORT, 3)

    def _examples(self, maps: Tensor, box: Tensor, times: int) -> tuple[Tensor, Tensor]:
        kinds = ((16, 0.05, 0.05), (24, 0.25, 0.45), (56, 0.8, 0.2))
        boxes = torch.cat([drawn(box, times * count, shift, zoom, self._random) for count, shift, zoom in kinds])
        fit, examples = overlaps(boxes, box), self.head.pool(maps, boxes[None])[0]
        return examples[fit > 0.7], examples[fit < 0.45]

    def _logits(self, examples: Tensor) -> Tensor:
        return DEEP * self._shared(examples).relu() @ self._own + examples @ self._direct - BIAS

    def _train(self, frames: int, steps: int) -> None:
        rights = torch.cat([self._marked[0], *list(self._rights)[-frames:]])
        wrongs = torch.cat([self._marked[1], *self._wrongs])
        for _ in range(steps):
            right, wrong = (
                each[torch.randint(len(each), (count,), generator=self._random)]
                for each, count in ((rights, 32), (wrongs, 256))
            )
            with torch.no_grad():
                hardest = wrong[self._logits(wrong).topk(64).indices]
            with torch.enable_grad():
                loss = F.softplus(-self._logits(right)).mean() + F.softplus(self._logits(hardest)).mean()
                self._optimiser.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
            self._optimiser.step()
