"""`limpet deinterlace`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from limpet.cli.display import progress_bar, say
from limpet.cli.options import DEINTERLACERS


def deinterlace(
    video: Annotated[str, typer.Argument(metavar="VIDEO", help="An interlaced video file.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT", help="A .mkv, .mp4 or .mov file.")],
    method: Annotated[str, typer.Option(metavar="NAME", help=f"{DEINTERLACERS}.")] = "best",
    field_order: Annotated[
        str | None, typer.Option(metavar="ORDER", help="tff or bff. By default it is told from the video.")
    ] = None,
    lossless: Annotated[bool, typer.Option("--lossless", help="Compress without loss.")] = False,
) -> None:
    """Write a whole frame for each field of an interlaced video."""
    from limpet.video.deinterlacing.files import deinterlace as run

    began = time.perf_counter()
    with progress_bar("De-interlacing", "fields") as progress:
        source = run(video, output, method=method, field_order=field_order, lossless=lossless, progress=progress)
    first = "top" if source.field_order == "tff" else "bottom"
    say(f"Wrote {output} in {time.perf_counter() - began:.1f} s, taking the {first} field first.")
