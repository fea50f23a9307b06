"""The stated limits, set above real use. Past one, the refusal names it."""

import os

from canovix_assets.errors import Refused
from canovix_assets.problems import ProblemKind

FILE_TOO_LARGE = ProblemKind(
    "file_too_large", "{name} is larger than the limit of {gigabytes:g} GB for a file. Split it."
)

MAX_FILE_BYTES = 5 * 1000**3
MAX_UNPACKED_BYTES = 5 * 1000**3
MAX_NESTING = 4
MAX_COLUMNS = 2_000
MAX_CELL_BYTES = 1000**2
WORKBOOK_MEMORY_BYTES = 4 * 1024**3
#: How many threads a load works on. Each holds a block, and a fourth would take a load past 1 GB.
THREADS = min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 3)

#: Up to this many rows, a table is searched in full for subtotals, section labels and stacked tables.
FULL_SEARCH_ROWS = 50_000
#: So is a longer one that shows signs of them, up to this many cells.
FULL_SEARCH_CELLS = 5_000_000


def check_file_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise Refused(FILE_TOO_LARGE(name=name, gigabytes=MAX_FILE_BYTES / 1e9))
