"""A picture on its way to the encoder, which is drawn on without a round trip through RGB."""

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from limpet.core.frame import SAME_PLACE, Array, Frame
from limpet.core.workspaces import per_thread
from limpet.parts.jit import kernel
from limpet.video.pixels import planes_of, yuv_rows

BT709, BT601, LIMITED_RANGE = 1, 6, 1
"""FFmpeg's numbers for them."""
TO_RGB = {space: yuv_rows(space, 8, full=False) for space in (BT709, BT601)}
FROM_RGB = {space: (np.linalg.inv(rows) / 255, offset * 255) for space, (rows, offset) in TO_RGB.items()}


class Canvas:
    """8-bit 4:2:0 in limited range. An odd last row or column is doubled, since that needs even sides."""

    def __init__(self, image: Frame | Array) -> None:
        space = _space_of(image) if isinstance(image, Frame) else None
        if isinstance(image, Frame) and space:
            self.picture = av.VideoFrame(image.width, image.height, "yuv420p")
            for plane, source in zip(planes_of(self.picture), image.planes, strict=True):
                plane[:] = source.pixels()[..., 0]
        else:
            rgb = image.rgb() if isinstance(image, Frame) else image
            if any(odd := [side % 2 for side in rgb.shape[:2]]):
                rgb = np.pad(rgb, ((0, odd[0]), (0, odd[1]), (0, 0)), "edge")
            picture, space = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(rgb), "rgb24"), BT709
            self.picture = per_thread(VideoReformatter).reformat(
                picture, format="yuv420p", dst_colorspace=space, dst_color_range=LIMITED_RANGE
            )
        self.space, self.width, self.height = space, self.picture.width, self.picture.height

    def blend(self, x: int, y: int, cover: Array, colours: Array | tuple[int, ...]) -> None:
        """Lay one RGB colour, or a picture of them, on a window from (x, y) by a uint8 `cover` of its size."""
        matrix, offset = FROM_RGB[self.space]
        paint = np.array((np.array(colours) - offset) @ matrix, np.float32, ndmin=3)
        luma, blue, red = planes_of(self.picture)
        _blend(luma, blue, red, x, y, np.array(cover, np.uint8), paint)


def _space_of(frame: Frame) -> int | None:
    """The frame's colour space, if its planes are as a canvas has them."""
    sizes = [
        (plane.width * shrink, plane.height * shrink) for plane, shrink in zip(frame.planes, (1, 2, 2), strict=False)
    ]
    if sizes != [(frame.width, frame.height)] * 3 or (frame.planes[0].placement != SAME_PLACE).any():
        return None
    rows = np.concatenate([plane.to_rgb for plane in frame.planes])
    return next((space for space, (known, _) in TO_RGB.items() if (rows == known).all()), None)


@kernel
def _blend(luma: Array, blue: Array, red: Array, x: int, y: int, cover: Array, paint: Array) -> None:
    """By blocks of 2 x 2 pixels, which share their colour. `paint` is (rows, columns, 3), or 1 x 1 for all."""
    for block_y in range(max(y // 2, 0), min((y + cover.shape[0] + 1) // 2, len(blue))):
        for block_x in range(max(x // 2, 0), min((x + cover.shape[1] + 1) // 2, blue.shape[1])):
            u, v = float(blue[block_y, block_x]), float(red[block_y, block_x])
            du = dv = 0.0
            for row in range(max(2 * block_y - y, 0), min(2 * block_y + 2 - y, cover.shape[0])):
                for column in range(max(2 * block_x - x, 0), min(2 * block_x + 2 - x, cover.shape[1])):
                    if cover[row, column]:
                        share, under = cover[row, column] / 255, luma[y + row, x + column]
                        i, j = min(row, len(paint) - 1), min(column, paint.shape[1] - 1)
                        luma[y + row, x + column] = under + share * (paint[i, j, 0] - under) + 0.5
                        du, dv = du + share * (paint[i, j, 1] - u), dv + share * (paint[i, j, 2] - v)
            blue[block_y, block_x], red[block_y, block_x] = u + du / 4 + 0.5, v + dv / 4 + 0.5
