"""`limpet export`."""

from pathlib import Path
from typing import Annotated

import typer

from limpet.cli.display import say
from limpet.cli.options import TracksArgument, VideoOption


def export(
    table: TracksArgument,
    to: Annotated[str, typer.Option(metavar="FORMAT", help="dlc, via, mot, cvat, parquet, xlsx or after-effects.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="By default TRACKS.FORMAT with its ending.")
    ] = None,
    target: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Export only these targets.")] = None,
    video: VideoOption = None,
) -> None:
    """Write tracks in another program's format."""
    from limpet.tracks.exports import file_ending
    from limpet.tracks.reading import load

    ending, tracks = file_ending(to), load(table, video=video)
    output = output or table.with_suffix(ending)
    (tracks.only(*target) if target else tracks).export(to, output)
    say(f"Wrote {output}")
