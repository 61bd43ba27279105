"""Carrying a box over frames on which it only moves, at a tenth of the cost of a proper look."""

import numpy as np

from limpet.core.frame import Frame
from limpet.parts.lens import Lens
from limpet.parts.sparse_flow import flow, pyramid
from limpet.parts.window import Guess, Window

PATCH, TARGET, LEVELS = 48, 32, 2
"""The sides of a patch and of the target in it, in pixels; and the levels of its pyramid."""
CALM = 0.8
"""The confidence that a look needs to be carried on."""
CHANGE = 0.2
"""The nth frame after a look may fall short of a perfect correlation by this over n, and the first by half of it."""


class Glide:
    """Lucas-Kanade on the whole target, always from the last proper look, and for at most `frames` after it."""

    def __init__(self, frame: Frame, frames: int) -> None:
        self._lens, self._frames = Lens(frame, PATCH, (PATCH / TARGET,) * 2, 1), frames
        self._middle = np.full((1, 2), self._lens.middle)
        self._age, self._confidence = frames, 0.0

    def restart(self, frame: Frame, seen: Guess, held: bool) -> None:
        """Take note of a proper look."""
        self._age, self._confidence = 0 if held and seen.score > CALM else self._frames, seen.score
        if self._age < self._frames:
            self._remembered = pyramid(self._lens.take(frame, seen.window)[0], LEVELS, TARGET)

    def follow(self, frame: Frame, expected: Window) -> Guess | None:
        """The target near the expected window, with the last look's confidence; None if it is time for another."""
        self._age += 1
        if self._age > self._frames:
            return None
        seen = pyramid(self._lens.take(frame, expected)[0], LEVELS, TARGET)
        ends, correlations = flow(self._remembered, seen, self._middle, self._middle, TARGET)
        window = self._lens.window_at(expected, *ends[0].tolist())
        unchanged = correlations.item() > 1 - CHANGE / max(self._age, 2)
        return Guess(window, self._confidence) if unchanged and frame.holds(window.x, window.y) else None
