"""Masks by SAM 2.1."""

from dataclasses import dataclass, replace

import torch

from limpet.core.errors import LimpetError
from limpet.core.estimate import Estimate, Status
from limpet.core.frame import Frame
from limpet.core.masks import Mask
from limpet.core.shapes import Box, Point, Shape
from limpet.deep.crops import Crop
from limpet.deep.devices import device_named
from limpet.deep.segmenter import BOTTOM_RIGHT, CLICK, TOP_LEFT, Segment, Segmenter
from limpet.parts.silhouette import box_of
from limpet.parts.window import Window
from limpet.trackers.recipe import Recipe, check_settings

VIEW = 2.4
"""The side of a crop, in the target's mean sides."""
WIDENING, SETTLING = 1.25, 0.3
"""How a crop grows on each frame without the target; and the share of the way to its proper size that it goes."""


class Sight:
    """SAM on a crop that moves with one target."""

    def __init__(self, side: int, device: torch.device) -> None:
        self._side, self._device, self._segmenter = side, device, Segmenter(side, device)

    def prompt(self, frame: Frame, around: Window, shape: Shape) -> Mask:
        self._reach = _reach(around)
        crop = self._crop(frame, around)
        points = (
            [shape]
            if isinstance(shape, Point)
            else [shape[:2], (shape.x + shape.width - 1, shape.y + shape.height - 1)]
        )
        places = [
            ((x - crop.x) / crop.across + self._side / 2, (y - crop.y) / crop.down + self._side / 2) for x, y in points
        ]
        kinds = [CLICK] if isinstance(shape, Point) else [TOP_LEFT, BOTTOM_RIGHT]
        return self._mask(frame, crop, self._segmenter.prompt(crop.cut(frame, self._device), places, kinds))

    def follow(self, frame: Frame, around: Window) -> tuple[Mask, float]:
        """The target near a window, and the probability that it is there."""
        self._reach += SETTLING * (_reach(around) - self._reach)
        crop = self._crop(frame, around)
        found = self._segmenter.follow(crop.cut(frame, self._device))
        return self._mask(frame, crop, found), found.presence

    def _crop(self, frame: Frame, around: Window) -> Crop:
        """No larger than the picture, and as far inside it as it can be."""
        across, down = min(self._reach / frame.pixel_aspect, frame.width), min(self._reach, frame.height)
        x = min(max(around.x, (across - 1) / 2), frame.width - (across + 1) / 2)
        y = min(max(around.y, (down - 1) / 2), frame.height - (down + 1) / 2)
        return Crop(x, y, across / self._side, down / self._side, self._side)

    @staticmethod
    def _mask(frame: Frame, crop: Crop, found: Segment) -> Mask:
        logits = torch.nn.functional.interpolate(found.logits[None, None], crop.side, mode="bilinear")[0, 0]
        return crop.mask_of(logits, frame.width, frame.height)


def _reach(window: Window) -> float:
    width = window.width * window.pixel_aspect
    return max(VIEW * (width * window.height) ** 0.5, 1.5 * width, 1.5 * window.height, 48)


def _side_for(window: Window) -> int:
    return min(max(128 * round(1.7 * _reach(window) / 128), 384), 768)


@dataclass(kw_only=True)
class SAM2(Recipe):
    """Ravi et al. (2024): the tiny SAM 2.1, with its authors' weights. A click or a box picks a thing, and each
    estimate is that thing's mask and the box around it.

    It sees a crop around the target in place of the whole picture, and widens that while the target is lost.
    """

    side: int = 0
    """The crop's pixels, a multiple of 32 up to 1024. More is finer and slower; 0 takes 384 to 768 by the mark."""
    threshold: float = 0.5
    """The confidence under which the target is lost."""
    device: str = "auto"
    """cpu, cuda, cuda:N or mps; auto takes the best that is present."""

    def __post_init__(self) -> None:
        check_settings(self, side=(0, 1024), threshold=(0, 1))
        if self.side % 32 or 0 < self.side < 128:
            raise LimpetError(f"The setting side must be a multiple of 32 from 128, not {self.side}.")
        self._device = device_named(self.device)

    def start(self, frame: Frame, shape: Shape) -> None:
        self._window = Window.on(shape, frame.pixel_aspect, max(frame.width, frame.height))
        # A click says nothing of size, so the whole picture is looked at first.
        for _ in range(1 if isinstance(shape, Box) else 2):
            self._sight = Sight(self.side or _side_for(self._window), self._device)
            self._first = self._sight.prompt(frame, self._window, shape)
            if isinstance(shape, Point) and self._first.width:
                self._window = box_of(self._first, self._window)
        self._around = self._window

    def marked(self, frame: Frame, shape: Shape) -> Estimate:
        return replace(self._window.estimate(1.0, Status.MARKED), mask=self._first.whole(frame.width, frame.height))

    def step(self, frame: Frame) -> Estimate:
        mask, presence = self._sight.follow(frame, self._around)
        if not mask.width or presence < self.threshold:
            self._around = self._around.reshaped(WIDENING, WIDENING).kept_in(frame.width, frame.height)
            return self._window.estimate(presence * bool(mask.width), Status.LOST)
        self._around = self._window = box_of(mask, self._window)
        return replace(self._window.estimate(presence), mask=mask.whole(frame.width, frame.height))
