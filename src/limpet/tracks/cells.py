"""A CSV file as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

import numpy as np
import pandas as pd

from limpet.core.errors import LimpetError
from limpet.core.files import read_text
from limpet.core.frame import Array
from limpet.tracks.rows import from_cell

SEPARATORS = ",;\t|"
TITLE_LINES, HEAD = 30, 100_000
"""The lines and characters within which the header has to come."""
MISSING = ["", "nan", "NaN", "NA", "N/A", "#N/A", "NULL", "null", "None"]


class Sheet:
    """The cells under the header, which remember their row numbers.

    Its columns are those of `numbers` and `words`; any that is not `required` may be missing, and is then empty.
    """

    def __init__(
        self,
        path: Path,
        kind: str,
        required: Sequence[str],
        numbers: Sequence[str],
        words: Sequence[str],
        synonyms: Mapping[str, str] = {},
    ) -> None:
        self._path, text, columns = path, read_text(path), [*numbers, *words]
        self._header_row, separator, header = find_header(path, text, kind, required)
        header = [synonyms.get(name, name) for name in header]
        body = "".join(text.split("\n", self._header_row)[self._header_row :])
        body = body.replace("\0", "\ufffd")  # pandas would end a cell there
        for column in columns:
            if header.count(column) > 1 or (column in required and column not in header):
                problem = "twice" if column in header else "nowhere"
                self._fail(0, f"the header names {column!r} {problem}; it should hold {','.join(required)}")
        labels = [name if name in columns else f"other {place}" for place, name in enumerate(header)]
        comma = separator != "," and re.search(r"\d,\d", body[:HEAD]) is not None
        try:
            # With the header as its first row, pandas refuses longer rows instead of shifting their cells.
            table = pd.read_csv(
                io.BytesIO(f"{separator.join(labels)}\n{separator * (len(labels) - 1)}\n{body}".encode()),
                sep=separator,
                decimal="," if comma else ".",
                dtype=dict.fromkeys(words, "category"),
                keep_default_na=False,
                na_values=dict.fromkeys(numbers, MISSING),
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
            )
        except pd.errors.ParserError as error:
            line = re.search(r"(line|row) (\d+)", str(error))
            row = int(line[2]) - 2 + (line[1] == "row") if line else 0
            self._fail(row, "its cells do not match the header; look for a stray separator or quote")
        table = table.reindex(columns=columns)
        empty = table[list(numbers)].isna().all(axis=1) & (table[words[0]].isna() | (table[words[0]] == ""))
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

    def keys(self) -> tuple[Array, Array, list[str]]:
        """Each row's frame, and its target as `words` gives it. No two rows may have the same pair."""
        frames, (codes, words) = self.numbers("frame"), self.words("target")
        self.refuse(~(frames >= 0) | (frames % 1 != 0) | (frames > 2**53), "frame", "should be a whole number from 0")
        merged, names = pd.factorize(pd.Index([from_cell(word) for word in words]))
        self.refuse((names == "")[merged[codes]], "target", "needs a name")
        frames, codes = frames.astype(np.int64), merged[codes]
        self.refuse(pd.Index(frames * len(names) + codes).duplicated(), "frame", "is there twice for this target")
        return frames, codes, list(names)

    def refuse(self, wrong: Array, column: str, complaint: str) -> None:
        if wrong.any():
            first = int(wrong.argmax())
            cell = self.table[column].iloc[first]
            shown = "empty" if pd.isna(cell) or cell == "" else repr(f"{cell:g}" if isinstance(cell, float) else cell)
            self._fail(self.table.index[first], f"{column} is {shown}, but {complaint}; correct that cell")

    def _fail(self, rows_under_header: int, problem: str) -> NoReturn:
        raise LimpetError(f"{self._path}, row {self._header_row + rows_under_header}: {problem}.") from None


def find_header(path: Path, text: str, kind: str, required: Sequence[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(text[:HEAD].split("\n")[:TITLE_LINES], 1):
        for separator in SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            header = [cell.strip().lower() for cell in cells]
            if len(set(header) & set(required)) > len(required) // 2:
                return number, separator, header
    raise LimpetError(f"{path} is not a {kind}; it needs the header {','.join(required)}.")
