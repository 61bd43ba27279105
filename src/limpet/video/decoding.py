"""Opening anything that FFmpeg reads, and decoding it through damage."""

from collections.abc import Callable, Iterator
from typing import Any

import av
from av.container import InputContainer

from limpet.core.errors import SourceError

FIELD_ORDERS = {2: "tff", 3: "bff", 4: "tff", 5: "bff"}


def open_stream(location: str, name: str, **options: Any) -> tuple[InputContainer, av.VideoStream]:
    """The container and its main video stream. `name` is what messages call it."""
    try:
        container = av.open(location, "r", **options)
    except av.InvalidDataError:
        raise SourceError(
            f"{name} is not a video that can be read; if it is one, it is empty or its recording was cut short, "
            "so copy it again or convert it to MP4."
        ) from None
    except (av.FFmpegError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise SourceError(f"{name} cannot be opened ({reason}); check its name and that it can be read.") from None
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or container.format.name == "tty" or stream.codec_context is None:
        container.close()
        raise SourceError(
            f"{name} holds no video that can be decoded; give a video, a folder of images or a TIFF stack."
        )
    return container, stream


def decode(
    container: InputContainer, stream: av.VideoStream, on_damage: Callable[[str], None] = lambda _: None
) -> Iterator[av.VideoFrame]:
    """Every picture that decodes from here on, with its timestamp as `pts`. The rest is reported and passed over."""
    # AVI stores no display times; the time of the packet that lets a picture out is the one that advances evenly.
    by_packet = container.format.name == "avi"
    for packet in _packets(container, stream, on_damage):
        try:
            pictures = stream.codec_context.decode(packet)
        except av.FFmpegError:
            on_damage("is damaged")
            continue
        for picture in pictures:
            picture.pts = picture.dts if by_packet else picture.best_effort_timestamp
            yield picture


def _packets(
    container: InputContainer, stream: av.VideoStream, on_damage: Callable[[str], None]
) -> Iterator["av.Packet[Any] | None"]:
    """The packets worth decoding, then None to drain the decoder."""
    try:
        for packet in container.demux(stream):
            if packet.is_corrupt:
                on_damage("is damaged")
            # A decoder conceals holes in a transport stream. Elsewhere the packet is cut short, and its failure
            # would take with it the good pictures that wait behind it.
            if packet.size and (not packet.is_corrupt or container.format.name == "mpegts"):
                yield packet
    except av.FFmpegError:
        on_damage("cannot be read any further")
    yield None


def nominal_rate(stream: av.VideoStream) -> float | None:
    rate = stream.guessed_rate or stream.average_rate
    return float(rate) if rate else None


def flagged_order(stream: av.VideoStream, first: av.VideoFrame) -> str | None:
    """The field order that the flags give. Where they say only "interlaced", DV is bottom first and the rest top."""
    usual = "bff" if stream.codec_context.name == "dvvideo" else "tff"
    return FIELD_ORDERS.get(stream.codec_context.field_order, usual if first.interlaced_frame else None)


def describe(container: InputContainer, stream: av.VideoStream, first: av.VideoFrame) -> str:
    turned = f", stored turned by {first.rotation % 360} degrees" if first.rotation else ""
    return f"{stream.codec_context.name} ({first.format.name}) in {container.format.long_name}{turned}"
