"""The published benchmarks. Each reader takes one folder of footage and gives a clip for each target in it."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from limpet.core.errors import LimpetError
from limpet.core.files import parsing, read_text
from limpet.core.frame import Array
from limpet.core.masks import Mask
from limpet.datasets.clip import Clip
from limpet.datasets.plain import listed_attributes
from limpet.datasets.regions import NOTHING, Region, Regions, read_regions
from limpet.datasets.text import Lines
from limpet.video.source import Video
from limpet.video.stills import list_images

OTB_PARTS = {"david": 299, "diving": 0, "football1": 0, "freeman3": 0, "freeman4": 0}
"""The clips with more images than rows, and the image at which the rows start."""
FACE_CATEGORIES = {
    "category 1": r"114|12[456]|15[08]|40[12]|50[5-9]|51[014589]|52[01245]|53[78]|54[01678]",
    "category 2": r"20[38]|21[1-48]|224|40[3-9]|412|55[013]",
    "category 3": r"41[01]|51[67]|52[689]|53[013]|55[789]|562",
}
DAVIS_VOID = 255


def otb(folder: Path) -> Iterator[Clip]:
    files = sorted(folder.glob("groundtruth_rect*.txt"))
    filled = [file for file in files if len(files) == 1 or read_text(file).strip()]
    for file in filled:
        number = file.stem.partition(".")[2]
        aliases = tuple(f"{folder.name}{sign}{number}" for sign in "._-") if number else ()
        yield Clip(
            name=aliases[0] if len(filled) > 1 and aliases else folder.name,
            source=folder / "img",
            truth=_boxes(file),
            origin=1,
            part=folder.name.lower() in OTB_PARTS,
            first=OTB_PARTS.get(folder.name.lower(), 0),
            attributes=listed_attributes(folder, *aliases),
            aliases=aliases,
        )


def lasot(folder: Path) -> Iterator[Clip]:
    truth = _boxes(folder / "groundtruth.txt", negative_is_absent=True)
    absent = sum(_per_frame(folder / name, len(truth)) for name in ("full_occlusion.txt", "out_of_view.txt"))
    truth.boxes[np.flatnonzero(absent)], truth.codes[np.flatnonzero(absent)] = np.nan, NOTHING
    yield Clip(name=folder.name, source=folder / "img", truth=truth, origin=1, attributes=listed_attributes(folder))


def got10k(folder: Path) -> Iterator[Clip]:
    truth, size = _boxes(folder / "groundtruth.txt"), None
    if len(truth) == 1:
        truth = Regions.of_table(
            np.pad(truth.boxes, ((0, len(list_images(folder)) - 1), (0, 0)), constant_values=np.nan)
        )
        labelled = truth.present
    else:
        labelled = _per_frame(folder / "cover.label", len(truth)) > 0
        stated = re.search(r"resolution: *\((\d+), *(\d+)\)", read_text(folder / "meta_info.ini"))
        size = stated and (int(stated[1]), int(stated[2]))
    yield Clip(name=folder.name, source=folder, truth=truth, labelled=labelled, stated_size=size)


def vot(folder: Path) -> Iterator[Clip]:
    stated = read_text(folder / "sequence") if (folder / "sequence").exists() else ""
    channel = re.search(r"^channels\.color *= *(.*?)(?:[/\\][^/\\\n]*)? *$", stated, re.MULTILINE)
    places = [folder / channel[1]] if channel else [folder / "color", folder / "imgs"]
    source = next((place for place in places if place.is_dir()), folder)
    files = {file.stem.removeprefix("groundtruth_"): file for file in sorted(folder.glob("groundtruth_*.txt"))}
    ignored = read_regions(files.pop("_ignore")) if "_ignore" in files else None
    tags = sorted(
        file.stem for file in folder.iterdir() if file.suffix in (".tag", ".label") and "1" in read_text(file)
    )
    for target, file in (files or {"": folder / "groundtruth.txt"}).items():
        truth, anchors = read_regions(file, truth=True), folder / "anchor.value"
        yield Clip(
            name=f"{folder.name}_{target}" if len(files) > 1 else folder.name,
            sequence=folder.name,
            source=source,
            truth=truth,
            attributes=tuple(tags),
            anchors=_per_frame(anchors, len(truth), padded=True) if anchors.exists() else None,
            ignored=ignored,
        )


def tld(folder: Path) -> Iterator[Clip]:
    """Its rows are two corners, each inside the box."""
    truth = _boxes(folder / "gt.txt")
    truth.boxes[:, 2:] -= truth.boxes[:, :2] - 1
    yield Clip(name=folder.name, source=folder, truth=truth, origin=1, attributes=listed_attributes(folder))


def davis(root: Path) -> Iterator[Clip]:
    """The validation clips where `ImageSets` names them, and otherwise all; at 480p if that is there."""
    from PIL import Image

    sizes = sorted(size for size in (root / "Annotations").iterdir() if size.is_dir())
    size = next((size for size in sizes if size.name == "480p"), sizes[0] if sizes else root / "Annotations")
    listings = [root / "ImageSets" / part / "val.txt" for part in ("2017", "2016", size.name)]
    words = next((set(re.split(r"[\s/]+", read_text(file))) for file in listings if file.exists()), None)
    for folder in sorted(size.iterdir()):
        if not folder.is_dir() or (words and folder.name not in words):
            continue
        source = root / "JPEGImages" / size.name / folder.name
        files = [folder / f"{image.stem}.png" for image in list_images(source)]
        masks: dict[int, dict[int, Region]] = {}
        for frame, file in enumerate(files):
            if not file.exists():
                continue
            with parsing(file, "a mask", "replace it"):
                labels = np.atleast_3d(np.asarray(Image.open(file)))[..., 0].astype(np.uint8)
            for label in np.unique(labels[labels > 0]).tolist():
                masks.setdefault(label, {})[frame] = Mask.of(labels == label)
        targets = {
            n: Regions.of([masks[n].get(frame, [NOTHING]) for frame in range(len(files))]) for n in sorted(masks)
        }
        ignored = targets.pop(DAVIS_VOID, None) if len(targets) > 1 else None
        for label, truth in targets.items():
            yield Clip(
                name=f"{folder.name}_object{label}" if len(targets) > 1 else folder.name,
                sequence=folder.name,
                source=source,
                truth=truth,
                labelled=np.array([file.exists() for file in files]),
                ignored=ignored,
            )


def faces_300vw(folder: Path) -> Iterator[Clip]:
    """A frame's box is the one around its landmarks. Frames with no `.pts` file are not scored."""
    source, files = min(folder.glob("vid.*")), sorted((folder / "annot").glob("[0-9]*.pts"))
    length = len(Video(source, field_order="progressive"))
    points = {int(file.stem) - 1: read_pts(file) for file in files if file.stem.isdecimal()}
    if not points or min(points) < 0 or max(points) >= length or len({len(face) for face in points.values()}) > 1:
        raise LimpetError(f"{folder / 'annot'} should hold .pts files of one length, numbered from 1 to {length}.")
    landmarks = np.full((length, len(points[min(points)]), 2), np.nan)
    landmarks[list(points)] = list(points.values())
    low, high = landmarks.min(1), landmarks.max(1)
    truth = Regions.of_table(np.column_stack([low + 0.5, high - low]))
    category = tuple(name for name, members in FACE_CATEGORIES.items() if re.fullmatch(members, folder.name))
    yield Clip(
        name=folder.name, source=source, truth=truth, labelled=truth.present, landmarks=landmarks, attributes=category
    )


def read_pts(path: Path) -> Array:
    """An iBUG landmark file as (points, 2), counted from pixel 0."""
    lines = Lines(path)
    lines.rows = [row.replace("}", "") for row in lines.rows if row.strip() != "}"]
    points = [lines.numbers(row) for row in range(len(lines.rows))]
    for row in (row for row, point in enumerate(points) if len(point) != 2):
        lines.fail(row, "a landmark needs an x and a y")
    if not points:
        raise LimpetError(f"{path} holds no landmarks; restore it.")
    return np.array(points) - 1


def _boxes(path: Path, negative_is_absent: bool = False) -> Regions:
    regions = read_regions(path, truth=not negative_is_absent)
    if regions.outlines or regions.points:
        Lines(path).fail(min(regions.outlines, default=0), "a box needs four numbers")
    return regions


def _per_frame(path: Path, length: int, padded: bool = False) -> Array:
    values = Lines(path).flat()
    if len(values) > length or (len(values) < length and not padded):
        raise LimpetError(f"{path} has {len(values)} values, but the ground truth has {length} rows; restore it.")
    return np.pad(values, (0, length - len(values)))
