"""`limpet measure`."""

import csv
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from limpet.cli.display import say
from limpet.cli.options import Fps, TracksArgument, VideoOption, parse_numbers
from limpet.core.errors import LimpetError

if TYPE_CHECKING:
    from limpet.cameras import Camera
    from limpet.tracks.measuring.motion import Motion

SCALE, PLANE = "X1,Y1,X2,Y2=LENGTH", "X,Y=REAL_X,REAL_Y"


def measure(
    table: TracksArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT.csv", help="By default TRACKS.motion.csv.")
    ] = None,
    calibration: Annotated[
        str | None, typer.Option(metavar="[CAMERA=]FILE", help="Take this camera's lens distortion out first.")
    ] = None,
    scale: Annotated[str | None, typer.Option(metavar=SCALE, help="Two pixels and the real length between.")] = None,
    plane: Annotated[
        list[str] | None, typer.Option(metavar=PLANE, help="A pixel and its real place on a plane; four or more.")
    ] = None,
    unit: Annotated[str | None, typer.Option(metavar="NAME", help="Of the scale, plane or 3-D paths.")] = None,
    origin: Annotated[str | None, typer.Option(metavar="X,Y", help="By default the scale's first pixel.")] = None,
    axis: Annotated[str | None, typer.Option(metavar="X,Y", help="A pixel on the positive x axis.")] = None,
    y_down: Annotated[bool, typer.Option("--y-down", help="Keep y pointing down, as in the picture.")] = False,
    relative_to: Annotated[str | None, typer.Option(metavar="NAME", help="A target that is the moving origin.")] = None,
    smooth: Annotated[str, typer.Option(metavar="NAME", help="spline, butterworth, savgol, loess or none.")] = "spline",
    cutoff: Annotated[float | None, typer.Option(metavar="HZ", help="By default it is chosen from the data.")] = None,
    window: Annotated[float | None, typer.Option(metavar="SECONDS", help="For savgol and loess.")] = None,
    max_gap: Annotated[int, typer.Option(metavar="N", help="Nothing is smoothed across more lost samples.")] = 5,
    fill: Annotated[bool, typer.Option("--fill", help="Interpolate the shorter gaps, and mark them filled.")] = False,
    fit: Annotated[str | None, typer.Option(metavar="CURVE", help="Print a line or parabola for each target.")] = None,
    distance: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Between two targets.")] = None,
    angle: Annotated[list[str] | None, typer.Option(metavar="A,B[,C]", help="Of the line A to B, or at B.")] = None,
    start: Annotated[int, typer.Option(metavar="N", help="The first frame to use.")] = 0,
    end: Annotated[int | None, typer.Option(metavar="N", help="Stop before this frame.")] = None,
    fps: Fps = None,
    video: VideoOption = None,
    plot: Annotated[Path | None, typer.Option(metavar="OUT.png", help="Also plot raw beside smoothed.")] = None,
) -> None:
    """Turn tracks into positions, speeds and accelerations in real units."""
    from limpet.core.files import check_ending
    from limpet.tracks.outputs import PLOT_ENDINGS
    from limpet.tracks.paths import Paths
    from limpet.tracks.reading import load
    from limpet.tracks.sheets import write_csv

    ruler = None if scale is None else parse_numbers("--scale", scale, SCALE)
    pairs = [parse_numbers("--plane", text, PLANE) for text in plane or ()]
    tracks = Paths.load(table) if Paths.are_in(table) else load(table, video=video)
    output = output or table.with_suffix(".motion.csv")
    between = output.with_suffix(".between.csv") if distance or angle else None
    tracks.check_outputs(output, *filter(None, (plot, between)))
    if plot:
        check_ending(plot, PLOT_ENDINGS)
    motion = tracks.measure(
        camera=_camera(calibration) if calibration else None,
        scale=(ruler[:2], ruler[2:4], ruler[4]) if ruler else None,
        plane=[(pair[:2], pair[2:]) for pair in pairs] or None,
        unit=unit,
        origin=None if origin is None else parse_numbers("--origin", origin, "X,Y"),
        axis=None if axis is None else parse_numbers("--axis", axis, "X,Y"),
        y_down=y_down,
        relative_to=relative_to,
        smooth=smooth,
        cutoff=cutoff,
        window=window,
        max_gap=max_gap,
        fill=fill,
        fps=fps,
        start=start,
        end=end,
    )
    series = [motion.distance(*_names("--distance", text, (2,))) for text in distance or ()]
    series += [motion.angle(*_names("--angle", text, (2, 3))) for text in angle or ()]
    report = [line for name in motion.tables for line in _report(motion, name, smooth, fit)]
    motion.save(output)
    if between:
        write_csv(motion.beside_time(series), between)
    if plot:
        motion.plot(plot)
    print(*report, sep="\n")
    say(*(f"Wrote {path}" for path in (output, between, plot) if path))


def _camera(text: str) -> "Camera":
    from limpet.cameras.files import load_cameras, named

    name, _, file = text.rpartition("=")
    cameras = load_cameras(file)
    if not name and len(cameras) > 1:
        raise LimpetError(f"{file} has several cameras; name one, as in --calibration {cameras[0].name}={file}.")
    return named(cameras, [name])[0] if name else cameras[0]


def _names(option: str, text: str, counts: tuple[int, ...]) -> list[str]:
    names = next(csv.reader([text], skipinitialspace=True), [])
    if len(names) not in counts:
        raise LimpetError(
            f"{option} {text} does not name {' or '.join(map(str, counts))} targets; separate them by commas."
        )
    return names


def _report(motion: "Motion", name: str, smooth: str, curve: str | None) -> list[str]:
    smoothing = "not smoothed" if smooth == "none" else f"{smooth} with a cutoff of {motion.cutoffs[name]:.3g} Hz"
    lines = [f"{name}: top speed {motion[name].speed.max():.5g} {motion.unit_of(1)}; {smoothing}"]
    if curve:
        fit = motion.fit(name, curve)
        for (axis, quantity), value, error, unit in zip(fit.index, fit.value, fit.error, fit.unit, strict=True):
            lines.append(f"  {axis} {quantity:12} {value:12.6g} ± {error:.2g} {unit}")
    return lines
