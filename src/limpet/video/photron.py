"""Photron's high-speed recordings: raw frames in `.mraw`, described by a `.cihx` or `.cih` file beside it."""

from pathlib import Path

from limpet.core.errors import SourceError
from limpet.core.files import parsing
from limpet.core.frame import Frame
from limpet.video.arrays import IndexedReader

ENDINGS = (".mraw", ".cihx", ".cih")


def open_recording(path: Path) -> IndexedReader:
    try:
        import pyMRAW
    except ImportError:
        raise SourceError(f"{path} is a Photron recording, which needs pyMRAW; run pip install pyMRAW.") from None
    header = next((file for file in map(path.with_suffix, ENDINGS[1:]) if file.exists()), None)
    if header is None:
        raise SourceError(f"{path} has no .cihx or .cih file beside it to give its size and rate; copy that too.")
    with parsing(path, "a Photron recording", "copy it again", SourceError):
        pictures, about = pyMRAW.load_video(str(header))
        rate = float(about["Record Rate(fps)"])
    kind = f"Photron recording ({about['EffectiveBit Depth']} bits)"
    reader = IndexedReader(lambda index: Frame.of(pictures[index]).at(index, index / rate), len(pictures), kind)
    reader.rate = rate
    return reader
