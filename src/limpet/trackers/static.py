"""The tracker that never moves."""

from dataclasses import dataclass, replace

from limpet.core.estimate import Estimate, Status
from limpet.core.frame import Frame
from limpet.core.shapes import Shape
from limpet.trackers.recipe import Recipe


@dataclass(kw_only=True)
class Static(Recipe):
    """Reports the mark on every frame: the zero-effort baseline that any method has to beat."""

    def start(self, frame: Frame, shape: Shape) -> None:
        self._estimate = replace(Estimate.marked(shape, frame.pixel_aspect), status=Status.TRACKED)

    def step(self, frame: Frame) -> Estimate:
        return self._estimate
