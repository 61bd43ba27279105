"""After Effects keyframes: text to copy, and paste onto a layer."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from limpet.core.errors import LimpetError
from limpet.core.frame import Array
from limpet.tracks.exports.stored import DIGITS, held, stored_rows
from limpet.tracks.sheets import lines
from limpet.tracks.table import Tracks


def write_keyframes(tracks: Tracks, path: Path) -> None:
    """One target becomes a layer's position, scale and rotation; several become the points of a motion tracker."""
    rows, meta = stored_rows(tracks)
    rate = meta.rate or meta.fps
    if not rate:
        raise LimpetError("These tracks have no frame rate, and keyframes need one; track again with --fps.")
    facts = {
        "Units Per Second": rate / (1 if meta.field_order == "progressive" else 2),
        "Source Width": meta.width,
        "Source Height": meta.height,
        "Source Pixel Aspect Ratio": meta.pixel_aspect,
        "Comp Pixel Aspect Ratio": meta.pixel_aspect,
    }
    with path.open("wb") as file:
        file.write(b"Adobe After Effects 8.0 Keyframe Data\r\n\r\n")
        file.writelines(f"\t{name}\t{value:g}\r\n".encode() for name, value in facts.items())
        for number in range(len(tracks.names)):
            own = held(rows[rows["target"] == number])
            place = {"X pixels": own["x"] + 0.5, "Y pixels": own["y"] + 0.5}
            if len(tracks.names) == 1:
                wide, tall = (_percent(own[side]) for side in ("width", "height"))
                blocks = {
                    "Position": {**place, "Z pixels": np.zeros(len(own))},
                    "Scale": {"X percent": wide, "Y percent": tall, "Z percent": np.full(len(own), 100.0)},
                    "Rotation": {"Degrees": np.nan_to_num(own["angle"])},
                }
            else:
                point = f"Motion Trackers\tTracker #1\tTrack Point #{number + 1}"
                blocks = {f"{point}\t{part}": place for part in ("Feature Center", "Attach Point")}
            for title, columns in blocks.items():
                file.writelines(_block(title, own["frame"], columns))
        file.write(b"\r\nEnd of Keyframe Data\r\n")


def _percent(sides: Array) -> Array:
    return 100 * sides / sides[0] if len(sides) and sides[0] > 0 else np.full(len(sides), 100.0)


def _block(title: str, frames: Array, columns: dict[str, Array]) -> Iterator[bytes]:
    yield "\r\n{}\r\n\tFrame\t{}\t\r\n".format(title, "\t".join(columns)).encode()
    yield from lines(
        "\t", frames, *(part for values in columns.values() for part in ("\t", values.round(DIGITS))), "\t\r\n"
    )
