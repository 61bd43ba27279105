"""What a table was made from and how: the `.meta.json` beside each CSV."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from limpet.core.files import check_format, parsing, replacing
from limpet.core.limits import check_picture_size
from limpet.core.shapes import Box, Face, Mark, as_shape
from limpet.video.fields import FIELD_ORDERS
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
        with parsing(path, "a table's description", "restore it, or remove it to go without"):
            stored = json.loads(path.read_bytes())
            check_format(path, stored.pop("format"), FORMAT)
            marks = {name: [mark_from_json(mark) for mark in marks] for name, marks in stored.pop("marks").items()}
            meta = cls(marks=marks, **stored)
            sizes = meta.width, meta.height, meta.step, meta.pixel_aspect, meta.rate or 1, meta.fps or 1
            if not all(0 < size < 1e18 for size in sizes) or any(type(size) is not int for size in sizes[:3]):
                raise ValueError("its sizes and rates must be above 0")
            if meta.field_order not in FIELD_ORDERS or not isinstance(meta.source, str | None):
                raise ValueError("its field order or source is not one")
            check_picture_size(meta.width, meta.height)
            return meta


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
