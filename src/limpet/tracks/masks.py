"""A table's masks: the `.masks.npz` beside its CSV."""

from pathlib import Path

import numpy as np

from limpet.core.files import check_format, parsing, replacing, writing
from limpet.core.masks import Mask

FORMAT = 1
Masks = dict[tuple[int, str], Mask]


def masks_path(table: Path) -> Path:
    return table.with_suffix(".masks.npz")


def save_masks(masks: Masks, path: Path) -> None:
    """With no masks there is no file, so that an older run's do not outlive its table."""
    if not masks:
        with writing(path):
            return path.unlink(missing_ok=True)
    windows = [(frame, *mask[:4], len(mask.runs)) for (frame, _), mask in masks.items()]
    runs, names = np.concatenate([mask.runs for mask in masks.values()]), [name for _, name in masks]
    with replacing(path) as draft:
        np.savez_compressed(draft, format=FORMAT, targets=names, windows=windows, runs=runs.astype(np.int32))


def load_masks(path: Path) -> Masks:
    if not path.exists():
        return {}
    with parsing(path, "masks", "restore it, or remove it to go without"), np.load(path) as stored:
        check_format(path, stored["format"], FORMAT)
        windows = stored["windows"]
        runs = np.split(stored["runs"], windows[:-1, 5].cumsum())
        parts = zip(stored["targets"].tolist(), windows.tolist(), runs, strict=True)
        return {(frame, name): Mask(x, y, w, h, runs) for name, (frame, x, y, w, h, _), runs in parts}
