"""What the deep recipes share."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from torch import Tensor

from limpet.core.errors import LimpetError
from limpet.core.estimate import Estimate, Status
from limpet.core.frame import Frame
from limpet.core.shapes import Box, Shape
from limpet.deep.backbone import Features, features_of
from limpet.deep.crops import Crop
from limpet.deep.devices import device_named
from limpet.deep.heads.head import Kind, load_head
from limpet.deep.heads.masks import inside
from limpet.parts.silhouette import box_of
from limpet.parts.window import Guess, Window
from limpet.trackers.follower import Follower, Windowed

LEAST, MOST = 0.2, 8.0
"""A window's sides stay within these multiples of the marked ones."""


@dataclass(kw_only=True)
class Trained(Windowed):
    """A method with heads that are trained here."""

    device: str = "auto"
    """cpu, cuda, cuda:N or mps; auto takes the best that is present."""
    weights: str = ""
    """A folder from `limpet train`, whose heads take the place of the shipped ones."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._device = device_named(self.device)
        if self.weights and not any(Path(self.weights).expanduser().glob("*.safetensors")):
            raise LimpetError(f"The setting weights must be a folder from limpet train; {self.weights} has no heads.")


@dataclass(kw_only=True)
class DeepFollower(Trained, Follower):
    """While the target is lost, it is sought where it was last held."""

    size_rate: float = 0.4
    """The share of each measured change of size that is taken."""

    def begun(self, frame: Frame, window: Window) -> Self:
        """As a part of another tracker, which calls `locate` and `learn`."""
        self._point, self._marked = False, window
        self.begin(frame, window)
        return self

    def head(self, kind: type[Kind]) -> Kind:
        return load_head(kind, self.weights, self._device)

    def look(self, frame: Frame, window: Window) -> tuple[Crop, Features]:
        crop = Crop.around(window)
        return crop, features_of(crop.cut(frame, self._device))

    def box_in(self, crop: Crop, window: Window) -> Tensor:
        return crop.box_of(window).to(self._device)

    def toward(self, window: Window, crop: Crop, box: Tensor, trust: float = 1.0) -> Window:
        """At a box's centre, and a share of the way to its size. A point's window keeps its size."""
        found, rate = crop.window_of(box, window), self.size_rate * trust * (not self._point)
        width, height = (
            min(max(old * (new / old) ** rate, LEAST * marked), MOST * marked)
            for old, new, marked in zip(window[2:4], found[2:4], self._marked[2:4], strict=True)
        )
        return found._replace(width=width, height=height)

    def window_on(self, frame: Frame, shape: Shape) -> Window:
        self._marked = super().window_on(frame, shape)
        return self._marked

    def step(self, frame: Frame) -> Estimate:
        last, estimate = self._last, super().step(frame)
        if estimate.status == Status.LOST:
            self._last = last
        return estimate


@dataclass(kw_only=True)
class Segmenting(DeepFollower):
    """Its estimates have a mask, and the turned box around that. The window that it searches from stays upright."""

    SLACK, AGREED = 26, 0.45
    """Patch pixels by which a mask may exceed the located box; and the overlap with that box which its own needs."""

    def segmented(self, frame: Frame, crop: Crop, logits: Tensor, box: Tensor) -> None:
        """`logits` are at half the patch's size."""
        near = inside(box + box.new_tensor([0, 0, self.SLACK, self.SLACK]), len(logits), 2)
        self._segment = crop, logits.where(near > 0, -1), (frame.width, frame.height)

    def marked(self, frame: Frame, shape: Shape) -> Estimate:
        self._angle, (crop, logits, size) = 0.0, self._segment
        mask = crop.mask_of(logits, *size).whole(*size) if isinstance(shape, Box) else None
        return replace(Estimate.marked(shape, frame.pixel_aspect), mask=mask)

    def answer(self, guess: Guess, held: bool) -> Estimate:
        return self.with_mask(super().answer(guess, held))

    def with_mask(self, estimate: Estimate) -> Estimate:
        if estimate.status == Status.LOST or not estimate.width:
            return estimate
        crop, logits, size = self._segment
        mask = crop.mask_of(logits, *size)
        located = Window(estimate.x, estimate.y, estimate.width, estimate.height, self._angle, estimate.pixel_aspect)
        if mask.width and located.overlap(Window.on(Box(*mask[:4]))) > self.AGREED:
            estimate = box_of(mask, located).estimate(estimate.confidence)
            self._angle = estimate.angle
        return replace(estimate, mask=mask.whole(*size))
