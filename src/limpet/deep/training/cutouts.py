"""The things in photographs, cut out by SAM 2."""

import hashlib
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch.nn import functional as F

from limpet.core.files import replacing
from limpet.deep.segmenter import things_at

SIDE, MOST = 384, 4
CLICKS = torch.tensor([(0.5, 0.5), (0.35, 0.4), (0.65, 0.4), (0.5, 0.7), (0.5, 0.25), (0.25, 0.65), (0.75, 0.65)])


def things_in(photo: Image.Image, cache: Path, device: torch.device) -> np.ndarray:
    """(things, rows, columns) bool: up to `MOST` whole, separate things, the surest and largest first."""
    path = cache / f"{hashlib.sha256(photo.tobytes()).hexdigest()[:24]}.npz"
    if not path.exists():
        with replacing(path) as draft:
            np.savez_compressed(draft, masks=_segment(photo, device))
    with np.load(path) as stored:
        return stored["masks"]


def _segment(image: Image.Image, device: torch.device) -> np.ndarray:
    pixels = torch.tensor(np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BICUBIC))).permute(2, 0, 1) / 255
    logits, scores = things_at((pixels[None] - 0.45) / 0.226, CLICKS * SIDE, device)
    masks = F.interpolate(logits[None], image.size[::-1], mode="bilinear")[0] > 0
    areas = masks.float().mean((1, 2))
    steady = (logits > 1).sum((1, 2)) / (logits > -1).sum((1, 2)).clamp(min=1)
    rim = torch.cat([masks[:, 0], masks[:, -1], masks[:, :, 0], masks[:, :, -1]], 1).float().mean(1)
    good = (scores > 0.55) & (steady > 0.75) & (areas > 0.012) & (areas < 0.7) & (rim < 0.15)
    kept: list[int] = []
    for n in (scores + areas.sqrt() / 2).argsort(descending=True).tolist():
        if good[n] and all((masks[n] & masks[k]).sum() < 0.6 * (masks[n] | masks[k]).sum() for k in kept):
            kept.append(n)
    return masks[kept[:MOST]].numpy()
