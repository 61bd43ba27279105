"""The table's rows, in memory and as CSV text."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from limpet.core.estimate import Estimate, Status
from limpet.core.frame import Array

COLUMNS = ("frame", "time", "target", "x", "y", "width", "height", "angle", "confidence", "status")
POSE = ("x", "y", "width", "height", "angle")
HEADER = ",".join(COLUMNS) + "\n"
ROW = np.dtype([(name, {"frame": "i8", "target": "i4", "status": "i1"}.get(name, "f8")) for name in COLUMNS])
"""A row in memory. `target` indexes the table's names, and `status` indexes `STATUSES`."""
STATUSES = tuple(Status)
CODES = {status: code for code, status in enumerate(STATUSES)}

Row = tuple[int, float, int, float, float, float, float, float, float, int]
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def row_of(frame: int, time: float | None, target: int, estimate: Estimate) -> Row:
    """A lost target has no position."""
    e = estimate
    pose = (math.nan,) * 5 if e.status is Status.LOST else (e.x, e.y, e.width, e.height, e.angle)
    return frame, math.nan if time is None else time, target, *pose, e.confidence, CODES[e.status]


class RowLog:
    """Rows as they come, at 69 bytes each."""

    def __init__(self) -> None:
        self._bytes = bytearray()

    def extend(self, rows: list[Row]) -> None:
        self._bytes += np.array(rows, ROW).tobytes()

    def rows(self) -> Array:
        return np.frombuffer(self._bytes, ROW)


def guarded(text: str) -> str:
    """What a spreadsheet would run as a formula gets an apostrophe in front."""
    return "'" + text if text.lstrip("'").startswith(FORMULA_STARTS) else text


def as_cell(text: str) -> str:
    """Text for a CSV cell: guarded, and quoted if need be."""
    text = guarded(text)
    return '"' + text.replace('"', '""') + '"' if any(sign in text for sign in ',;"\t\r\n') else text


def from_cell(text: str) -> str:
    """Undo the apostrophe of `guarded`."""
    return text[1:] if text.startswith("'") and text.lstrip("'").startswith(FORMULA_STARTS) else text


def as_text(rows: Sequence[Row], cells: Sequence[str]) -> str:
    """CSV lines, given each target's name as a cell."""
    lines = []
    for frame, time, target, x, y, width, height, angle, confidence, status in rows:
        clock = f"{time:.9f}".rstrip("0").rstrip(".") if time == time else ""
        numbers = f"{x:.4f},{y:.4f},{width:.3f},{height:.3f},{angle:.3f},{confidence:.3f}".replace("nan", "")
        lines.append(f"{frame},{clock},{cells[target]},{numbers},{STATUSES[status]}\n")
    return "".join(lines)


def in_pieces(rows: Array, size: int = 8192) -> Iterator[list[Row]]:
    return (rows[start : start + size].tolist() for start in range(0, len(rows), size))
