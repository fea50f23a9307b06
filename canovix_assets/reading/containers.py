"""Opening a file, and every file packed inside it, as documents of raw cells."""

import gzip
import lzma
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
from canovix_assets.reading.dialect import open_text
from canovix_assets.reading.grid import Document, Skipped
from canovix_assets.reading.members import sort_members
from canovix_assets.reading.packing import check_packing, open_gzip
from canovix_assets.reading.signatures import NotATable, identify
from canovix_assets.reading.workbooks.sheets import read_sheets

# The stubs of zlib-ng take its exception for an instance.
_UNPACKING_FAULTS = (zlib.error, cast(type[Exception], zlib_ng.error), lzma.LZMAError)
_DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, *_UNPACKING_FAULTS, EOFError, UnicodeDecodeError)


def open_documents(path: Path, format: Format, scratch: Path) -> tuple[list[Document], list[Skipped]]:
    """The file's documents, and the archive members left out. What is unpacked stays in `scratch`, for the caller."""
    _check_file(path)
    opener = _Opener(format, scratch)
    try:
        check_packing(path, format.member)
        documents = list(opener.open(path))
    except _DAMAGE as fault:
        raise Refused(f"The file is damaged or cut short ({fault}). Download it again.") from None
    except NotImplementedError as fault:
        raise Refused(f"The archive cannot be unpacked here ({fault}). Unpack it first.") from None
    except OSError as fault:
        raise Unavailable(f"The file could not be read or unpacked: {fault}") from None
    if not documents:
        held = "; ".join(f"{member.name} ({member.reason})" for member in opener.skipped[:10]) or "nothing"
        wanted = f"no table under `format.member: {format.member}`" if format.member else "no table"
        raise Refused(f"The archive holds {wanted}. It has {held}.")
    return documents, opener.skipped


def _check_file(path: Path) -> None:
    if not path.is_file():
        raise Refused(f"{path} is not a file." if path.exists() else f"There is no file {path}.")
    limits.check_file_size("The file", path.stat().st_size)


@dataclass
class _Opener:
    format: Format
    scratch: Path
    skipped: list[Skipped] = field(default_factory=list)

    def open(self, path: Path, member: str | None = None) -> Iterator[Document]:
        container = identify(path)
        if container == "zip":
            yield from self._open_zip(path, member)
        elif container == "gzip":
            yield from self.open(self._unpack(open_gzip(path)), member)
        elif container == "text":
            yield Document(container, open_text(path, self.format, self.scratch), member)
        else:
            yield Document(container, read_sheets(path, container, self.format.encoding), member)

    def _open_zip(self, path: Path, parent: str | None) -> Iterator[Document]:
        with zipfile.ZipFile(path) as archive:
            wanted, skipped = sort_members(archive, parent, self.format.member)
            self.skipped += skipped
            for name, entry in wanted:
                yield from self._open_member(self._unpack(archive.open(entry)), name)

    def _open_member(self, path: Path, name: str) -> Iterator[Document]:
        try:
            yield from self.open(path, name)
        except NotATable as refusal:
            self.skipped.append(Skipped(name, refusal.kind))
            path.unlink()
        except Refused as refusal:
            raise Refused(f"{name} in the archive: {refusal}") from None

    def _unpack(self, packed: IO[bytes]) -> Path:
        """A member's own name never reaches the disk, so it cannot point outside the scratch folder."""
        self.scratch.mkdir(parents=True, exist_ok=True)
        with packed, tempfile.NamedTemporaryFile(dir=self.scratch, prefix="unpacked-", delete=False) as copy:
            shutil.copyfileobj(packed, copy, 1 << 20)
        return Path(copy.name)
