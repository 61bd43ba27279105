"""Reading a table back, as limpet wrote it or as a spreadsheet saved it."""

import csv
import io
import os
import re
from pathlib import Path
from typing import NoReturn

import numpy as np
import pandas as pd

from limpet.core.errors import LimpetError
from limpet.core.estimate import Status
from limpet.core.frame import Array
from limpet.tracks.meta import Meta, meta_path
from limpet.tracks.rows import CODES, COLUMNS, POSE, ROW, STATUSES, from_cell
from limpet.tracks.table import Tracks
from limpet.video.source import Source, as_video

SEPARATORS = ",;\t|"
TITLE_LINES = 30
MISSING = ["", "nan", "NaN", "NA", "N/A", "#N/A", "NULL", "null", "None"]
NUMBERS = [column for column in COLUMNS if column not in ("target", "status")]


def load(path: str | os.PathLike[str], *, video: Source | None = None) -> Tracks:
    """Read a tracks CSV, and its `.meta.json` if that lies beside it; failing that, `video` says the same.

    Other separators, decimal commas, a byte-order mark, the header's case and order, title lines, blank rows and extra
    columns make no difference. Anything else that is wrong is an error that names its row.
    """
    path = Path(path)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise LimpetError(f"{path} cannot be read ({error.strerror}); check the path.") from None
    except UnicodeDecodeError:
        raise LimpetError(f'{path} is not UTF-8 text; save it as "CSV UTF-8".') from None
    meta = (
        Meta.load(meta_path(path)) if meta_path(path).exists() else None if video is None else Meta.of(as_video(video))
    )
    sheet = _Sheet(path, text)
    rows = np.zeros(len(sheet.table), ROW)
    for column in NUMBERS[1:]:
        rows[column] = sheet.numbers(column)
    frames = sheet.numbers("frame")
    sheet.refuse(~(frames >= 0) | (frames % 1 != 0) | (frames > 2**53), "frame", "should be a whole number from 0")
    rows["frame"] = frames

    codes, words = sheet.words("status")
    statuses = pd.Index(STATUSES).get_indexer(pd.Index([word.lower() for word in words]))[codes]
    sheet.refuse(statuses < 0, "status", f"should be one of {', '.join(Status)}")
    rows["status"] = statuses
    lost = statuses == CODES[Status.LOST]
    for column in POSE:
        rows[column][lost] = np.nan
    for column in ("x", "y"):
        sheet.refuse(np.isnan(rows[column]) & ~lost, column, "needs a number unless the status is lost")

    codes, words = sheet.words("target")
    words = [from_cell(word) for word in words]
    sheet.refuse(np.array([not word for word in words], bool)[codes], "target", "needs a name")
    names = list(dict.fromkeys([*(name for name in (meta.marks if meta else ()) if name in words), *words]))
    rows["target"] = np.array([names.index(word) for word in words], int)[codes]
    repeated = pd.Index(rows["frame"] * len(names) + rows["target"]).duplicated()
    sheet.refuse(repeated, "frame", "is there twice for this target")
    return Tracks(rows, names, meta, path)


class _Sheet:
    """The cells under the header, which remember their row numbers."""

    def __init__(self, path: Path, text: str) -> None:
        self._path = path
        self._header_row, separator, header = self._find_header(text)
        body = "".join(text.split("\n", self._header_row)[self._header_row :])
        body = body.replace("\0", "\ufffd")  # pandas would end a cell there
        for column in COLUMNS:
            if header.count(column) != 1:
                problem = "twice" if column in header else "nowhere"
                self._fail(0, f"the header names {column!r} {problem}; it should hold {','.join(COLUMNS)}")
        labels = [name if name in COLUMNS else f"other {place}" for place, name in enumerate(header)]
        comma = separator != "," and re.search(r"\d,\d", body[:100_000]) is not None
        try:
            # With the header as its first row, pandas refuses longer rows instead of shifting their cells.
            table = pd.read_csv(
                io.BytesIO(f"{separator.join(labels)}\n{separator * (len(labels) - 1)}\n{body}".encode()),
                sep=separator,
                decimal="," if comma else ".",
                dtype={"target": "category", "status": "category"},
                keep_default_na=False,
                na_values=dict.fromkeys(NUMBERS, MISSING),
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
            )
        except pd.errors.ParserError as error:
            line = re.search(r"(line|row) (\d+)", str(error))
            row = int(line[2]) - 2 + (line[1] == "row") if line else 0
            self._fail(row, "its cells do not match the header; look for a stray separator or quote")
        empty = table[NUMBERS].isna().all(axis=1) & (table["target"].isna() | (table["target"] == ""))
        self.table = table[~empty]

    def numbers(self, column: str) -> Array:
        cells = self.table[column]
        if not pd.api.types.is_float_dtype(cells) and not pd.api.types.is_integer_dtype(cells):
            texts = cells.fillna("").astype(str).str.strip().str.replace("\u2212", "-")
            both = texts.str.contains(",").any() and texts.str.contains(".", regex=False).any()
            if both:
                self.refuse(texts.str.contains(",").to_numpy(), column, "has a comma where others have a point")
            cells = pd.to_numeric(texts.str.replace(",", "."), errors="coerce")
            self.refuse((cells.isna() & ~texts.isin(MISSING)).to_numpy(), column, "should be a number")
        values = cells.to_numpy(float)
        self.refuse(np.isinf(values), column, "should be a finite number")
        return values

    def words(self, column: str) -> tuple[Array, list[str]]:
        """Each row's index into the column's different texts, which come in the order that they first appear."""
        codes, words = pd.factorize(self.table[column], use_na_sentinel=False)
        return codes, [word.strip() if isinstance(word, str) else "" for word in words]

    def refuse(self, wrong: Array, column: str, complaint: str) -> None:
        if wrong.any():
            first = int(wrong.argmax())
            cell = self.table[column].iloc[first]
            shown = "empty" if pd.isna(cell) or cell == "" else repr(f"{cell:g}" if isinstance(cell, float) else cell)
            self._fail(self.table.index[first], f"{column} is {shown}, but {complaint}; correct that cell")

    def _fail(self, rows_under_header: int, problem: str) -> NoReturn:
        raise LimpetError(f"{self._path}, row {self._header_row + rows_under_header}: {problem}.") from None

    def _find_header(self, text: str) -> tuple[int, str, list[str]]:
        for number, line in enumerate(text[:100_000].split("\n")[:TITLE_LINES], 1):
            for separator in SEPARATORS:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                header = [cell.strip().lower() for cell in cells]
                if len(set(header) & set(COLUMNS)) > len(COLUMNS) // 2:
                    return number, separator, header
        raise LimpetError(f"{self._path} is not a tracks table; it needs the header {','.join(COLUMNS)}.")
