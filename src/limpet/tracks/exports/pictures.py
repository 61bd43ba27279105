"""Masks as pictures."""

import zipfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor

from limpet.core.errors import LimpetError
from limpet.tracks.style import colour_of
from limpet.tracks.table import Tracks


def write_masks(tracks: Tracks, path: Path) -> None:
    """A ZIP of one PNG for each frame, as DAVIS has them: 0 is the background, and targets count from 1."""
    if not tracks.masks or len(tracks.names) > 255:
        raise LimpetError("Exporting masks needs 1 to 255 targets with masks; track with --tracker sam2.")
    meta = tracks.picture("how large the picture is")
    palette = [0, 0, 0, *(part for number in range(255) for part in ImageColor.getrgb(colour_of(number))[:3])]
    with zipfile.ZipFile(path, "w") as archive:
        for frame in np.unique(tracks.rows["frame"]).tolist():
            labels = np.zeros((meta.height, meta.width), np.uint8)
            for number, name in enumerate(tracks.names, 1):
                if mask := tracks.masks.get((frame, name)):
                    mask.part_of(labels)[mask.pixels()] = number
            image = Image.fromarray(labels)
            image.putpalette(palette)
            with archive.open(f"{frame:05}.png", "w") as file:
                image.save(file, "PNG", compress_level=3)
