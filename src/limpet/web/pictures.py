"""Frames as JPEG for the page, from the reader that the trackers use."""

import io
import threading
from collections.abc import Iterator

from PIL import Image

from limpet.core.errors import NoSuchFrameError
from limpet.core.frame import Frame
from limpet.video.source import Video
from limpet.video.spool import size_of

MEMORY, MOST = 256 * 2**20, 300
"""The bytes and the number of decoded frames that are kept."""
NEAR = 32
"""A request for a frame that is further than this from the playhead is stale."""


class Pictures:
    """Keeps the decoded frames that are nearest to the playhead, so that a step back is as quick as a step on."""

    def __init__(self, video: Video) -> None:
        self._video, self._lock = video, threading.Lock()
        self._kept: dict[int, Frame] = {}
        self._following: Iterator[Frame] = iter(())
        self._next: int | None = None
        self.playhead = 0

    def at_hand(self, index: int) -> bool:
        return index in self._kept or (self._next is not None and 0 <= index - self._next < 8)

    def frame(self, index: int) -> Frame | None:
        """The exact frame; None if the playhead moved far away before it was reached."""
        if frame := self._kept.get(index):
            return frame
        with self._lock:
            if not self.at_hand(index) and abs(index - self.playhead) <= NEAR:
                entry = self._video.entry_before(index)
                if self._next is None or not entry <= self._next <= index:
                    self._following, self._next = self._video.frames(entry), entry
            frame = self._kept.get(index)
            while frame is None or frame.index < index:
                if abs(index - self.playhead) > NEAR or self._next is None:
                    return None
                self._next = None
                frame = next(self._following, None)
                if frame is None:
                    raise NoSuchFrameError(f"{self._video.name} has no frame {index}.")
                self._kept[frame.index], self._next = frame, frame.index + 1
                if len(self._kept) > min(MEMORY // size_of(frame), MOST):
                    del self._kept[max(self._kept, key=lambda kept: abs(kept - self.playhead))]
            return frame

    def preview(self, index: int) -> Frame | None:
        """A nearby picture, if the exact one will take longer."""
        return None if self.at_hand(index) else self._video.glimpse(index)


def as_jpeg(frame: Frame) -> bytes:
    """Small pictures are looked at much enlarged, and keep all their colour detail."""
    small, out = frame.width * frame.height < 10**6, io.BytesIO()
    Image.fromarray(frame.rgb()).save(out, "JPEG", quality=96 if small else 88, subsampling=0 if small else 2)
    return out.getvalue()
