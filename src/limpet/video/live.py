"""Cameras and network streams, which can be read once."""

import itertools
import sys
from collections.abc import Iterator
from urllib.parse import urlsplit

from limpet.core.errors import SourceError
from limpet.core.frame import Array, Frame
from limpet.video import decoding
from limpet.video.pixels import Wrapper, luma
from limpet.video.reader import OnePassReader
from limpet.video.timeline import Timeline

CAMERA = "camera:"
TIMEOUT = 15.0


def public_name(location: str) -> str:
    """A URL without its password and query, which often holds a token: this is what is printed and saved."""
    if "://" not in location:
        return location
    parts = urlsplit(location)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def camera_input(device: str, platform: str = sys.platform) -> tuple[str, dict[str, object]]:
    """FFmpeg's name and options for a camera, given by number or, as Windows needs, by name."""
    if platform == "win32":
        return f"video={device}", {"format": "dshow"}
    if platform == "darwin":
        return f"{device}:none", {"format": "avfoundation", "options": {"framerate": "30"}}
    return f"/dev/video{device}" if device.isdigit() else device, {"format": "v4l2"}


class LiveReader(OnePassReader):
    def __init__(self, location: str) -> None:
        name = public_name(location)
        address, options = camera_input(location[len(CAMERA) :]) if location.startswith(CAMERA) else (location, {})
        self._container, self._stream = decoding.open_stream(address, name, timeout=TIMEOUT, **options)
        self._troubles: list[str] = []
        pictures = decoding.decode(self._container, self._stream, self._troubles.append)
        head = list(itertools.islice(pictures, 1))
        if not head:
            raise SourceError(f"{name} sent no picture; check that it is on and not in use.")
        self.rate = decoding.nominal_rate(self._stream)
        self.flagged_order = decoding.flagged_order(self._stream, head[0])
        self.description = decoding.describe(self._container, self._stream, head[0])
        head += itertools.islice(pictures, 8 if self.flagged_order else 0)
        self._lumas = [luma(picture) for picture in head]
        self._pictures = itertools.chain(head, pictures)
        self._wrapper = Wrapper(head[0], float(self._stream.sample_aspect_ratio or 1))
        super().__init__(self._frames(), name)

    def luma_runs(self) -> Iterator[list[Array]]:
        yield self._lumas

    def _frames(self) -> Iterator[Frame]:
        timeline = Timeline(float(self._stream.time_base or 1), 1 / (self.rate or 25))
        with self._container:
            for index, picture in enumerate(itertools.chain(self._pictures, [None])):
                if self._troubles and index:
                    self.damage[index] = self._troubles[-1]
                self._troubles.clear()
                if picture is not None:
                    timeline.add(picture.pts, key=False)
                    del timeline.times[:-1]
                    yield self._wrapper.wrap(picture, index, timeline.times[-1])
