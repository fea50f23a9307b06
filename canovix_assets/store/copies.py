"""Copying a local file and hashing it at once, in the background. Light to import, so that it can start first."""

import secrets
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from canovix_assets.digests import checksum_of
from canovix_assets.errors import Unavailable

#: Below this size, threads cost more than they save.
LARGE_BYTES = 8 * 1024**2


def _stamp(file: Path) -> tuple[int, int, int]:
    status = file.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns


class Copy:
    def __init__(self, source: Path, staging: Path) -> None:
        self.source, self.path, self._stamp = source, staging / secrets.token_hex(8), _stamp(source)
        self.is_large = source.stat().st_size >= LARGE_BYTES
        if self.is_large:
            pool = ThreadPoolExecutor(2)
            self._work = pool.submit(checksum_of, source), pool.submit(shutil.copyfile, source, self.path)
            pool.shutdown(wait=False)

    def finish(self) -> str:
        """The copy's checksum. It is the source's, because the source is seen not to have changed meanwhile."""
        if self.is_large:
            self._work[1].result()
        checksum = self._work[0].result() if self.is_large else checksum_of(shutil.copyfile(self.source, self.path))
        if _stamp(self.source) != self._stamp:
            raise Unavailable(f"{self.source} changed while it was being read. Run this again when it is written.")
        return checksum
