"""Formats that are tables: DeepLabCut's CSV, Parquet and XLSX."""

from pathlib import Path

import numpy as np
import pandas as pd

from limpet.core.limits import check_grid
from limpet.tracks.exports.stored import DIGITS, stored_rows
from limpet.tracks.rows import as_cell
from limpet.tracks.sheets import lines, write_xlsx
from limpet.tracks.table import Tracks


def write_deeplabcut(tracks: Tracks, path: Path) -> None:
    """One animal whose body parts are the targets. Readers count rows, so every frame from 0 has one."""
    rows, _ = stored_rows(tracks)
    check_grid(rows["frame"][-1], len(tracks.names))
    values = np.full((len(tracks.names), 3, rows["frame"][-1] + 1), np.nan)
    for place, column in enumerate(("x", "y", "confidence")):
        values[rows["target"], place, rows["frame"]] = rows[column].round(DIGITS)
    header = {
        "scorer": ["limpet"] * 3 * len(tracks.names),
        "bodyparts": [as_cell(name) for name in tracks.names for _ in range(3)],
        "coords": ["x", "y", "likelihood"] * len(tracks.names),
    }
    with path.open("wb") as file:
        file.writelines(f"{title},{','.join(cells)}\n".encode() for title, cells in header.items())
        cells = (part for column in values.reshape(-1, values.shape[2]) for part in (",", column))
        file.writelines(lines(np.arange(values.shape[2]), *cells, "\n"))


def write_parquet(tracks: Tracks, path: Path) -> None:
    tracks.to_pandas().to_parquet(path, index=False)


def write_workbook(tracks: Tracks, path: Path) -> None:
    table: pd.DataFrame = tracks.to_pandas().astype({"target": "category", "status": "category"})
    write_xlsx(table.round({**dict.fromkeys(table.columns, DIGITS), "time": 9}), path)
