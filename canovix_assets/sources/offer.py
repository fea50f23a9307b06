"""What a source offers, before anything is fetched."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

#: The one release of a `single` dataset.
CURRENT = "current"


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
    #: A user and password that were written in the URL. They are kept out of it, since URLs are stored and shown.
    login: tuple[str, str] | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Release:
    key: str
    files: tuple[OfferedFile, ...]

    @property
    def token(self) -> str | None:
        if any(file.token is None for file in self.files):
            return None
        return digest(sorted((file.url, file.token) for file in self.files))


@dataclass(frozen=True)
class Offer:
    #: Oldest first.
    releases: tuple[Release, ...]
    #: Each file that matched the source but is in no release, with the reason.
    skipped: tuple[str, ...] = ()


def digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:20]
