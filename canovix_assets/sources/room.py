"""Whether a file is within the size limit, and fits on the disk."""

import shutil
from pathlib import Path

from canovix_assets.errors import Unavailable
from canovix_assets.limits import check_file_size

#: Left free for the ledger, which must still be able to record the failure.
SPARE_BYTES = 100 * 1000**2


def require_room(name: str, size: int, folder: Path, written: int = 0) -> None:
    check_file_size(name, size)
    needed, free = size - written + SPARE_BYTES, shutil.disk_usage(folder).free
    if free < needed:
        raise Unavailable(
            f"There is no room for {name}: it needs {needed / 1e6:,.0f} MB, and the disk of {folder} has "
            f"{free / 1e6:,.0f} MB free. `canovix prune` frees space."
        )
