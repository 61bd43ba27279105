"""Where to look for a lost target: a few places on each frame, the near ones first and most often."""

import itertools
import math
from collections.abc import Iterator

from limpet.parts.window import Window

SCALES = (1.0, 1.0, 0.72, 1.0, 1.38)


def tiles(centre: Window, width: int, height: int, reach: tuple[float, float]) -> Iterator[Window]:
    """Windows that cover a picture of this size, in rings from `centre`. Each sees `reach` target sizes each way."""
    steps = 2 * reach[0] * centre.width, 2 * reach[1] * centre.height
    step_x, step_y = steps if abs(math.sin(math.radians(centre.angle))) < 0.4 else (min(steps),) * 2
    columns = range(math.ceil(-centre.x / step_x - 0.5), math.floor((width - centre.x) / step_x + 0.5) + 1)
    rows = range(math.ceil(-centre.y / step_y - 0.5), math.floor((height - centre.y) / step_y + 0.5) + 1)
    for ring in range(max(len(columns), len(rows))):
        span = range(-ring, ring + 1)
        places = {place for i in span for edge in (-ring, ring) for place in ((i, edge), (edge, i))}
        for i, j in sorted(places, key=lambda place: (abs(place[1]), abs(place[0]), place)):
            if i in columns and j in rows:
                yield centre.at(centre.x + i * step_x, centre.y + j * step_y).kept_in(width, height)


def sweep(last: Window, marked: Window, width: int, height: int, reach: tuple[float, float]) -> Iterator[Window]:
    """Tiles around `last` for ever, in ever wider passes. Some try other sizes, and some the pose of the mark."""
    for turn in itertools.count():
        scale = SCALES[turn // 2 % len(SCALES)]
        window = (marked.at(last.x, last.y) if turn % 2 and turn > 2 else last).reshaped(scale, scale)
        yield from itertools.islice(tiles(window, width, height, reach), turn == 0, 9 * 3 ** min(turn, 15))
