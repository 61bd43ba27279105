"""An interlaced file as a progressive one, with a frame for each field."""

import itertools
import os
import re
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer, OutputContainer

from limpet.core.errors import LimpetError, LimpetWarning, SourceError
from limpet.core.files import check_ending, check_outputs, replacing
from limpet.core.frame import Array
from limpet.video import decoding
from limpet.video.deinterlacing.methods import check_method, deinterlaced
from limpet.video.files import FileReader
from limpet.video.pixels import planes_of
from limpet.video.source import Video
from limpet.video.writing import TICK

CONTAINERS = {".mkv": "matroska", ".mp4": "mp4", ".mov": "mov"}
COLOUR = ("color_range", "colorspace", "color_primaries", "color_trc")
PLANAR = re.compile(r"(yuvj?4[0-4][0-4]p|gbrp|gray)(\d+le)?")


def deinterlace(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    method: str = "best",
    field_order: str | None = None,
    lossless: bool = False,
    progress: Callable[[int, int | None], None] | None = None,
) -> Video:
    """Write a frame for each field of a video file, and return the source as it was opened.

    Times, pixel aspect, rotation, colour range, depth and sound are kept. The output is H.264, at up to 10 bits.
    """
    check_method(method)
    video, path = Video(source, field_order=field_order), Path(output)
    if video.path is None or not video.path.is_file() or video.own_rate is None:
        raise SourceError(f"{video.name} is not a video file; de-interlace it while tracking, with --deinterlace.")
    if video.field_order == "progressive":
        raise SourceError(f"{video.name} does not look interlaced; if it is, give --field-order tff or bff.")
    check_ending(path, list(CONTAINERS))
    check_outputs([path], [video.path])
    reader = FileReader(video.path)
    pictures = reader.pictures()
    first, _ = head = next(pictures)
    heard, stream = decoding.open_stream(str(video.path.absolute()), video.name)
    kind = CONTAINERS[path.suffix.lower()]
    with heard, replacing(path) as draft, av.open(str(draft), "w", format=kind) as container:
        out = _add_video(container, stream, first, video.own_rate, lossless)
        sound = _Sound(heard, container, float((first.pts or 0) * (stream.time_base or 0)), path)
        fields = _fields(first, itertools.chain([head], pictures), out, method, video)
        for done, (picture, seconds) in enumerate(fields, 1):
            picture.pts, picture.time_base = round((sound.lead + seconds) / TICK), TICK
            sound.copy_until(seconds)
            container.mux(out.encode(picture))
            if progress:
                progress(done, video.expected_length)
        container.mux(out.encode())
        sound.copy_until(float("inf"))
    for index, what in sorted(reader.damage.items())[:1]:
        warnings.warn(f"{video.name} {what} near field {2 * index}; what decodes was written.", LimpetWarning, 2)
    return video


def _add_video(
    container: OutputContainer, source: av.VideoStream, first: av.VideoFrame, rate: float, lossless: bool
) -> av.VideoStream:
    # PyAV cannot give Matroska a pixel aspect, so it has to be in the stream; FFV1's is not read back.
    name = "libx264rgb" if lossless and first.format.is_rgb else "libx264"
    options = {"preset": "veryfast"} | ({"qp": "0"} if lossless else {"crf": "16"})
    stream = container.add_stream(name, Fraction(rate).limit_denominator(1001), options)
    assert isinstance(stream, av.VideoStream)
    codec, pixels, bits = (
        stream.codec_context,
        first.format.name.replace("yuvj", "yuv"),
        first.format.components[0].bits,
    )
    if lossless and bits > (8 if first.format.is_rgb else 10):
        raise LimpetError(f"H.264 cannot hold {pixels} without loss; track with --deinterlace, or drop --lossless.")
    if name == "libx264rgb":
        pixels = "rgb24"
    elif pixels not in {each.name for each in codec.codec.video_formats or ()} or first.width % 2 or first.height % 2:
        pixels = "yuv444p" + "10le" * (bits > 8)
    codec.width, codec.height, codec.pix_fmt = first.width, first.height, pixels
    codec.time_base, codec.thread_type = TICK, "AUTO"
    for key in COLOUR:
        setattr(codec, key, getattr(first, key))
    if first.format.is_rgb and pixels.startswith("yuv"):
        codec.color_range, codec.colorspace = 2, 1
    codec.sample_aspect_ratio = source.sample_aspect_ratio or Fraction(1)
    if turn := first.side_data.get("DISPLAYMATRIX"):
        stream.set_display_matrix(np.frombuffer(bytes(turn), np.int32).tolist())
    return stream


def _fields(
    first: av.VideoFrame,
    pictures: Iterator[tuple[av.VideoFrame, float]],
    out: av.VideoStream,
    method: str,
    video: Video,
) -> Iterator[tuple[av.VideoFrame, float]]:
    """Whole pictures as the encoder takes them, with the times that `Video` gives those fields."""
    codec, period = out.codec_context, 1 / (video.own_rate or 50)
    bits = first.format.components[0].bits
    planar = first.format.name
    if not PLANAR.fullmatch(planar):
        planar, bits = ("gbrp" if first.format.is_rgb else "yuv444p") + "16le" * (bits > 8), 16 if bits > 8 else 8
    waiting: deque[float] = deque()

    def woven() -> Iterator[list[Array]]:
        for picture, seconds in pictures:
            waiting.extend([seconds, seconds + period])
            yield planes_of(picture.reformat(first.width, first.height, planar))

    for planes in deinterlaced(woven(), method, video.field_order, 2**bits - 1, yuv=planar.startswith("yuv")):
        picture = av.VideoFrame(first.width, first.height, planar)
        for key in COLOUR:
            setattr(picture, key, getattr(first, key))
        for stored, plane in zip(planes_of(picture), planes, strict=True):
            stored[:] = plane
        colour = {"dst_colorspace": codec.colorspace, "dst_color_range": codec.color_range} if "gbr" in planar else {}
        yield picture.reformat(format=codec.pix_fmt, **colour), waiting.popleft()


class _Sound:
    """Copies every sound track as it is, in step with the pictures. `origin` is the first picture's time."""

    def __init__(self, source: InputContainer, container: OutputContainer, origin: float, path: Path) -> None:
        tracks = [track for track in source.streams.audio if track.codec_context and track.codec_context.rate]
        try:
            self._copies = {track.index: container.add_stream_from_template(track) for track in tracks}
        except ValueError:
            raise LimpetError(f"{path} cannot hold this video's kind of sound; write a .mkv instead.") from None
        starts = [float(track.start_time * (track.time_base or 0)) for track in tracks if track.start_time is not None]
        self._start = min([origin, *starts])
        self.lead = origin - self._start
        """Seconds of sound before the first picture."""
        self._container, self._packets = container, source.demux(*tracks) if tracks else iter(())
        self._last = dict.fromkeys(self._copies, -1)
        self._reached = -1.0

    def copy_until(self, seconds: float) -> None:
        while self._reached < self.lead + seconds and (packet := next(self._packets, None)) is not None:
            if packet.pts is None or packet.time_base is None or packet.stream is None or not packet.size:
                continue
            index = packet.stream.index
            stamp = packet.pts - round(self._start / packet.time_base)
            # Where the clock runs backward, as in joined recordings, the sound goes on as the pictures do.
            packet.pts = packet.dts = stamp = max(stamp, self._last[index])
            self._last[index], self._reached = stamp + (packet.duration or 1), float(stamp * packet.time_base)
            packet.stream = self._copies[index]
            self._container.mux(packet)
