"""What every tracker is."""

from typing import Protocol

from limpet.core.estimate import Estimate
from limpet.core.frame import Array, Frame
from limpet.core.shapes import Shape


class Tracker(Protocol):
    """Follows one target. It is causal, and keeps no reference to a frame, whose array may be filled again."""

    def init(self, frame: Frame | Array, shape: Shape) -> Estimate | None:
        """Forget everything and start on `shape`. One that knows more than the mark, such as a mask, returns that."""

    def update(self, frame: Frame | Array) -> Estimate:
        """Find the target in the next frame."""
