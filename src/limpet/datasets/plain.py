"""A folder for each clip, with a video or images and `groundtruth.txt`, which may be sparse, or labelme files."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from limpet.core.errors import LimpetError
from limpet.core.files import read_text
from limpet.core.shapes import as_shape
from limpet.datasets.clip import Clip
from limpet.datasets.labelme import load_marks
from limpet.datasets.regions import Regions, in_order, regions_in
from limpet.datasets.text import Lines
from limpet.video.source import Video
from limpet.video.stills import IMAGES, TIFF

TRUTH_FILES = ("groundtruth.txt", "groundtruth.csv")
VIDEOS = {".avi", ".cine", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".mts", ".ts", ".webm", ".wmv"}


def clips(folder: Path) -> Iterator[Clip]:
    lines = Lines(next(folder / name for name in TRUTH_FILES if (folder / name).exists()))
    source, attributes = _footage(folder), listed_attributes(folder)
    if lines.rows and {len(lines.numbers(0)), len(lines.numbers(-1))} <= {3, 5}:
        truth, labelled = _numbered(lines, len(Video(source)))
        yield Clip(
            name=folder.name, source=source, truth=truth, labelled=labelled, attributes=attributes, field_order=None
        )
    else:
        truth = regions_in(lines, truth=True)
        known = truth.present if truth.points else None
        yield Clip(name=folder.name, source=source, truth=truth, labelled=known, attributes=attributes)


def labelled_clips(folder: Path) -> Iterator[Clip]:
    """A clip for each target of the labelme files beside the footage."""
    source = _footage(folder)
    video = Video(source)
    targets = load_marks(folder, video)
    for name, marks in targets.items():
        if marks[-1].frame >= len(video) or len({type(mark.shape) for mark in marks}) > 1:
            raise LimpetError(f"The labels of {name} in {folder} go past the footage, or mix points and boxes.")
        table = np.full((len(video), len(as_shape(marks[0].shape))), np.nan)
        table[[mark.frame for mark in marks]] = [as_shape(mark.shape) for mark in marks]
        # The name becomes that of result files.
        part = "-" + re.sub(r"[^\w.-]", "_", name) if len(targets) > 1 else ""
        yield Clip(
            name=folder.name + part,
            source=source,
            truth=Regions.of_table(table),
            labelled=np.isfinite(table[:, 0]),
            attributes=listed_attributes(folder),
            field_order=None,
        )


def listed_attributes(folder: Path, *names: str) -> tuple[str, ...]:
    """A clip's row of the `attributes.tsv` beside its folder: its name, a tab, and its attributes with commas."""
    table = folder.parent / "attributes.tsv"
    for line in read_text(table).splitlines() if table.exists() else ():
        name, _, attributes = line.partition("\t")
        if name.strip() in (folder.name, *names):
            return tuple(filter(None, map(str.strip, attributes.strip('" \t').split(","))))
    return ()


def _numbered(lines: Lines, length: int) -> tuple[Regions, np.ndarray]:
    """Rows that start with their frame. Other frames are not scored."""
    rows = [lines.numbers(row) for row in range(len(lines.rows))]
    for row in (row for row, values in enumerate(rows) if len(values) != len(rows[0])):
        lines.fail(row, f"it has {len(rows[row])} numbers where the first row has {len(rows[0])}")
    table = in_order(np.array(rows), lines)
    labelled, full = np.zeros(length, bool), np.full((length, table.shape[1] - 1), np.nan)
    for row, (frame, *values) in enumerate(table.tolist()):
        if not (0 <= frame < length and frame.is_integer()):
            lines.fail(row, f"the frame is {frame:g}, but the footage has the frames 0 to {length - 1}")
        if labelled[int(frame)] or min(values[2:], default=0) < 0:
            lines.fail(row, "its frame is there twice" if labelled[int(frame)] else "the width or height is negative")
        labelled[int(frame)], full[int(frame)] = True, values
    return Regions.of_table(full), labelled


def _footage(folder: Path) -> Path:
    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    videos = [entry for entry in entries if entry.suffix.lower() in VIDEOS]
    images = [entry for entry in entries if entry.suffix.lower() in IMAGES]
    choices = (
        [video for video in videos if video.stem.lower() == "video"]
        or videos
        or ([folder] if len(images) > 1 else [image for image in images if image.suffix.lower() in TIFF])
        or [entry for entry in entries if entry.is_dir()]
    )
    if len(choices) != 1:
        found = f"both {choices[0].name} and {choices[1].name}" if choices else "no video or images"
        raise LimpetError(f"{folder} holds {found}; give each clip one video, or name its own video.mp4.")
    return choices[0]
