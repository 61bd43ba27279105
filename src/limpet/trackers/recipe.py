"""What all recipes share: the checks on their input."""

from abc import ABC, abstractmethod

from limpet.core.errors import LimpetError
from limpet.core.estimate import Estimate
from limpet.core.frame import Array, Frame
from limpet.core.shapes import Shape, as_shape


class Recipe(ABC):
    """A `Tracker` whose `start` and `step` get only Frames and valid shapes. Its dataclass fields are its settings."""

    _started = False

    def init(self, frame: Frame | Array, shape: Shape) -> Estimate | None:
        frame, shape = Frame.of(frame), as_shape(shape)
        shape.check(frame.width, frame.height)
        self.start(frame, shape)
        self._started = True
        return self.marked(frame, shape)

    def marked(self, frame: Frame, shape: Shape) -> Estimate | None:
        """What `start` has found on the marked frame, if that is more than the mark."""
        return None

    def update(self, frame: Frame | Array) -> Estimate:
        if not self._started:
            raise LimpetError("The tracker has no target yet; call init(frame, box_or_point) before update.")
        return self.step(Frame.of(frame))

    @abstractmethod
    def start(self, frame: Frame, shape: Shape) -> None: ...

    @abstractmethod
    def step(self, frame: Frame) -> Estimate: ...


def check_settings(tracker: object, **allowed: tuple[float, float] | list[str]) -> None:
    """Refuse a setting that is outside its range, which includes both ends, or is not among its choices."""
    for name, values in allowed.items():
        value = getattr(tracker, name)
        if not (value in values if isinstance(values, list) else values[0] <= value <= values[1]):
            wanted = f"one of {', '.join(values)}" if isinstance(values, list) else "from {:g} to {:g}".format(*values)
            raise LimpetError(f"The setting {name} must be {wanted}, not {value!r}.")
