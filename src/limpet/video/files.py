"""Video files, with random access that agrees exactly with reading from the start."""

import itertools
import math
import threading
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import av
from av.container import InputContainer

from limpet.core.errors import SourceError
from limpet.core.frame import Array, Frame
from limpet.core.limits import cores
from limpet.video import decoding
from limpet.video.pixels import Wrapper, luma
from limpet.video.reader import Reader
from limpet.video.timeline import Foresight, Key, Timeline, foresee

HEAD = 12
"""Frames decoded to learn how a file's packets map to its frames."""
NEAR = 48
"""Up to so many frames ahead, decoding on is about as quick as looking at packets and seeking."""
LEADS = (0, 1, 4, 16)
"""Seconds before a key frame to seek to, in turn: MPEG transport and program streams land late."""


class FileReader(Reader):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        with self._open() as (container, stream):
            picture = next(decoding.decode(container, stream), None)
            if picture is None:
                raise SourceError(f"{path} has no frame that can be decoded; copy it again or convert it to MP4.")
            self.rate = decoding.nominal_rate(stream)
            self.flagged_order = decoding.flagged_order(stream, picture)
            self.description = decoding.describe(container, stream, picture)
            self._tick = float(stream.time_base or 1)
            self._first_stamp = picture.pts or 0
            self._first_picture = -math.inf if picture.pts is None else picture.pts
            self._promised = _seconds_promised(stream, picture.pts)
            self._duration = self._promised or (container.duration or 0) / av.time_base
            self.expected = round(self._duration * (self.rate or 0)) or stream.frames or None
            self._wrapper = Wrapper(picture, float(stream.sample_aspect_ratio or 1))
        self.first = self._wrapper.wrap(picture, 0, 0.0)
        self._timeline = Timeline(self._tick, 1 / (self.rate or 25))
        self._foresight: Iterator[bool] | None = None
        self._lock = threading.RLock()

    def read(self, start: int) -> Iterator[Frame]:
        if start > len(self._timeline) + NEAR:
            self._look_ahead(start)
        if self._timeline.complete and start >= len(self._timeline):
            return
        for index, picture in self._decode_from(self._timeline.key_before(start)):
            if index >= start:
                yield self._wrapper.wrap(picture, index, self._timeline.times[index])

    def pictures(self) -> Iterator[tuple[av.VideoFrame, float]]:
        """Every frame as the decoder gives it, with its time."""
        return ((picture, self._timeline.times[index]) for index, picture in self._decode_from(None))

    def count(self) -> int:
        if not self._timeline.complete:
            self._look_ahead(None)
            # The end is where damage most often is, so it is decoded even if the packets look sound.
            for _ in self._decode_from(self._timeline.key_before(len(self._timeline))):
                pass
        return len(self._timeline)

    def entry_before(self, index: int) -> int:
        self._look_ahead(index)
        key = self._timeline.key_before(index)
        return key.number if key else 0

    def glimpse(self, index: int) -> Frame | None:
        times = self._timeline.times
        seconds = times[index] if index < len(times) else index / (self.rate or 25)
        with self._open() as (container, stream):
            try:
                container.seek(self._first_stamp + int(seconds / self._tick), stream=stream)
            except av.FFmpegError:
                return None
            picture = next(decoding.decode(container, stream), None)
        return None if picture is None else self._wrapper.wrap(picture, index, None)

    def luma_runs(self) -> Iterator[list[Array]]:
        with self._open() as (container, stream):
            seen = set()
            for share in (0, 0.5, 0.2, 0.8, 0.35, 0.65, 0.1, 0.9):
                try:
                    if share:
                        container.seek(self._first_stamp + int(share * self._duration / self._tick), stream=stream)
                except av.FFmpegError:
                    return
                pictures = decoding.decode(container, stream)
                first = next(pictures, None)
                if first is not None and first.pts not in seen:
                    seen.add(first.pts)
                    yield [
                        luma(picture)
                        for picture in (first, *itertools.islice(pictures, 4 if self.flagged_order else 2))
                    ]

    @contextmanager
    def _open(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        container, stream = decoding.open_stream(str(self._path.absolute()), str(self._path))
        with container:
            yield container, stream

    def _decode_from(self, key: Key | None) -> Iterator[tuple[int, av.VideoFrame]]:
        """Numbered pictures from `key` on; from the start if there is no key or it cannot be found again."""
        timeline = self._timeline
        for lead in (*(LEADS if key and key.number else ()), None):
            index = key.number if key and lead is not None else 0
            with self._open() as (container, stream):
                codec = stream.codec_context
                codec.thread_type, codec.thread_count = "AUTO", 1 if cores() == 1 else min(cores() + 1, 16)
                troubles: list[str] = []
                pictures = decoding.decode(container, stream, troubles.append)
                if key and lead is not None:
                    found = self._find(key, lead, container, stream, pictures)
                    if found is None:
                        continue
                    pictures = itertools.chain([found], pictures)
                    troubles.clear()
                for picture in pictures:
                    # With some numbers of threads, a decoder lets out pictures that lean on one before the start.
                    if index == 0 and picture.pts is not None and picture.pts < self._first_picture:
                        continue
                    # Recordings often start in mid-group, with packets that nothing could decode.
                    if index and (troubles or picture.is_corrupt):
                        self.damage[index] = troubles[0] if troubles else "is damaged"
                    troubles.clear()
                    with self._lock:
                        if index == len(timeline):
                            is_key = picture.key_frame
                            timeline.add(picture.pts, is_key, _checksum(picture) if is_key else None)
                    yield index, picture
                    index += 1
                self._close_timeline(index, bool(troubles))
                return

    def _find(
        self,
        key: Key,
        lead: float,
        container: InputContainer,
        stream: av.VideoStream,
        pictures: Iterator[av.VideoFrame],
    ) -> av.VideoFrame | None:
        """Seek to `lead` seconds before a key frame and decode up to it; None if it does not come."""
        try:
            container.seek(key.stamp - int(lead / self._tick), stream=stream)
        except av.FFmpegError:
            return None
        for picture in pictures:
            stamp = picture.pts
            if stamp is None or stamp > key.stamp:
                break
            if stamp == key.stamp and (picture.key_frame or lead) and key.checksum in (None, _checksum(picture)):
                return picture
        return None

    def _close_timeline(self, count: int, troubled: bool) -> None:
        with self._lock:
            times = self._timeline.times
            del times[count:]
            self._timeline.complete = True
        longest = max((b - a for a, b in itertools.pairwise(times)), default=self._promised)
        if times and self._promised > times[-1] + 2 * longest + 0.25:
            self.damage[count] = f"ends early ({times[-1]:.2f} s of {self._promised:.2f} s)"
        elif troubled:
            self.damage[count] = "is damaged or cut short"

    def _look_ahead(self, index: int | None) -> None:
        """Extend the timeline past `index`, or to the end, as far as the packets can be believed."""
        while not self._timeline.complete and (index is None or len(self._timeline) <= index):
            with self._lock:
                self._foresight = self._foresight or self._foresee()
                if not next(self._foresight, False):
                    return

    def _foresee(self) -> Iterator[bool]:
        with closing(self._decode_from(None)) as pictures:  # type: ignore[type-var]
            head = [picture.pts for _, picture in itertools.islice(pictures, HEAD)]
        with self._open() as (container, stream):
            foreseen: Foresight = foresee(container, stream, head)
            for index, frame in enumerate(foreseen):
                if frame is None or self.damage:
                    return
                if index == len(self._timeline):
                    self._timeline.add(*frame)
                    yield True


def _seconds_promised(stream: av.VideoStream, first_stamp: int | None) -> float:
    """Seconds of video after the first frame by the header, or 0. Matroska keeps the end in a tag."""
    start, tick = stream.start_time or 0, float(stream.time_base or 0)
    first = start if first_stamp is None else first_stamp
    if stream.duration:
        return (start + stream.duration - first) * tick
    parts = stream.metadata.get("DURATION", "").split(":")
    if len(parts) != 3 or not all(part.replace(".", "", 1).isdecimal() for part in parts):
        return 0.0
    return 3600 * float(parts[0]) + 60 * float(parts[1]) + float(parts[2]) - first * tick


def _checksum(picture: av.VideoFrame) -> int:
    return zlib.crc32(luma(picture)[::8].tobytes())
