"""Look-alikes: whatever resembled the target while the target was elsewhere."""

from limpet.parts.appearance import Sighting
from limpet.parts.window import Window

KEPT, BETTER = 32, 0.1
"""How many standing ones are remembered, and by how much the target has to beat one whose place it takes."""


class Decoys:
    def __init__(self) -> None:
        self._standing: list[tuple[Window, float]] = []

    def note(self, sighting: Sighting) -> None:
        self._standing.append((sighting.window, sighting.confidence))

    def forget_within(self, area: Window) -> None:
        self._standing = [decoy for decoy in self._standing[-KEPT:] if not area.holds(*decoy[0][:2])]

    def include(self, sighting: Sighting) -> bool:
        bars = [best + BETTER for place, best in self._standing if sighting.window.holds(place.x, place.y)]
        return sighting.confidence < max(bars, default=0.0)
