"""Frames put by so that they can be read backward, in bounded memory."""

import functools
import mmap
import os
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np

from limpet.core.files import writing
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
        self._filed: list[tuple[bytes, list[tuple[int, int]]]] = []
        """Each frame without its arrays, and where those start and end in the file."""
        self._file: IO[bytes] | None = None

    def add(self, frame: Frame) -> None:
        if len(self._held) * size_of(frame) < MEMORY:
            self._held.append(frame.copy() if self._copy else frame)
            return
        arrays: list[pickle.PickleBuffer] = []
        rest = pickle.dumps(replace(frame, render=None), protocol=5, buffer_callback=arrays.append)
        with writing(Path(tempfile.gettempdir())):
            file = self._file = self._file or self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            file.seek(-file.tell() % mmap.ALLOCATIONGRANULARITY, os.SEEK_CUR)
            spans = []
            for array in arrays:
                start = file.seek(-file.tell() % 8, os.SEEK_CUR)  # aligned for any type
                spans.append((start, start + file.write(array)))
            file.flush()
        self._filed.append((rest, spans))

    def drain(self) -> Iterator[Frame]:
        """The frames, last first. Filed ones are mapped, not read, since a tracker needs little of each."""
        while self._file and self._filed:
            rest, spans = self._filed.pop()
            start, end = spans[0][0], spans[-1][1]
            mapped = memoryview(mmap.mmap(self._file.fileno(), end - start, access=mmap.ACCESS_COPY, offset=start))
            frame: Frame = pickle.loads(rest, buffers=[mapped[a - start : b - start] for a, b in spans])
            yield replace(frame, render=functools.partial(_resampled, frame))
        while self._held:
            yield self._held.pop()


def _resampled(frame: Frame) -> Array:
    from limpet.parts.sampling import sample

    planes = sample(frame, SAME_PLACE, np.empty((3, frame.height, frame.width), np.float32))
    deep = len(frame.planes) == 1 and frame.planes[0].data.dtype != np.uint8
    return to_8_bits(np.ascontiguousarray(planes.transpose(1, 2, 0)), None if deep else (0.0, 1.0))
