"""Reading a workbook in a child process, because one stray far cell can make a reader ask for 50 GB."""

import marshal
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets import limits
from canovix_assets.errors import Refused, Unavailable
from canovix_assets.reading.grid import Merge, Sheet
from canovix_assets.reading.signatures import NotATable


@dataclass
class _Arriving:
    name: str
    width: int
    merges: list[tuple[int, int, int, int]]
    is_hidden: bool
    is_1904: bool
    batches: list[list[pa.Array]] = field(default_factory=list)

    def add(self, joined: bytes) -> None:
        cells = pc.split_pattern(pa.array([joined], pa.string()), "\0").flatten()
        if pc.max(pc.binary_length(cells)).as_py() > limits.MAX_CELL_BYTES:
            raise Refused(
                f"Sheet {self.name!r} has a cell larger than the limit of {limits.MAX_CELL_BYTES / 1e6:g} MB."
            )
        self.batches.append([cells[column :: self.width] for column in range(self.width)])

    def finish(self) -> Sheet:
        columns = [pa.concat_arrays(pieces) for pieces in zip(*self.batches, strict=True)]
        self.batches.clear()
        bottom, right = len(columns[0]) - 1 if columns else -1, self.width - 1
        inside = (merge for merge in map(Merge._make, self.merges) if merge.top <= bottom and merge.left <= right)
        merges = (Merge(each.top, each.left, min(each.bottom, bottom), min(each.right, right)) for each in inside)
        return Sheet(self.name, columns, tuple(merges), is_hidden=self.is_hidden, is_1904=self.is_1904)


def read_sheets(path: Path, container: str, encoding: str | None) -> list[Sheet]:
    command = [sys.executable, "-P", "-m", f"{__package__}.child"]
    command += [str(path), container, encoding or "", str(limits.WORKBOOK_MEMORY_BYTES)]
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log) as child,
    ):
        assert child.stdout
        try:
            return _receive(child.stdout)
        except EOFError:
            status = child.wait()
            log.seek(0)
            raise _failure(container, status, log.read().decode(errors="replace")) from None
        finally:
            child.kill()


def _receive(messages: IO[bytes]) -> list[Sheet]:
    sheets: list[_Arriving] = []
    while True:
        match marshal.load(messages):
            case "sheet", about:
                sheets.append(_Arriving(*about))
            case "cells", joined:
                sheets[-1].add(joined)
            case "not_a_table", kind:
                raise NotATable(kind)
            case "refused", reason:
                raise Refused(reason)
            case _:
                return [sheet.finish() for sheet in sheets]


def _failure(container: str, status: int, log: str) -> Refused | Unavailable:
    if any(sign in log for sign in ("memory allocation", "MemoryError", "Cell limit exceeded")):
        return Refused(
            f"Reading the workbook passes the limit of {limits.WORKBOOK_MEMORY_BYTES / 1024**3:g} GB of memory. "
            "One stray cell far from the table can cause this: delete it, or save the sheet as CSV."
        )
    if -status in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT):
        return Unavailable("The process that read the workbook was stopped, perhaps for lack of memory. Try again.")
    cause = log.strip().rpartition("\n")[2].split(": ", 1)[-1][:200]
    return Refused(f"The {container.upper()} file is damaged or cut short ({cause}). Download or save it again.")
