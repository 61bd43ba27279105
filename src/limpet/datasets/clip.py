"""A clip with its ground truth, and a set of them."""

import os
import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from limpet.core.errors import LimpetError
from limpet.core.frame import Array
from limpet.datasets.regions import Regions
from limpet.video.source import Video
from limpet.video.stills import IMAGES


@dataclass(frozen=True, kw_only=True, eq=False)
class Clip:
    """One target in one piece of footage."""

    name: str
    source: Path
    """A video file or a folder of images."""
    truth: Regions
    """A region for each frame, in the coordinates of the data set's own files."""
    origin: int = 0
    """What those files call the first pixel."""
    part: bool = False
    """Whether the footage may go on after the truth ends."""
    first: int = 0
    """The frame of the footage at which the truth starts."""
    field_order: str | None = "progressive"
    labelled: Array | None = None
    """Whether each frame is to be scored; None for all."""
    attributes: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    """What other toolkits call the clip in their result files."""
    sequence: str | None = None
    """The name of the footage, if it has other targets too."""
    anchors: Array | None = None
    """For each frame: positive where a run starts forward, and negative where one starts backward."""
    ignored: Regions | None = None
    """Pixels that count for neither side of an overlap."""
    landmarks: Array | None = None
    """(frames, points, 2) from pixel 0, for faces."""
    stated_size: tuple[int, int] | None = None

    def __len__(self) -> int:
        return len(self.truth)

    @cached_property
    def scored(self) -> Array:
        return np.ones(len(self), bool) if self.labelled is None else self.labelled

    @cached_property
    def start(self) -> int:
        """The first frame that shows the target."""
        return int(self.truth.present.argmax())

    @cached_property
    def size(self) -> tuple[int, int]:
        """The picture's width and height."""
        if self.stated_size:
            return self.stated_size
        if self.source.is_dir():
            from PIL import Image

            # Opening the folder as a video would sort all of its names.
            with os.scandir(self.source) as files:
                names = (file.name for file in files if file.name[0].isdigit())
                name = next((name for name in names if Path(name).suffix in IMAGES), None)
            if name:
                with Image.open(self.source / name) as image:
                    return image.size
        video = self.video()
        return video.width, video.height

    def video(self) -> Video:
        return Video(self.source, field_order=self.field_order)


@dataclass(frozen=True)
class Dataset:
    path: Path
    layout: str
    """OTB, VOT, GOT-10k, LaSOT, DAVIS, TLD, 300-VW or plain."""
    clips: list[Clip]

    @property
    def protocol(self) -> str:
        """The protocol that the set is published for."""
        if self.layout == "VOT" and all(clip.anchors is not None for clip in self.clips):
            return "anchors"
        absences = any((clip.scored & ~clip.truth.present)[clip.start :].any() for clip in self.clips)
        if self.layout == "TLD" or (absences and self.layout in ("VOT", "plain")):
            return "long-term"
        return "reset" if self.layout == "VOT" else "one-pass"

    @property
    def withheld(self) -> bool:
        """Whether the truth is known only where tracking starts, as in a test set."""
        return not any(clip.scored[clip.start + 1 :].any() for clip in self.clips)

    def only(self, pattern: str) -> "Dataset":
        """The clips whose whole names match a regular expression."""
        try:
            clips = [clip for clip in self.clips if re.fullmatch(pattern, clip.name)]
        except re.error as error:
            raise LimpetError(f"{pattern} is not a regular expression ({error}); join names with |.") from None
        if not clips:
            raise LimpetError(f"No clip's name matches {pattern}; the first is {self.clips[0].name}.")
        return replace(self, clips=clips)
