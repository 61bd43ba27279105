"""The `limpet` command. Each subcommand parses, calls the library and shows; it imports the library when it runs."""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

import limpet
from limpet.cli import (
    batch,
    bench,
    cameras,
    deinterlace,
    demo,
    export,
    faces,
    info,
    measure,
    track,
    trackers,
    train,
    view,
)
from limpet.cli.display import say, show_library_messages
from limpet.core.errors import LimpetError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
COMMANDS = (
    demo.demo,
    view.view,
    track.track,
    batch.batch,
    measure.measure,
    export.export,
    deinterlace.deinterlace,
    cameras.calibrate,
    cameras.sync,
    cameras.triangulate,
    info.info,
    trackers.trackers,
    train.train,
    bench.bench,
    bench.score,
)
for command in COMMANDS:
    app.command()(command)
app.add_typer(faces.app, name="faces")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"limpet {limpet.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Follow objects and points through video. Start with: limpet demo"""


def main() -> None:
    # No work here is large enough for BLAS threads, and starting them costs time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Numba makes so many objects that collecting them on the way out would take a quarter of a short run.
    atexit.register(gc.freeze)
    show_library_messages()
    try:
        app(prog_name="limpet")
    except (LimpetError, OSError) as error:
        say(str(error), *getattr(error, "__notes__", ()))
        sys.exit(1)
