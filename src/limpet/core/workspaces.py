"""Buffers and other costly objects that each thread makes once."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

Workspace = TypeVar("Workspace")
_workspaces = threading.local()


def per_thread(kind: Callable[..., Workspace], *arguments: int | str) -> Workspace:
    """This thread's one `kind(*arguments)`. Trackers share these buffers, which keeps them small and the cache warm."""
    made: dict[Any, Workspace] = _workspaces.__dict__.setdefault("made", {})
    if (kind, arguments) not in made:
        made[kind, arguments] = kind(*arguments)
    return made[kind, arguments]
