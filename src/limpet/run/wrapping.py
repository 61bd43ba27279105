"""Any short-term tracker, made long-term."""

from dataclasses import dataclass
from typing import Any

from limpet.core.errors import LimpetError
from limpet.core.estimate import Estimate, Status
from limpet.core.frame import Frame
from limpet.core.shapes import Box
from limpet.parts.anchor import Anchor
from limpet.parts.appearance import Appearance
from limpet.parts.finder import Finder
from limpet.parts.window import Guess, Window
from limpet.run.registry import TRACKERS, create
from limpet.trackers.box import BoxTracker, Keeper
from limpet.trackers.foreign import Adapter, fitted
from limpet.trackers.long_term import Detector, LongTermRecipe, Rule, ShortTerm

AGREED = 0.4
"""The overlap with what the detector sees under which the tracker is started again."""


@dataclass(kw_only=True)
class LongTerm(LongTermRecipe):
    """The tracker gives the boxes. The default tracker's memory judges each, searches when the target is gone, and
    starts the tracker again where it is found or when it has slipped."""

    tracker: Any = "kcf"
    """One of limpet's by name; in Python, also any object with `init` and `update`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.tracker, str) and self.tracker not in TRACKERS:
            raise LimpetError(f"The setting tracker must be one of {', '.join(TRACKERS)}, not {self.tracker!r}.")

    def compose(self, frame: Frame, window: Window) -> tuple[ShortTerm, Detector, Rule]:
        appearance = Appearance(frame, window)
        keeper = Keeper(appearance, Anchor(frame, window), window, BoxTracker.learning_rate, self.threshold)
        guest = Adapter.of(create(self.tracker) if isinstance(self.tracker, str) else self.tracker)
        self._escort = _Escort(guest, keeper)
        self._escort.restart(frame, window)
        return self._escort, Finder(appearance, frame, window, BoxTracker.searches), keeper.rule

    def step(self, frame: Frame) -> Estimate:
        self._escort.advance(frame)
        return super().step(frame)


class _Escort:
    def __init__(self, guest: Adapter, keeper: Keeper) -> None:
        self._guest, self._keeper, self._running = guest, keeper, False
        self._answer: Window | None = None

    def restart(self, frame: Frame, window: Window) -> None:
        box = Box.around(*window[:4])
        self._guest.init(self._guest.prepare(frame), fitted(box, frame.width, frame.height))
        self._running = True

    def advance(self, frame: Frame) -> None:
        """The tracker sees each frame once, and none while the target is lost."""
        seen = self._guest.update(self._guest.prepare(frame)) if self._running else None
        held = seen and seen.status != Status.LOST and min(seen.width, seen.height) > 0
        self._answer = (
            Window(seen.x, seen.y, seen.width, seen.height, seen.angle, frame.pixel_aspect) if seen and held else None
        )
        self._running = False

    def locate(self, frame: Frame, window: Window) -> Guess:
        seen = self._keeper.locate(frame, window)
        self._agreed = self._answer and self._answer.overlap(seen.window) > AGREED
        return seen

    def learn(self, frame: Frame, window: Window) -> Window:
        window, self._running = self._keeper.learn(frame, window), True
        if self._agreed and self._answer:
            return self._answer
        self.restart(frame, window)
        return window
