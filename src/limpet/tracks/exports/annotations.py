"""Formats of annotation tools and benchmarks: VIA tracks, MOTChallenge and CVAT."""

import json
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import numpy as np

from limpet.tracks.exports.stored import DIGITS, held, raster_boxes, stored_rows
from limpet.tracks.sheets import chosen, lines
from limpet.tracks.table import Tracks

VIA_HEADER = "filename,file_size,file_attributes,region_count,region_id,region_shape_attributes,region_attributes\n"


def write_via(tracks: Tracks, path: Path) -> None:
    """A rectangle for each row that has a position; a point's has no size. Tracks are numbered from 1."""
    rows, meta = stored_rows(tracks)
    rows = held(rows)
    left, top, width, height = raster_boxes(rows, meta)
    frames = rows["frame"].copy()
    first, after = frames.searchsorted(frames), frames.searchsorted(frames, "right")
    zeros = chosen(["0" * count for count in range(9)], 8 - np.searchsorted(10 ** np.arange(1, 9), frames, "right"))
    names = chosen([json.dumps(name).replace('"', '""') for name in tracks.names], rows["target"])
    parts = (
        *(
            "frame_",
            zeros,
            frames,
            '.png,0,"{""frame"":',
            frames,
            '}",',
            after - first,
            ",",
            np.arange(len(rows)) - first,
        ),
        *(',"{""name"":""rect"",""x"":', left, ',""y"":', top, ',""width"":', width, ',""height"":', height),
        *('}","{""track"":', rows["target"] + 1, ',""confidence"":', np.nan_to_num(rows["confidence"], nan=1).round(3)),
        *(',""target"":', names, '}"\n'),
    )
    with path.open("wb") as file:
        file.write(VIA_HEADER.encode())
        file.writelines(lines(*parts))


def write_mot(tracks: Tracks, path: Path) -> None:
    """Frames, ids and pixels count from 1; a lost target has no row."""
    rows, meta = stored_rows(tracks)
    rows = held(rows)
    box = (raster_boxes(rows, meta) + np.array([[1], [1], [0], [0]])).round(DIGITS)
    columns = (rows["frame"] + 1, rows["target"] + 1, *box, np.nan_to_num(rows["confidence"], nan=1).round(3))
    with path.open("wb") as file:
        file.writelines(lines(*(part for column in columns for part in (column, ",")), "-1,-1,-1\n"))


def write_cvat(tracks: Tracks, path: Path) -> None:
    """CVAT for video 1.1. Every row is a key frame, and each visible stretch ends with a shape that is outside."""
    rows, meta = stored_rows(tracks)
    size = int(rows["frame"][-1]) + 1
    labels = "".join(f"<label><name>{escape(name)}</name><attributes/></label>" for name in tracks.names)
    picture = f"<original_size><width>{meta.width}</width><height>{meta.height}</height></original_size>"
    task = f"<task><size>{size}</size><mode>interpolation</mode><labels>{labels}</labels>{picture}</task>"
    with path.open("wb") as file:
        file.write(b'<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>\n')
        file.write(f"<meta>{task}</meta>\n".encode())
        for number, name in enumerate(tracks.names):
            own = rows[rows["target"] == number]
            seen = ~np.isnan(own["x"])
            if not seen.any():
                continue
            following = np.r_[own["frame"][1:], own["frame"][-1] + 1]
            ends = seen & ~np.r_[seen[1:], False] & (following < size)
            frames = np.r_[own["frame"][seen], following[ends]]
            order = np.argsort(frames)
            left, top, width, height = raster_boxes(np.r_[own[seen], own[ends]][order], meta)
            state = ('frame="', frames[order], '" outside="', 1 * (order >= seen.sum()), '" occluded="0" keyframe="1" ')
            right, bottom = (left + width).round(DIGITS), (top + height).round(DIGITS)
            box = ("<box ", *state, 'xtl="', left, '" ytl="', top, '" xbr="', right, '" ybr="', bottom)
            shape = box if width.any() else ("<points ", *state, 'points="', left, ",", top)
            file.write(f'<track id="{number}" label={quoteattr(name)} source="auto">\n'.encode())
            file.writelines(lines(*shape, '" z_order="0"/>\n'))
            file.write(b"</track>\n")
        file.write(b"</annotations>\n")
