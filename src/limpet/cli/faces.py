"""`limpet faces train` and `limpet faces animate`."""

import itertools
from pathlib import Path
from typing import Annotated

import typer

from limpet.cli.display import progress_bar, say
from limpet.core.errors import LimpetError

app = typer.Typer(no_args_is_help=True, help="Train a landmark model, or make labelled clips from labelled stills.")
Stills = Annotated[Path, typer.Argument(metavar="FOLDER", help="Pictures, each with a .pts file of 5 or 68 points.")]


@app.command()
def train(
    stills: Stills,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL.npz")],
    stages: int = 12,
    trees: Annotated[int, typer.Option(help="In each stage.")] = 450,
    samples: Annotated[int, typer.Option(help="Varied faces for each stage.")] = 40_000,
    seed: int = 0,
) -> None:
    """Train a model of five landmarks, for --set model=MODEL.npz."""
    from limpet.core.files import check_ending, check_outputs
    from limpet.datasets.stills import labelled_stills
    from limpet.faces import training

    check_ending(output, [".npz"])
    check_outputs([output], [])
    faces = ((picture, points) for _, picture, points in labelled_stills(stills))
    with progress_bar("Training", "stages") as progress:
        training.train(faces, stages=stages, trees=trees, samples=samples, seed=seed, progress=progress).save(output)
    say(f"Wrote {output}")


@app.command()
def animate(
    stills: Stills,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FOLDER")],
    clips: Annotated[int, typer.Option(min=1, help="From so many of the first stills.")] = 8,
    frames: Annotated[int, typer.Option(min=2)] = 250,
) -> None:
    """Set stills in motion, as a data set in 300-VW's layout for limpet bench."""
    from limpet.core.files import make_folder, writing
    from limpet.datasets.stills import labelled_stills, pts_text
    from limpet.faces import animation
    from limpet.video.writing import write_video

    if output.is_file() or (output.is_dir() and any(output.iterdir())):
        raise LimpetError(f"{output} is not an empty folder; choose a new one.")
    for seed, (name, picture, points) in enumerate(itertools.islice(labelled_stills(stills), clips)):
        make_folder(output / name / "annot")
        pictures = []
        with writing(output / name):
            for number, (frame, landmarks) in enumerate(animation.animate(picture, points, frames, seed), 1):
                (output / name / "annot" / f"{number:06d}.pts").write_text(pts_text(landmarks))
                pictures.append((frame, (number - 1) / 25))
        write_video(output / name / "vid.mp4", pictures, 25)
    say(f"Wrote {output}")
