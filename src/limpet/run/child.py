"""A process that does jobs for its parent, so that one which aborts takes nothing else with it."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from limpet.core.errors import LimpetError

THREAD_LIMITS = ("LIMPET_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")


@dataclass(frozen=True)
class Failure:
    reason: str
    details: str = ""


class Child:
    def __init__(self, threads: int) -> None:
        environment = (
            os.environ | dict.fromkeys(THREAD_LIMITS, str(threads)) | {"PYTHONPATH": os.pathsep.join(sys.path)}
        )
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", "import limpet.run.child as child; child.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
        )
        self.stop = weakref.finalize(self, _stop, self._process)

    def do(self, job: Callable[[], Any]) -> Any:
        """What the job returns, or a `Failure`."""
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump(pickle.dumps(job), self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            code = self._process.wait()
            self.stop()
            return Failure(f"Its process ended ({signal.strsignal(-code) if code < 0 else f'status {code}'}).")


def _stop(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    with suppress(OSError), process:
        pass


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # What a job prints or reads must not touch the pipes.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                jobs.put(pickle.load(requests))
        finally:
            os._exit(0)  # the parent is gone, perhaps in the middle of a job

    threading.Thread(target=listen, daemon=True).start()
    while True:
        try:
            reply = pickle.loads(jobs.get())()
        except LimpetError as error:
            reply = Failure(str(error))
        except (Exception, SystemExit) as error:
            reply = Failure(f"{type(error).__name__}: {error}", traceback.format_exc())
        sys.stdout.flush()
        pickle.dump(reply, replies)
        replies.flush()
