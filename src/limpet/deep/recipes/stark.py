"""STARK."""

from dataclasses import dataclass

from limpet.core.frame import Frame
from limpet.deep.heads.boxes import likeness
from limpet.deep.heads.transformer import Transformer
from limpet.deep.recipes.base import DeepFollower
from limpet.parts.window import Guess, Window
from limpet.trackers.recipe import check_settings


@dataclass(kw_only=True)
class STARK(DeepFollower):
    """Yan et al. (ICCV 2021). A transformer relates the mark, a later template and the search patch. One head gives
    the box's corners, and another says whether the target is there, and so whether to renew the later template.

    It has two narrow encoder layers, and the decoder is one query's attention. Confidence also falls with the likeness
    of the box to the templates.
    """

    interval: int = 10
    """Frames on which the target is sure between renewals of the later template."""

    SURE = 0.9

    def __post_init__(self) -> None:
        super().__post_init__()
        check_settings(self, interval=(1, 1e6))

    def begin(self, frame: Frame, window: Window) -> None:
        self._head, (crop, features), self._sure = self.head(Transformer), self.look(frame, window), 0
        self._first = self._later = self._head.template(self._head.blend(features), self.box_in(crop, window)[None])

    def locate(self, frame: Frame, window: Window) -> Guess:
        self._crop, features = self.look(frame, window)
        self._maps = self._head.blend(features)
        boxes, logits, _ = self._head(self._maps, self._first, self._later)
        self._chance = 0.0 if features.blank else float(logits.sigmoid())
        alike = max(likeness(self._maps, boxes[0], template) for template in (self._first, self._later))
        return Guess(self.toward(window, self._crop, boxes[0], self._chance), self._chance * alike)

    def learn(self, frame: Frame, window: Window) -> None:
        self._sure += self._chance > self.SURE
        if self._sure >= self.interval:
            self._later, self._sure = self._head.template(self._maps, self.box_in(self._crop, window)[None]), 0
