"""`warehouse.duckdb`, for any DuckDB client. It is patched as a copy and swapped in, so no client blocks a load."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from canovix_assets.disk import sync
from canovix_assets.errors import Unavailable
from canovix_assets.store import state
from canovix_assets.store.home import Home

WAREHOUSE_FILE = "warehouse.duckdb"
#: Raised by any change to the SQL of the views, so that an existing file is written anew.
VIEWS_VERSION = "4"
_BATCH_SECONDS = 10
_not_before: dict[Home, float] = {}


def refresh(home: Home, afresh: bool = False) -> None:
    """Bring the file level with the ledger, whatever was published since it was last written."""
    if not afresh and time.monotonic() < _not_before.get(home, 0):
        return
    if afresh or not _is_level(home):
        with home.lock("warehouse"), home.scratch() as folder:
            if afresh or not _is_level(home):
                _replace(home, folder / WAREHOUSE_FILE, afresh or _has_older_views(home))
    if home in _not_before:
        _not_before[home] = time.monotonic() + _BATCH_SECONDS


@contextmanager
def batched(home: Home) -> Iterator[None]:
    """Writing the file costs more with each dataset, so a run of many loads writes it now and then, and at its end."""
    _not_before[home] = time.monotonic() + _BATCH_SECONDS
    try:
        yield
    finally:
        del _not_before[home]
        refresh(home)


def _stamp(home: Home, revision: int) -> list[object]:
    """Ties a revision to one file, so that a copy, a restore or a client's own edit is looked into."""
    status = (home.path / WAREHOUSE_FILE).stat()
    return [VIEWS_VERSION, revision, str(home.path), status.st_size, status.st_mtime_ns]


def _is_level(home: Home) -> bool:
    with home.read() as ledger:
        written, revision = state.get(ledger, "warehouse"), state.revision(ledger)
    return (home.path / WAREHOUSE_FILE).exists() and written == _stamp(home, revision)


def _has_older_views(home: Home) -> bool:
    with home.read() as ledger:
        return VIEWS_VERSION not in (state.get(ledger, "warehouse") or [VIEWS_VERSION])


def _replace(home: Home, copy: Path, afresh: bool) -> None:
    import duckdb

    from canovix_assets.store.warehouse_contents import patch

    target = home.path / WAREHOUSE_FILE
    if target.exists() and not afresh:
        shutil.copyfile(target, copy)
    try:
        revision = patch(home, copy)
    except duckdb.Error as fault:
        if afresh:
            raise Unavailable(f"{target} could not be written: {fault}") from None
        copy.unlink(missing_ok=True)
        return _replace(home, copy.with_name("afresh.duckdb"), afresh=True)
    sync(copy)
    # A client that opened the old file for writing leaves a log, which would be replayed into the new one.
    Path(f"{target}.wal").unlink(missing_ok=True)
    copy.replace(target)
    with home.write() as ledger:
        state.put(ledger, "warehouse", _stamp(home, revision))
    return None
