"""The one run loop: any number of trackers on one decode."""

import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing
from typing import Any, Protocol

from limpet.core.errors import NoSuchFrameError
from limpet.core.estimate import Estimate
from limpet.core.frame import Frame
from limpet.core.limits import cores
from limpet.core.shapes import as_shape
from limpet.run.naming import Answer
from limpet.run.plan import ENDLESS, Leg, Plan
from limpet.video.source import Video
from limpet.video.spool import Spool

Step = tuple[Frame, list[tuple[Leg, Answer]]]


class Runner(Protocol):
    """A `Tracker`, or for a face a `FaceTracker`."""

    def init(self, frame: Frame, shape: Any) -> Answer | None: ...

    def update(self, frame: Frame) -> Answer: ...


Maker = Callable[[Leg], Runner]

MOST_THREADS, WORTH_A_THREAD = 4, 200e-6
"""Between its kernels a tracker holds the GIL, so more threads only wait; and so does any, for updates under this
many seconds."""


def follow(video: Video, plan: Plan, legs: list[Leg], make: Maker) -> Generator[Step, None, None]:
    """Each frame with its estimates: for those of the plan's `legs` that run forward, and then for the rest."""
    forward, backward = ([leg for leg in legs if leg.direction == direction] for direction in (1, -1))
    for leg in legs:
        leg.shape.check(video.width, video.height)
    first, last = min(leg.frame for leg in forward or legs), max(leg.frame for leg in legs)
    if video.seekable and (last > first or not forward):
        video[last]  # a mark past the end is refused now, not after the run
    stop = max((leg.stop for leg in forward), default=first)
    back_to = min((leg.stop + 1 for leg in backward), default=0)
    back_from = max((leg.frame for leg in backward), default=-1)
    workers = min(cores(), len(plan.marks), MOST_THREADS)

    with ThreadPoolExecutor(workers, "limpet-track") as pool, Spool(copy=True) as spool:
        crew = _Crew(plan, make, pool, workers)
        spooling = backward and not video.seekable
        frames = video.frames(back_to if spooling else first, None if stop == ENDLESS else stop)
        reached = -1
        with closing(video.ahead(frames)) as ahead:
            for frame, found in crew.run(ahead, forward, 1):
                reached = frame.index
                if spooling and reached <= back_from:
                    spool.add(frame)
                if found:
                    yield frame, found
        if any(leg.frame > reached for leg in forward):
            known = f"; its last is {len(video) - 1}" if video.seekable else ""
            raise NoSuchFrameError(f"{video.name} has no frame {last} to put a mark on{known}.")
        if backward:
            with closing(video.ahead(spool.drain() if spooling else video.backwards(back_to, back_from + 1))) as ahead:
                yield from (step for step in crew.run(ahead, backward, -1) if step[1])


class _Crew:
    """Starts a tracker at each leg's mark, spreads the running ones over threads, and drops each at its stop."""

    def __init__(self, plan: Plan, make: Maker, pool: Executor, workers: int) -> None:
        self._plan, self._make, self._pool, self._workers = plan, make, pool, workers
        self._pace = 2 * WORTH_A_THREAD

    def run(self, frames: Iterable[Frame], legs: list[Leg], direction: int) -> Iterator[Step]:
        starting: dict[int, list[Leg]] = defaultdict(list)
        for leg in legs:
            starting[leg.frame].append(leg)
        running: list[tuple[Leg, Runner]] = []
        for frame in frames:
            running = [job for job in running if (job[0].stop - frame.index) * direction > 0]
            due = (frame.index - self._plan.start) % self._plan.step == 0
            found = self._update(running, frame) if due else []
            for leg in starting.pop(frame.index, ()):
                tracker = self._make(leg)
                first = tracker.init(frame, leg.shape)
                running.append((leg, tracker))
                if direction > 0:
                    found.append(
                        (leg, Estimate.marked(as_shape(leg.shape), frame.pixel_aspect) if first is None else first)
                    )
            yield frame, found

    def _update(self, running: list[tuple[Leg, Runner]], frame: Frame) -> list[tuple[Leg, Answer]]:
        def work(share: list[tuple[Leg, Runner]]) -> list[tuple[Leg, Answer]]:
            return [(leg, tracker.update(frame)) for leg, tracker in share]

        size = max(-(-len(running) // (self._workers if self._pace > WORTH_A_THREAD else 1)), 1)
        others = [self._pool.submit(work, running[at : at + size]) for at in range(size, len(running), size)]
        began = time.thread_time()
        own = work(running[:size])
        self._pace += 0.3 * ((time.thread_time() - began) / size - self._pace)
        return own + [found for other in others for found in other.result()]
