"""A source's fields as whole Frames, for tracking."""

import functools
import itertools
import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from limpet.core.errors import SourceError
from limpet.core.frame import SAME_PLACE, Array, Frame, to_8_bits
from limpet.parts.sampling import sample
from limpet.video.deinterlacing.methods import MEMORY, deinterlaced
from limpet.video.reader import Reader


class DeinterlacedReader(Reader):
    """Has a stored frame for each of another reader's fields."""

    def __init__(self, woven: Reader, method: str, order: str) -> None:
        if woven.first.planes[0].data.dtype.kind != "u":
            raise SourceError("De-interlacing needs pictures of 8 or 16 bits; convert the floats first.")
        self._woven, self._method, self._order = woven, method, order
        self.first, self.description, self.seekable = woven.first, woven.description, woven.seekable
        self.rate, self.expected = woven.rate and 2 * woven.rate, woven.expected and 2 * woven.expected
        self.flagged_order = woven.flagged_order

    @property
    def damage(self) -> dict[int, str]:  # type: ignore[override]
        return {2 * index: what for index, what in self._woven.damage.items()}

    def read(self, start: int) -> Iterator[Frame]:
        waiting: deque[Frame] = deque()

        def pictures() -> Iterator[list[Array]]:
            for frame in self._woven.read(max(start // 2 - MEMORY, 0)):
                waiting.append(frame)
                yield [channel.copy() for plane in frame.planes for channel in plane.pixels().transpose(2, 0, 1)]

        white = 2 ** math.ceil(-math.log2(self.first.planes[0].to_rgb.max())) - 1
        wholes = deinterlaced(pictures(), self._method, self._order, white, yuv=len(self.first.planes) > 1)
        for second, channels in zip(itertools.cycle((0, 1)), wholes):
            woven = waiting.popleft() if second else waiting[0]
            if 2 * woven.index + second >= start:
                time = woven.time + second / self.rate if woven.time is not None and self.rate else None
                yield _refilled(woven, channels).at(2 * woven.index + second, time)

    def count(self) -> int:
        return 2 * self._woven.count()

    def entry_before(self, index: int) -> int:
        return 2 * self._woven.entry_before(index // 2)


def _refilled(frame: Frame, channels: list[Array]) -> Frame:
    planes, source = [], iter(channels)
    for plane in frame.planes:
        pixels = np.stack([next(source) for _ in plane.to_rgb], axis=2)
        pixels.flags.writeable = False
        planes.append(plane._replace(data=pixels.reshape(-1), stride=pixels[0].size, step=pixels.shape[2]))
    whole = replace(frame, planes=tuple(planes), render=None)
    return replace(whole, render=functools.partial(_rgb, whole))


def _rgb(frame: Frame) -> Array:
    colours = sample(frame, SAME_PLACE, np.empty((3, frame.height, frame.width), np.float32))
    return np.ascontiguousarray(to_8_bits(colours, (0.0, 1.0)).transpose(1, 2, 0))
