"""How well a result covers the truth, frame by frame."""

import numpy as np

from limpet.core.frame import Array
from limpet.core.masks import Mask
from limpet.datasets.regions import SHAPE, Regions

Window = tuple[int, int, int, int]
"""Left, top, right and bottom; the last two are just outside."""


def box_overlaps(a: Array, b: Array) -> Array:
    """Intersection over union of (frames, 4) boxes, as areas; 0 where either is NaN."""
    (ax, ay, aw, ah), (bx, by, bw, bh) = a.T, b.T
    across = np.maximum(np.minimum(ax + aw, bx + bw) - np.maximum(ax, bx), 0)
    both = across * np.maximum(np.minimum(ay + ah, by + bh) - np.maximum(ay, by), 0)
    return np.fmax(both / (aw * ah + bw * bh - both + np.finfo(float).eps), 0).clip(max=1)


def bounded(boxes: Array, size: tuple[int, int]) -> Array:
    """GOT-10k's way into the picture: a box that hangs off the left or top is moved, and then any box is cut."""
    corners = boxes[:, :2].clip(0, size)
    return np.column_stack([corners, boxes[:, 2:].clip(0, size - corners)])


def pixel_overlaps(a: Regions, b: Regions, size: tuple[int, int], ignored: Regions | None = None) -> Array:
    """VOT's overlap: of whole pixels in the picture, after rounding. Two regions with no extent overlap fully."""
    (a_low, a_high), (b_low, b_high) = _extent(a), _extent(b)
    low, high = np.minimum(a_low, b_low), np.maximum(a_high, b_high)
    limit = np.array(size, float)[:, None]
    seen_low, seen_high = np.maximum(low, 0), np.minimum(high, limit)

    def area(low: Array, high: Array) -> Array:
        sides = np.maximum(np.minimum(high, limit) - np.maximum(low, 0), 0)
        return sides[0] * sides[1]

    in_a, in_b = a.codes == SHAPE, b.codes == SHAPE
    both = area(np.maximum(a_low, b_low), np.minimum(a_high, b_high)) * (in_a & in_b)
    overlaps = both / np.maximum(area(a_low, a_high) * in_a + area(b_low, b_high) * in_b - both, 1)
    seen = (seen_high - seen_low > 1).all(0)
    for frame in {*a.outlines, *b.outlines, *(np.flatnonzero(ignored.present) if ignored else ())}:
        if frame < len(a) and overlaps[frame] > 0 and seen[frame]:
            window = tuple(np.r_[seen_low[:, frame], seen_high[:, frame]].astype(int).tolist())
            first, second = _painted(a, frame, window), _painted(b, frame, window)
            if ignored and frame < len(ignored):
                counted = ~_painted(ignored, frame, window)
                first, second = first & counted, second & counted
            overlaps[frame] = np.count_nonzero(first & second) / (np.count_nonzero(first | second) or 1)
    return np.where((high - low > 1).all(0), overlaps * seen, 1)


def _whole(values: Array) -> Array:
    return np.round(values.astype(np.float32)).astype(float)


def _extent(regions: Regions) -> tuple[Array, Array]:
    """(2, frames) each: the first pixel, and the one past the last. A code is the picture's first pixel."""
    boxes = np.ascontiguousarray(_whole(regions.boxes).T)
    boxes[:, regions.codes != SHAPE] = [[0], [0], [1], [1]]
    low, high = boxes[:2], boxes[:2] + boxes[2:]
    for frame, outline in regions.outlines.items():
        if isinstance(outline, Mask):
            high[:, frame] = np.maximum(high[:, frame], low[:, frame] + 1)
        else:
            low[:, frame], high[:, frame] = _whole(outline.min(0)), _whole(outline.max(0)) + 1
    return low, high


def _painted(regions: Regions, frame: int, window: Window) -> Array:
    left, top, right, bottom = window
    canvas, outline = np.zeros((bottom - top, right - left), bool), regions.outlines.get(frame)
    if isinstance(outline, np.ndarray):
        from limpet.bench.polygons import fill

        fill(_whole(outline) - (left, top), canvas)
    elif regions.codes[frame] == SHAPE:
        x, y, width, height = (_whole(regions.boxes[frame]) - (left, top, 0, 0)).astype(int).tolist()
        part = canvas[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)]
        part[:] = outline.pixels()[max(-y, 0) :, max(-x, 0) :][: len(part), : part.shape[1]] if outline else True
    return canvas
