"""Many videos in one run."""

import dataclasses
import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from limpet.core.errors import LimpetError, LimpetWarning
from limpet.core.files import check_outputs, make_folder, replacing
from limpet.core.shapes import Mark, as_shape
from limpet.run.api import track
from limpet.run.child import Failure
from limpet.run.project import ENDING, Project
from limpet.run.recording import files_of
from limpet.run.registry import create
from limpet.run.spread import spread
from limpet.run.stamps import Receipt, code_stamp, footage_stamp, stamp
from limpet.tracks.cells import Sheet
from limpet.tracks.meta import meta_path
from limpet.tracks.rows import as_cell, from_cell

SUMMARY = "summary.csv"
OPTIONS = ("start", "end", "fps")


@dataclass(frozen=True)
class Outcome:
    video: Path
    output: Path
    status: str
    """tracked; kept, from an earlier run; or failed."""
    message: str = ""
    """Why it failed, or what deserves a look."""


@dataclass
class _Request:
    video: Path
    marks: dict[str, list[Mark]] = field(default_factory=dict)
    trackers: dict[str, str] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    problem: str = ""


def batch(
    inputs: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    output: str | os.PathLike[str],
    *,
    tracker: str = "default",
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int | None], None] | None = None,
) -> list[Outcome]:
    """Track every video in tables of marks, projects or folders of projects, into the folder `output`.

    A video that fails does not stop the others, and one that is done is not done again unless its footage, marks,
    tracker or settings have changed. `tracker` is for the rows of a table that name none. The work goes to `workers`
    processes, by default one for each core, or to the Dask cluster at `scheduler`.
    """
    paths = [Path(path).absolute() for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    create(tracker, **(settings or {}))
    requests = [request for path in paths for request in _requests(path, tracker)]
    if not requests:
        raise LimpetError(f"There is nothing to track; give a table of marks, or files that end in {ENDING}.")
    folder = Path(output).absolute()
    tables = [folder / name for name in _names([request.video for request in requests])]
    for table in tables:
        make_folder(table.parent)
    check_outputs([folder / SUMMARY, *(file for table in tables for file in files_of(table))], paths)

    code, outcomes, due = code_stamp("limpet"), [], []
    for request, table in zip(requests, tables, strict=True):
        receipt = Receipt([table, meta_path(table)], stamp(code, request, settings, footage_stamp(request.video)))
        outcomes.append(Outcome(request.video, table, "failed" if request.problem else "kept", request.problem))
        if not request.problem and not receipt.holds():
            receipt.withdraw()
            due.append((len(outcomes) - 1, receipt, partial(_track, request, dict(settings or {}), table)))
    jobs = [job for _, _, job in due]
    for done, (number, result) in enumerate(spread(jobs, workers, scheduler, share_spare=True), 1):
        place, receipt, _ = due[number]
        status, message = ("failed", result.reason) if isinstance(result, Failure) else ("tracked", result)
        outcomes[place] = dataclasses.replace(outcomes[place], status=status, message=message)
        if status == "tracked":
            receipt.sign()
        if progress:
            progress(done, len(due))
    rows = [("video", "output", "status", "message"), *map(dataclasses.astuple, outcomes)]
    with replacing(folder / SUMMARY) as draft:
        draft.write_text("".join(",".join(as_cell(str(cell)) for cell in row) + "\n" for row in rows), "utf-8")
    return outcomes


def _track(request: _Request, settings: dict[str, Any], table: Path) -> str:
    with warnings.catch_warnings(action="ignore", category=LimpetWarning):
        tracks = track(
            request.video, request.marks, tracker=request.trackers, settings=settings, output=table, **request.options
        )
    lost = Counter(tracks.rows["target"][np.isnan(tracks.rows["x"])].tolist())
    losses = [f"{tracks.names[target]} is lost on {count} frames." for target, count in lost.items()]
    return " ".join([*(tracks.meta.notes if tracks.meta else ()), *losses])


def _requests(path: Path, tracker: str) -> list[_Request]:
    if path.is_dir():
        return [_from_project(project) for project in sorted(path.rglob(f"*{ENDING}"))]
    return [_from_project(path)] if path.name.endswith(ENDING) else _from_table(path, tracker)


def _from_project(path: Path) -> _Request:
    try:
        project = Project.open(path)
    except LimpetError as error:
        return _Request(path, problem=str(error))
    video = project.video
    assert video.path
    return _Request(video.path, project.marks, project.trackers, {"fps": video.fps, "field_order": video.field_order})


def _from_table(path: Path, tracker: str) -> list[_Request]:
    """A row is a mark: a point, or with a width and height a box. Without a position it ends its target."""
    numbers, words = ("x", "y", "width", "height", "frame", *OPTIONS), ("video", "target", "tracker")
    sheet = Sheet(path, "table of marks", ("video", "x", "y"), numbers, words, {"w": "width", "h": "height"})
    cells: dict[str, Any] = {column: sheet.numbers(column) for column in numbers}
    for column in words:
        codes, texts = sheet.words(column)
        cells[column] = np.array([from_cell(text) for text in texts], object)[codes]
    sheet.refuse(cells["video"] == "", "video", "needs the video's path")
    sheet.refuse(np.isnan(cells["x"]) & (cells["target"] == ""), "x", "needs a number, unless it ends a named target")
    for column in ("frame", "start", "end"):
        sheet.refuse((cells[column] < 0) | (cells[column] % 1 > 0), column, "should be a whole number from 0")
    for column, partner in (("x", "y"), ("y", "x"), ("width", "height"), ("height", "width"), ("x", "width")):
        sheet.refuse(np.isnan(cells[column]) & ~np.isnan(cells[partner]), column, f"is needed beside {partner}")

    requests: dict[str, _Request] = {}
    for row, name in enumerate(cells["video"]):
        video = os.path.normpath(path.parent / Path(name).expanduser())
        options = requests.setdefault(video, _Request(Path(video))).options
        for column in (column for column in OPTIONS if not np.isnan(cells[column][row])):
            value = (float if column == "fps" else int)(cells[column][row])
            if options.setdefault(column, value) != value:
                sheet.refuse(np.arange(len(sheet.table)) == row, column, "should be the same on each row of a video")
    for row, name in enumerate(cells["video"]):
        request = requests[os.path.normpath(path.parent / Path(name).expanduser())]
        *values, frame = (float(cells[column][row]) for column in numbers[:5])
        values = [value for value in values if value == value]
        target = cells["target"][row] or f"target{len(request.marks) + 1}"
        mark = Mark(
            as_shape(values) if values else None, int(frame) if frame == frame else request.options.get("start", 0)
        )
        request.marks.setdefault(target, []).append(mark)
        request.trackers[target] = cells["tracker"][row].lower() or request.trackers.get(target, tracker)
    return list(requests.values())


def _names(videos: list[Path]) -> list[Path]:
    """Each video's table, in the folders that set it apart from the others."""
    videos = [Path(os.path.normpath(video)) for video in videos]
    video, count = Counter(videos).most_common(1)[0]
    if count > 1:
        raise LimpetError(f"{video} is in {count} of the inputs; keep it in one, or run them into different folders.")
    root = os.path.commonpath([video.parent for video in videos])
    names = [video.relative_to(root) for video in videos]
    taken = Counter(str(name.with_suffix("")).lower() for name in [*names, Path(SUMMARY)])
    return [
        Path(f"{name if taken[str(name.with_suffix('')).lower()] > 1 else name.with_suffix('')}.csv") for name in names
    ]
