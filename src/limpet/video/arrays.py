"""Frames that are already in memory, or that a program hands over one by one."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from limpet.core.errors import SourceError
from limpet.core.frame import Array, Frame, display_levels, to_8_bits
from limpet.video.reader import OnePassReader, Reader


class IndexedReader(Reader):
    """Any source that can fetch a picture by its number."""

    def __init__(self, fetch: Callable[[int], Frame | Array], count: int, description: str) -> None:
        super().__init__()
        if count == 0:
            raise SourceError(f"There are no frames in the {description}; give at least one.")
        self._fetch, self._count, self.expected, self.description = fetch, count, count, description
        first = fetch(0)
        self._numbering = _Numbering(first)
        self.first = self._numbering.frame(first, 0)

    def read(self, start: int) -> Iterator[Frame]:
        return (self._numbering.frame(self._fetch(index), index) for index in range(start, self._count))

    def count(self) -> int:
        return self._count


class IterableReader(OnePassReader):
    description = "iterable of frames"

    def __init__(self, images: Iterable[Frame | Array]) -> None:
        super().__init__(self._frames(images), "the iterable")

    @staticmethod
    def _frames(images: Iterable[Frame | Array]) -> Iterator[Frame]:
        numbering = None
        for index, image in enumerate(images):
            numbering = numbering or _Numbering(image)
            yield numbering.frame(image, index)


class _Numbering:
    """Numbers pictures, and holds them to the first one's size, clock and display levels."""

    def __init__(self, first: Frame | Array) -> None:
        frame = Frame.of(first)
        self._size, self._start = (frame.width, frame.height), frame.time or 0.0
        deep = frame.render is None and frame.planes[0].data.dtype != np.uint8
        self._levels = display_levels(frame.planes[0].pixels()) if deep else None

    def frame(self, image: Frame | Array, index: int) -> Frame:
        frame = Frame.of(image)
        if (frame.width, frame.height) != self._size:
            raise SourceError(
                f"Frame {index} is {frame.width}x{frame.height} but the first is {self._size[0]}x{self._size[1]}; "
                "give frames of one size."
            )
        numbered = frame.at(index, None if frame.time is None else frame.time - self._start)
        if self._levels and frame.render is None:
            return replace(numbered, render=lambda: to_8_bits(frame.planes[0].colours(), self._levels))
        return numbered
