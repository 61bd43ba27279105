"""Tracks in other programs' formats."""

from collections.abc import Callable
from pathlib import Path

from limpet.core.errors import LimpetError
from limpet.core.files import replacing
from limpet.tracks.exports import after_effects, annotations, pictures, tables
from limpet.tracks.table import Tracks

FORMATS: dict[str, tuple[Callable[[Tracks, Path], None], str]] = {
    "dlc": (tables.write_deeplabcut, ".csv"),
    "via": (annotations.write_via, ".csv"),
    "mot": (annotations.write_mot, ".txt"),
    "cvat": (annotations.write_cvat, ".xml"),
    "parquet": (tables.write_parquet, ".parquet"),
    "xlsx": (tables.write_workbook, ".xlsx"),
    "after-effects": (after_effects.write_keyframes, ".txt"),
    "masks": (pictures.write_masks, ".zip"),
}
"""Each format's writer, and the usual ending of its files."""


def file_ending(name: str) -> str:
    """What follows a table's stem in the name of its export."""
    if name not in FORMATS:
        raise LimpetError(f"There is no format named {name!r}; use one of {', '.join(FORMATS)}.")
    ending = FORMATS[name][1]
    return ending if ending == f".{name}" else f".{name}{ending}"


def export(tracks: Tracks, name: str, path: Path) -> None:
    file_ending(name)
    if not len(tracks):
        raise LimpetError("There are no rows to export; track something first.")
    tracks.check_outputs(path)
    with replacing(path) as draft:
        FORMATS[name][0](tracks, draft)
