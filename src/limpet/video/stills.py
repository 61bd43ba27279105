"""Folders of images and TIFF stacks. They have no clock."""

import re
import threading
import weakref
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from limpet.core.errors import SourceError
from limpet.core.files import parsing
from limpet.core.frame import Array
from limpet.core.limits import check_picture_size
from limpet.video.arrays import IndexedReader

TIFF = {".tif", ".tiff"}
IMAGES = {".bmp", ".jp2", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".webp", *TIFF}


def open_folder(folder: Path) -> IndexedReader:
    files = list_images(folder)
    description = f"folder of images, {files[0].name} to {files[-1].name}"
    return IndexedReader(lambda index: read_image(files[index]), len(files), description)


def list_images(folder: Path) -> list[Path]:
    """The folder's numbered series of images in natural order, without strays such as a thumbnail or a plot."""
    series: dict[str, list[Path]] = defaultdict(list)
    for file in folder.iterdir():
        if file.suffix.lower() in IMAGES and not file.name.startswith(".") and file.is_file():
            series[re.sub(r"\d+", "#", file.stem.lower())].append(file)
    if not series:
        raise SourceError(f"{folder} holds no images; give the folder that holds the frames, or a video file.")
    sizes = Counter({name: len(files) for name, files in series.items()}).most_common(2)
    if len(sizes) == 2 and sizes[0][1] == 1:
        files = [file for files in series.values() for file in files]
    elif len(sizes) == 2 and 2 * sizes[1][1] > sizes[0][1]:
        examples = " and ".join(min(series[name]).name for name, _ in sizes)
        raise SourceError(f"{folder} holds several series of images, such as {examples}; put each in its own folder.")
    else:
        files = series[sizes[0][0]]
    stems = Counter(file.stem for file in files)
    if len(stems) < len(files):
        twice = stems.most_common(1)[0][0]
        raise SourceError(f"{folder} holds the image {twice} in several formats; put each format in its own folder.")
    return sorted(files, key=_natural_order)


def _natural_order(file: Path) -> list[str | int]:
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"(\d+)", file.stem.lower()))]


def read_image(path: Path, page: int = 0) -> Array:
    """An upright grey, RGB or RGBA picture, at its own depth."""
    from PIL import Image, ImageOps

    with parsing(path, "an image", "replace or remove it", SourceError), Image.open(path) as image:
        check_picture_size(*image.size)
        image.seek(page)
        ImageOps.exif_transpose(image, in_place=True)
        plain = image.mode in ("L", "RGB", "RGBA", "I", "F") or image.mode.startswith("I;16")
        return np.asarray(image if plain else image.convert("RGB"))


def open_stack(path: Path) -> IndexedReader:
    import tifffile

    with parsing(path, "a TIFF stack", "save it again", SourceError):
        file = tifffile.TiffFile(path)
        series = file.series[0]
        pages = series if len(file.series) == 1 else file.pages
        page, count = series.keyframe, len(pages)
        # ImageJ writes large stacks as one block with a single header, which only a memory map can index.
        block = tifffile.memmap(path, mode="r").reshape(-1, *page.shape) if series.is_truncated else None
    check_picture_size(page.imagewidth, page.imagelength)
    stacked = [axis for axis, size in zip(series.axes, series.shape, strict=True) if axis not in "YXS" and size > 1]
    if len(stacked) > 1:
        raise SourceError(f"{path} has the axes {series.axes}; save one channel and one slice as a stack over time.")
    lock = threading.Lock()

    def fetch(index: int) -> Array:
        try:
            with lock:
                pixels = pages[index].asarray() if block is None else block[index]  # type: ignore[union-attr]
        except Exception:
            # Pillow reads the compressions, such as LZW, for which tifffile needs another package.
            return read_image(path, index)
        return np.moveaxis(pixels, 0, -1) if page.axes == "SYX" else pixels

    reader = IndexedReader(fetch, count if block is None else len(block), f"TIFF stack ({series.dtype})")
    weakref.finalize(reader, file.close)
    return reader
