"""What limpet refuses at once, rather than fail slowly; and how much of the machine it takes."""

import os

from limpet.core.errors import SourceError

MIN_PICTURE_SIDE = 8
MAX_PICTURE_SIDE = 16384
MIN_BOX_SIDE = 2
MAX_TARGETS = 2000


def cores() -> int:
    """How many cores to use: all that this process may, unless `LIMPET_THREADS` says fewer."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    wanted = os.environ.get("LIMPET_THREADS", "")
    return max(min(count, int(wanted)), 1) if wanted.isdecimal() else count


def check_picture_size(width: int, height: int) -> None:
    if not MIN_PICTURE_SIDE <= min(width, height) <= max(width, height) <= MAX_PICTURE_SIDE:
        raise SourceError(
            f"The picture is {width}x{height}, but each side must be {MIN_PICTURE_SIDE} to {MAX_PICTURE_SIDE} pixels; "
            "crop or scale it first."
        )
