"""Reading a table back, as limpet wrote it or as a spreadsheet saved it."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from limpet.core.estimate import Status
from limpet.tracks.cells import Sheet
from limpet.tracks.masks import load_masks, masks_path
from limpet.tracks.meta import Meta, meta_path
from limpet.tracks.rows import CODES, COLUMNS, POSE, ROW, STATUSES
from limpet.tracks.table import Tracks
from limpet.video.source import Source, as_video

NUMBERS = [column for column in COLUMNS if column not in ("target", "status")]


def load(path: str | os.PathLike[str], *, video: Source | None = None) -> Tracks:
    """Read a tracks CSV, and its `.meta.json` if that lies beside it; failing that, `video` says the same.

    Other separators, decimal commas, a byte-order mark, the header's case and order, title lines, blank rows and extra
    columns make no difference. Anything else that is wrong is an error that names its row.
    """
    path = Path(path)
    sheet = Sheet(path, "tracks table", COLUMNS, NUMBERS, ("target", "status"))
    meta = (
        Meta.load(meta_path(path)) if meta_path(path).exists() else None if video is None else Meta.of(as_video(video))
    )
    rows = np.zeros(len(sheet.table), ROW)
    for column in NUMBERS[1:]:
        rows[column] = sheet.numbers(column)
    rows["frame"], codes, words = sheet.keys()
    names = list(dict.fromkeys([*(name for name in (meta.marks if meta else ()) if name in words), *words]))
    rows["target"] = np.array([names.index(word) for word in words], int)[codes]

    codes, words = sheet.words("status")
    statuses = pd.Index(STATUSES).get_indexer(pd.Index([word.lower() for word in words]))[codes]
    sheet.refuse(statuses < 0, "status", f"should be one of {', '.join(Status)}")
    rows["status"] = statuses
    lost = statuses == CODES[Status.LOST]
    for column in POSE:
        rows[column][lost] = np.nan
    for column in ("x", "y"):
        sheet.refuse(np.isnan(rows[column]) & ~lost, column, "needs a number unless the status is lost")
    return Tracks(rows, names, meta, path, load_masks(masks_path(path)))
