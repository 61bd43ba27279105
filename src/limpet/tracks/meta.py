"""What a table was made from and how: the `.meta.json` beside each CSV."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from limpet.core.errors import LimpetError
from limpet.core.files import replacing
from limpet.core.shapes import Box, Face, Mark, as_shape
from limpet.video.source import Video

FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Meta:
    source: str | None
    """An absolute path, or a URL without its password and query; None for arrays."""
    width: int
    height: int
    pixel_aspect: float = 1.0
    rate: float | None = None
    """Frames a second by the source's own clock, nominally; fields a second for interlaced video."""
    fps: float | None = None
    """The rate that the user set in place of the source's clock."""
    field_order: str = "progressive"
    deinterlace: str | None = None
    depth: dict[str, Any] | None = None
    """Its `source` and the camera's `intrinsics`, if there was any."""
    marks: dict[str, list[Mark]] = field(default_factory=dict)
    tracker: str | dict[str, str] = "default"
    settings: dict[str, Any] = field(default_factory=dict)
    start: int = 0
    end: int | None = None
    step: int = 1
    notes: list[str] = field(default_factory=list)
    """Damage that was met in the video."""

    @classmethod
    def of(cls, video: Video, **run: Any) -> "Meta":
        names = ("width", "height", "pixel_aspect", "fps", "field_order", "deinterlace")
        picture = {name: getattr(video, name) for name in names}
        given = video.depth
        depth = {"source": given.video.location, "intrinsics": list(given.intrinsics)} if given else None
        return cls(source=video.location, depth=depth, rate=video.own_rate, **picture, **run)

    def save(self, path: Path) -> None:
        marks = {name: [mark_as_json(mark) for mark in marks] for name, marks in self.marks.items()}
        with replacing(path) as draft:
            draft.write_text(json.dumps({"format": FORMAT, **asdict(self), "marks": marks}, indent=2) + "\n")

    @classmethod
    def load(cls, path: Path) -> "Meta":
        try:
            stored = json.loads(path.read_bytes())
            if stored.pop("format") > FORMAT:
                raise LimpetError(f"{path} was written by a newer limpet; upgrade limpet to read it.")
            marks = {name: [mark_from_json(mark) for mark in marks] for name, marks in stored.pop("marks").items()}
            return cls(marks=marks, **stored)
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise LimpetError(f"{path} cannot be read ({error!r}); restore it, or remove it to go without.") from None


def meta_path(table: Path) -> Path:
    return table.with_suffix(".meta.json")


def mark_as_json(mark: Mark) -> dict[str, Any]:
    if mark.shape is None:
        return {"frame": mark.frame, "end": True}
    if isinstance(mark.shape, Face):
        return {"frame": mark.frame, "face": list(mark.shape.near or ())}
    return {"frame": mark.frame, "box" if isinstance(mark.shape, Box) else "point": list(mark.shape)}


def mark_from_json(stored: dict[str, Any]) -> Mark:
    if "face" in stored:
        return Mark(Face(stored["face"] or None), stored["frame"])
    return Mark(None if stored.get("end") else as_shape(stored.get("box") or stored["point"]), stored["frame"])
