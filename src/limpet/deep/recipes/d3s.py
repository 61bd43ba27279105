"""D3S: segmentation by matching, and location by a filter."""

from dataclasses import dataclass

from torch.nn import functional as F

from limpet.core.frame import Frame
from limpet.deep.backbone import FINE
from limpet.deep.heads.masks import Matching, inside
from limpet.deep.recipes.base import Segmenting
from limpet.deep.recipes.discriminative import DRNet
from limpet.parts.window import Guess, Window


@dataclass(kw_only=True)
class D3S(Segmenting, DRNet):
    """Lukežič et al. (CVPR 2020). Cells are matched to the mark's foreground and background, ATOM's filter says where
    the target is, and a decoder makes a mask of both. As in D3S2, a box head sets the search window's size."""

    GAIN = 1.8
    """From a score to a confidence."""

    def begin(self, frame: Frame, window: Window) -> None:
        super().begin(frame, window)
        self._matching, (crop, features) = self.head(Matching), self.look(frame, window)
        maps, box = self._matching.blend(features), self.box_in(crop, window)[None]
        # The box stands in for the foreground, until that has given a first mask.
        foreground = inside(box, maps.shape[-1], FINE)
        logits = self._matching(maps, features.picture, self._matching.model(maps, foreground), box)
        self._model = self._matching.model(maps, foreground * (0.2 + 0.8 * F.avg_pool2d(logits.sigmoid(), 5, 4, 2)))

    def locate(self, frame: Frame, window: Window) -> Guess:
        guess = super().locate(frame, window)
        maps, box = self._matching.blend(self.features), self.box_in(self.crop, guess.window)
        self.segmented(frame, self.crop, self._matching(maps, self.features.picture, self._model, box[None])[0], box)
        return guess
