"""What a source offers, before anything is fetched."""

import time
from dataclasses import dataclass, field
from pathlib import Path

from canovix_assets.digests import digest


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
    #: The resource's name on the portal.
    title: str = ""
    licence: str | None = None
    publisher: str | None = None
    package: str | None = None
    #: The portal knows only its address, so its token lasts a day.
    is_link: bool = False
    #: A user and password that were written in the URL. They are kept out of it, since URLs are stored and shown.
    login: tuple[str, str] | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Release:
    key: str
    files: tuple[OfferedFile, ...]

    @property
    def token(self) -> str:
        """Changes when the source says that the release has."""
        return digest(sorted((file.url, "" if file.is_link else file.token or "") for file in self.files))

    @property
    def may_change_unseen(self) -> bool:
        return any(file.is_link or file.token is None for file in self.files)


@dataclass(frozen=True)
class Offer:
    #: Oldest first.
    releases: tuple[Release, ...]
    #: Each file that matched the source but is in no release, with the reason.
    skipped: tuple[str, ...] = ()


def day_number() -> int:
    return int(time.time() // (24 * 3600))


_OTHER_FORMATS = """
    pdf doc docx odt rtf ppt pptx md jpg jpeg png gif tif tiff bmp svg mp3 mp4 avi
    xml xsd json geojson rdf ttl kml kmz shp gml dwg wms wfs api rar 7z exe yaml yml parquet
"""
_NOT_TABLES = frozenset(_OTHER_FORMATS.split())
_TABLES = frozenset(("csv", "tsv", "txt", "xls", "xlsx", "xlsm", "xlsb", "ods", "zip", "gz"))


def _kind(name: str, label: str) -> str:
    extension = name.rpartition(".")[2].lower()
    return extension if extension in _TABLES | _NOT_TABLES else label.lower().strip(". ").rpartition("/")[2]


def may_be_table(name: str, label: str = "") -> bool:
    return _kind(name, label) not in _NOT_TABLES


def looks_like_table(name: str, label: str = "") -> bool:
    return _kind(name, label) in _TABLES
