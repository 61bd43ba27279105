"""`limpet calibrate`, `sync` and `triangulate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from limpet.cli.display import print_table, say
from limpet.cli.options import parse_numbers
from limpet.core.errors import LimpetError
from limpet.core.files import check_outputs

if TYPE_CHECKING:
    from limpet.cameras.reconstruction import Trials
    from limpet.tracks.table import Tracks

Tables = Annotated[list[str], typer.Argument(metavar="NAME=TRACKS.csv...", help="The first camera sets the clock.")]
TrialsOption = Annotated[
    str | None,
    typer.Option("--trials", metavar="NAME=TRIALS.csv", help="A camera's short clips, as rows of clip,start."),
]
Within = Annotated[float, typer.Option(metavar="SECONDS", help="How far a trial may be from its rough start.")]
CALIBRATION = typer.Option(metavar="FILE", help="Anipose's TOML, OpenCV's YAML, or DLT coefficients.")


def calibrate(
    cameras: Annotated[
        list[str], typer.Argument(metavar="NAME=VIDEO_OR_FOLDER...", help="Or a quoted pattern, as in 'a=left*.jpg'.")
    ],
    board: Annotated[
        str,
        typer.Option(metavar="FORM", help="9x6:25 (inner corners, square), or charuco:4x5:54:40.5:4X4_50 (squares)."),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT.toml")] = Path("calibration.toml"),
    intrinsics: Annotated[
        list[str] | None, typer.Option(metavar="[NAME=]FILE", help="Known lenses: of all cameras, or of one.")
    ] = None,
) -> None:
    """Find each camera's lens and pose from its views of a checkerboard or ChArUco board."""
    import limpet.cameras as library
    from limpet.cameras.files import named
    from limpet.core.files import check_ending

    sources, coverage, known, files = _pairs(cameras), output.with_suffix(".coverage.png"), [], []
    for name, _, file in (text.rpartition("=") for text in intrinsics or ()):
        known += named(library.load_cameras(file), [name]) if name else library.load_cameras(file)
        files.append(Path(file))
    check_ending(output, [".toml"])
    check_outputs([output, coverage], files)
    result = library.calibrate(sources, library.Board.of(board), intrinsics=known)
    result.save(output)
    result.plot(coverage)
    rows = zip(sources, result.views, result.errors, result.models, strict=True)
    print_table([["camera", "views", "error, px", "lens"], *([n, str(len(v)), f"{e:.3f}", m] for n, v, e, m in rows)])
    say(f"Wrote {output}", f"Wrote {coverage}")


def sync(
    tables: Tables,
    calibration: Annotated[Path | None, CALIBRATION] = None,
    flash: Annotated[
        bool, typer.Option("--flash", help="The files are videos, in which a light comes on once.")
    ] = False,
    trials: TrialsOption = None,
    within: Within = 2.0,
) -> None:
    """Print when each camera starts on the first one's clock, in seconds."""
    from limpet.cameras import load_cameras, offset_by_flash, offset_by_tracks
    from limpet.cameras.files import named
    from limpet.cameras.reconstruction import place_trials
    from limpet.tracks.table import Tracks

    if len(tables) + bool(trials) < 2 or (flash and (trials or calibration)):
        raise LimpetError("Give two cameras or more: their videos with --flash, or else their tracks.")
    rows = [["camera", "offset, s", "error, px" if calibration else "error, share of the motion"]]
    if flash:
        first_video, *_ = (videos := _pairs(tables)).values()
        rows += [[name, f"{offset_by_flash(first_video, video):.5f}", ""] for name, video in list(videos.items())[1:]]
        return print_table(rows)
    (lead, first), *others = (tracks := _tracks(tables, trials)).items()
    assert isinstance(first, Tracks)
    cameras = named(load_cameras(calibration), list(tracks)) if calibration else None
    for number, (name, each) in enumerate(others, 1):
        pair = cameras and (cameras[0], cameras[number])
        if isinstance(each, Tracks):
            offset = offset_by_tracks(first, each, pair, names=(lead, name))
            rows.append([name, f"{offset.seconds:.5f}", f"{offset.error:.3f}"])
        else:
            placed = place_trials(first, each, pair, (lead, name), within)
            rows += [[f"{name}, trial {n}", f"{start:.5f}", ""] for n, (_, start) in enumerate(placed, 1)]
    print_table(rows)


def triangulate(
    tables: Tables,
    calibration: Annotated[Path, CALIBRATION],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="XYZ.csv")] = Path("xyz.csv"),
    synchronise: Annotated[bool, typer.Option("--sync", help="Find the offsets from the tracks.")] = False,
    offset: Annotated[list[str] | None, typer.Option(metavar="NAME=SECONDS", help="When a camera starts.")] = None,
    trials: TrialsOption = None,
    within: Within = 2.0,
    plot: Annotated[Path | None, typer.Option(metavar="OUT.png", help="Also plot the paths in 3-D.")] = None,
) -> None:
    """Turn several cameras' tracks into paths in space."""
    import limpet.cameras as library

    known = {name: parse_numbers("--offset", text, "SECONDS")[0] for name, text in _pairs(offset or []).items()}
    check_outputs(
        [output, *filter(None, [plot])], [calibration, *map(Path, _pairs([trials] if trials else []).values())]
    )
    paths = library.triangulate(_tracks(tables, trials), calibration, sync=synchronise, offsets=known, within=within)
    paths.save(output)
    errors = paths.table["error"]
    say(f"{errors.count()} points, with a median reprojection error of {errors.median():.2f} px.", f"Wrote {output}")
    if plot:
        paths.plot(plot)
        say(f"Wrote {plot}")


def _pairs(texts: list[str]) -> dict[str, str]:
    pairs = {name: value for name, _, value in (text.partition("=") for text in texts) if name and value}
    if len(pairs) < len(texts):
        raise LimpetError("Each camera needs a name of its own and an equals sign, as in top=top.csv.")
    return pairs


def _tracks(tables: list[str], trials: str | None) -> "dict[str, Tracks | Trials]":
    from limpet.cameras.reconstruction import read_trials
    from limpet.tracks.reading import load

    files = _pairs([*tables, *filter(None, [trials])])
    return {name: load(file) if n < len(tables) else read_trials(file) for n, (name, file) in enumerate(files.items())}
