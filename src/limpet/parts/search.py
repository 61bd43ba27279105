"""Where to look for a lost target: a few places on each frame, the near ones first and most often."""

import itertools
import math
from collections.abc import Iterator

from limpet.parts.window import Window

SCALES = (1.0, 1.0, 0.75, 1.0, 1.33)


def sweep(last: Window, width: int, height: int, reach: tuple[float, float]) -> Iterator[Window]:
    """Windows that tile a picture of this size, for ever. `reach` is how far each one sees, in target sizes.

    Sweeps of the neighbourhood of `last` alternate with ever wider ones. Later ones try other sizes, or stand upright.
    """
    rings = 1
    for turn in itertools.count():
        scale = SCALES[turn % len(SCALES)]
        window = last.reshaped(scale, scale, -last.angle * (turn % 4 == 3))
        steps = 2 * reach[0] * window.width, 2 * reach[1] * window.height
        step_x, step_y = steps if abs(math.sin(math.radians(window.angle))) < 0.4 else (min(steps),) * 2
        for ring in range(rings + 1):
            places = [(last.x + i * step_x, last.y + j * step_y) for i, j in _ring(ring)]
            for x, y in places if ring or turn else ():
                if -step_x / 2 < x < width + step_x / 2 and -step_y / 2 < y < height + step_y / 2:
                    yield window.at(min(max(x, 0), width - 1), min(max(y, 0), height - 1))
        rings = min(2 * rings + 1, math.ceil(max(width / step_x, height / step_y)))


def _ring(radius: int) -> list[tuple[int, int]]:
    """The grid places `radius` steps from the origin, the sideways ones first."""
    span = range(-radius, radius + 1)
    places = {place for i in span for edge in (-radius, radius) for place in ((i, edge), (edge, i))}
    return sorted(places, key=lambda place: (abs(place[1]), abs(place[0]), place))
