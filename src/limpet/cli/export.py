"""`limpet export`."""

from pathlib import Path
from typing import Annotated

import typer

from limpet.cli.display import say
from limpet.cli.options import TracksArgument, VideoOption


def export(
    table: TracksArgument,
    to: Annotated[
        str,
        typer.Option(
            metavar="FORMAT", help="dlc, via, mot, cvat, parquet, xlsx, after-effects or masks; in 3-D, trc or anipose."
        ),
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="By default TRACKS.FORMAT with its ending.")
    ] = None,
    target: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Export only these targets.")] = None,
    video: VideoOption = None,
    unit: Annotated[str | None, typer.Option(metavar="NAME", help="Of 3-D paths, for trc: mm, cm or m.")] = None,
) -> None:
    """Write tracks in another program's format."""
    from limpet.tracks.exports import file_ending
    from limpet.tracks.paths import ENDINGS, Paths
    from limpet.tracks.reading import load

    if to in ENDINGS or Paths.are_in(table):
        paths, output = Paths.load(table), output or table.with_suffix(ENDINGS.get(to, ".csv"))
        (paths.only(*target) if target else paths).export(to, output, unit=unit)
        return say(f"Wrote {output}")
    ending, tracks = file_ending(to), load(table, video=video)
    output = output or table.with_suffix(ending)
    (tracks.only(*target) if target else tracks).export(to, output)
    say(f"Wrote {output}")
