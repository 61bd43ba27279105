"""One picture, kept as it was decoded."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from limpet.core.errors import SourceError
from limpet.core.limits import check_picture_size

Array = NDArray[Any]

SAME_PLACE = np.eye(2, 3)
NO_OFFSET = np.zeros(3, np.float32)


class Plane(NamedTuple):
    """Stored samples: row y, column x, channel c is `data[y * stride + x * step + c]`."""

    data: Array
    """Flat and read-only: uint8, uint16 or float32."""
    height: int
    width: int
    stride: int
    step: int
    placement: Array
    """(2, 3): from the upright picture's x, y, 1 to this plane's column and row."""
    to_rgb: Array
    """(channels, 3) float32: what each channel adds to red, green and blue, on a scale where white is 1."""

    def pixels(self) -> Array:
        """The samples as a (height, width, channels) view."""
        strides = (self.stride * self.data.itemsize, self.step * self.data.itemsize, self.data.itemsize)
        return np.lib.stride_tricks.as_strided(self.data, (self.height, self.width, len(self.to_rgb)), strides)

    def colours(self) -> Array:
        """A (height, width, 3) copy of a grey or packed plane, in RGB order."""
        return self.pixels().take(self.to_rgb.argmax(0), axis=2)


class Depth(NamedTuple):
    """Each pixel's distance along the camera's axis, in any unit and 0 where unknown; and the pinhole, in pixels."""

    values: Array
    fx: float
    fy: float
    cx: float
    cy: float


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Frame:
    """A picture with its time. Trackers resample small windows from its planes; only `rgb` converts all of it."""

    planes: tuple[Plane, ...]
    width: int
    height: int
    offset: Array
    """(3,) float32: added to the planes' red, green and blue."""
    index: int = 0
    time: float | None = None
    """Seconds from the first frame; None where the source has no clock."""
    pixel_aspect: float = 1.0
    """A pixel's width over its height."""
    render: Callable[[], Array] | None = None
    """How `rgb` is made, for any picture but a plain array."""
    depth: Depth | None = None

    @staticmethod
    def of(image: "Frame | Array", *, bgr: bool = False) -> "Frame":
        """Wrap a grey, RGB or RGBA array of 8 bits, 16 bits or floats. It is never written to, and seldom copied."""
        if isinstance(image, Frame):
            return image
        pixels = np.asarray(image)
        if pixels.ndim == 2:
            pixels = pixels[..., None]
        if pixels.ndim != 3 or not 1 <= pixels.shape[2] <= 4 or pixels.dtype.kind not in "buif":
            found = f"{pixels.dtype} array of shape {np.shape(image)}" if pixels.ndim else type(image).__name__
            raise SourceError(f"A frame must be an array of shape (height, width) or (height, width, 3), not {found}.")
        height, width, step = pixels.shape
        check_picture_size(width, height)
        if pixels.dtype.kind == "u" and pixels.itemsize <= 2:
            white = 256**pixels.itemsize - 1
            data = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("=")).reshape(-1)
        else:
            white, data = 1, np.nan_to_num(pixels.astype(np.float32, order="C"), False, 0, 0, 0).reshape(-1)
        data.flags.writeable = False
        to_rgb = colour_rows(step < 3, bgr, white)
        return Frame((Plane(data, height, width, width * step, step, SAME_PLACE, to_rgb),), width, height, NO_OFFSET)

    def __repr__(self) -> str:
        return f"Frame({self.index}, {self.width}x{self.height}, time={self.time})"

    def holds(self, x: float, y: float) -> bool:
        """Whether a place is in the picture."""
        return -0.5 <= x <= self.width - 0.5 and -0.5 <= y <= self.height - 0.5

    def at(self, index: int, time: float | None) -> Self:
        """The same picture with another number and time."""
        return replace(self, index=index, time=time)

    def copy(self) -> Self:
        """One that stays as it is, even if this one's array is filled again."""
        if self.render and len(self.planes) > 1:  # a decoder's, which is never reused
            return self
        planes = tuple(plane._replace(data=plane.data.copy()) for plane in self.planes)
        for plane in planes:
            plane.data.flags.writeable = False
        plain = len(planes) == 1 and (planes[0].placement == SAME_PLACE).all()
        return replace(self, planes=planes, render=None if plain else self.render)

    def rgb(self) -> Array:
        """The upright picture as a new (height, width, 3) uint8 array."""
        return self.render() if self.render else to_8_bits(self.planes[0].colours())


@functools.cache
def colour_rows(grey: bool, bgr: bool, white: int) -> Array:
    """`Plane.to_rgb` for grey or packed samples."""
    rows = np.ones((1, 3)) if grey else np.eye(3)[:: -1 if bgr else 1]
    return (rows / white).astype(np.float32)


def display_levels(pixels: Array) -> tuple[float, float]:
    """Black and white for deep pixels: the range of the bits in use, or their own if that is far smaller."""
    low, high = float(pixels.min()), float(pixels.max())
    white = 1.0 if high < 1.5 else 2.0 ** max(8, int(high).bit_length()) - 1
    if low >= -white / 4 and (high - low >= white / 4 or high == low):
        return 0.0, white
    return low - (high - low) / 8, high + (high - low) / 8 + 1e-9


def to_8_bits(pixels: Array, levels: tuple[float, float] | None = None) -> Array:
    """Pixels for display. A clip passes the `levels` of its first picture, so that it does not flicker."""
    if pixels.dtype == np.uint8:
        return pixels
    black, white = levels or display_levels(pixels)
    shown: Array = (pixels - np.float32(black)) * np.float32(255 / (white - black)) + 0.5
    return shown.clip(0, 255).astype(np.uint8)
