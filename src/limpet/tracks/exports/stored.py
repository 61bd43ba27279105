"""The table as other programs count it: by stored frames, and in upright boxes."""

import numpy as np

from limpet.core.estimate import upright_sides
from limpet.core.frame import Array
from limpet.tracks.meta import Meta
from limpet.tracks.table import Tracks

DIGITS = 4


def stored_rows(tracks: Tracks) -> tuple[Array, Meta]:
    """The rows by stored frame. Of an interlaced frame, that is its first field's; failing that, its second's."""
    meta, rows = tracks.picture("whether its frames are fields"), tracks.rows
    if meta.field_order == "progressive":
        return rows, meta
    rows = rows.take(np.lexsort((rows["frame"], np.isnan(rows["x"]), rows["target"], rows["frame"] // 2)))
    rows["frame"] //= 2
    return rows[np.r_[True, (np.diff(rows["frame"]) != 0) | (np.diff(rows["target"]) != 0)]], meta


def held(rows: Array) -> Array:
    return rows[~np.isnan(rows["x"])]


def raster_boxes(rows: Array, meta: Meta) -> Array:
    """(4, rows): left, top, width and height of `Estimate.box`, where the first pixel's corner is (0, 0)."""
    width, height, angle = (np.nan_to_num(rows[column]) for column in ("width", "height", "angle"))
    width, height = upright_sides(width, height, angle, meta.pixel_aspect)
    return np.round([rows["x"] + 0.5 - width / 2, rows["y"] + 0.5 - height / 2, width, height], DIGITS)
