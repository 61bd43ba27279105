"""Depth beside a video: 16-bit frames that are registered to its pictures, one for one."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from limpet.core.errors import NoSuchFrameError, SourceError
from limpet.core.frame import Depth, Frame

if TYPE_CHECKING:
    from limpet.video.source import Video


class DepthSource:
    def __init__(self, depths: "Video", intrinsics: Sequence[float] | None, colour: "Video") -> None:
        values = [float(value) for value in intrinsics or ()]
        if len(values) != 4 or not all(map(math.isfinite, values)) or min(values[:2]) <= 0:
            raise SourceError("Depth needs the camera's intrinsics: give fx,fy,cx,cy in pixels.")
        if (depths.width, depths.height) != (colour.width, colour.height):
            raise SourceError(
                f"The depth is {depths.width}x{depths.height} but the video is {colour.width}x{colour.height}; "
                "register the depth to the colour camera first."
            )
        if depths.seekable and colour.seekable and len(depths) != len(colour):
            raise SourceError(f"There are {len(depths)} depth frames for {len(colour)} pictures; give one for each.")
        self.video, self.intrinsics = depths, (values[0], values[1], values[2], values[3])

    def attach(self, frame: Frame) -> Frame:
        try:
            plane = self.video[frame.index].planes[0]
        except NoSuchFrameError:
            raise SourceError(
                f"The depth ends before frame {frame.index}; give a depth frame for each picture."
            ) from None
        if plane.data.dtype == np.uint8 or plane.step != 1 or not (plane.placement == np.eye(2, 3)).all():
            raise SourceError(f"{self.video.name} is not depth; give upright frames with one channel of 16 bits.")
        return replace(frame, depth=Depth(plane.pixels()[..., 0], *self.intrinsics))
