"""What a source offers, before anything is fetched: releases, their files, and the files that are passed over."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from canovix_assets.digests import digest
from canovix_assets.phrases import counted


@dataclass(frozen=True)
class Site:
    """An address that the user chose. Its host and port may be on a private network, as no other may."""

    url: str
    #: A user and password that were written in the URL. They are kept out of it, since URLs are stored and shown.
    login: tuple[str, str] | None = field(default=None, repr=False)
    #: Requests to a portal are paced. Those that follow a page's links obey robots.txt too.
    is_portal: bool = False
    is_page: bool = False


@dataclass(frozen=True)
class OfferedFile:
    #: With the folders below the source's root.
    name: str
    url: str
    #: Changes whenever the file may have. None when only its bytes can tell.
    token: str | None
    #: Set for a local file.
    path: Path | None = None
    size: int | None = None
    #: The resource's name on the portal, or the text of the link.
    title: str = ""
    licence: str | None = None
    publisher: str | None = None
    package: str | None = None
    #: The portal's label for its format, which counts where the name has no known extension.
    format: str = ""
    #: The source knows only its address, so its token lasts a day.
    is_link: bool = False
    #: Where the file was offered. None stands for the default portal.
    site: Site | None = None

    @property
    def label(self) -> str:
        """Its name in a message."""
        return f"{self.package}/{self.name}" if self.package else self.name


@dataclass(frozen=True)
class OfferedRelease:
    key: str
    files: tuple[OfferedFile, ...]

    @property
    def token(self) -> str:
        """Changes when the source says that the release has."""
        return digest(sorted((file.url, "" if file.is_link else file.token or "") for file in self.files))

    @property
    def may_change_unseen(self) -> bool:
        return any(file.is_link or file.token is None for file in self.files)


class SkippedFile(NamedTuple):
    """A file that matched the source but is in no release."""

    name: str
    #: The same for every file that is skipped for one cause, so that they can be counted.
    reason: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.name}: {self.reason}" + (f" ({self.detail})" if self.detail else "")


@dataclass(frozen=True)
class Offer:
    #: Oldest first.
    releases: tuple[OfferedRelease, ...]
    skipped: tuple[SkippedFile, ...] = ()


def summarise_skipped(skipped: Sequence[SkippedFile]) -> str:
    """One line for any number of files: each reason with its count and its last file."""
    if len(skipped) <= 3:
        return "; ".join(map(str, skipped))
    by_reason: dict[str, list[SkippedFile]] = {}
    for file in skipped:
        by_reason.setdefault(file.reason, []).append(file)
    counts = [f"{reason}: {len(files):,}, such as {files[-1].name}" for reason, files in by_reason.items()]
    return f"{counted(len(skipped), 'file')} ({'; '.join(counts)}). --show-skipped names each."


def day_number() -> int:
    return int(time.time() // (24 * 3600))


# A name or a label tells only what is plainly no table. The bytes decide for all other files.

#: These hold records as often as anything else: a schema, a feed's metadata, a copy of the CSV beside them.
RECORD_FORMATS = frozenset(("json", "jsonl", "ndjson", "xml"))
TABLE_FORMATS = RECORD_FORMATS | {"csv", "tsv", "txt", "xls", "xlsx", "xlsm", "xlsb", "ods", "dbf", "zip", "gz"}
_OTHER_EXTENSIONS = """
    pdf doc docx odt rtf ppt pptx md jpg jpeg png gif tif tiff bmp svg webp mp3 mp4 avi
    xsd geojson rdf ttl kml kmz shp gml dwg wms wfs api rar 7z exe yaml yml parquet
"""
OTHER_FORMATS = frozenset(_OTHER_EXTENSIONS.split())


def file_format(name: str, label: str = "") -> str:
    """The file's extension if it is a known one, and otherwise the format that the portal gives: `CSV`, `text/csv`."""
    extension = name.rpartition(".")[2].lower()
    if extension in TABLE_FORMATS or extension in OTHER_FORMATS:
        return extension
    return label.lower().strip(". ").rpartition("/")[2]


def may_be_table(name: str, label: str = "") -> bool:
    return file_format(name, label) not in OTHER_FORMATS


def looks_like_table(name: str, label: str = "") -> bool:
    return file_format(name, label) in TABLE_FORMATS
