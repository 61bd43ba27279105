"""Decoding ahead of the trackers, in its own thread."""

import queue
import threading
from collections.abc import Generator, Iterator

from limpet.core.frame import Frame

DEPTH = 4


def read_ahead(frames: Iterator[Frame]) -> Generator[Frame, None, None]:
    """The same frames, through a short queue. Closing this stops the thread."""
    ready: queue.Queue[Frame | BaseException | None] = queue.Queue(DEPTH)
    stop = threading.Event()

    def fill() -> None:
        try:
            for frame in frames:
                ready.put(frame)
                if stop.is_set():
                    return
            ready.put(None)
        except BaseException as error:
            ready.put(error)

    thread = threading.Thread(target=fill, name="limpet-decode", daemon=True)
    thread.start()
    try:
        while (item := ready.get()) is not None:
            if isinstance(item, BaseException):
                raise item
            yield item
    finally:
        stop.set()
        while not ready.empty():
            ready.get()
        thread.join()
