"""Opening a file, and every file packed inside it, as documents of raw cells."""

import gzip
import lzma
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import IO

from canovix_assets import limits
from canovix_assets.config.table import Format
from canovix_assets.errors import Refused, Unavailable
from canovix_assets.reading.dialect import open_text
from canovix_assets.reading.grid import Document, Skipped
from canovix_assets.reading.signatures import NotATable, identify
from canovix_assets.reading.workbooks.sheets import read_sheets

_DEEPEST_NESTING = 4
# The parts of a shapefile or a saved web page, and notes. Some are text, and would pass for tables.
_COMPANIONS = (".shp", ".shx", ".dbf", ".prj", ".qpj", ".cpg", ".qml", ".sld", ".css", ".js", ".md", "thumbs.db")
_DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError, UnicodeDecodeError)


def open_documents(path: Path, format: Format, scratch: Path) -> tuple[list[Document], list[Skipped]]:
    """The file's documents, and the archive members left out. What is unpacked stays in `scratch`, for the caller."""
    _check_file(path)
    opener = _Opener(format, scratch)
    try:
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
    if path.stat().st_size > limits.MAX_FILE_BYTES:
        raise Refused(f"The file is larger than the limit of {limits.MAX_FILE_BYTES / 1e9:g} GB. Split it.")


def _check_unpacked(size: int) -> None:
    if size > limits.MAX_UNPACKED_BYTES:
        raise Refused(f"The file unpacks to more than the limit of {limits.MAX_UNPACKED_BYTES / 1e9:g} GB.")


@dataclass
class _Opener:
    format: Format
    scratch: Path
    skipped: list[Skipped] = field(default_factory=list)
    unpacked_bytes: int = 0

    def open(self, path: Path, member: str | None = None, depth: int = 0) -> Iterator[Document]:
        container = identify(path)
        if container in ("zip", "gzip") and depth >= _DEEPEST_NESTING:
            raise Refused(f"The file holds archives nested more than {_DEEPEST_NESTING} deep.")
        if container == "zip":
            yield from self._open_zip(path, member, depth + 1)
        elif container == "gzip":
            with gzip.open(path) as packed:
                unpacked = self._unpack(packed)
            yield from self.open(unpacked, member, depth + 1)
        elif container == "text":
            yield Document(container, open_text(path, self.format, self.scratch), member)
        else:
            if container in ("xlsx", "ods"):
                with zipfile.ZipFile(path) as archive:
                    _check_unpacked(sum(entry.file_size for entry in archive.infolist()))
            yield Document(container, read_sheets(path, container, self.format.encoding), member)

    def _open_zip(self, path: Path, parent: str | None, depth: int) -> Iterator[Document]:
        with zipfile.ZipFile(path) as archive:
            entries = self._wanted(archive, parent)
            _check_unpacked(self.unpacked_bytes + sum(entry.file_size for _, entry in entries))
            for name, entry in entries:
                if entry.flag_bits & 1:
                    raise Refused(f"{name} in the archive is protected by a password. Unpack it first.")
                with archive.open(entry) as packed:
                    unpacked = self._unpack(packed)
                yield from self._open_member(unpacked, name, depth)

    def _wanted(self, archive: zipfile.ZipFile, parent: str | None) -> list[tuple[str, zipfile.ZipInfo]]:
        wanted = []
        for entry in archive.infolist():
            name = f"{parent}/{entry.filename}" if parent else entry.filename
            # macOS packs a shadow of each file, with its Finder settings.
            if name.endswith("/") or PurePosixPath(name).name.startswith(("._", ".DS_Store")):
                continue
            if name.lower().endswith(_COMPANIONS) and not self.format.member:
                self.skipped.append(Skipped(name, "a companion file"))
            elif _is_chosen(name, self.format.member):
                wanted.append((name, entry))
            else:
                self.skipped.append(Skipped(name, "not the chosen member"))
        return wanted

    def _open_member(self, path: Path, name: str, depth: int) -> Iterator[Document]:
        try:
            yield from self.open(path, name, depth)
        except NotATable as refusal:
            self.skipped.append(Skipped(name, refusal.kind))
            path.unlink()
        except Refused as refusal:
            raise Refused(f"{name} in the archive: {refusal}") from None

    def _unpack(self, packed: IO[bytes] | gzip.GzipFile) -> Path:
        """A member's own name never reaches the disk, so it cannot point outside the scratch folder."""
        self.scratch.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=self.scratch, prefix="unpacked-", delete=False) as copy:
            while chunk := packed.read(1 << 20):
                self.unpacked_bytes += len(chunk)
                _check_unpacked(self.unpacked_bytes)
                copy.write(chunk)
        return Path(copy.name)


def _is_chosen(name: str, choice: str | None) -> bool:
    """A member is chosen by its path, its file name or a glob of either. An inner archive leads to its members."""
    if choice is None or choice.startswith(f"{name}/") or any(choice == str(up) for up in PurePosixPath(name).parents):
        return True
    return any(spelling == choice or fnmatchcase(spelling, choice) for spelling in (name, PurePosixPath(name).name))
