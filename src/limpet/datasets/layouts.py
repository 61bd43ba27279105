"""Telling a data set by its files."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from limpet.core.errors import LimpetError
from limpet.core.files import read_text
from limpet.datasets import labelme, plain, published
from limpet.datasets.clip import Clip, Dataset

Reader = Callable[[Path], Iterator[Clip]]

LAYOUTS: list[tuple[str, tuple[str, ...], Reader]] = [
    ("DAVIS", ("Annotations", "JPEGImages"), published.davis),
    ("OTB", ("groundtruth_rect.txt",), published.otb),
    ("OTB", ("groundtruth_rect.2.txt",), published.otb),
    ("LaSOT", ("groundtruth.txt", "full_occlusion.txt"), published.lasot),
    ("VOT", ("sequence",), published.vot),
    ("GOT-10k", ("groundtruth.txt", "meta_info.ini"), published.got10k),
    ("TLD", ("gt.txt", "init.txt"), published.tld),
    *(("300-VW", (video, "annot"), published.faces_300vw) for video in ("vid.avi", "vid.mp4")),
    *(("VOT", ("groundtruth.txt", f"{images}00000001.jpg"), published.vot) for images in ("", "color/", "imgs/")),
    *(("plain", (name,), plain.clips) for name in plain.TRUTH_FILES),
]
"""A layout, the files by which one of its clips' folders is known, and its reader. The first to match holds."""
LISTS = ("list.txt", "testing_set.txt")
DEPTH = 2


def load(path: str | os.PathLike[str]) -> Dataset:
    """The data set in a folder, or the one clip that is there."""
    root = Path(path).expanduser().absolute()
    if not root.is_dir():
        raise LimpetError(f"{path} is not a folder; give the one that holds the clips' folders.")
    splits = [name for name in ("train", "val", "test") if (root / name / "list.txt").exists()]
    if len(splits) > 1:
        raise LimpetError(f"{path} holds the splits {', '.join(splits)}; give the folder of one.")
    found = list(_find(root, DEPTH))
    kinds = list(dict.fromkeys(layout for layout, _, _ in found))
    if len(kinds) != 1:
        problem = f"holds several data sets ({', '.join(kinds)})" if kinds else "holds no data set that limpet knows"
        raise LimpetError(f"{path} {problem}; give a folder of clips, each with its frames and ground truth.")
    layout = kinds[0]
    listing = next((root / name for name in LISTS if (root / name).exists()), None)
    if listing and found[0][2] != root:
        present = {folder.name: (kind, reader, folder) for kind, reader, folder in found}
        names = [name.strip() for name in read_text(listing).splitlines() if name.strip()]
        for name in (name for name in names if name not in present):
            raise LimpetError(f"{listing} names the clip {name}, which is not there; add it, or remove its line.")
        found = [present[name] for name in names]
    # GOT-10k's test split has none of the files that tell it from an early VOT set.
    if layout == "VOT" and all(folder.name.startswith("GOT-10k") for _, _, folder in found):
        layout, found = "GOT-10k", [(layout, published.got10k, folder) for _, _, folder in found]
    clips = [clip for _, reader, folder in found for clip in reader(folder)]
    _check(clips, root)
    return Dataset(root, layout, clips)


def _find(folder: Path, depth: int) -> Iterator[tuple[str, Reader, Path]]:
    for layout, signs, reader in LAYOUTS:
        if all((folder / sign).exists() for sign in signs):
            yield layout, reader, folder
            return
    if labelme.files_in(folder):
        yield "plain", plain.labelled_clips, folder
        return
    for inner in sorted(folder.iterdir()) if depth else ():
        if not inner.name.startswith(".") and inner.is_dir():
            yield from _find(inner, depth - 1)


def _check(clips: list[Clip], root: Path) -> None:
    if not clips:
        raise LimpetError(f"{root} holds no clip with ground truth; check that it was unpacked whole.")
    name, count = Counter(clip.name for clip in clips).most_common(1)[0]
    if count > 1:
        raise LimpetError(f"{root} holds {count} clips named {name}; give the folder of one data set.")
    for clip in clips:
        if not clip.truth.present.any():
            raise LimpetError(f"The ground truth of {clip.name} in {root} never shows the target; correct it.")
        if clip.truth.points != clips[0].truth.points:
            raise LimpetError(f"Of {clips[0].name} and {clip.name}, one has points and one boxes; keep them apart.")
