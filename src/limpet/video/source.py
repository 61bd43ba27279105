"""`Video`: any source as numbered, timed Frames."""

import math
import operator
import os
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from pathlib import Path
from typing import cast

import numpy as np

from limpet.core.errors import NoSuchFrameError, SourceError
from limpet.core.frame import Array, Frame
from limpet.core.limits import cores
from limpet.video import fields, photron, stills
from limpet.video.ahead import read_ahead
from limpet.video.arrays import IndexedReader, IterableReader
from limpet.video.depth import DepthSource
from limpet.video.reader import Reader
from limpet.video.spool import MEMORY, Spool, size_of

Source = str | os.PathLike[str] | int | Iterable[Frame | Array]

LONGEST_STRETCH = 2**31
"""Bytes of frames that reading backward may put by at once; a longer group of pictures is decoded more than once."""


class Video:
    """A video file, image folder, TIFF stack, stream URL, camera (`0` or `"camera:0"`) or iterable of frames.

    Iterate over it, or index it: `video[i]` is exactly the frame that iteration gives at `i`. Interlaced video counts
    its fields as frames.

    `fps` replaces the source's clock, in these frames a second. `field_order` is "tff", "bff" or "progressive"; by
    default it is told from the flags and from moving pictures across the file. A field holds only its own lines,
    unless `deinterlace` names a method to fill in the others. `depth` is a source of 16-bit frames that are registered
    to this one's, and `intrinsics` are then the camera's fx, fy, cx and cy in pixels.
    """

    def __init__(
        self,
        source: Source,
        *,
        fps: float | None = None,
        field_order: str | None = None,
        deinterlace: str | None = None,
        depth: Source | None = None,
        intrinsics: Sequence[float] | None = None,
    ) -> None:
        if fps is not None and not (math.isfinite(fps) and fps > 0):
            raise SourceError(f"The frame rate must be a number above 0, not {fps}.")
        if field_order not in (None, *fields.FIELD_ORDERS):
            raise SourceError(f"The field order must be one of {', '.join(fields.FIELD_ORDERS)}, not {field_order!r}.")
        self._reader, self.name, self.path = _open(source)
        reader = self._reader
        self.fps = fps
        self.field_order = field_order or fields.judge(reader.luma_runs(), reader.flagged_order)
        self.width, self.height, self.pixel_aspect = reader.first.width, reader.first.height, reader.first.pixel_aspect
        self.description, self.seekable = reader.description, reader.seekable
        self.flagged_interlaced = reader.flagged_order is not None
        self._per_stored = 1 if self.field_order == "progressive" else 2
        self.deinterlace = deinterlace if self._per_stored == 2 else None
        if deinterlace is not None:
            from limpet.video.deinterlacing.frames import DeinterlacedReader
            from limpet.video.deinterlacing.methods import check_method

            check_method(deinterlace)
            if self.deinterlace:
                self._reader = reader = DeinterlacedReader(reader, deinterlace, self.field_order)
                self._per_stored = 1
        self.own_rate = reader.rate and reader.rate * self._per_stored
        self.rate = fps or self.own_rate
        """Frames a second, nominally; each frame has its own time."""
        self.expected_length = reader.expected and reader.expected * self._per_stored
        """About how many frames there are, going by the header. `len` counts them."""
        self._in_memory = not isinstance(source, str | os.PathLike | int)
        self.live = not (self._in_memory or reader.seekable)
        """Whether it is a camera or a stream, whose frames do not wait."""
        self.location = None if self._in_memory else str(self.path.absolute()) if self.path else self.name
        """What to record as the source: an absolute path, or a URL without its password and query."""
        self._cursor: tuple[Frame, Iterator[Frame]] | None = None
        self.depth = None if depth is None else DepthSource(Video(depth, field_order="progressive"), intrinsics, self)

    def __repr__(self) -> str:
        return f"Video({self.name!r}, {self.width}x{self.height})"

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        return self._reader.count() * self._per_stored

    def __iter__(self) -> Iterator[Frame]:
        return self.frames()

    def __getitem__(self, index: int) -> Frame:
        index = operator.index(index)
        wanted = index + len(self) if index < 0 else index
        cursor, self._cursor = self._cursor, None
        frame, following = cursor or (None, iter(()))
        if wanted < 0 or frame is None or not self._on_the_way(frame.index, wanted):
            following = self.frames(wanted) if wanted >= 0 else iter(())
            frame = next(following, None)
        while frame is not None and frame.index < wanted:
            frame = next(following, None)
        if frame is None:
            last = f"; its last is {len(self) - 1}" if self.seekable else ""
            raise NoSuchFrameError(f"{self.name} has no frame {index}{last}.")
        self._cursor = frame, following
        return frame

    def frames(self, start: int = 0, end: int | None = None) -> Iterator[Frame]:
        """The frames from `start` up to, not including, `end`."""
        if end is not None and end <= start:
            return
        for stored in self._reader.read(start // self._per_stored):
            for frame in self._split(stored):
                if frame.index >= start:
                    yield frame
                if frame.index + 1 == end:
                    return

    def backwards(self, start: int, end: int) -> Iterator[Frame]:
        """The frames of `frames(start, end)`, last first, in bounded memory."""
        low, high = start // self._per_stored, -(-end // self._per_stored)
        size = size_of(self._reader.first)
        while high > low:
            # Several short groups of pictures make one stretch, so that seeks are few.
            entry = self._reader.entry_before(high - 1)
            earlier = self._reader.entry_before(max(high - MEMORY // size - 1, 0))
            entry = max(
                earlier if (high - earlier) * size <= 2 * MEMORY else entry, high - LONGEST_STRETCH // size, low
            )
            with Spool(copy=False) as spool:
                for _, stored in zip(range(entry, high), self._reader.read(entry), strict=False):
                    spool.add(stored)
                for stored in spool.drain():
                    yield from (frame for frame in reversed(self._split(stored)) if start <= frame.index < end)
            high = entry

    def entry_before(self, index: int) -> int:
        """The frame from which `index` is reached by decoding: its key frame, in a file."""
        return self._reader.entry_before(index // self._per_stored) * self._per_stored

    def glimpse(self, index: int) -> Frame | None:
        """A nearby picture to show while the frame `index` is decoded; None where that takes no longer."""
        stored = self._reader.glimpse(index // self._per_stored)
        return self._split(stored)[0] if stored else None

    def ahead(self, frames: Iterator[Frame]) -> Generator[Frame, None, None]:
        """Decode `frames` in another thread. A program's own frames stay in its thread: it may reuse their arrays."""
        return (
            (frame for frame in frames) if self._in_memory or (self.seekable and cores() == 1) else read_ahead(frames)
        )

    @property
    def damage(self) -> list[str]:
        """A sentence for each damaged stretch that reading has met so far."""
        stretches: list[tuple[int, int, str]] = []
        for index, what in sorted(self._reader.damage.items()):
            index *= self._per_stored
            joins = stretches and index - stretches[-1][1] <= 30 and what == stretches[-1][2]
            stretches.append((stretches.pop()[0] if joins else index, index, what))
        return [
            f"{self.name} {what} near frame{f' {first}' if first == last else f's {first} to {last}'}; "
            "the frames that decode are used, each with its own time."
            for first, last, what in stretches
        ]

    def _on_the_way(self, here: int, wanted: int) -> bool:
        """Whether reading on from `here` is the quickest way to `wanted`."""
        if here > wanted or wanted - here <= 8 or not self.seekable:
            return here <= wanted
        return self.entry_before(wanted) <= here

    def _split(self, stored: Frame) -> list[Frame]:
        frames = self._fields(stored)
        return list(map(self.depth.attach, frames)) if self.depth else frames

    def _fields(self, stored: Frame) -> list[Frame]:
        first = stored.index * self._per_stored
        if self._per_stored == 1:
            return [stored.at(first, first / self.fps) if self.fps else stored]
        times: list[float | None] = [None, None]
        if self.fps:
            times = [first / self.fps, (first + 1) / self.fps]
        elif stored.time is not None and self.rate:
            times = [stored.time, stored.time + 1 / self.rate]
        return [fields.field_of(stored, (self.field_order == "bff") ^ n, first + n, times[n]) for n in (0, 1)]


def as_video(source: Source, fps: float | None = None, field_order: str | None = None) -> Video:
    """`source` itself if it is a `Video` and nothing about it is to change."""
    if isinstance(source, Video) and fps in (None, source.fps) and field_order in (None, source.field_order):
        return source
    if isinstance(source, Video) and source.path:
        changed = Video(
            source.path,
            fps=fps or source.fps,
            field_order=field_order or source.field_order,
            deinterlace=source.deinterlace,
        )
        changed.depth = source.depth
        return changed
    return Video(source, fps=fps, field_order=field_order)


def _open(source: Source) -> tuple[Reader, str, Path | None]:
    """A reader, the source's name in messages, and its path if it has one. PyAV is imported only where needed."""
    location = f"camera:{source}" if isinstance(source, int) else source
    if isinstance(location, str) and re.match(r"camera:|[A-Za-z][\w+.-]+://", location):
        from limpet.video.live import LiveReader, public_name

        return LiveReader(location), public_name(location), None
    if isinstance(location, str | os.PathLike):
        return _open_path(Path(location).expanduser()), os.fspath(location), Path(location).expanduser()
    if isinstance(location, np.ndarray) and (location.ndim < 3 or (location.ndim == 3 and location.shape[2] <= 4)):
        raise SourceError(f"An array of shape {location.shape} is one picture; give a list or stack of them.")
    if isinstance(location, Sequence | np.ndarray):
        return (
            IndexedReader(cast(Sequence[Array], location).__getitem__, len(location), "sequence of arrays"),
            "The sequence",
            None,
        )
    if not isinstance(location, Iterable):
        raise SourceError(f"A {type(location).__name__} is not a source; give a path or an iterable of frames.")
    return IterableReader(location), "The iterable", None


def _open_path(path: Path) -> Reader:
    try:
        if path.is_dir():
            return stills.open_folder(path)
        path.stat()
    except OSError as error:
        raise SourceError(f"{path} cannot be opened ({error.strerror}); check the path.") from None
    if path.suffix.lower() in photron.ENDINGS:
        return photron.open_recording(path)
    if path.suffix.lower() in stills.TIFF:
        return stills.open_stack(path)
    if path.suffix.lower() in stills.IMAGES:
        raise SourceError(f"{path} is a single image; give the folder that holds the frames.")
    if path.is_char_device() or path.is_fifo():
        from limpet.video.live import LiveReader

        return LiveReader(f"camera:{path}" if path.name.startswith("video") else str(path.absolute()))
    from limpet.video.files import FileReader

    return FileReader(path)
