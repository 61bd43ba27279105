"""Text files with a row of numbers on each line."""

import re
from pathlib import Path
from typing import NoReturn

import numpy as np

from limpet.core.errors import LimpetError
from limpet.core.files import read_text
from limpet.core.frame import Array

SPACES = str.maketrans(dict.fromkeys(',;\t|"\xa0', " ") | {"\u2212": "-"})
DECIMAL_COMMAS = re.compile(r'^(?!.*\.\d)(?=.*\d,\d)(?:.*;|.*\d[\t |]+-?\d|.*"-?\d+,\d+")', re.MULTILINE)
NUMBER = re.compile(r"m?[-+]?(\d+\.?\d*(e[-+]?\d+)?|\.\d+|nan)", re.IGNORECASE)


class Lines:
    """A file's rows, whatever separates their cells, without blank lines and the titles above them."""

    def __init__(self, path: Path) -> None:
        self.path, text = path, read_text(path)
        decimal_commas = DECIMAL_COMMAS.search(text[:2000])
        text = re.sub(r"(?<![\d.,])(\d+),(\d+)(?![\d.,])", r"\1.\2", text) if decimal_commas else text
        self._all = text.translate(SPACES).split("\n")
        self._titles = next((n for n, line in enumerate(self._all) if _holds_numbers(line)), len(self._all))
        self.header = next((line.lower().split() for line in self._all[: self._titles][::-1] if line.strip()), [])
        self.rows = list(filter(str.strip, self._all[self._titles :]))

    def table(self, rows: list[str] | None = None) -> Array | None:
        """All rows at once, or the given ones, if each has as many finite or NaN numbers as the others."""
        rows = self.rows if rows is None else rows
        try:
            table = np.loadtxt(rows, ndmin=2, comments=None) if rows else None
        except ValueError:
            return None
        return None if table is None or np.isinf(table).any() else table

    def numbers(self, row: int) -> list[float]:
        """One row's numbers, without the `m` that starts a mask."""
        cells = self.rows[row].strip().removeprefix("m").split()
        try:
            values = list(map(float, cells))
        except ValueError:
            self.fail(row, f"{next(cell for cell in cells if not _is_plain(cell))[:30]!r} is not a number")
        if np.inf in values or -np.inf in values:
            self.fail(row, "a number is infinite")
        return values

    def flat(self) -> Array:
        """Every number, in reading order."""
        table = self.table()
        if table is None:
            return np.array([value for row in range(len(self.rows)) for value in self.numbers(row)])
        return table.ravel()

    def fail(self, row: int, problem: str) -> NoReturn:
        lines = [n for n, line in enumerate(self._all, 1) if n > self._titles and line.strip()]
        raise LimpetError(f"{self.path}, line {lines[row]}: {problem}; correct that line.") from None


def _is_plain(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None and not cell.lower().startswith("m")


def _holds_numbers(line: str) -> bool:
    """Whether a line is a row, though perhaps a damaged one, and no title."""
    numeric = [NUMBER.fullmatch(cell) is not None for cell in line.split()[:16]]
    return 2 * sum(numeric) > len(numeric) or (any(numeric[:1]) and len(numeric) <= 5)
