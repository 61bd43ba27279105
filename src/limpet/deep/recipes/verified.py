"""MDNet, and the two long-term trackers that use its classifier as their verifier."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from limpet.core.estimate import Estimate
from limpet.core.frame import Frame
from limpet.core.shapes import Shape
from limpet.deep.crops import changed, overlaps
from limpet.deep.heads.domains import Domains, Verifier, drawn
from limpet.deep.recipes.base import DeepFollower, Trained
from limpet.deep.recipes.d3s import D3S
from limpet.deep.recipes.siamese import SiamRPN, nearness, voted
from limpet.parts.window import Guess, Window
from limpet.trackers.long_term import Detector, LongTermRecipe, Rule, ShortTerm, best_of

WIDE, PRIOR = 0.6, 4.0
"""The deviation of MDNet's first draw, in target sizes; and the logit that a box gains by being near."""
RESUME, JUMP, TEACH = 0.2, 0.35, 0.04
"""By how much these confidences of the `Rule` are above the threshold."""
PROMISING = 0.33
"""The confidence that earns a tile's candidate a second look."""
DOUBTED = 0.4
"""What is left of a tracker's confidence without the verifier: enough to go on, but not to resume."""
SOFTNESS = 2.0
"""A verifier's logits are divided by this to give confidences."""


@dataclass(kw_only=True)
class MDNet(DeepFollower):
    """Nam and Han (CVPR 2016). Boxes are drawn around the last one, and a classifier that is trained online with hard
    negatives picks among them. As in RT-MDNet, they are pooled from one map. A regression trims the box.

    The classifier has a direct linear path beside its shared layers, which in the paper are all of it.
    """

    threshold: float = 0.35
    size_rate: float = 0.3
    candidates: int = 384
    """Boxes drawn on each frame."""

    def begin(self, frame: Frame, window: Window) -> None:
        head, (crop, features) = self.head(Domains), self.look(frame, window)
        maps, box, self._random = head.blend(features), self.box_in(crop, window), torch.Generator().manual_seed(0)
        self._verifier = Verifier(head, maps, box)
        boxes = drawn(box, 400, 0.12, 0.12, self._random)
        wanted = torch.cat([(box[:2] - boxes[:, :2]) / boxes[:, 2:], (box[2:] / boxes[:, 2:]).log()], 1)
        examples = F.pad(head.pool(maps, boxes[None])[0], (0, 1), value=3)
        kernel = examples @ examples.T + 30 * torch.eye(len(boxes), device=box.device)
        self._regression = examples.T @ torch.linalg.solve(kernel, wanted)

    def locate(self, frame: Frame, window: Window) -> Guess:
        self._crop, features = self.look(frame, window)
        verifier, box = self._verifier, self.box_in(self._crop, window)
        self._maps = maps = verifier.head.blend(features)
        # Half are drawn widely, and the rest around the best of those.
        for shift in (WIDE, 0.12):
            boxes = torch.cat([box[None], drawn(box, self.candidates // 2, shift, 0.04, self._random)])
            scores = verifier.scores(maps, boxes)
            best = (scores + PRIOR * nearness(boxes)).topk(5).indices
            box = boxes[best[0]]
        trims = F.pad(verifier.head.pool(maps, boxes[best][None])[0], (0, 1), value=3) @ self._regression
        chance = float((scores[best].mean() / SOFTNESS).sigmoid())
        if chance < 0.5:
            verifier.recover()
        self._trimmed = self.toward(window, self._crop, changed(boxes[best], trims).mean(0))
        return Guess(self.toward(window, self._crop, boxes[best].mean(0)), chance)

    def answer(self, guess: Guess, held: bool) -> Estimate:
        """The trimmed box is only reported: fed back, the regression's errors would add up."""
        return super().answer(Guess(self._trimmed, guess.score) if held else guess, held)

    def learn(self, frame: Frame, window: Window) -> None:
        self._verifier.learn(self._maps, self.box_in(self._crop, window))


class Verified:
    """The detector of both: a tracker is run on tiles of the picture, and the verifier judges what it finds.

    `short` locates, and leaves its patch in `tracker`.
    """

    reach = 1.4, 1.4

    def __init__(self, short: ShortTerm, tracker: SiamRPN | D3S, frame: Frame, window: Window, tiles: int) -> None:
        self._short, self._tracker, self._tiles, self._head = short, tracker, tiles, tracker.head(Domains)
        tracker.locate(frame, window)
        self._verifier = Verifier(self._head, self._maps(), tracker.box_in(tracker.crop, window))

    def chances(self, boxes: Tensor) -> Tensor:
        """For boxes in the tracker's latest patch."""
        return (self._verifier.scores(self._maps(), boxes) / (2 * SOFTNESS) + 0.5).sigmoid()

    def judge(self, frame: Frame, guess: Guess) -> float:
        verdict = float(self.chances(self._tracker.box_in(self._tracker.crop, guess.window)[None]))
        return (DOUBTED + (1 - DOUBTED) * verdict) * min(max(guess.score, 0) * self._tracker.GAIN, 1)

    def search(self, frame: Frame, places: Iterator[Window]) -> Guess | None:
        best = best_of(self._judged(frame, place) for place in itertools.islice(places, self._tiles))
        return best and self._judged(frame, best.window) if best and best.score > PROMISING else None

    def learn(self, frame: Frame, window: Window) -> None:
        self._verifier.learn(self._maps(), self._tracker.box_in(self._tracker.crop, window))

    def _judged(self, frame: Frame, window: Window) -> Guess:
        guess = self._short.locate(frame, window)
        return Guess(guess.window, self.judge(frame, guess))

    def _maps(self) -> Tensor:
        return self._head.blend(self._tracker.features)


@dataclass(kw_only=True)
class VerifiedLongTerm(Trained, LongTermRecipe):
    tiles: int = 2
    """Searched on each frame while the target is lost. Each costs about as much as a normal frame."""

    def rule(self) -> Rule:
        return Rule(*(min(self.threshold + more, 1) for more in (0, RESUME, JUMP, TEACH)))


@dataclass(kw_only=True)
class MBMD(VerifiedLongTerm):
    """Zhang et al. (2018). A Siamese network proposes boxes, and a verifier like MDNet picks among them. When none
    passes, a window slides over the picture, here a few places on each frame."""

    threshold: float = 0.45

    def compose(self, frame: Frame, window: Window) -> tuple[ShortTerm, Detector, Rule]:
        self._proposer = SiamRPN(device=self.device, weights=self.weights).begun(frame, window)
        self._detector = Verified(self, self._proposer, frame, window, self.tiles)
        return self, self._detector, self.rule()

    def locate(self, frame: Frame, window: Window) -> Guess:
        chances, boxes, worth = self._proposer.propose(frame, window)
        picks = []
        for _ in range(4):  # the best of each cluster
            picks.append(int(worth.argmax()))
            worth = worth * (overlaps(boxes, boxes[picks[-1]]) < 0.3)
        choices = torch.stack([voted(boxes, chances, boxes[pick]) for pick in picks])
        best = int((self._detector.chances(choices) * (chances[picks] + 0.1) * (1 + nearness(choices))).argmax())
        chance = float(chances[picks[best]])
        return Guess(self._proposer.toward(window, self._proposer.crop, choices[best], chance), chance)

    def learn(self, frame: Frame, window: Window) -> None:
        pass


@dataclass(kw_only=True)
class D3SLongTerm(VerifiedLongTerm):
    """D3S, with a verifier like MDNet. When the target is lost, D3S's own filter searches the picture, a few tiles on
    each frame."""

    def compose(self, frame: Frame, window: Window) -> tuple[ShortTerm, Detector, Rule]:
        self._short = D3S(device=self.device, weights=self.weights).begun(frame, window)
        return self._short, Verified(self._short, self._short, frame, window, self.tiles), self.rule()

    def marked(self, frame: Frame, shape: Shape) -> Estimate:
        return self._short.marked(frame, shape)

    def answer(self, guess: Guess, held: bool) -> Estimate:
        return self._short.with_mask(super().answer(guess, held))
