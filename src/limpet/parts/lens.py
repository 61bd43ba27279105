"""Square patches in which the target always has the same place and size, and white is 1 for any pixel type."""

import numpy as np

from limpet.core.frame import Array, Frame, display_levels
from limpet.parts.sampling import sample
from limpet.parts.window import Window


class Lens:
    """A patch of `side` pixels covers `span` target sizes across and down. It has 3 `channels`, or 1 of brightness."""

    def __init__(self, frame: Frame, side: int, span: tuple[float, float], channels: int = 3) -> None:
        self.side, self.middle = side, (side - 1) / 2
        self.target = side / span[0], side / span[1]
        """The target's width and height in the patch."""
        self._shape = channels, side, side
        whole = Window(frame.width / 2, frame.height / 2, frame.width, frame.height).matrix((24, 24), 11.5)
        black, white = display_levels(sample(frame, whole, np.empty((3, 24, 24), np.float32)))
        self._level, self._gain = black, 1 / (white - black)

    def take(self, frame: Frame, window: Window) -> Array:
        """(channels, side, side)."""
        matrix = window.matrix(self.target, self.middle)
        return sample(frame, matrix, np.empty(self._shape, np.float32), level=self._level, gain=self._gain)

    def window_at(self, window: Window, column: float, row: float) -> Window:
        """The window of a patch, moved to a place in that patch."""
        return window.moved((column - self.middle) / self.target[0], (row - self.middle) / self.target[1])

    def place_of(self, window: Window, other: Window) -> tuple[float, float]:
        """The column and row of another window's centre, in the patch of `window`."""
        across, down = window.offset_of(other.x, other.y)
        return self.middle + across * self.target[0], self.middle + down * self.target[1]
