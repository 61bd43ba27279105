"""`limpet trackers`."""

import inspect
from typing import Annotated

import typer

from limpet.cli.display import print_table


def trackers(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Describe this one and its settings.")] = None,
    ini: Annotated[bool, typer.Option("--ini", help="Print a trackers.ini for vot-toolkit.")] = False,
) -> None:
    """List the trackers, or describe one."""
    from limpet.run.registry import TERMS, TRACKERS, settings_of, tracker_class

    if ini:
        from limpet.bench.toolkit import trackers_ini

        print(trackers_ini([name] if name and tracker_class(name) else TRACKERS), end="")
    elif name:
        print(inspect.getdoc(tracker_class(name)), end="\n\n")
        for setting, default, note in settings_of(name):
            print(f"{setting}={default}\n    {note}")
    else:
        rows = [[name, entry.estimates, entry.term, entry.method] for name, entry in TRACKERS.items()]
        print_table([["name", "estimates", "scale", "method"], *rows], numbers=False)
        print(f"\n{TERMS}")
