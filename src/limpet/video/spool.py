"""Frames put by so that they can be read backward, in bounded memory."""

import functools
import pickle
import tempfile
from array import array
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import IO

import numpy as np

from limpet.core.frame import SAME_PLACE, Array, Frame, to_8_bits

MEMORY = 48 * 2**20


def size_of(frame: Frame) -> int:
    return sum(plane.data.nbytes for plane in frame.planes)


class Spool(ExitStack):
    """A stack of frames: the first `MEMORY` bytes in memory, and the rest in a temporary file."""

    def __init__(self, *, copy: bool) -> None:
        """`copy` is for frames whose arrays their maker may fill again."""
        super().__init__()
        self._copy = copy
        self._held: list[Frame] = []
        self._offsets = array("q")
        self._file: IO[bytes] | None = None

    def add(self, frame: Frame) -> None:
        if len(self._held) * size_of(frame) < MEMORY:
            self._held.append(_restored(_stored(frame)) if self._copy else frame)
            return
        self._file = self._file or self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._offsets.append(self._file.tell())
        self._file.write(_stored(frame))

    def drain(self) -> Iterator[Frame]:
        """The frames, last first."""
        while self._file and self._offsets:
            self._file.seek(self._offsets[-1])
            frame = _restored(self._file.read())
            self._file.seek(self._offsets.pop())
            self._file.truncate()
            yield frame
        while self._held:
            yield self._held.pop()


def _stored(frame: Frame) -> bytes:
    return pickle.dumps(replace(frame, render=None), protocol=5)


def _restored(stored: bytes) -> Frame:
    frame: Frame = pickle.loads(stored)
    return replace(frame, render=functools.partial(_resampled, frame))


def _resampled(frame: Frame) -> Array:
    from limpet.parts.sampling import sample

    planes = sample(frame, SAME_PLACE, np.empty((3, frame.height, frame.width), np.float32))
    deep = len(frame.planes) == 1 and frame.planes[0].data.dtype != np.uint8
    return to_8_bits(np.ascontiguousarray(planes.transpose(1, 2, 0)), None if deep else (0.0, 1.0))
