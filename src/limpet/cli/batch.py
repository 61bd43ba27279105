"""`limpet batch`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from limpet.cli.display import progress_bar, say
from limpet.cli.options import Scheduler, Settings, Workers, parse_settings


def batch(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="MARKS.csv...", help="Tables of marks, projects, or folders of projects.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FOLDER", help="For each video's table.")],
    tracker: Annotated[str, typer.Option(metavar="NAME", help="The method, for rows that name none.")] = "default",
    settings: Settings = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Track many videos. One that fails does not stop the rest, and a rerun does only what is missing."""
    chosen = parse_settings(settings or [])

    from limpet.run.batch import SUMMARY
    from limpet.run.batch import batch as run

    with progress_bar("Tracking", "videos") as progress:
        outcomes = run(
            inputs, output, tracker=tracker, settings=chosen, workers=workers, scheduler=scheduler, progress=progress
        )
    for outcome in outcomes:
        if outcome.message:
            say(f"{outcome.video}{' failed' * (outcome.status == 'failed')}: {outcome.message}")
    counts = Counter(outcome.status for outcome in outcomes)
    say(f"{counts['tracked']} tracked, {counts['kept']} kept, {counts['failed']} failed. Wrote {output / SUMMARY}")
    if counts["failed"]:
        raise typer.Exit(1)
