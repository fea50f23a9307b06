"""Spacing the requests to a host, across every process that shares the home."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from pathlib import Path

from filelock import FileLock

from canovix_assets.digests import digest
from canovix_assets.errors import Unavailable

#: A longer pause is left to a later poll, and not slept through.
LONGEST_WAIT = 120
LONGEST_PAUSE = 24 * 3600


class OutOfTime(Unavailable):
    """The caller's time ran out while it waited its turn. The host is not at fault."""


class Pace:
    def __init__(self, home: Path, host: str, delay: float) -> None:
        self._host, self._delay = host, delay
        self._file = home / "portal" / f"{digest(host)}.turn"

    def take_turn(self, deadline: float) -> None:
        while (wait := self._try_turn()) > 0:
            if wait > max(LONGEST_WAIT, self._delay):
                raise Unavailable(f"{self._host} has asked not to be called for another {wait:.0f} s. Try again then.")
            if time.monotonic() + wait > deadline:
                raise OutOfTime(f"The next request to {self._host} is not due for {wait:.0f} s.")
            time.sleep(wait)

    def pause(self, retry_after: str) -> None:
        """Honour a Retry-After header, which holds seconds or a date."""
        try:
            seconds = int(retry_after) if retry_after.isdecimal() else _seconds_until(retry_after)
        except ValueError:
            return
        with self._wait() as wait:
            self._file.write_text(str(time.time() + max(wait, min(seconds, LONGEST_PAUSE))))

    def _try_turn(self) -> float:
        if not self._delay and not self._file.exists():
            return 0
        with self._wait() as wait:
            if wait <= 0:
                self._file.write_text(str(time.time() + self._delay))
            return wait

    @contextmanager
    def _wait(self) -> Iterator[float]:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self._file.with_suffix(".lock")):
            try:
                wait = float(self._file.read_text()) - time.time()
            except (FileNotFoundError, ValueError):
                wait = 0
            # A turn further off than any pause was written by a clock that has since been set back.
            yield wait if wait <= LONGEST_PAUSE else 0


def _seconds_until(moment: str) -> float:
    return parsedate_to_datetime(moment).timestamp() - time.time()
