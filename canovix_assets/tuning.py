"""Tuning a process that is Canovix's own: a command, or a run under `canovix up`. A library's host is left alone."""

import os
import sys

#: `canovix up` sets this variable for its children.
UNDER_UP = "UNDER_CANOVIX_UP"
_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3
_MEGABYTE = 1024**2


class _WithoutPandas:
    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("this Canovix process does not load pandas", name=name)


def leave_out_pandas() -> None:
    """Hide pandas. Arrow and DuckDB import it if they can, which takes longer than many loads, and nothing uses it."""
    sys.meta_path.insert(0, _WithoutPandas())


def reuse_freed_memory() -> None:
    """Have the allocators keep freed memory, in a process that loads blocks and then exits.

    By default each block's memory goes back to the system, which then has to clear it again for the next block.
    """
    import ctypes

    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "5000")
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for setting, megabytes in ((_TRIM_THRESHOLD, 128), (_TOP_PAD, 64), (_MMAP_THRESHOLD, 31)):
            mallopt(setting, megabytes * _MEGABYTE)
