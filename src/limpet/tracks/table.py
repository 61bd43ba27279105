"""`Tracks`: one row per frame and target."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from limpet.core.errors import LimpetError
from limpet.core.files import check_ending, replacing
from limpet.core.frame import Array
from limpet.tracks.masks import Masks, masks_path, save_masks
from limpet.tracks.meta import Meta, meta_path
from limpet.tracks.outputs import TABLE_ENDINGS, check_outputs_of
from limpet.tracks.rows import COLUMNS, HEADER, STATUSES, as_cell, as_text, in_pieces

if TYPE_CHECKING:
    import pandas as pd

    from limpet.tracks.measuring.motion import Motion
    from limpet.video.source import Source

PathLike = str | os.PathLike[str]


class Tracks:
    """The result of a run. `rows` is a structured array in order of frame, whose `target` indexes `names`."""

    def __init__(
        self,
        rows: Array,
        names: Sequence[str],
        meta: Meta | None = None,
        file: Path | None = None,
        masks: Masks | None = None,
    ) -> None:
        self.rows: Array = rows.take(np.lexsort((rows["target"], rows["frame"])))
        self.names = list(names)
        self.meta = meta
        self.file = file
        """The table that these were read from, if any."""
        self.masks = masks or {}
        """By frame and target's name, from trackers that segment."""

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"Tracks({len(self)} rows of {', '.join(self.names)})"

    def __getitem__(self, name: str) -> Array:
        """One target's rows, as a structured array with the table's columns."""
        if name not in self.names:
            raise unknown_target(name, self.names)
        found: Array = self.rows[self.rows["target"] == self.names.index(name)]
        return found

    @property
    def source(self) -> str | None:
        """The path or address of the video."""
        return self.meta.source if self.meta else None

    def picture(self, needed: str) -> Meta:
        """`meta`, for work that cannot do without it; `needed` says what for."""
        if self.meta is None:
            raise LimpetError(
                f"The table has no .meta.json beside it to say {needed}; name the tracked video with --video."
            )
        return self.meta

    def only(self, *names: str) -> "Tracks":
        """These targets alone, in this order."""
        parts = {name: self[name] for name in names}
        for number, rows in enumerate(parts.values()):
            rows["target"] = number
        marks = {name: marks for name, marks in (self.meta.marks if self.meta else {}).items() if name in parts}
        masks = {key: mask for key, mask in self.masks.items() if key[1] in parts}
        meta = replace(self.meta, marks=marks) if self.meta else None
        return Tracks(np.concatenate([self.rows[:0], *parts.values()]), list(parts), meta, self.file, masks)

    def measure(self, **options: Any) -> "Motion":
        """Positions, speeds and accelerations in real units. The options are those of `limpet.measure`."""
        from limpet.tracks.measuring.measure import measure

        return measure(self, **options)

    def export(self, to: str, path: PathLike) -> None:
        """Write as "dlc", "via", "mot", "cvat", "parquet", "xlsx", "after-effects" or "masks"."""
        from limpet.tracks.exports import export

        export(self, to, Path(path))

    def to_pandas(self) -> "pd.DataFrame":
        """The CSV's columns."""
        import pandas as pd

        labels = {"target": self.names, "status": [status.value for status in STATUSES]}
        texts = {column: np.array(values, object)[self.rows[column]] for column, values in labels.items()}
        return pd.DataFrame({column: texts.get(column, self.rows[column]) for column in COLUMNS})

    def save(self, path: PathLike) -> None:
        """Write the CSV, and beside it `.meta.json` and any `.masks.npz`."""
        path, cells = Path(path), [as_cell(name) for name in self.names]
        check_ending(path, TABLE_ENDINGS)
        check_outputs_of(self.source, [path, meta_path(path), masks_path(path)])
        with replacing(path) as draft:
            with draft.open("w", encoding="utf-8", newline="") as file:
                file.write(HEADER)
                file.writelines(as_text(piece, cells) for piece in in_pieces(self.rows))
            if self.meta:
                self.meta.save(meta_path(path))
            else:
                meta_path(path).unlink(missing_ok=True)
            save_masks(self.masks, masks_path(path))

    def plot(self, path: PathLike) -> None:
        """Draw the paths, positions and confidence, with lost stretches shaded, as PNG, PDF or SVG."""
        from limpet.tracks.plot import plot_tracks

        self.check_outputs(Path(path))
        plot_tracks(self, Path(path))

    def overlay(
        self, path: PathLike, source: "Source | None" = None, *, progress: Callable[[int, int], None] | None = None
    ) -> None:
        """Write an MP4 of the source with boxes, names and trails. Give `source` if it was no file or has moved."""
        from limpet.tracks.overlay import write_overlay

        self.check_outputs(Path(path))
        write_overlay(self, Path(path), source, progress)

    def check_outputs(self, *paths: Path) -> None:
        """Refuse outputs that cannot be written, or that would replace the video or the table."""
        check_outputs_of(self.source, paths, *self.inputs)

    @property
    def inputs(self) -> list[Path]:
        """The files that these were read from."""
        return [self.file, meta_path(self.file), masks_path(self.file)] if self.file else []


def unknown_target(name: str, names: Iterable[str]) -> LimpetError:
    return LimpetError(f"There is no target named {name!r}; the targets are {', '.join(names)}.")
