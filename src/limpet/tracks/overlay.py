"""The video with boxes, masks, names and trails drawn over it."""

import functools
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from limpet.core.errors import LimpetError
from limpet.core.estimate import Estimate, Status
from limpet.core.files import check_ending, replacing
from limpet.core.frame import Array, Frame
from limpet.tracks.outputs import OVERLAY_ENDINGS, check_outputs_of
from limpet.tracks.rows import POSE
from limpet.tracks.style import colour_of
from limpet.tracks.table import Tracks
from limpet.video.canvas import Canvas
from limpet.video.source import Source, as_video
from limpet.video.writing import write_video

TRAIL = 40
"""Rows of a target's past that are drawn behind it."""
FINE = 3
"""Outlines are drawn so many times larger and then reduced, which smooths them and keeps fractions of a pixel."""
USUAL_RATE, FASTEST_RATE = 30.0, 120.0


def write_overlay(
    tracks: Tracks, path: Path, source: Source | None = None, progress: Callable[[int, int], None] | None = None
) -> None:
    """Footage with no clock, or one faster than screens show, plays at 30 frames a second."""
    check_ending(path, OVERLAY_ENDINGS)
    meta = tracks.meta
    source = meta.source if meta and source is None else source
    if source is None or (isinstance(source, str) and "://" in source):
        raise LimpetError("These tracks do not name a file that they were made from; pass the video as `source`.")
    if not len(tracks):
        raise LimpetError("There are no rows to draw; track something first.")
    video = as_video(source, meta.fps, meta.field_order) if meta else as_video(source)
    check_outputs_of(video.path, [path])
    if meta and (video.width, video.height) != (meta.width, meta.height):
        raise LimpetError(f"{video.name} is not {meta.width}x{meta.height}; give the video that was tracked.")
    rate = (video.rate or 0) / (meta.step if meta else 1)
    timed = 0 < rate <= FASTEST_RATE
    shown, painter = np.unique(tracks.rows["frame"]), Painter(tracks, video.height, video.pixel_aspect)

    def pictures() -> Iterator[tuple[Frame, float]]:
        done, began = 0, None
        with closing(video.ahead(video.frames(int(shown[0]), int(shown[-1]) + 1))) as frames:
            for frame in frames:
                if frame.index == shown[done]:
                    seconds = frame.time if timed and frame.time is not None else done / USUAL_RATE
                    began = seconds if began is None else began
                    yield frame, seconds - began
                    done += 1
                    if progress:
                        progress(done, len(shown))
        if done < len(shown):
            raise LimpetError(f"{video.name} has no frame {shown[done]}; give the video that was tracked.")

    with replacing(path) as draft:
        write_video(
            draft, pictures(), rate if timed else USUAL_RATE, pixel_aspect=video.pixel_aspect, draw=painter.paint
        )


class Painter:
    """Draws a table's targets on frames, touching only the pixels near them."""

    def __init__(self, tracks: Tracks, height: int, pixel_aspect: float) -> None:
        self._names, self._pixel_aspect = tracks.names, pixel_aspect
        self._masks = tracks.masks
        self._rows = [tracks[name] for name in tracks.names]
        self._frames = [rows["frame"].copy() for rows in self._rows]
        self._line = max(height / 320, 2.0)
        self._text_size = max(round(height / 45), 11)

    def paint(self, picture: Canvas, frame: Frame) -> None:
        lost, index = 0, frame.index
        for number, (name, rows, frames) in enumerate(zip(self._names, self._rows, self._frames, strict=True)):
            at = int(frames.searchsorted(index))
            if at == len(rows) or frames[at] != index:
                continue
            colour, row = ImageColor.getrgb(colour_of(number))[:3], rows[at]
            if np.isnan(row["x"]):
                label = _label(f"{name}: lost", self._text_size, colour)
                _paste(picture, label, 6, 6 + lost * (len(label) + 3))
                lost += 1
                continue
            if mask := self._masks.get((index, name)):
                picture.blend(mask.x, mask.y, mask.pixels() * np.uint8(115), colour)
            past = rows[max(at - TRAIL, 0) : at + 1]
            trail = np.c_[past["x"], past["y"]]
            trail = trail[max(np.flatnonzero(np.isnan(trail[:, 0])), default=-1) + 1 :]
            outline = self._outline(row)
            self._stroke(picture, trail, colour, self._line, fading=True)
            self._stroke(picture, outline, colour, self._line)
            label = _label(name, self._text_size, colour)
            _paste(picture, label, int(outline[:, 0].min()), int(outline[:, 1].min() - self._line) - len(label) - 1)

    def _outline(self, row: np.void) -> Array:
        """A box's corners, or a ring around a point, as a closed line."""
        if row["width"] > 0:
            x, y, width, height, angle = (float(np.nan_to_num(row[column])) for column in POSE)
            return Estimate(x, y, width, height, angle, 1, Status.TRACKED, self._pixel_aspect).corners[[0, 1, 2, 3, 0]]
        ring = 4.5 * self._line * np.exp(1j * np.linspace(0, 2 * np.pi, 21))
        return np.c_[ring.real / self._pixel_aspect + row["x"], ring.imag + row["y"]]

    @staticmethod
    def _stroke(picture: Canvas, line: Array, colour: tuple[int, ...], width: float, fading: bool = False) -> None:
        low = np.maximum(line.min(0) - width - 1, 0).astype(int)
        high = np.minimum(line.max(0) + width + 2, (picture.width, picture.height)).astype(int)
        if len(line) < 2 or (high <= low).any():
            return
        fine = FINE if np.prod(high - low) < 300**2 else 1
        mask = Image.new("L", tuple((high - low) * fine))
        pen, points = ImageDraw.Draw(mask), ((line - low + 0.5) * fine).tolist()
        for step in range(1, len(points)):
            strength = 90 + 165 * step // len(points) if fading else 255
            pen.line([*points[step - 1], *points[step]], strength, max(round(width * fine), 1))
        picture.blend(int(low[0]), int(low[1]), np.asarray(mask.reduce(fine) if fine > 1 else mask), colour)


@functools.lru_cache(4096)
def _label(text: str, size: int, colour: tuple[int, ...]) -> Array:
    font = ImageFont.load_default(size)
    tag = Image.new("RGB", (int(font.getlength(text)) + size // 2 + 1, int(1.35 * size)), colour)
    ImageDraw.Draw(tag).text((size // 4, tag.height / 2), text, "black", font, "lm")
    return np.asarray(tag)


def _paste(picture: Canvas, label: Array, x: int, y: int) -> None:
    """Put a label at (x, y), or as near as keeps it in the picture."""
    x, y = max(min(x, picture.width - label.shape[1]), 0), max(min(y, picture.height - len(label)), 0)
    picture.blend(x, y, np.full(label.shape[:2], 255, np.uint8), label)
