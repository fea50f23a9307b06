"""Holding a packed file to the limits, before any of it is written out.

The ratio of packing proves nothing, since an honest table of repeated values can reach the highest that there is.
"""

import zipfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import IO

from zlib_ng import gzip_ng

from canovix_assets import limits
from canovix_assets.errors import Refused
from canovix_assets.reading.members import sort_members
from canovix_assets.reading.signatures import GZIP, ZIP, NotATable, identify_zip


def check_packing(path: Path, choice: str | None) -> None:
    with path.open("rb") as stream:
        if any(total > limits.MAX_UNPACKED_BYTES for total in accumulate(_sizes(stream, None, choice, 0))):
            raise Refused(f"The file unpacks to more than the limit of {limits.MAX_UNPACKED_BYTES / 1e9:g} GB.")


def open_gzip(packed: Path | IO[bytes]) -> IO[bytes]:
    """Through zlib-ng, which unpacks a repetitive file five to twenty times as fast as zlib."""
    stream: IO[bytes] = gzip_ng.open(packed)  # type: ignore[no-untyped-call]
    return stream


def _sizes(stream: IO[bytes], name: str | None, choice: str | None, depth: int) -> Iterator[int]:
    """Amounts that add up to all that the stream unpacks to, at every depth."""
    head = stream.read(4)
    stream.seek(0)
    if head.startswith(GZIP):
        yield from _gzip_sizes(stream, name, choice, _deeper(depth))
    elif head.startswith(ZIP):
        with zipfile.ZipFile(stream) as archive, suppress(NotATable):
            if identify_zip(archive) == "zip":
                yield from _zip_sizes(archive, name, choice, _deeper(depth))
            else:
                yield sum(entry.file_size for entry in archive.infolist())


def _gzip_sizes(stream: IO[bytes], name: str | None, choice: str | None, depth: int) -> Iterator[int]:
    """It must be counted: a gzip states only its last part's size, and that modulo 4 GiB."""
    with open_gzip(stream) as inner:
        while chunk := inner.read(1 << 20):
            yield len(chunk)
        inner.seek(0)
        yield from _sizes(inner, name, choice, depth)


def _zip_sizes(archive: zipfile.ZipFile, parent: str | None, choice: str | None, depth: int) -> Iterator[int]:
    """The stated sizes can be trusted, because `zipfile` reads no further."""
    wanted, _ = sort_members(archive, parent, choice)
    yield sum(entry.file_size for _, entry in wanted)
    # In the order that they lie, since going back in an inner archive unpacks it again from its start.
    for name, entry in sorted(wanted, key=lambda member: member[1].header_offset):
        with archive.open(entry) as inner:
            yield from _sizes(inner, name, choice, depth)


def _deeper(depth: int) -> int:
    if depth >= limits.MAX_NESTING:
        raise Refused(f"The file holds archives nested more than {limits.MAX_NESTING} deep.")
    return depth + 1
