"""The tracker that users get unless they name another."""

from dataclasses import asdict, dataclass

from limpet.core.estimate import Estimate
from limpet.core.frame import Frame
from limpet.core.shapes import Box, Shape
from limpet.trackers.box import BoxTracker
from limpet.trackers.point import PointTracker
from limpet.trackers.recipe import Recipe


@dataclass(kw_only=True)
class Default(Recipe):
    """`BoxTracker` for a box and `PointTracker` for a point, with the settings of both."""

    learning_rate: float = BoxTracker.learning_rate
    """For boxes. More follows a changing look sooner, and learns an occluder sooner too."""
    threshold: float = BoxTracker.threshold
    """For boxes: the confidence under which the target is lost."""
    searches: int = BoxTracker.searches
    """For boxes: looks taken on each frame while it is lost. Each costs about as much as an average frame."""
    interval: int = BoxTracker.interval
    """For boxes: the most frames from one look by the network to the next. At 1, optical flow never stands in."""
    radius: float = PointTracker.radius
    """For points: of the narrowest window, in pixels; 0 chooses it from the picture."""

    def __post_init__(self) -> None:
        settings = asdict(self)
        self._for_points = PointTracker(radius=settings.pop("radius"))
        self._for_boxes = BoxTracker(**settings)

    def start(self, frame: Frame, shape: Shape) -> None:
        self._chosen: Recipe = self._for_boxes if isinstance(shape, Box) else self._for_points
        self._chosen.start(frame, shape)

    def step(self, frame: Frame) -> Estimate:
        return self._chosen.step(frame)
