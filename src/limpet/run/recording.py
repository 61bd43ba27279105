"""Rows written as they are tracked, so that a run that stops keeps them."""

from contextlib import suppress
from pathlib import Path
from typing import TextIO

from limpet.core.files import writing
from limpet.tracks.masks import masks_path
from limpet.tracks.meta import Meta, meta_path
from limpet.tracks.rows import HEADER, Row, as_cell, as_text


def partial_path(output: Path) -> Path:
    return output.with_name(f"{output.stem}.partial{output.suffix}")


def files_of(output: Path) -> list[Path]:
    """Every file that a run into `output` writes."""
    return [output, meta_path(output), masks_path(output), partial_path(output), meta_path(partial_path(output))]


class Recorder:
    """Streams rows to a text stream, or to the partial file of an output path, which it makes at the first row.

    `names` may grow.
    """

    def __init__(self, output: Path | TextIO, meta: Meta, names: list[str]) -> None:
        self.path = partial_path(output) if isinstance(output, Path) else None
        self._stream = None if isinstance(output, Path) else output
        self._meta, self._names = meta, names
        self._cells: list[str] = []
        self.last_frame: int | None = None

    def write(self, rows: list[Row]) -> None:
        self._cells += map(as_cell, self._names[len(self._cells) :])
        text = (HEADER if self.last_frame is None else "") + as_text(rows, self._cells)
        if self.path is None:
            print(text, end="", file=self._stream, flush=True)
        else:
            with writing(self.path):
                if self._stream is None:
                    self._meta.save(meta_path(self.path))
                    self._stream = self.path.open("w", encoding="utf-8", newline="")
                print(text, end="", file=self._stream, flush=True)  # so that a killed run leaves whole rows
        self.last_frame = rows[-1][0]

    def close(self) -> None:
        if self.path and self._stream:
            with suppress(OSError):  # the disk is full, and `write` has said so
                self._stream.close()

    def discard(self) -> None:
        """Remove the partial file, once the whole result stands."""
        self.close()
        for path in (self.path, meta_path(self.path)) if self.path else ():
            path.unlink(missing_ok=True)
