"""As much of a long table as the page can draw."""

from typing import Any

import numpy as np

from limpet.core.frame import Array
from limpet.tracks.rows import POSE
from limpet.tracks.table import Tracks

DOUBTFUL = 0.5


def listed(values: Array, digits: int = 3) -> list[Any]:
    """For JSON, which has null where NumPy has NaN."""
    return np.where(np.isfinite(values), values.round(digits), None).tolist()  # type: ignore[call-overload]


def between(tracks: Tracks, start: int, end: int) -> Array:
    return tracks.rows[slice(*tracks.rows["frame"].searchsorted([start, end]))]


def poses(tracks: Tracks, start: int, end: int) -> list[list[Any]]:
    """For each target: frame, x, y, width, height, angle and confidence of each row in the range."""
    rows = between(tracks, start, end)
    table = np.stack([rows[column] for column in ("frame", *POSE, "confidence")], 1)
    return [listed(table[rows["target"] == number]) for number in range(len(tracks.names))]


def masks(tracks: Tracks, start: int, end: int) -> list[list[Any]]:
    """For each mask in the range: its frame, its target's name, the x, y and width of its window, and its runs."""
    rows = between(tracks, start, end)[["frame", "target"]].tolist() if tracks.masks else ()
    keys = ((frame, tracks.names[target]) for frame, target in rows)
    return [[*key, *mask[:3], mask.runs.tolist()] for key in keys if (mask := tracks.masks.get(key))]


def lanes(tracks: Tracks, start: int, end: int, bins: int) -> list[list[Any]]:
    """For each target and stretch: the lowest confidence, -1 if it was lost, and null if it is not tracked."""
    rows, lowest = between(tracks, start, end), np.full((len(tracks.names), bins), np.inf)
    cells = rows["target"] * bins + (rows["frame"] - start) * bins // (end - start)
    np.minimum.at(lowest.reshape(-1), cells, np.where(np.isnan(rows["x"]), -1, rows["confidence"]))
    return listed(lowest, 2)


def next_doubt(tracks: Tracks, frame: int, direction: int) -> tuple[int, str] | None:
    """The nearest frame beyond `frame` at which some target starts to be lost or doubtful, and that target."""
    starts = []
    for name in tracks.names:
        rows = tracks[name]
        doubtful = np.isnan(rows["x"]) | (rows["confidence"] < DOUBTFUL)
        distances = (rows["frame"][np.diff(doubtful, prepend=False) & doubtful] - frame) * direction
        starts += [(int(distances[distances > 0].min()), name)] if (distances > 0).any() else []
    return (frame + direction * min(starts)[0], min(starts)[1]) if starts else None


def curves(table: Any, start: int, end: int, points: int) -> dict[str, list[Any]]:
    """At most about `points` rows of a target's motion. Of many rows to a point, the fastest stands for them."""
    table = table[table.frame.between(start - 1, end)]
    size = len(table) // points + 1
    speeds = np.nan_to_num(table.speed.to_numpy()[: len(table) // size * size]).reshape(-1, size)
    table = table.iloc[size * np.arange(len(speeds)) + speeds.argmax(1)]
    return {column: listed(table[column].to_numpy(float), 6) for column in ("frame", "x", "y", "speed")}
