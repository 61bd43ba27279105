"""Writing H.264 that plays in a browser."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from pathlib import Path
from typing import TypeVar

import av

from limpet.core.frame import Array, Frame
from limpet.video.canvas import BT709, Canvas

TICK = Fraction(1, 90000)
Image = TypeVar("Image", Frame, Array)


def write_video(
    path: Path,
    pictures: Iterable[tuple[Image, float]],
    rate: float,
    *,
    pixel_aspect: float = 1.0,
    draw: Callable[[Canvas, Image], None] | None = None,
) -> None:
    """Write (Frame or RGB picture, seconds) pairs as MP4. `draw` may add to each."""
    with av.open(path.absolute(), "w", format="mp4", options={"movflags": "+faststart"}) as container:
        options = {"crf": "18", "preset": "superfast"}
        stream = container.add_stream("libx264", Fraction(rate).limit_denominator(1001), options)
        codec, last = stream.codec_context, -1
        for image, seconds in pictures:
            canvas = Canvas(image)
            if draw:
                draw(canvas, image)
            if last < 0:
                codec.width, codec.height, codec.colorspace = canvas.width, canvas.height, canvas.space
                codec.pix_fmt, codec.time_base, codec.thread_type = "yuv420p", TICK, "AUTO"
                codec.color_primaries = codec.color_trc = BT709
                codec.sample_aspect_ratio = Fraction(pixel_aspect).limit_denominator(1000)
            canvas.picture.time_base = TICK
            canvas.picture.pts = last = max(round(seconds / TICK), last + 1)
            container.mux(stream.encode(canvas.picture))
        container.mux(stream.encode())
