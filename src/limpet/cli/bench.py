"""`limpet bench` and `limpet score`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from limpet.cli.display import print_table, progress_bar, say
from limpet.cli.options import Scheduler, Workers, parse_numbers

if TYPE_CHECKING:
    from limpet.bench import Report
    from limpet.datasets import Dataset

DatasetArgument = Annotated[Path, typer.Argument(metavar="DATASET", help="A benchmark's folder, or a folder of clips.")]
Protocol = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="one-pass, long-term, reset, anchors or landmarks. By default the data set's."),
]
Clips = Annotated[str | None, typer.Option(metavar="REGEX", help="Only the clips with these names, such as Car4|Deer.")]
Lengths = Annotated[
    str | None, typer.Option("--eao", metavar="LOW,HIGH", help="The lengths that the EAO is taken over.")
]
Json = Annotated[bool, typer.Option("--json", help="Print every measure as JSON, in place of the table.")]
CRASHES_SHOWN = 5


def bench(
    dataset: DatasetArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FOLDER", help="For the results and the report.")],
    tracker: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[,SETTING=VALUE]", help="One of limpet's, opencv:NAME, dlib or module:Class. Repeat it."
        ),
    ] = None,
    protocol: Protocol = None,
    clips: Clips = None,
    window: Annotated[float | None, typer.Option(metavar="SIDE", help="Track points as boxes of this side.")] = None,
    eao: Lengths = None,
    interval: Annotated[int, typer.Option(metavar="N", help="Landmarks: frames between restarts.")] = 25,
    restart: Annotated[str, typer.Option(metavar="FROM", help="Landmarks: truth or detector.")] = "truth",
    sweep: Annotated[bool, typer.Option("--sweep", help="Landmarks: also try other intervals and windows.")] = False,
    as_json: Json = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Run trackers on a benchmark, and score them. A rerun does only what is missing or has changed."""
    from limpet.bench import run

    chosen = _load(dataset, clips)
    if protocol == "landmarks" or (protocol is None and chosen.layout == "300-VW"):
        return _study(
            chosen,
            tracker,
            output,
            as_json,
            interval=interval,
            restart=restart,
            sweep=sweep,
            workers=workers,
            scheduler=scheduler,
        )
    with progress_bar("Running", "clips") as progress:
        report = run(
            chosen,
            tracker or "default",
            output,
            protocol=protocol,
            window=window,
            eao_range=_lengths(eao),
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
    _show(report, as_json)
    say(f"Wrote {output / 'report.html'}")
    if any(len(row["crashes"]) == len(chosen.clips) for row in report.scores.values()):
        raise typer.Exit(1)


def score(
    dataset: DatasetArgument,
    results: Annotated[list[Path], typer.Argument(metavar="RESULTS...", help="A tracker's folder, or one of those.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FOLDER", help="Also write a report.")
    ] = None,
    protocol: Protocol = None,
    clips: Clips = None,
    eao: Lengths = None,
    as_json: Json = False,
) -> None:
    """Score result files from any tracker, by the benchmark's own rules."""
    from limpet.bench import score as scored

    report = scored(_load(dataset, clips), results, protocol=protocol, eao_range=_lengths(eao))
    _show(report, as_json)
    if output:
        report.save(output)
        say(f"Wrote {output / 'report.html'}")


def _study(dataset: "Dataset", trackers: list[str] | None, output: Path, as_json: bool, **options: Any) -> None:
    from limpet.bench.landmark_page import best_windows, summary
    from limpet.bench.landmarks import TRACKERS, study

    with progress_bar("Running", "clips") as progress:
        scores = study(dataset, trackers or TRACKERS, output, progress=progress, **options)
    if as_json:
        print(json.dumps(scores))
    else:
        print_table(summary(scores), "Errors in outer eye distances; AUC to 0.08, of all landmarks and of each")
        print_table(best_windows(scores))
    _show_crashes(scores)
    say(f"Wrote {output / 'report.html'}")


def _load(path: Path, clips: str | None) -> "Dataset":
    from limpet.datasets import load

    return load(path).only(clips) if clips else load(path)


def _lengths(text: str | None) -> tuple[int, int] | None:
    low, high = parse_numbers("--eao", text, "LOW,HIGH") if text else (0, 0)
    return (int(min(max(low, 0), 1e9)), int(min(max(high, 0), 1e9))) if text and low == low and high == high else None


def _show(report: "Report", as_json: bool) -> None:
    if as_json:
        print(report.json())
    else:
        print_table(report.table(), report.caption)
    _show_crashes(report.scores)


def _show_crashes(scores: dict[str, dict[str, Any]]) -> None:
    for tracker, row in scores.items():
        crashes = list(row["crashes"].items())
        for clip, reason in crashes[:CRASHES_SHOWN]:
            say(f"{tracker} failed on {clip}, which is scored as lost. {reason}")
        if len(crashes) > CRASHES_SHOWN:
            say(f"{tracker} failed on {len(crashes) - CRASHES_SHOWN} more clips; the report lists them.")
