"""SiamFC, SiamRPN and SiamMask-E: the mark's features are correlated with each frame's, and nothing is learned."""

from dataclasses import dataclass

import torch
from torch import Tensor

from limpet.core.frame import Frame
from limpet.deep.backbone import FINE, features_of
from limpet.deep.crops import TARGET, Crop, overlaps
from limpet.deep.heads.boxes import likeness
from limpet.deep.heads.siamese import Embedding, Proposals
from limpet.deep.recipes.base import DeepFollower, Segmenting
from limpet.parts.peaks import find_peak
from limpet.parts.window import Guess, Window

SWELL = 3.0
"""In training, a changed look comes with bending, which adds so many pixels to a box. Real ones would keep growing."""


def nearness(boxes: Tensor) -> Tensor:
    """A cosine window: 1 in the middle of a patch, and 0 two target sizes away."""
    return (boxes[..., :2] / (2 * TARGET)).clamp(-1, 1).mul(torch.pi / 2).cos().square().prod(-1)


@dataclass(kw_only=True)
class SiamFC(DeepFollower):
    """Bertinetto et al. (ECCV workshops 2016). The cross-correlation of two embeddings, at three scales."""

    size_rate: float = 0.6
    influence: float = 0.3
    """Of the cosine window, which favours small steps."""

    SCALES, SIDE, PENALTY = (1.0, 0.95, 1.053), 193, 0.004

    def begin(self, frame: Frame, window: Window) -> None:
        self._head = self.head(Embedding)
        self._template = self._head.template(self._head.blend(self.look(frame, window)[1]))

    def scores(self, frame: Frame, crops: list[Crop]) -> Tensor:
        """(crops, cells, cells), scaled so that a perfect match is about 1 and the background near 0."""
        features = features_of(torch.cat([crop.cut(frame, self._device) for crop in crops]))
        return self._head(self._head.blend(features), self._template.expand(len(crops), -1, -1, -1)).cpu() / 20 + 0.3

    def peak(self, scores: Tensor, crop: Crop, window: Window, influence: float) -> Guess:
        places = (torch.arange(len(scores)) - len(scores) // 2) * FINE
        prior = 1 - influence + influence * nearness(torch.cartesian_prod(places, places)).view_as(scores)
        x, y, height = find_peak(scores.contiguous().numpy(), prior.numpy())
        box = torch.tensor([FINE * (x - len(scores) // 2), FINE * (y - len(scores) // 2), 1, 1])
        return Guess(window.at(*crop.window_of(box, window)[:2]), height)

    def locate(self, frame: Frame, window: Window) -> Guess:
        windows = [window.reshaped(scale, scale) for scale in self.SCALES]
        crops = [Crop.around(each, side=self.SIDE) for each in windows]
        guesses = [
            self.peak(*each, self.influence) for each in zip(self.scores(frame, crops), crops, windows, strict=True)
        ]
        best = max(guesses, key=lambda guess: guess.score * (1 - self.PENALTY * (guess is not guesses[0])))
        return Guess(self.toward(window, crops[0], crops[0].box_of(best.window)), best.score)

    def learn(self, frame: Frame, window: Window) -> None:
        pass


@dataclass(kw_only=True)
class SiamRPN(DeepFollower):
    """Li et al. (CVPR 2018). Anchors are classified and regressed on correlated features. The correlation is of each
    cell of the template with each of the search patch, where the paper slides the whole template."""

    size_rate: float = 0.15
    influence: float = 0.4
    """Of the cosine window, which favours small steps."""

    PENALTY, GAIN = 0.25, 1.0
    """For a change of size or aspect; and from a score to a confidence."""

    def begin(self, frame: Frame, window: Window) -> None:
        self._head, (crop, features) = self.head(Proposals), self.look(frame, window)
        self._template = self._head.template(self._head.blend(features), self.box_in(crop, window)[None])

    def propose(self, frame: Frame, window: Window) -> tuple[Tensor, Tensor, Tensor]:
        """Every anchor's probability and box, and its worth after the penalties for surprise."""
        self.crop, self.features = self.look(frame, window)
        self._maps = self._head.blend(self.features)
        logits, boxes, self._hidden = self._head(self._maps, self._template)
        chances = logits[0].sigmoid() * (not self.features.blank)
        boxes = boxes[0] - boxes.new_tensor([0, 0, SWELL, SWELL]).minimum(boxes[0].abs() / 2)
        change = (boxes[:, 2:] / self.box_in(self.crop, window)[2:]).log().abs().sum(1)
        worth = chances * (-self.PENALTY * change).exp()
        return chances, boxes, worth.lerp(nearness(boxes), self.influence)

    def locate(self, frame: Frame, window: Window) -> Guess:
        chances, boxes, worth = self.propose(frame, window)
        best = int(worth.argmax())
        self._box = voted(boxes, chances, boxes[best])
        chance = float(chances[best])
        # The anchors' scores alone are high for any thing of the target's kind.
        score = chance**0.5 * likeness(self._maps, self._box, self._template.bins)
        return Guess(self.toward(window, self.crop, self._box, chance), score)

    def learn(self, frame: Frame, window: Window) -> None:
        pass


def voted(boxes: Tensor, chances: Tensor, best: Tensor) -> Tensor:
    """The mean of the boxes that say much the same as the best, by their chances."""
    weights = (chances**2 + 1e-12) * (overlaps(boxes, best) > 0.7)
    return weights @ boxes / weights.sum()


@dataclass(kw_only=True)
class SiamMaskE(Segmenting, SiamRPN):
    """Chen and Tsotsos (2019). SiamRPN with a mask branch (Wang et al., CVPR 2019), and a turned box from the mask: an
    ellipse gives its angle, and its sides are then drawn in. The mask is of the whole patch, not of one anchor's."""

    def locate(self, frame: Frame, window: Window) -> Guess:
        guess = super().locate(frame, window)
        self.segmented(frame, self.crop, self._head.decoder(self._hidden, self.features.picture)[0], self._box)
        return guess
