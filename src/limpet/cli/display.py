"""What the command shows. Messages go to stderr, so that stdout can carry results."""

import logging
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def say(*lines: str) -> None:
    print(*lines, sep="\n", file=sys.stderr, flush=True)


def print_table(rows: list[list[str]], caption: str = "", numbers: bool = True) -> None:
    """To stdout, with the first row as its header. A column with no entries is left out."""
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    padded = [
        [(str.rjust if place and numbers else str.ljust)(cell, max(map(len, column))) for cell in column]
        for place, column in enumerate(columns)
    ]
    print(*filter(None, [caption]), *("  ".join(row).rstrip() for row in zip(*padded, strict=True)), sep="\n")


class _Sayer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def show_library_messages() -> None:
    logging.getLogger("limpet").handlers = [_Sayer()]
    logging.getLogger("limpet").setLevel(logging.INFO)
    warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")


@contextmanager
def progress_bar(title: str, unit: str = "frames") -> Iterator[Callable[[int, int | None], None] | None]:
    """A function to call with the count done and expected; None when stderr is not a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = title, BarColumn(), MofNCompleteColumn(), unit, TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total and max(done, total))
