"""Tuning the allocators for a process that loads blocks and then exits."""

import ctypes
import os
import sys

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3
_MEGABYTE = 1024**2


def reuse_freed_memory() -> None:
    """By default each block's memory goes back to the system, which then has to clear it again for the next block."""
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "5000")
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for setting, megabytes in ((_TRIM_THRESHOLD, 128), (_TOP_PAD, 64), (_MMAP_THRESHOLD, 31)):
            mallopt(setting, megabytes * _MEGABYTE)
