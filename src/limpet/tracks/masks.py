"""A table's masks: the `.masks.npz` beside its CSV."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from limpet.core.errors import LimpetError
from limpet.core.files import replacing, writing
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
    try:
        with np.load(path) as stored:
            if stored["format"] > FORMAT:
                raise LimpetError(f"{path} was written by a newer limpet; upgrade limpet to read it.")
            windows = stored["windows"]
            parts = zip(
                stored["targets"].tolist(),
                windows.tolist(),
                np.split(stored["runs"], windows[:-1, 5].cumsum()),
                strict=True,
            )
            return {(frame, name): Mask(x, y, w, h, runs) for name, (frame, x, y, w, h, _), runs in parts}
    except (OSError, ValueError, LookupError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise LimpetError(f"{path} cannot be read ({error!r}); restore it, or remove it to go without.") from None
