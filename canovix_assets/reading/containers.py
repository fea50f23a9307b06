"""Opening a file, and every file packed inside it, as documents of raw cells."""

import gzip
import lzma
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, cast

from zlib_ng import zlib_ng

from canovix_assets import limits
from canovix_assets.config.table import Format
from canovix_assets.errors import Refused, Unavailable
from canovix_assets.problems import ProblemKind
from canovix_assets.reading.archives import COMPANION, check_unpacked_size, open_gzip, open_member, sort_members
from canovix_assets.reading.dialect import open_text
from canovix_assets.reading.grid import RECORD_CONTAINERS, Document, Skipped, TextFile
from canovix_assets.reading.signatures import NotATable, identify

DAMAGED = ProblemKind(
    "file_damaged",
    "The file is damaged or cut short ({cause}). Download it again.",
    public="The file is damaged or cut short.",
)
UNKNOWN_PACKING = ProblemKind(
    "unknown_packing", "The archive is packed by a method that cannot be unpacked here. Unpack it first."
)
UNREADABLE = ProblemKind(
    "file_unreadable",
    "The file could not be read or unpacked: {cause}",
    public="The file could not be read or unpacked.",
)
NO_TABLE_IN_ARCHIVE = ProblemKind("no_table_in_archive", "The archive holds no table. {members}")
NO_CHOSEN_MEMBER = ProblemKind(
    "no_table_in_archive", "The archive holds no table under `format.member: {choice}`. {members}"
)
EMPTY_ARCHIVE = ProblemKind("no_table_in_archive", "The archive is empty.")
MEMBER = ProblemKind("skipped_member", "{member} is {reason}.")
IN_ARCHIVE = ProblemKind("in_archive", "{member} in the archive: {problem}")
NO_FILE = ProblemKind("no_file", "There is no file {path}.", public="The file is missing.")
NOT_A_FILE = ProblemKind("no_file", "{path} is not a file.", public="The file is missing.")

# The stubs of zlib-ng take its exception for an instance.
_UNPACKING_FAULTS = (zlib.error, cast(type[Exception], zlib_ng.error), lzma.LZMAError)
_DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, *_UNPACKING_FAULTS, EOFError)
_NOTES = re.compile(r"read.?me|cite[sșş]te.?m[aă]|licen[cs]e|licen[tțţ][aă]")


def open_documents(path: Path, format: Format, scratch: Path) -> tuple[list[Document], list[Skipped]]:
    """The file's documents, and the archive members left out. What is unpacked stays in `scratch`, for the caller."""
    _check_file(path)
    opener = _Opener(format, scratch)
    try:
        check_unpacked_size(path, format.member)
        documents = opener.open_all(path)
    except _DAMAGE as fault:
        raise Refused(DAMAGED(cells={"cause": str(fault)})) from None
    except NotImplementedError:  # How zipfile says that it lacks a method, such as Deflate64.
        raise Refused(UNKNOWN_PACKING()) from None
    except OSError as fault:
        raise Unavailable(UNREADABLE(cells={"cause": str(fault)})) from None
    if not documents:
        members = [MEMBER(member=member.name, reason=member.reason) for member in opener.skipped[:10]]
        if not members:
            raise Refused(EMPTY_ARCHIVE())
        kind = NO_CHOSEN_MEMBER if format.member else NO_TABLE_IN_ARCHIVE
        raise Refused(kind(choice=format.member, members=members))
    return documents, opener.skipped


def _check_file(path: Path) -> None:
    if not path.is_file():
        raise Refused((NOT_A_FILE if path.exists() else NO_FILE)(cells={"path": str(path)}))
    limits.check_file_size("The file", path.stat().st_size)


def _is_prose(document: Document) -> bool:
    """Whether a member is plain text that describes the data: it has no columns, or is named as such."""
    if not isinstance(document.content, TextFile) or document.is_records or document.member is None:
        return False
    name = Path(document.member.lower())
    has_columns = bool(document.content.dialect.delimiter)
    return name.suffix in ("", ".txt") and (not has_columns or bool(_NOTES.fullmatch(name.stem)))


@dataclass
class _Opener:
    format: Format
    scratch: Path
    skipped: list[Skipped] = field(default_factory=list)
    #: Members that hold records, by name. Beside other tables they are mostly metadata, so they wait for those.
    waiting: list[tuple[str, Path]] = field(default_factory=list)

    def open_all(self, path: Path) -> list[Document]:
        documents = list(self._open(path, None))
        if not all(map(_is_prose, documents)):
            self.skipped += [Skipped(name, COMPANION()) for name, _ in self.waiting]
            return documents
        records = [
            document for name, member in self.waiting for document in self._open_member(member, name, may_wait=False)
        ]
        if records:
            self.skipped += [Skipped(str(document.member), COMPANION()) for document in documents]
        return records or documents

    def _open(self, path: Path, member: str | None, *, may_wait: bool = True) -> Iterator[Document]:
        container = identify(path)
        if container == "zip":
            yield from self._open_zip(path, member)
        elif container == "gzip":
            yield from self._open(self._unpack(open_gzip(path)), member)
        elif container == "text":
            yield Document(container, open_text(path, self.format, self.scratch), member)
        elif container not in RECORD_CONTAINERS:
            from canovix_assets.reading.workbooks.sheets import read_sheets

            yield Document(container, read_sheets(path, container, self.format.encoding), member)
        elif member and may_wait and not self.format.records:
            self.waiting.append((member, path))
        else:
            from canovix_assets.reading.records.spool import read_records

            yield Document(container, read_records(path, container, self.format, self.scratch), member)

    def _open_zip(self, path: Path, parent: str | None) -> Iterator[Document]:
        with zipfile.ZipFile(path) as archive:
            wanted, skipped = sort_members(archive, parent, self.format.member)
            self.skipped += skipped
            for name, entry in wanted:
                yield from self._open_member(self._unpack(open_member(archive, entry)), name)

    def _open_member(self, path: Path, name: str, *, may_wait: bool = True) -> Iterator[Document]:
        try:
            yield from self._open(path, name, may_wait=may_wait)
        except NotATable as refusal:
            self.skipped.append(Skipped(name, refusal.found))
            path.unlink()
        except Refused as refusal:
            formats = [{"member": name, **keys} for keys in refusal.formats]
            raise Refused(IN_ARCHIVE(member=name, problem=refusal.problem), formats=formats) from None

    def _unpack(self, packed: IO[bytes]) -> Path:
        """A member's own name never reaches the disk, so it cannot point outside the scratch folder."""
        self.scratch.mkdir(parents=True, exist_ok=True)
        with packed, tempfile.NamedTemporaryFile(dir=self.scratch, prefix="unpacked-", delete=False) as copy:
            shutil.copyfileobj(packed, copy, 1 << 20)
        return Path(copy.name)
