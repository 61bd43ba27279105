"""Many jobs at once, on this machine's cores or on a Dask cluster. Either way, each is done in a child process."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from typing import Any, TypeVar

from limpet.core.errors import LimpetError
from limpet.core.limits import cores
from limpet.run.child import Child, Failure

Outcome = TypeVar("Outcome")

_children: dict[threading.Thread, Child] = {}


def spread(
    jobs: Sequence[Callable[[], Outcome]],
    workers: int | None = None,
    scheduler: str | None = None,
    *,
    share_spare: bool = False,
) -> Iterator[tuple[int, Outcome | Failure]]:
    """Each job's number and outcome, as it ends. A job must be picklable, and its paths absolute.

    Each job keeps to one core, unless there are cores to spare by default and `share_spare` hands them out.
    """
    if workers is not None and (workers < 1 or scheduler):
        raise LimpetError("Give a number of workers from 1, or a scheduler, whose cluster sets that number.")
    if not jobs:
        return
    threads = max(cores() // len(jobs), 1) if share_spare and not (workers or scheduler) else 1
    with _cluster(scheduler) if scheduler else _cores(min(workers or cores(), len(jobs))) as executor:
        numbers = {executor.submit(_in_child, job, threads): number for number, job in enumerate(jobs)}
        for future in as_completed(numbers):
            try:
                outcome = future.result()
            except Exception as error:  # the cluster has given the job up
                outcome = Failure(f"{type(error).__name__}: {error}")
            yield numbers.pop(future), outcome


def _in_child(job: Callable[[], Any], threads: int) -> Any:
    thread = threading.current_thread()
    if thread not in _children or not _children[thread].stop.alive:
        _children[thread] = Child(threads)
    return _children[thread].do(job)


@contextmanager
def _cores(count: int) -> Iterator[Executor]:
    threads: list[threading.Thread] = []
    pool = ThreadPoolExecutor(count, "limpet-job", lambda: threads.append(threading.current_thread()))
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for child in filter(None, (_children.pop(thread, None) for thread in threads)):
            child.stop()


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise LimpetError('A scheduler needs Dask; run pip install "limpet[cluster]".') from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LimpetError(f"No Dask scheduler answers at {address} ({error}); check the address.") from None
    with client:
        executor = client.get_executor(pure=False)
        try:
            yield executor
        finally:
            executor.shutdown(wait=False)
