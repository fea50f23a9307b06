"""Running a function in a child process that is killed when it passes its limit on time or memory.

The child has no ledger and none of the settings. Functions, arguments and results travel by pickle.
"""

import logging
import os
import signal
import subprocess
import sys
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from queue import Empty, LifoQueue
from threading import Event
from typing import Any, Literal

import psutil

log = logging.getLogger(__name__)

#: What Python, Arrow and DuckDB take before any work. An idle child that holds twice this is replaced.
IDLE_MEGABYTES = 250
_WATCH_SECONDS = 0.02
_START_SECONDS = 60
_KEPT_ENVIRONMENT = ("PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH")


class Stopped(Exception):
    """The child gave no result: it passed a limit, or it ended by itself."""

    def __init__(self, cause: Literal["time", "memory", "ended"]) -> None:
        super().__init__(cause)
        self.cause = cause


class ChildPool:
    """Child processes, each kept for the next piece of work. Callers bound how many work at once."""

    def __init__(self, seconds: float, megabytes: int, warm_up: Callable[[], object]) -> None:
        """A new child runs `warm_up` first, so that its imports count towards no one's time."""
        self.seconds = seconds
        self.megabytes = megabytes
        self._warm_up = warm_up
        self._idle: LifoQueue[_Child] = LifoQueue()

    @contextmanager
    def child(self, cancel: Event | None = None) -> Iterator[Callable[..., Any]]:
        """Gives `call(function, *arguments)`, which raises Stopped. Its calls share one time limit."""
        child = self._take_child()
        deadline = time.monotonic() + self.seconds

        def call(function: Callable[..., Any], *arguments: object) -> Any:
            child.pipe.send((function, arguments, self.seconds))
            return self._await(child, deadline, cancel)

        try:
            yield call
        finally:
            if child.is_reusable():
                self._idle.put(child)
            else:
                child.stop()

    def _take_child(self) -> "_Child":
        with suppress(Empty):
            while not (child := self._idle.get_nowait()).is_reusable():
                child.stop()
            return child
        return _Child(self._warm_up)

    def _await(self, child: "_Child", deadline: float, cancel: Event | None) -> Any:
        try:
            while not child.pipe.poll(_WATCH_SECONDS):
                if time.monotonic() > deadline or (cancel and cancel.is_set()):
                    child.stop()
                    raise Stopped("time")
                if child.megabytes() > self.megabytes + IDLE_MEGABYTES:
                    child.stop()
                    raise Stopped("memory")
            return child.pipe.recv()
        except (EOFError, OSError):
            child.stop()
            log.warning("A child process ended at its work, with the code %s", child.process.returncode)
            raise Stopped("ended") from None


class _Child:
    """A process that runs `serve`."""

    def __init__(self, warm_up: Callable[[], object]) -> None:
        self.pipe, theirs = Pipe()
        environment = {name: os.environ[name] for name in _KEPT_ENVIRONMENT if name in os.environ}
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({theirs.fileno()})"],
                env=environment | {"OPENBLAS_NUM_THREADS": "1"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )
        self.stop = weakref.finalize(self, _stop, self.process, self.pipe)
        self.pipe.send((warm_up, (), _START_SECONDS))
        if not self.pipe.poll(_START_SECONDS):
            raise TimeoutError("A child process did not start.")
        self.pipe.recv()

    def megabytes(self) -> float:
        """The memory that it holds, with that of any process that it has started, as a workbook's reader is."""
        return float(sum(_resident_bytes(process) for process in _family(self.process.pid)) / 10**6)

    def is_reusable(self) -> bool:
        return self.process.poll() is None and self.megabytes() < 2 * IDLE_MEGABYTES


def _family(pid: int) -> list[psutil.Process]:
    try:
        process = psutil.Process(pid)
        return [process, *process.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def _resident_bytes(process: psutil.Process) -> int:
    try:
        return int(process.memory_info().rss)
    except psutil.NoSuchProcess:
        return 0


def _stop(process: subprocess.Popen[bytes], pipe: Connection) -> None:
    # Once it has been waited for, its pid may be another's.
    for member in _family(process.pid) if process.poll() is None else ():
        with suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()
    pipe.close()


def serve(descriptor: int) -> None:
    """The child's loop: call each function that the parent sends, until the parent has gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # When memory runs out, the system should end this process and not the server.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    with Connection(descriptor) as pipe, suppress(EOFError, ConnectionError):
        is_warm = False
        while True:
            function, arguments, seconds = pipe.recv()
            # If the parent is killed meanwhile, the alarm ends endless work.
            signal.alarm(int(seconds) + 5)
            pipe.send(function(*arguments))
            signal.alarm(0)
            if not is_warm:
                # Other requests come first.
                os.nice(5)
                is_warm = True
