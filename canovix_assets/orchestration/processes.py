"""Child processes that share one log and stop together, with all that they started."""

import logging
import os
import signal
import subprocess
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

from canovix_assets.errors import Unavailable

#: A load can be killed at any moment, so there is little to wait for.
GRACE_SECONDS = 5
LOG_BYTES = 10_000_000
#: A shell that leads the group. Its input ends when this process does, even by SIGKILL, and then it stops the group.
_GUARD = f"trap '' TERM; read _; kill -TERM 0; sleep {GRACE_SECONDS}; kill -KILL 0"


class _Log(RotatingFileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """On a full disk a line is dropped. The default prints a traceback for each, by the hundred thousand."""


class Processes:
    """A process group, and the thread that copies its output to a rotating log."""

    def __init__(self, log: Path) -> None:
        self.log = log
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._last_lines = deque[str](maxlen=12)
        log.parent.mkdir(exist_ok=True)
        handler = _Log(log, maxBytes=LOG_BYTES, backupCount=3, encoding="utf-8")
        source, self._output = os.pipe()
        self._copier = threading.Thread(target=self._copy, args=(source, handler), daemon=True)
        self._copier.start()
        quiet = subprocess.DEVNULL
        self._guard = subprocess.Popen(
            _GUARD, shell=True, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0
        )

    def start(self, name: str, command: Sequence[str], folder: Path, environment: Mapping[str, str]) -> None:
        self._children[name] = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
            process_group=self._guard.pid,
        )

    def check(self) -> None:
        """Raise, with the end of the log, if a child has stopped."""
        for name, child in self._children.items():
            if child.poll() is not None:
                ending = "\n".join(
                    [f"{name} has stopped (code {child.returncode}). {self.log} ends:", *self._last_lines.copy()]
                )
                raise Unavailable(ending)

    def close(self) -> None:
        """Stop the group. Every descendant holds the log's pipe, so its end says that the last of them has gone."""
        os.close(self._output)
        self._signal(signal.SIGTERM)
        self._copier.join(GRACE_SECONDS)
        self._signal(signal.SIGKILL)
        for child in (*self._children.values(), self._guard):
            child.communicate()

    def _signal(self, number: signal.Signals) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._guard.pid, number)

    def _copy(self, source: int, handler: logging.Handler) -> None:
        with open(source, encoding="utf-8", errors="replace") as lines:
            for line in map(str.rstrip, lines):
                self._last_lines.append(line)
                handler.emit(logging.makeLogRecord({"msg": line}))
        with suppress(OSError):
            handler.close()
