"""A decoder's picture as a Frame: its planes without a copy, with the colour matrix and the turn that they need."""

import functools
import re
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from limpet.core.frame import NO_OFFSET, Array, Frame, Plane, colour_rows, display_levels, to_8_bits
from limpet.core.limits import check_picture_size
from limpet.core.workspaces import per_thread

PLANAR = re.compile(r"(yuv[aj]?4[0-4][0-4]p|gray)(\d+le)?")
PACKED = {"rgb24": 3, "bgr24": 3, "rgba": 4, "bgra": 4, "rgb0": 4, "bgr0": 4, "rgb48le": 3}
RED_AND_BLUE_IN_LUMA = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
BT601 = (0.299, 0.114)
FULL_RANGE = 2


class Wrapper:
    """Makes Frames of one stream's pictures. The first picture settles their size, turn and display levels."""

    def __init__(self, first: av.VideoFrame, sample_aspect: float) -> None:
        check_picture_size(first.width, first.height)
        self._stored_size = first.width, first.height
        self._turn = _display_turn(first)
        sideways = self._turn[0, 0] == 0
        self._size = self._stored_size[::-1] if sideways else self._stored_size
        self._pixel_aspect = 1 / sample_aspect if sideways else sample_aspect
        corner = (self._turn.sum(1) < 0) * (np.array(self._stored_size) - 1)
        self._placement = np.c_[self._turn, corner].astype(float)
        self._layouts: dict[tuple[str, int, int], tuple[list[tuple[Array, Array]], Array]] = {}
        self._levels = None
        if first.format.name.startswith(("gray", "bayer")) and _bits(first) > 8:
            self._levels = display_levels(first.to_ndarray(format="rgb48le"))

    def wrap(self, picture: av.VideoFrame, index: int, time: float | None) -> Frame:
        picture = self._readable(picture)
        key = picture.format.name, picture.colorspace, picture.color_range
        if key not in self._layouts:
            self._layouts[key] = self._layout(picture)
        layouts, offset = self._layouts[key]
        dtype, step = np.dtype(np.uint16 if _bits(picture) > 8 else np.uint8), PACKED.get(key[0], 1)
        planes = []
        for stored, layout in zip(picture.planes, layouts, strict=False):
            data = _samples(stored, dtype)
            planes.append(Plane(data, stored.height, stored.width, stored.line_size // dtype.itemsize, step, *layout))
        render = functools.partial(self._rgb, picture)
        return Frame(tuple(planes), *self._size, offset, index, time, self._pixel_aspect, render)

    def _readable(self, picture: av.VideoFrame) -> av.VideoFrame:
        """The picture itself if the sampler can read it, and otherwise a converted copy."""
        name, rgb = picture.format.name, "rgb48le" if _bits(picture) > 8 else "rgb24"
        if not (PLANAR.fullmatch(name) or name in PACKED):
            name = rgb
        if (name, picture.width, picture.height) != (picture.format.name, *self._stored_size):
            return picture.reformat(*self._stored_size, name)
        if picture.planes[0].line_size < 0:  # stored from the bottom up
            return av.VideoFrame.from_ndarray(picture.to_ndarray(format=rgb).copy(), rgb)
        return picture

    def _layout(self, picture: av.VideoFrame) -> tuple[list[tuple[Array, Array]], Array]:
        """Each plane's placement and colour rows, and the colour offset."""
        name, white = picture.format.name, 2 ** _bits(picture) - 1
        if not name.startswith("yuv"):
            return [(self._placement, colour_rows(name.startswith("gray"), name.startswith("bgr"), white))], NO_OFFSET
        full = picture.color_range == FULL_RANGE or name.startswith("yuvj")
        rows, offset = yuv_rows(picture.colorspace, _bits(picture), full=full)
        # Video's chroma samples sit on the left of the pixels they cover and midway down; JPEG's sit in the middle.
        shrink = np.array([picture.format.chroma_width(64), picture.format.chroma_height(64)]) / 64
        chroma = self._placement * shrink[:, None]
        chroma[:, 2] += (shrink - 1) / 2 * (name.startswith("yuvj"), 1)
        return list(zip((self._placement, chroma, chroma), rows[:, None], strict=True)), offset

    def _rgb(self, picture: av.VideoFrame) -> Array:
        converted = per_thread(VideoReformatter).reformat(picture, format="rgb48le" if self._levels else "rgb24")
        pixels = to_8_bits(converted.to_ndarray(), self._levels)
        across, down = self._turn.sum(1)
        pixels = pixels[::down, ::across]
        return np.array(pixels.transpose(1, 0, 2) if self._turn[0, 0] == 0 else pixels, order="C")


def yuv_rows(space: int, bits: int, *, full: bool) -> tuple[Array, Array]:
    """What Y, U and V each add to red, green and blue, where white is 1; and the offset."""
    red, blue = RED_AND_BLUE_IN_LUMA.get(space, BT601)
    green, unit = 1 - red - blue, 2 ** (bits - 8)
    rows = np.array([[1, 1, 1], [0, -blue / green, 1], [1, -red / green, 0]]) * [[1], [2 - 2 * blue], [2 - 2 * red]]
    rows /= 2**bits - 1 if full else np.array([[219], [224], [224]]) * unit
    return rows.astype(np.float32), (-np.array([0 if full else 16, 128, 128]) * unit @ rows).astype(np.float32)


def planes_of(picture: av.VideoFrame) -> list[Array]:
    """A planar picture's samples, as (rows, columns) views that can be written to."""
    kind = np.uint16 if _bits(picture) > 8 else np.uint8
    views: list[Any] = list(picture.planes)
    return [np.frombuffer(plane, kind).reshape(plane.height, -1)[:, : plane.width] for plane in views]


def luma(picture: av.VideoFrame) -> Array:
    """The stored picture's brightness, (height, width) uint8."""
    if PLANAR.fullmatch(picture.format.name) and _bits(picture) == 8 and picture.planes[0].line_size > 0:
        return _samples(picture.planes[0], np.dtype(np.uint8)).reshape(picture.height, -1)[:, : picture.width]
    return picture.to_ndarray(format="gray")


def _samples(plane: Any, dtype: np.dtype[Any]) -> Array:
    return np.frombuffer(memoryview(plane).toreadonly(), dtype)


def _bits(picture: av.VideoFrame) -> int:
    return 16 if re.fullmatch(r"bayer.*16.e", picture.format.name) else picture.format.components[0].bits


def _display_turn(picture: av.VideoFrame) -> Array:
    """The 2x2 matrix of 0 and ±1 from upright to stored directions: a quarter turn, perhaps with a mirror."""
    entry, straight = picture.side_data.get("DISPLAYMATRIX"), np.eye(2, dtype=int)
    matrix = straight if entry is None else np.frombuffer(bytes(entry), np.int32).reshape(3, 3)[:2, :2]
    turn: Array = np.where(matrix < 0, -1, 1) * (straight if abs(matrix[0, 0]) >= abs(matrix[0, 1]) else 1 - straight)
    return turn
