"""Each method as a stream: woven pictures in, two whole ones out for each. A picture is a list of 2-D planes."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from limpet.core.errors import SourceError
from limpet.core.frame import Array
from limpet.core.limits import cores
from limpet.video.deinterlacing import filters, motion, networks

FFMPEG = ("bwdif", "yadif", "w3fdif", "estdif")
METHODS = ("best", *FFMPEG, "kerndeint", "nnedi", "dvdi")
MEMORY = 2
"""A result depends on at most so many woven pictures before its own."""
MOST_THREADS = 8

Job = TypeVar("Job")
Result = TypeVar("Result")


def check_method(method: str) -> None:
    if method not in METHODS:
        raise SourceError(f"There is no de-interlacing method {method!r}; choose one of {', '.join(METHODS)}.")


def deinterlaced(
    pictures: Iterable[list[Array]], method: str, order: str, white: int = 255, *, yuv: bool = True
) -> Iterator[list[Array]]:
    """Planes are uint8, or uint16 up to `white`. A field's own lines are never changed, except by `w3fdif`.

    With `yuv`, the planes after the first are colour, which has little detail: `best` leaves those to `bwdif`.
    """
    check_method(method)
    source = iter(pictures)
    head = next(source, [])
    queues = [deque([plane]) for plane in head]

    def planes(queue: deque[Array]) -> Iterator[Array]:
        while True:
            if not queue:
                for each, plane in zip(queues, next(source, ()), strict=False):
                    each.append(plane)
            if not queue:
                return
            yield queue.popleft()

    with ThreadPoolExecutor(min(cores(), MOST_THREADS), "limpet-deinterlace") as pool:
        names = ["bwdif" if number and yuv and method == "best" else method for number in range(len(head))]
        streams = [_Stream(pool, order, white).run(name, planes(q)) for name, q in zip(names, queues, strict=True)]
        yield from map(list, zip(*streams, strict=True))


class _Stream:
    """One plane's way through a method."""

    def __init__(self, pool: Executor, order: str, white: int) -> None:
        self._pool, self._first, self._white = pool, int(order == "bff"), white
        self._unit = np.float32(white * motion.UNIT)

    def run(self, method: str, woven: Iterator[Array]) -> Iterator[Array]:
        if method in FFMPEG:
            whole = filters.ffmpeg(method, woven, self._first)
            return whole if self._white in (255, 65535) else (plane.clip(0, self._white) for plane in whole)
        if method == "best":
            return self._in_order(self._mend, self._with_motion(filters.ffmpeg("bwdif", woven, self._first)))
        frames = _with_previous(woven)
        return itertools.chain.from_iterable(self._in_order(lambda pair: self._both(method, *pair), frames))

    def _both(self, method: str, before: Array | None, woven: Array) -> list[Array]:
        first, second = self._first, 1 - self._first
        if method == "kerndeint":
            made = [filters.kerndeint(woven, before, parity, self._white) for parity in (first, second)]
        elif method == "nnedi":
            made = [networks.nnedi(woven / self._unit, parity) * self._unit for parity in (first, second)]
        else:
            both = networks.dvdi(woven / self._unit) * self._unit
            made = [both[1 - parity :: 2] for parity in (first, second)]
        return [self._filled(woven, parity, lines) for parity, lines in zip((first, second), made, strict=True)]

    def _with_motion(
        self, wholes: Iterator[Array]
    ) -> Iterator[tuple[Array, list[Array], list[Future[Array]], int, int]]:
        """Each field's guess as stored; the guesses around it and the steps between those; its place and parity."""
        stored: deque[Array] = deque()
        guesses: list[Array] = []
        steps: list[Future[Array]] = []
        half, done = None, 0
        for whole in itertools.chain(wholes, [None]):
            if whole is not None:
                stored.append(whole)
                guesses.append(whole / self._unit)
                earlier, half = half, motion.halved(guesses[-1])
                steps += [] if earlier is None else [self._pool.submit(motion.step, earlier, half)]
            while len(stored) > (0 if whole is None else motion.REACH):
                if done > motion.REACH:
                    guesses, steps = guesses[1:], steps[1:]
                yield stored.popleft(), guesses[:], steps[:], min(done, motion.REACH), (self._first + done) % 2
                done += 1

    def _mend(self, job: tuple[Array, list[Array], list[Future[Array]], int, int]) -> Array:
        whole, guesses, steps, now, parity = job
        # The steps were submitted first, so they are done or under way.
        others = motion.neighbours(guesses, [step.result() for step in steps], now, parity)
        return self._filled(whole, parity, networks.best(guesses[now], parity, others) * self._unit)

    def _filled(self, plane: Array, parity: int, lines: Array) -> Array:
        whole = plane.copy()
        whole[1 - parity :: 2] = (lines + np.float32(0.5)).clip(0, self._white)
        return whole

    def _in_order(self, work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """Like the pool's own `map`, but only a few jobs ahead."""
        waiting: deque[Future[Result]] = deque()
        for job in jobs:
            waiting.append(self._pool.submit(work, job))
            if len(waiting) > min(cores(), MOST_THREADS):
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def _with_previous(planes: Iterator[Array]) -> Iterator[tuple[Array | None, Array]]:
    before = None
    for plane in planes:
        yield before, plane
        before = plane
