"""`limpet view`."""

import threading
from pathlib import Path
from typing import Annotated

import typer

from limpet.cli.display import say
from limpet.cli.options import FieldOrder, Fps


def view(
    video: Annotated[str, typer.Argument(metavar="VIDEO", help="A video file, image folder, TIFF stack or project.")],
    port: Annotated[int, typer.Option(metavar="N", help="By default any free one.", show_default=False)] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the page's address.")] = False,
    project: Annotated[
        Path | None,
        typer.Option(metavar="NAME.limpet.json", help="Where the work is kept. By default beside the video."),
    ] = None,
    fps: Fps = None,
    field_order: FieldOrder = None,
) -> None:
    """Click, track, scrub and correct in the browser."""
    import webbrowser

    from limpet.run.project import Project
    from limpet.run.workbench import Workbench
    from limpet.web.server import serve

    bench = Workbench(Project.beside(video, path=project, fps=fps, field_order=field_order))

    def announce(address: str) -> None:
        print(address, flush=True)
        say(f"Your work is saved as you go, in {bench.project.path}. Press Ctrl-C here to stop.")
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    serve(bench, port, announce)
