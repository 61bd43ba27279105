"""Photographs of faces, each with an iBUG `.pts` file of its name."""

from collections.abc import Iterator
from pathlib import Path

from limpet.core.errors import LimpetError
from limpet.core.frame import Array
from limpet.datasets.published import read_pts
from limpet.video.stills import IMAGES, read_image


def labelled_stills(folder: Path) -> Iterator[tuple[str, Array, Array]]:
    """Each one's name, picture and landmarks."""
    pictures = {file.with_suffix(""): file for file in folder.rglob("*") if file.suffix.lower() in IMAGES}
    labels = sorted(file for file in folder.rglob("*") if file.suffix.lower() == ".pts")
    if not labels:
        raise LimpetError(f"{folder} holds no .pts files; give a folder of pictures, each with one of its own name.")
    for label in labels:
        if label.with_suffix("") not in pictures:
            raise LimpetError(f"{label} has no picture of its name beside it; add that, or remove the file.")
        yield label.stem, read_image(pictures[label.with_suffix("")]), read_pts(label)


def pts_text(points: Array) -> str:
    rows = "".join(f"{x + 1:.3f} {y + 1:.3f}\n" for x, y in points.tolist())
    return f"version: 1\nn_points: {len(points)}\n{{\n{rows}}}\n"
