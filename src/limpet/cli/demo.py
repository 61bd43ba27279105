"""`limpet demo`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from limpet.cli.display import progress_bar, say
from limpet.cli.track import draw, summarise

RATE = 30


def demo(folder: Annotated[Path, typer.Argument(help="Where the files go.")] = Path("limpet-demo")) -> None:
    """Render a clip with a known path, track it, and report the error."""
    import numpy as np

    from limpet.core.files import replacing, writing
    from limpet.run.api import track
    from limpet.scenes import ladybird_walk
    from limpet.video.writing import write_video

    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    say("Rendering a ladybird that walks over pebbles and under a leaf.")
    scene, clip, table = ladybird_walk(), folder / "ladybird.mp4", folder / "ladybird.csv"
    with replacing(clip) as draft:
        write_video(draft, ((picture, index / RATE) for index, picture in enumerate(scene)), RATE)

    began, box = time.perf_counter(), scene.box()
    say(f"Running: limpet track {clip} --box ladybird={','.join(f'{value:g}' for value in box)} -o {table}")
    with progress_bar("Tracking") as progress:
        tracks = track(clip, {"ladybird": box}, output=table, progress=progress)
    summarise(tracks, time.perf_counter() - began)
    say(f"Wrote {table}")
    draw(tracks, folder / "ladybird-overlay.mp4", folder / "ladybird-plot.png")

    rows, truth = tracks["ladybird"], scene.poses
    distance = np.nanmedian(np.hypot(rows["x"] - truth[:, 0], rows["y"] - truth[:, 1]))
    size = np.nanmedian(abs(np.sqrt(rows["width"] * rows["height"] / (box.width * box.height)) / truth[:, 2] - 1))
    angle = np.nanmedian(abs(rows["angle"] - truth[:, 3]))
    print(f"Median error against the true path: {distance:.2f} px, {size:.1%} in size, {angle:.2f} degrees.")
