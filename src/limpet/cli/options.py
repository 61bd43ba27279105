"""Options that several subcommands share, and the text forms of marks and settings."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from limpet.core.errors import LimpetError, MarkError
from limpet.core.shapes import Face, Mark, as_shape

VideoArgument = Annotated[
    str, typer.Argument(metavar="VIDEO", help="A video file, image folder, TIFF stack, stream URL or camera:0.")
]
Fps = Annotated[
    float | None,
    typer.Option(metavar="RATE", help="The true frame rate, for slow motion and images. For interlaced video, fields."),
]
FieldOrder = Annotated[
    str | None, typer.Option(metavar="ORDER", help="tff, bff or progressive. By default it is told from the video.")
]
DEINTERLACERS = "best, bwdif, yadif, w3fdif, estdif, kerndeint, nnedi or dvdi"
TracksArgument = Annotated[Path, typer.Argument(metavar="TRACKS.csv", help="A table from limpet track.")]
VideoOption = Annotated[
    str | None, typer.Option("--video", metavar="VIDEO", help="The tracked video, if the table has no .meta.json.")
]
Settings = Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A tracker setting.")]
Workers = Annotated[int | None, typer.Option(metavar="N", help="Processes on this machine. By default one a core.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use this Dask cluster, as tcp://HOST:PORT.")]

FORMS = {"box": "[NAME=]X,Y,W,H[@FRAME]", "point": "[NAME=]X,Y[@FRAME]", "stop": "NAME@FRAME"}


def parse_targets(boxes: Sequence[str], points: Sequence[str], start: int, face: bool = False) -> dict[str, list[Mark]]:
    """Marks by target name. One without a frame is on `start`; one without a name is a target of its own."""
    targets: dict[str, list[Mark]] = defaultdict(list)
    taken = {text.rpartition("=")[0].strip() for text in (*boxes, *points)}
    for kind, texts in (("box", boxes), ("point", points)):
        number = 0
        for text in texts:
            name, mark = _parse_mark(kind, text, start)
            while not name:
                number += 1
                name = kind if number == 1 else f"{kind}{number}"
                name = "" if name in taken else name
            targets[name].append(mark)
    if face:
        targets["face"].append(Mark(Face(), max(start, 0)))
    return targets


def add_stops(targets: dict[str, list[Mark]], stops: Sequence[str]) -> None:
    for text in stops:
        name, _, frame = text.rpartition("@")
        if name not in targets or not frame.isdecimal():
            raise MarkError(
                f"--stop {text} is not {FORMS['stop']} with a target's name; they are {', '.join(targets)}."
            )
        targets[name].append(Mark(None, int(frame)))


def split_frame(text: str) -> tuple[str, int | None]:
    """A path, and the frame after its last @ if there is one."""
    path, _, frame = text.rpartition("@")
    return (path, int(frame)) if path and frame.isdecimal() and not Path(text).exists() else (text, None)


def _parse_mark(kind: str, text: str, start: int) -> tuple[str, Mark]:
    name, _, rest = text.rpartition("=")
    numbers, at, frame = rest.partition("@")
    values = re.split(r"\s*,\s*|\s+", numbers.strip(" ()[]"))
    try:
        if len(values) == FORMS[kind].count(",") + 1:
            return name.strip(), Mark(as_shape(values), int(frame) if at else max(start, 0))
    except (MarkError, ValueError):
        pass
    raise MarkError(f"--{kind} {text} cannot be read; write it as {FORMS[kind]}, in pixels, with frames from 0.")


def parse_numbers(option: str, text: str, form: str) -> list[float]:
    """The numbers in a text that has the commas and equals sign of `form`."""
    try:
        if re.sub("[^,=]", "", text) == re.sub("[^,=]", "", form):
            return [float(value) for value in re.split("[,=]", text)]
    except ValueError:
        pass
    raise LimpetError(f"{option} {text} cannot be read; write it as {form}, in plain numbers.")


def parse_settings(texts: Sequence[str]) -> dict[str, str]:
    for text in texts:
        if "=" not in text:
            raise LimpetError(f"--set {text} cannot be read; write it as NAME=VALUE.")
    return dict(text.split("=", 1) for text in texts)
