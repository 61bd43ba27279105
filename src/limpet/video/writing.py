"""Writing H.264 that plays in a browser."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from limpet.core.frame import Array

TICK = Fraction(1, 90000)
BT709 = LIMITED_RANGE = 1


def write_video(path: Path, pictures: Iterable[tuple[Array, float]], rate: float, *, pixel_aspect: float = 1.0) -> None:
    """Write (RGB picture, seconds) pairs as MP4. An odd last row or column is doubled, as 4:2:0 needs even sides."""
    with av.open(str(path.absolute()), "w", format="mp4", options={"movflags": "+faststart"}) as container:
        options = {"crf": "18", "preset": "superfast"}
        stream = container.add_stream("libx264", Fraction(rate).limit_denominator(1001), options)
        codec, last = stream.codec_context, -1
        converter = av.video.reformatter.VideoReformatter()
        for picture, seconds in pictures:
            height, width = picture.shape[:2]
            if height % 2 or width % 2:
                picture = np.pad(picture, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
            if last < 0:
                codec.height, codec.width = picture.shape[:2]
                codec.pix_fmt, codec.time_base, codec.thread_type = "yuv420p", TICK, "AUTO"
                codec.colorspace = codec.color_primaries = codec.color_trc = BT709
                codec.sample_aspect_ratio = Fraction(pixel_aspect).limit_denominator(1000)
            frame = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(picture), "rgb24")
            frame = converter.reformat(frame, format="yuv420p", dst_colorspace=BT709, dst_color_range=LIMITED_RANGE)
            frame.time_base = TICK
            frame.pts = last = max(round(seconds / TICK), last + 1)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
