"""A project: the marks made on one video, kept in `NAME.limpet.json` beside it."""

import hashlib
import json
import math
import os
from pathlib import Path
from typing import Any

from limpet.core.errors import LimpetError
from limpet.core.files import check_format, replacing
from limpet.core.shapes import Face, Mark, Point, as_shape
from limpet.run.plan import Plan
from limpet.run.registry import TRACKERS
from limpet.tracks.meta import mark_as_json, mark_from_json
from limpet.video.source import Video
from limpet.video.stills import list_images

FORMAT = 1
ENDING = ".limpet.json"
SAMPLE = 2**20
MISREAD = (ValueError, KeyError, TypeError, AttributeError, IndexError, OverflowError, RecursionError)


class Project:
    """`marks` and `trackers` go by target name. `space` holds the `scale`, `unit` and `origin` for measuring."""

    def __init__(self, path: Path, video: Video) -> None:
        assert video.path
        self.path, self.video = path, video
        self.marks: dict[str, list[Mark]] = {}
        self.trackers: dict[str, str] = {}
        self.space: dict[str, Any] = {}
        self.fingerprint = _fingerprint(video.path)
        self._location = os.path.relpath(video.path.absolute(), path.absolute().parent)
        self._saved: bytes | None = None

    @classmethod
    def beside(
        cls, source: str, *, path: Path | None = None, fps: float | None = None, field_order: str | None = None
    ) -> "Project":
        """The video's project; a new one, which its first change saves, if it has none."""
        if source.endswith(ENDING):
            return cls.open(Path(source), fps=fps, field_order=field_order)
        video = Video(source, fps=fps, field_order=field_order)
        if video.path is None or not video.seekable:
            raise LimpetError(f"{video.name} can be read only once; record it to a file, and open that.")
        path = path or Path(os.path.abspath(video.path)).with_suffix(ENDING)  # noqa: PTH100
        if not path.name.endswith(ENDING):
            raise LimpetError(f"{path} is not a name for a project; end it in {ENDING}.")
        if path.exists():
            return cls.open(path, source=video.path, fps=fps, field_order=field_order)
        if not os.access(path.absolute().parent, os.W_OK):
            raise LimpetError(f"{path} cannot be written; put the project elsewhere with --project NAME{ENDING}.")
        return cls(path, video)

    @classmethod
    def open(
        cls, path: Path, *, source: Path | None = None, fps: float | None = None, field_order: str | None = None
    ) -> "Project":
        """Read a project. `source` is where its video is now, and `fps` a new clock; only news of either is written."""
        moved_or_retimed = source is not None or fps is not None
        try:
            saved = path.read_bytes()
            stored = json.loads(saved)
            check_format(path, stored["format"], FORMAT)
            about = stored["video"]
            source = source or path.parent / about["path"]
            if not source.exists():
                raise LimpetError(
                    f"The video of {path} is no longer at {source}; run limpet view VIDEO --project {path}."
                )
            if _fingerprint(source) != about["fingerprint"]:
                raise LimpetError(
                    f"{source} is not the video that {path} was made on; restore it, or start another project "
                    f"with --project NAME{ENDING}."
                )
            if field_order not in (None, about["field_order"]):
                raise LimpetError(f"The frames of {path} are counted as {about['field_order']}; start another project.")
            project = cls(path, Video(source, fps=fps or about["fps"], field_order=about["field_order"]))
            try:
                project._take(stored)
            except LimpetError as error:
                raise ValueError(str(error)) from None
        except OSError as error:
            raise LimpetError(f"{path} cannot be read ({error.strerror}); check the path.") from None
        except MISREAD as error:
            raise LimpetError(f"{path} is damaged ({error!r}); restore it, or move it away to start again.") from None
        project._saved = saved
        if (project._location, project.video.fps) != (about["path"], about["fps"]) and moved_or_retimed:
            project._save()
        return project

    def work(self) -> dict[str, Any]:
        """What the user has made, as JSON."""
        marks = {name: [mark_as_json(mark) for mark in marks] for name, marks in self.marks.items()}
        return {
            "targets": [{"name": n, "tracker": self.trackers[n], "marks": marks[n]} for n in marks],
            "space": self.space,
        }

    def change(self, work: dict[str, Any]) -> None:
        """Take new `work` and save it; if either fails, nothing changes."""
        before = self.marks, self.trackers, self.space
        try:
            self._take(work)
            self._save()
        except (LimpetError, *MISREAD) as error:
            self.marks, self.trackers, self.space = before
            raise (
                error if isinstance(error, LimpetError) else LimpetError(f"That is not a project's work ({error!r}).")
            ) from None

    def _take(self, work: dict[str, Any]) -> None:
        marks = {target["name"]: [mark_from_json(mark) for mark in target["marks"]] for target in work["targets"]}
        if len(marks) < len(work["targets"]):
            raise LimpetError("Two targets would have one name; choose another.")
        self.marks = Plan.of(marks).marks if marks else {}
        for mark in (mark for marks in self.marks.values() for mark in marks if mark.shape is not None):
            mark.shape.check(self.video.width, self.video.height)  # type: ignore[union-attr]
        if any(mark.shape == Face() for marks in self.marks.values() for mark in marks):
            raise LimpetError("A face in a project needs a point near it; mark it with the face tool.")
        self.trackers = {target["name"]: target["tracker"] for target in work["targets"]}
        for name in set(self.trackers.values()) - TRACKERS.keys():
            raise LimpetError(f"There is no tracker named {name!r}; use one of {', '.join(TRACKERS)}.")
        self.space = _checked_space(work["space"])

    def _save(self) -> None:
        if self.path.exists() and self.path.read_bytes() != self._saved:
            raise LimpetError(f"{self.path} has been changed by another program; start limpet view again to load it.")
        video = self.video
        about = {
            "path": self._location,
            "fingerprint": self.fingerprint,
            "fps": video.fps,
            "field_order": video.field_order,
        }
        content = (json.dumps({"format": FORMAT, "video": about, **self.work()}, indent=2) + "\n").encode()
        with replacing(self.path) as draft, draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        self._saved = content


def _checked_space(given: dict[str, Any]) -> dict[str, Any]:
    from limpet.tracks.measuring.space import check_unit

    def point(values: object) -> list[float]:
        shape = as_shape(values)
        if not isinstance(shape, Point) or not math.isfinite(sum(shape)):
            raise ValueError(values)
        return list(shape)

    space: dict[str, Any] = {"origin": point(given["origin"])} if given.get("origin") else {}
    if given.get("scale"):
        start, end, length = given["scale"]
        if point(start) == point(end) or not 0 < length < math.inf:
            raise LimpetError("The scale needs two different points and a length above 0; set it again.")
        space |= {"scale": [point(start), point(end), length], "unit": check_unit(given["unit"], calibrated=True)}
    return space


def _fingerprint(source: Path) -> str:
    """Of a file's size and its first, middle and last megabyte; or of a folder's names and three of its images."""
    files = list_images(source) if source.is_dir() else [source]
    digest = hashlib.sha256("/".join(file.name for file in files).encode(errors="replace") if source.is_dir() else b"")
    for file in dict.fromkeys((files[0], files[len(files) // 2], files[-1])):
        size = file.stat().st_size
        digest.update(str(size).encode())
        with file.open("rb") as opened:
            for start in (0, size // 2, max(size - SAMPLE, 0)):
                opened.seek(start)
                digest.update(opened.read(SAMPLE))
    return digest.hexdigest()[:32]
