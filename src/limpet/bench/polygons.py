"""Which pixels a polygon covers, by VOT's rule."""

from functools import partial

import numpy as np

from limpet.core.frame import Array
from limpet.parts.jit import kernel


@partial(kernel, fastmath=False)  # reordered arithmetic would move some crossings by a pixel
def fill(corners: Array, canvas: Array) -> None:
    """Paint each row between pairs of its crossings with the edges, both ends included. `corners` is (n, 2), whole.

    A row through a corner meets both of its edges there, and such a double crossing counts once unless it is the last.
    """
    crossings = np.empty(len(corners), np.int64)
    for row in range(canvas.shape[0]):
        count = 0
        for edge in range(len(corners)):
            x, y = corners[edge, 0], corners[edge, 1]
            across, down = corners[edge - 1, 0] - x, corners[edge - 1, 1] - y
            if min(y, y + down) <= row <= max(y, y + down):
                column, place = int(x + (row - y) / down * across if down else x), count
                while place and crossings[place - 1] > column:
                    crossings[place] = crossings[place - 1]
                    place -= 1
                crossings[place], count = column, count + 1
        at = 0
        while at + 1 < count:
            if crossings[at] == crossings[at + 1] and at + 2 < count:
                at += 1
                continue
            for column in range(max(crossings[at], 0), min(crossings[at + 1] + 1, canvas.shape[1])):
                canvas[row, column] = True
            at += 2
