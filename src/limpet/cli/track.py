"""`limpet track`."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import limpet
from limpet.cli.display import progress_bar, say
from limpet.cli.options import (
    DEINTERLACERS,
    FORMS,
    FieldOrder,
    Fps,
    Settings,
    VideoArgument,
    add_stops,
    parse_numbers,
    parse_settings,
    parse_targets,
    split_frame,
)
from limpet.core.errors import LimpetError

if TYPE_CHECKING:
    from limpet.tracks.table import Tracks

SUMMARISED = 20
OFTEN_LOST = 0.2


def _marks(kind: str, text: str) -> typer.models.OptionInfo:
    return typer.Option(metavar=FORMS[kind], help=text, show_default=False)


def track(
    video: VideoArgument,
    box: Annotated[list[str] | None, _marks("box", "A box to follow. Repeat a name to correct it.")] = None,
    point: Annotated[list[str] | None, _marks("point", "A point to follow. Repeat a name to correct it.")] = None,
    face: Annotated[bool, typer.Option("--face", help="Follow five landmarks on every face.")] = False,
    marks: Annotated[
        str | None, typer.Option(metavar="PATH[@FRAME]", help="Marks from a labelme file, or a folder of them.")
    ] = None,
    fingertip: Annotated[
        bool, typer.Option("--fingertip", help="Snap each point to a fingertip, and add one on the finger's axis.")
    ] = False,
    stop: Annotated[list[str] | None, _marks("stop", "End a target before this frame.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="OUT.csv", help="The table; - for stdout. By default VIDEO.tracks.csv."),
    ] = None,
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="For deep trackers: cpu, cuda or mps. By default the best.")
    ] = None,
    tracker: Annotated[str, typer.Option(metavar="NAME", help="The method.")] = "default",
    settings: Settings = None,
    start: Annotated[int, typer.Option(metavar="N", help="The first frame, and that of marks without @FRAME.")] = 0,
    end: Annotated[int | None, typer.Option(metavar="N", help="Stop before this frame.")] = None,
    step: Annotated[int, typer.Option(metavar="N", help="Track every N-th frame.")] = 1,
    fps: Fps = None,
    field_order: FieldOrder = None,
    deinterlace: Annotated[
        str | None, typer.Option(metavar="METHOD", help=f"Fill in each field first, by {DEINTERLACERS}.")
    ] = None,
    depth: Annotated[
        Path | None, typer.Option(metavar="SOURCE", help="A folder or video of 16-bit depth frames, for otr.")
    ] = None,
    intrinsics: Annotated[str | None, typer.Option(metavar="FX,FY,CX,CY", help="The camera's, with --depth.")] = None,
    overlay: Annotated[Path | None, typer.Option(metavar="OUT.mp4", help="Also draw the tracks on the video.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="OUT.png", help="Also plot path, position, confidence.")] = None,
) -> None:
    """Follow boxes, points and faces through a video, and write their paths as CSV."""
    is_project = video.endswith(".limpet.json")
    marked, reading = box or point or face or marks, fps or field_order or deinterlace or depth
    if is_project and (marked or reading or fingertip or stop or tracker != "default"):
        raise LimpetError("A project holds its own marks, trackers and clock; change them with limpet view.")
    if not (marked or is_project):
        raise LimpetError(
            f"There is nothing to track; click targets with limpet view, or add --box {FORMS['box']} "
            f"or --point {FORMS['point']} or --face."
        )
    if depth and tracker != "otr":
        raise LimpetError(f"The tracker {tracker} makes no use of depth; add --tracker otr.")
    targets, chosen = parse_targets(box or [], point or [], start, face), parse_settings(settings or [])
    chosen |= {"device": device} if device else {}

    from limpet.core.files import check_ending
    from limpet.run.api import track as run
    from limpet.run.project import Project
    from limpet.run.recording import files_of
    from limpet.tracks.outputs import OVERLAY_ENDINGS, PLOT_ENDINGS, check_outputs_of
    from limpet.video.source import Video

    began, trackers = time.perf_counter(), {}
    if is_project:
        project = Project.open(Path(video))
        source, targets, trackers = project.video, project.marks, project.trackers
    else:
        pinhole = parse_numbers("--intrinsics", intrinsics, "FX,FY,CX,CY") if intrinsics else None
        source = Video(
            video, fps=fps, field_order=field_order, deinterlace=deinterlace, depth=depth, intrinsics=pinhole
        )
    if marks:
        file, frame = split_frame(marks)
        for name, loaded in limpet.load_marks(file, source, frame=frame).items():
            targets[name] = loaded + targets.get(name, [])
    add_stops(targets, stop or [])
    if fingertip:
        targets = limpet.snap_to_fingertips(source, targets)
    output = output or Path(f"{source.path.resolve().stem if source.path else 'live'}.tracks.csv")
    table = None if output == Path("-") else output
    for path, endings in ((overlay, OVERLAY_ENDINGS), (plot, PLOT_ENDINGS)):
        if path:
            check_ending(path, endings)
    if overlay and not source.seekable:
        raise LimpetError(f"An overlay needs {source.name} a second time; record it to a file, and track that.")
    check_outputs_of(
        source.path, [*(files_of(table) if table else ()), *filter(None, (overlay, plot))], *filter(None, [depth])
    )
    try:
        with progress_bar("Tracking") as progress:
            tracks = run(
                source,
                targets,
                tracker=trackers or tracker,
                settings=chosen,
                start=start,
                end=end,
                step=step,
                output=table or sys.stdout,
                progress=progress,
            )
    except KeyboardInterrupt as interruption:
        say(*getattr(interruption, "__notes__", ["Stopped."]))
        raise typer.Exit(130) from None
    summarise(tracks, time.perf_counter() - began)
    if table:
        say(f"Wrote {table}")
    draw(tracks, overlay, plot)


def summarise(tracks: "Tracks", seconds: float) -> None:
    import numpy as np

    from limpet.parts.jit import ANNOUNCER

    frames = len(np.unique(tracks.rows["frame"]))
    pace = "with compiling" if ANNOUNCER.said else f"{frames / seconds:.0f} a second"
    say(f"Tracked {frames} frames in {seconds:.1f} s ({pace}).")
    for name in tracks.names[:SUMMARISED]:
        rows = tracks[name]
        lost = rows["frame"][np.isnan(rows["x"])]
        losses = f"lost on {len(lost)}, first on frame {lost[0]}" if len(lost) else "never lost"
        say(f"  {name}: held on {len(rows) - len(lost)} of {len(rows)} frames, {losses}")
    if len(tracks.names) > SUMMARISED:
        say(f"  and {len(tracks.names) - SUMMARISED} more targets")
    boxes = np.unique(tracks.rows["target"][tracks.rows["width"] > 0])
    lost = np.isnan(tracks.rows["x"][np.isin(tracks.rows["target"], boxes)])
    if tracks.meta and tracks.meta.tracker == "default" and lost.sum() > OFTEN_LOST * len(lost):
        say("If the target was in view on the lost frames, try --tracker careful.")


def draw(tracks: "Tracks", overlay: Path | None, plot: Path | None) -> None:
    if plot:
        tracks.plot(plot)
        say(f"Wrote {plot}")
    if overlay:
        with progress_bar("Drawing") as progress:
            tracks.overlay(overlay, progress=progress)
        say(f"Wrote {overlay}")
