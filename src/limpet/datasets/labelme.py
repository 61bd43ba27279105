"""labelme's files, one for each labelled picture, as marks on a video."""

import base64
import io
import json
import os
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image

from limpet.core.errors import MarkError, NoSuchFrameError
from limpet.core.files import parsing, read_text
from limpet.core.frame import Array
from limpet.core.shapes import Box, Mark, Point, Shape
from limpet.video.source import Source, Video, as_video
from limpet.video.stills import list_images

POINTS = ("point", "points", "line", "linestrip")
COMPARED = 5
"""Pictures that are laid beside the video to learn how their names count."""


@dataclass
class _Labelled:
    path: Path
    image: Path
    size: tuple[int, int]
    data: bytes | None
    shapes: list[tuple[str, str, Array]]
    """Each one's name, kind and corners."""

    @property
    def number(self) -> int | None:
        numbers = re.findall(r"\d+", self.image.stem)
        return int(numbers[-1]) if numbers else None

    def picture(self, size: tuple[int, int]) -> Array | None:
        try:
            with Image.open(io.BytesIO(self.data) if self.data else self.image) as image:
                return np.asarray(image.convert("RGB").resize(size), np.float32)
        except OSError:
            return None


def files_in(folder: Path) -> list[Path]:
    paths = sorted(path for path in folder.iterdir() if path.suffix.lower() == ".json" and path.name[0] != ".")
    return [path for path in paths if b'"imagePath"' in path.read_bytes()]


def load_marks(path: str | os.PathLike[str], source: Source, *, frame: int | None = None) -> dict[str, list[Mark]]:
    """Marks by target, from a labelme file or a folder of them. `frame` says which frame a single file shows.

    Otherwise the last number in each picture's name does. Whether those count from 0 or from 1, and fields or stored
    frames, is told by comparing the pictures with the video; without the pictures, they count its frames from 0.
    """
    path, video = Path(path), as_video(source)
    labelled = [_read(each) for each in (files_in(path) if path.is_dir() else [path])]
    if not any(each.shapes for each in labelled):
        raise MarkError(f"{path} holds no labelme shapes; give a .json file that labelme saved, or a folder of them.")
    if frame is not None and len(labelled) > 1:
        raise MarkError(f"{path} holds several labelled pictures, so they cannot all be frame {frame}; give one file.")
    frames = _frames(labelled, video) if frame is None else [frame]
    if (twice := Counter(frames).most_common(1)[0])[1] > 1:
        raise MarkError(f"Several files in {path} are for frame {twice[0]}; keep one of them.")
    marks = defaultdict(list)
    for index, each in sorted(zip(frames, labelled, strict=True), key=lambda pair: pair[0]):
        zoom = np.array([video.width, video.height]) / each.size
        if min(abs(zoom[0] * aspect / zoom[1] - 1) for aspect in (1, video.pixel_aspect)) > 0.01:
            raise MarkError(
                f"{each.path} is for a picture of {each.size[0]}x{each.size[1]}, but {video.name} is "
                f"{video.width}x{video.height}; label its whole frames."
            )
        for name, kind, corners in each.shapes:
            for part, shape in _shapes(kind, corners, zoom):
                marks[name + part].append(Mark(shape, index))
    return dict(marks)


def _read(path: Path) -> _Labelled:
    with parsing(path, "a labelme file", "save it from labelme again", MarkError):
        stored: dict[str, Any] = json.loads(read_text(path))
        shapes, seen = [], Counter[str]()
        for shape in stored["shapes"]:
            group = shape.get("group_id")
            name = shape["label"].strip() + ("" if group is None else f"-{group}")
            seen[name] += 1
            corners = np.array(shape["points"], float).reshape(-1, 2)
            if not (len(corners) and np.isfinite(corners).all()):
                raise ValueError(f"{name} has no place")
            shapes.append((name + str(seen[name]) * (seen[name] > 1), shape.get("shape_type") or "polygon", corners))
        image = path.parent / PureWindowsPath(stored["imagePath"]).as_posix()
        size = max(int(stored["imageWidth"]), 1), max(int(stored["imageHeight"]), 1)
        return _Labelled(path, image, size, base64.b64decode(stored.get("imageData") or ""), shapes)


def _shapes(kind: str, corners: Array, zoom: Array) -> list[tuple[str, Shape]]:
    """With the ending of each one's name. labelme measures from the first pixel's corner."""
    if kind in POINTS:
        places = (corners * zoom - 0.5).tolist()
        return [(f".{number}" * (kind != "point"), Point(*place)) for number, place in enumerate(places, 1)]
    if kind == "circle":
        corners = corners[0] + np.linalg.norm(corners[-1] - corners[0]) * np.array([[-1], [1]])
    low, high = corners.min(0) * zoom, (corners.max(0) + (kind == "mask")) * zoom
    return [("", Box(*low.tolist(), *(high - low).tolist()))]


def _frames(labelled: list[_Labelled], video: Video) -> list[int]:
    if video.path and video.path.is_dir():
        places = {image.name: index for index, image in enumerate(list_images(video.path))}
        if all(each.image.name in places for each in labelled):
            return [places[each.image.name] * (1 + (video.field_order != "progressive")) for each in labelled]
    for each in (each for each in labelled if each.number is None and len(labelled) > 1):
        raise MarkError(f"The name {each.image.name} in {each.path} has no frame number; number the pictures.")
    numbers = np.array([each.number or 0 for each in labelled])
    counts = [(numbers - first) * per for per in (1, 2)[: 1 + (video.field_order != "progressive")] for first in (0, 1)]
    counts = [frames for frames in counts if frames.min() >= 0]
    misses = np.zeros(len(counts))
    for at in range(0, len(labelled) if video.seekable else 0, -(-len(labelled) // COMPARED)):
        picture = labelled[at].picture((video.width, video.height))
        for way, frames in enumerate(counts if picture is not None else ()):
            try:
                misses[way] += np.square(video[frames[at]].rgb() - picture).mean()
            except NoSuchFrameError:
                misses[way] = np.inf
    return counts[misses.argmin()].tolist()
