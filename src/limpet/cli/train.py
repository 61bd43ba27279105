"""`limpet train`."""

from pathlib import Path
from typing import Annotated

import typer

from limpet.cli.display import progress_bar


def train(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FOLDER", help="For --set weights=FOLDER.")],
    heads: Annotated[list[str] | None, typer.Argument(metavar="[HEAD]...", help="By default all.")] = None,
    photos: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Photographs to cut things out of.")] = None,
    data: Annotated[list[Path] | None, typer.Option(metavar="DATASET", help="Any that limpet bench reads.")] = None,
    episodes: Annotated[int, typer.Option(metavar="N", help="Of three views each; 1.3 MB of cache apiece.")] = 7000,
    steps: Annotated[int | None, typer.Option(metavar="N", help="By default each head's own number.")] = None,
    batch: Annotated[int, typer.Option(metavar="N", help="Episodes in a step.")] = 12,
    seed: int = 0,
    device: Annotated[str, typer.Option(metavar="NAME", help="cpu, cuda or mps; auto takes the best.")] = "auto",
    cache: Annotated[Path | None, typer.Option(metavar="FOLDER", help="By default inside the output.")] = None,
) -> None:
    """Train the heads of the deep trackers. Run it again to go on after a stop."""
    from limpet.deep.training.trainer import train as run

    sizes = {"episodes": episodes, "batch": batch, "seed": seed}
    with progress_bar("Training", "") as progress:
        run(
            output,
            heads or (),
            photos=photos,
            data=data or (),
            steps=steps,
            device=device,
            cache=cache,
            progress=progress,
            **sizes,
        )
