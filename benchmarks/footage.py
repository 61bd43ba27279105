"""Rendered footage for timing: a textured target that drifts over a textured ground, under a camera's noise."""

from fractions import Fraction

import av
import numpy as np
from common import woven
from PIL import Image

from limpet import Box
from limpet.scenes import texture

PERIOD = 100
"""Frames after which the motion repeats."""


def pictures(width, height, side):
    """One period, in which the ground pans and the target circles on it."""
    ground = np.asarray(texture(width // 2 + 16, height // 2 + 16, 7).resize((width + 32, height + 32), 3))
    target = np.asarray(texture(side, side, 8, finest=max(side / 16, 2))) ^ 64
    noise = np.random.default_rng(0).integers(0, 4, (3, height, width, 1), "u1")
    for index in range(PERIOD):
        pan, (x, y, *_) = round(8 - 8 * np.cos(2 * np.pi * index / PERIOD)), box_at(width, height, side, index)
        picture = ground[pan : pan + height, pan : pan + width].copy()
        picture[y : y + side, x : x + side] = target
        yield picture.clip(0, 252) + noise[index % 3]


def box_at(width, height, side, index=0):
    turn = 30 * np.exp(2j * np.pi * index / PERIOD)
    return Box(round((width - side) / 2 + turn.real), round((height - side) / 2 + turn.imag), side, side)


def video(folder, width, height, side, frames, interlaced=False):
    """One period is encoded, and its packets are repeated. `frames` counts fields."""
    path = folder / f"{width}x{height}-{side}-{frames}{'i' * interlaced}.mp4"
    if path.exists():
        return path
    period = video(folder, width, height, side, PERIOD, interlaced) if frames != PERIOD else None
    with av.open(path, "w") as out:
        if period:
            with av.open(period) as source:
                stream, length = out.add_stream_from_template(source.streams.video[0]), source.streams.video[0].duration
            for repeat in range(frames // PERIOD):
                with av.open(period) as source:
                    for packet in (packet for packet in source.demux(video=0) if packet.size):
                        packet.pts, packet.dts = packet.pts + repeat * length, packet.dts + repeat * length
                        packet.stream = stream
                        out.mux(packet)
            return path
        options = {"crf": "20", "preset": "veryfast", "x264-params": "tff=1" if interlaced else ""}
        stream = out.add_stream("libx264", Fraction(25), options)
        stream.codec_context.width, stream.codec_context.height = width, height
        each = pictures(width, height, side)
        for picture in woven(list(each)) if interlaced else each:
            out.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        out.mux(stream.encode())
    return path


def images(folder, width, height, side, frames):
    path = folder / f"{width}x{height}-{side}-{frames}"
    if not path.exists():
        path.mkdir()
        for index, picture in enumerate(pictures(width, height, side)):
            Image.fromarray(picture).save(path / f"{index}.jpg", quality=90)
        for index in range(PERIOD, frames):
            (path / f"{index}.jpg").hardlink_to(path / f"{index % PERIOD}.jpg")
    return path
