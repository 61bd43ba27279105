"""The one tandem: a slow checker works in another thread, beside a fast tracker that answers every frame."""

import weakref
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, NamedTuple, TypeVar

from limpet.core.frame import Frame

Result = TypeVar("Result")
Note = TypeVar("Note")

MOST_KEPT = 2**28
"""Bytes of frames that are kept for catching up. If an answer takes longer, every other one is dropped."""


class Late(NamedTuple, Generic[Result, Note]):
    result: Result
    note: Note
    """What the fast tracker said of the frame that was checked."""
    frames: list[Frame]
    """That frame and those since, up to the present one, for catching up."""


class Tandem(Generic[Result, Note]):
    """An answer is taken exactly `latency` frames after it was asked for, so that results do not depend on timing.

    If the source is `live`, it is taken whenever it is ready, and no frame waits.
    """

    def __init__(self, checker: Callable[[Frame, Note], Result], latency: int, live: bool) -> None:
        self._checker, self._latency, self._live = checker, latency, live
        self._pool = ThreadPoolExecutor(1, "limpet-check")
        weakref.finalize(self, self._pool.shutdown, wait=False)
        self._asked: tuple[Future[Result], Note] | None = None
        self._frames: list[Frame] = []
        self.age = 0
        """Frames since the last question."""

    @property
    def busy(self) -> bool:
        return self._asked is not None

    def ask(self, frame: Frame, note: Note) -> None:
        self._frames, self.age = [frame.copy()], 0
        self._asked = self._pool.submit(self._checker, self._frames[0], note), note

    def advance(self, frame: Frame) -> None:
        """Call this with each new frame."""
        self.age += 1
        if self._asked:
            if len(self._frames) * sum(plane.data.nbytes for plane in frame.planes) > MOST_KEPT:
                del self._frames[1::2]
            self._frames.append(frame.copy())

    def answer(self, *, now: bool = False) -> Late[Result, Note] | None:
        """The answer if it is due. `now` makes it due, unless the source is live."""
        if not self._asked or not (self._asked[0].done() if self._live else now or self.age >= self._latency):
            return None
        (future, note), frames = self._asked, self._frames
        self._asked, self._frames = None, []
        return Late(future.result(), note, frames)
