"""Which members of an archive are read, and whether all that it unpacks to is within the limits."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from fnmatch import fnmatchcase
from itertools import accumulate
from pathlib import Path, PurePosixPath
from typing import IO, Any

from zlib_ng import gzip_ng, zlib_ng

from canovix_assets import limits
from canovix_assets.errors import Refused
from canovix_assets.problems import ProblemKind
from canovix_assets.reading.grid import Skipped
from canovix_assets.reading.signatures import GZIP, ZIP, NotATable, identify_zip

COMPANION = ProblemKind("companion_file", "a companion file")
NOT_CHOSEN = ProblemKind("member_not_chosen", "not the chosen member")
MEMBER_PASSWORD = ProblemKind("member_password", "{member} in the archive is protected by a password. Unpack it first.")
UNPACKS_TOO_LARGE = ProblemKind("unpacks_too_large", "The file unpacks to more than the limit of {gigabytes:g} GB.")
NESTED_TOO_DEEP = ProblemKind("nested_too_deep", "The file holds archives nested more than {limit} deep.")

# The parts of a shapefile or a saved web page, and notes. Some are text, and would pass for tables.
_COMPANIONS = (".shp", ".shx", ".shp.xml", ".prj", ".qpj", ".cpg", ".qml", ".sld", ".css", ".js", ".md", "thumbs.db")

Member = tuple[str, zipfile.ZipInfo]


def sort_members(
    archive: zipfile.ZipFile, parent: str | None, choice: str | None
) -> tuple[list[Member], list[Skipped]]:
    """The members to read, each named from the outermost archive down, and those to leave out."""
    wanted, skipped = [], []
    for entry in archive.infolist():
        name = f"{parent}/{entry.filename}" if parent else entry.filename
        # macOS packs a shadow of each file, with its Finder settings.
        if name.endswith("/") or PurePosixPath(name).name.startswith(("._", ".DS_Store")):
            continue
        if name.lower().endswith(_COMPANIONS) and not choice:
            skipped.append(Skipped(name, COMPANION()))
        elif not _is_chosen(name, choice):
            skipped.append(Skipped(name, NOT_CHOSEN()))
        elif entry.flag_bits & 1:
            raise Refused(MEMBER_PASSWORD(member=name))
        else:
            wanted.append((name, entry))
    return wanted, skipped


def _is_chosen(name: str, choice: str | None) -> bool:
    """A member is chosen by its path, its file name or a glob of either. An inner archive leads to its members."""
    if choice is None or choice.startswith(f"{name}/"):
        return True
    path = PurePosixPath(name)
    if choice in map(str, path.parents):
        return True
    return any(spelling == choice or fnmatchcase(spelling, choice) for spelling in (name, path.name))


def open_gzip(packed: Path | IO[bytes]) -> IO[bytes]:
    """Through zlib-ng, which unpacks a repetitive file five to twenty times as fast as zlib."""
    stream: IO[bytes] = gzip_ng.open(packed)  # type: ignore[no-untyped-call]
    return stream


def open_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    """A member to read once from start to end. It is unpacked by zlib-ng, three times as fast as by `zipfile`."""
    if entry.compress_type != zipfile.ZIP_DEFLATED:
        return archive.open(entry)
    # Described as stored and with no checksum, the member comes out of `zipfile` still packed.
    packed = copy(entry)
    packed.compress_type, packed.file_size = zipfile.ZIP_STORED, entry.compress_size
    del packed.CRC
    return io.BufferedReader(_Inflating(archive.open(packed), entry))


class _Inflating(io.RawIOBase):
    """Unpacks a member, and holds it to the size and the checksum that the archive states."""

    def __init__(self, packed: IO[bytes], entry: zipfile.ZipInfo) -> None:
        self._packed, self._entry = packed, entry
        self._inflater = zlib_ng.decompressobj(-zlib_ng.MAX_WBITS)
        self._size = self._checksum = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._inflater.eof:
            given = self._inflater.unconsumed_tail or self._packed.read(1 << 18)
            chunk = self._inflater.decompress(given, len(buffer))
            self._size, self._checksum = self._size + len(chunk), zlib_ng.crc32(chunk, self._checksum)
            if self._size > self._entry.file_size or not (given or chunk):
                break
            if chunk:
                buffer[: len(chunk)] = chunk
                return len(chunk)
        if (self._size, self._checksum) != (self._entry.file_size, self._entry.CRC):
            raise zipfile.BadZipFile("a member is not the size, or has not the checksum, that the archive states")
        return 0

    def close(self) -> None:
        self._packed.close()
        super().close()


def check_unpacked_size(path: Path, choice: str | None) -> None:
    """Refuse a file that unpacks to too much, before any of it is written out.

    The ratio of packing proves nothing, since an honest table of repeated values can reach the highest that there is.
    """
    with path.open("rb") as stream:
        for total in accumulate(_sizes(stream, None, choice, 0)):
            if total > limits.MAX_UNPACKED_BYTES:
                raise Refused(UNPACKS_TOO_LARGE(gigabytes=limits.MAX_UNPACKED_BYTES / 1e9))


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
    """The stated sizes can be trusted, because no member is read past its own."""
    wanted, _ = sort_members(archive, parent, choice)
    yield sum(entry.file_size for _, entry in wanted)
    # In the order that they lie, since going back in an inner archive unpacks it again from its start.
    for name, entry in sorted(wanted, key=lambda member: member[1].header_offset):
        with archive.open(entry) as inner:
            yield from _sizes(inner, name, choice, depth)


def _deeper(depth: int) -> int:
    if depth >= limits.MAX_NESTING:
        raise Refused(NESTED_TOO_DEEP(limit=limits.MAX_NESTING))
    return depth + 1
