"""What limpet refuses at once, rather than fail slowly; and how much of the machine it takes."""

import os

from limpet.core.errors import LimpetError, SourceError

MIN_PICTURE_SIDE = 8
MAX_PICTURE_SIDE = 16384
MIN_BOX_SIDE = 2
MAX_TARGETS = 2000
MAX_GRID = 10**8


def cores() -> int:
    """How many cores to use: all that this process may, unless `LIMPET_THREADS` says fewer."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    wanted = os.environ.get("LIMPET_THREADS", "")
    return max(min(count, int(wanted)), 1) if wanted.isdecimal() else count


def check_grid(last_frame: int, targets: int) -> None:
    """For formats that have a place for every target on every frame from 0."""
    if (int(last_frame) + 1) * targets > MAX_GRID:
        raise LimpetError(
            f"This format needs {targets} targets on every frame up to {last_frame}, over the limit of {MAX_GRID:,} "
            "places; check the frame numbers, or export fewer targets."
        )


def check_picture_size(width: int, height: int) -> None:
    if not MIN_PICTURE_SIDE <= min(width, height) <= max(width, height) <= MAX_PICTURE_SIDE:
        raise SourceError(
            f"The picture is {width}x{height}, but each side must be {MIN_PICTURE_SIDE} to {MAX_PICTURE_SIDE} pixels; "
            "crop or scale it first."
        )
