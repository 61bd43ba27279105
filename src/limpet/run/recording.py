"""Rows written as they are tracked, so that a run that stops keeps them."""

import time
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from limpet.core.files import writing
from limpet.tracks.masks import masks_path
from limpet.tracks.meta import Meta, meta_path
from limpet.tracks.rows import HEADER, Row, as_cell, as_text

FLUSH_SECONDS = 0.25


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
        self._flushed = 0.0
        self.last_frame: int | None = None

    def write(self, rows: list[Row]) -> None:
        self._cells += map(as_cell, self._names[len(self._cells) :])
        text = (HEADER if self.last_frame is None else "") + as_text(rows, self._cells)
        if self.path is None:
            self._put(text, flush=True)
        else:
            with writing(self.path):
                if self._stream is None:
                    self._meta.save(meta_path(self.path))
                    self._stream = self.path.open("w", encoding="utf-8", newline="")
                self._put(text, flush=time.monotonic() > self._flushed + FLUSH_SECONDS)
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

    def _put(self, text: str, flush: bool) -> None:
        assert self._stream
        self._stream.write(text)
        if flush:
            self._stream.flush()
            self._flushed = time.monotonic()
