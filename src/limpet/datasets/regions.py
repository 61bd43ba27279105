"""Where a target is on each frame of a clip, as ground truth or as a result, and the files that hold that."""

import math
import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from limpet.core.errors import LimpetError
from limpet.core.frame import Array
from limpet.core.limits import MAX_PICTURE_SIDE
from limpet.core.masks import Mask
from limpet.core.shapes import Box, Point, Shape
from limpet.datasets.text import Lines

SHAPE, NOTHING, STARTED, FAILED = -1, 0, 1, 2
"""What a frame holds. The last three are VOT's codes."""
CODES = {"0", "1", "2"}
FORMS = "write x,y,w,h, or x,y, or a polygon's corners"
COLUMNS = {"frame": 0, "x": 1, "left": 1, "y": 2, "top": 2, "w": 3, "width": 3, "h": 4, "height": 4}


Region = Mask | Sequence[float]
"""A mask; or one number for a code, two for a point, four for a box and six or more for a polygon."""


@dataclass
class Regions:
    boxes: Array
    """(frames, 4): x, y, width and height of each box, or around each outline. A point is a box of one pixel."""
    codes: Array
    """(frames,): `SHAPE`, or the code that stands in place of one; its box is then NaN."""
    outlines: dict[int, Mask | Array] = field(default_factory=dict)
    """Masks, and polygons as (corners, 2), by frame."""
    points: bool = False

    @classmethod
    def of_table(cls, table: Array) -> "Regions":
        """From rows that are all boxes or all points. A row with a NaN holds nothing."""
        boxes = np.column_stack([table, np.ones_like(table)]) if table.shape[1] == 2 else table
        empty = np.isnan(boxes @ np.ones(4))
        boxes[empty] = np.nan
        return cls(boxes, np.where(empty, NOTHING, SHAPE), points=table.shape[1] == 2)

    @classmethod
    def of(cls, regions: Sequence[Region]) -> "Regions":
        boxes, codes = [], np.full(len(regions), SHAPE)
        outlines: dict[int, Mask | Array] = {}
        for frame, region in enumerate(regions):
            box: Sequence[float] = (math.nan,) * 4
            if isinstance(region, Mask):
                outlines[frame] = mask = Mask.of(region.pixels(), region.x, region.y)
                box = mask[:4]
            elif len(region) == 1 or math.isnan(sum(region)):
                codes[frame] = region[0] if region[0] in (STARTED, FAILED) and len(region) == 1 else NOTHING
            elif len(region) <= 4:
                box = (*region, 1, 1)[:4]
            else:
                outlines[frame] = np.reshape(region, (-1, 2))
                left, top = min(region[::2]), min(region[1::2])
                box = left, top, max(region[::2]) - left, max(region[1::2]) - top
            boxes.append(box)
        points = any(len(region) == 2 for region in regions)
        return cls(np.array(boxes, float).reshape(-1, 4), codes, outlines, points)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, frames: range) -> "Regions":
        outlines = {n: self.outlines[frame] for n, frame in enumerate(frames) if frame in self.outlines}
        chosen = np.arange(frames.start, frames.stop, frames.step)
        return Regions(self.boxes[chosen], self.codes[chosen], outlines, self.points)

    @property
    def present(self) -> Array:
        """Whether each frame has a shape with some area."""
        return (self.boxes[:, 2] > 0) & (self.boxes[:, 3] > 0)

    def shape(self, frame: int) -> Shape:
        """What a tracker starts from. For a polygon it is the box around it, shrunk to the polygon's area."""
        box, outline = Box(*self.boxes[frame].tolist()), self.outlines.get(frame)
        if isinstance(outline, np.ndarray):
            x, y = outline.T
            shrink = math.sqrt(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 / (box.width * box.height))
            return Box.around(*box.centre, box.width * shrink, box.height * shrink)
        return Point(box.x, box.y) if self.points else box

    def text(self) -> str:
        form = "{:.3f},{:.3f}" if self.points else "{:.3f},{:.3f},{:.3f},{:.3f}"
        lines = [form.format(*box) for box in self.boxes.tolist()]
        if (self.codes == STARTED).any():
            for frame in np.flatnonzero(self.codes != SHAPE).tolist():
                lines[frame] = str(self.codes[frame])
        for frame, outline in self.outlines.items():
            masked = isinstance(outline, Mask)
            values = [*outline[:4], *outline.runs] if isinstance(outline, Mask) else outline.ravel().round(3)
            lines[frame] = "m" * masked + ",".join(map(str, values))
        return "\n".join(lines) + "\n"


def read_regions(path: Path, *, truth: bool = False) -> Regions:
    """A text or `.bin` file with a region for each frame. `truth` is held to more: no negative size, no stray form."""
    return _from_binary(path) if path.suffix == ".bin" else regions_in(Lines(path), truth=truth)


def regions_in(lines: Lines, *, truth: bool = False) -> Regions:
    if not lines.rows:
        raise LimpetError(f"{lines.path} holds no numbers; {FORMS} on a line for each frame.")
    table, codes = lines.table(), {}
    if table is None:
        codes = {row: int(text) for row, text in enumerate(lines.rows) if text in CODES}
        table = lines.table([text for text in lines.rows if text not in CODES])
    if table is not None and table.shape[1] in (2, 4):
        gaps = np.array(list(codes), int) - np.arange(len(codes))
        regions = Regions.of_table(in_order(np.insert(table, gaps, np.nan, 0) if codes else table, lines))
        regions.codes[list(codes)] = list(codes.values())
    else:
        rows = [_region(lines, row) for row in range(len(lines.rows))]
        sizes = np.array([len(row) for row in rows])
        odd = np.flatnonzero((sizes > 1) & ((sizes == 2) != (2 * (sizes == 2).sum() > (sizes > 1).sum())))
        if len(odd):
            lines.fail(odd[0], f"its {sizes[odd[0]]} numbers are not the form of the other lines")
        regions = Regions.of(rows)
    negative = np.minimum(regions.boxes[:, 2], regions.boxes[:, 3]) < 0
    if truth and negative.any():
        lines.fail(int(negative.argmax()), "the width or height is negative")
    return regions


def in_order(table: Array, lines: Lines) -> Array:
    """The columns as frame, x, y, width, height, where a header gives them in another order."""
    names = lines.header
    if len(names) != table.shape[1] or not any(name in COLUMNS or re.match(r"[xy]_?(\d|m)", name) for name in names):
        return table
    if not set(names) <= COLUMNS.keys():
        raise LimpetError(f"{lines.path} has the columns {','.join(names)}; give x,y,w,h, or x,y, perhaps after frame.")
    return table[:, np.argsort([COLUMNS[name] for name in names])]


def _region(lines: Lines, row: int) -> Region:
    values = lines.numbers(row)
    if lines.rows[row].lstrip().startswith("m"):
        if not _is_mask(values):
            lines.fail(row, "a mask needs x,y,w,h and then runs that fit in that window")
        return _mask(values)
    if len(values) % 2 and not (len(values) == 1 and (values[0] in (0, 1, 2) or math.isnan(values[0]))):
        lines.fail(
            row, f"it has {len(values)} number{'s' * (len(values) > 1)}, where x,y,w,h, x,y or a polygon is expected"
        )
    return values


def _is_mask(values: Sequence[float]) -> bool:
    if len(values) < 4 or math.isnan(sum(values)) or min(values[2:]) < 0:
        return False
    return max(map(abs, values[:4])) <= MAX_PICTURE_SIDE and sum(values[4:]) <= values[2] * values[3]


def _mask(values: Sequence[float]) -> Mask:
    x, y, width, height = map(int, values[:4])
    return Mask(x, y, width, height, np.array(values[4:], int))


def _from_binary(path: Path) -> Regions:
    """vot-toolkit's format: a version and a count, then each region as a type and its numbers."""
    data, at = path.read_bytes(), 0

    def take(form: str) -> tuple[float, ...]:
        nonlocal at
        at, start = at + struct.calcsize(form := f"<{form}"), at
        return struct.unpack_from(form, data, start)

    regions: list[Region] = []
    try:
        for _ in range(int(take("hI")[1])):
            kind = int(take("B")[0])
            if kind == 3:
                values = take("hhHH") + take(f"{take('H')[0]}H")
                if not _is_mask(values):
                    raise ValueError
                regions.append(_mask(values))
            else:
                regions.append(take(f"{2 * take('H')[0]}f" if kind == 2 else {0: "I", 1: "4f", 4: "2f"}[kind]))
        return Regions.of(regions)
    except (struct.error, KeyError, ValueError):
        raise LimpetError(f"{path} is damaged at region {len(regions) + 1}; make it again.") from None
