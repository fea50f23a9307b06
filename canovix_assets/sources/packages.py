"""A CKAN package, cut down to what Canovix reads."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any, NamedTuple, Self
from urllib.parse import unquote

from canovix_assets.digests import digest
from canovix_assets.normalize.periods import Period, nested_period, plain_words, read_period, unaccented
from canovix_assets.sources.offer import OfferedFile, day_number

#: The portal files Romania's own licence under the id of the British one that it is modelled on.
_LICENCES = {"uk-ogl": "OGL-ROU-1.0", "notspecified": None}


class Resource(NamedTuple):
    id: str
    title: str
    url: str
    format: str
    size: int | None
    created: str
    modified: str

    @property
    def file_name(self) -> str:
        return PurePosixPath(unquote(self.url.partition("#")[0].partition("?")[0])).name or self.title or self.id


@dataclass(frozen=True)
class Package:
    id: str
    name: str
    title: str
    description: str
    #: The publisher's short name on the portal.
    organization: str
    publisher: str | None
    licence: str | None
    #: Timestamps stay as the portal's text, which is UTC and sorts.
    created: str
    modified: str
    resources: tuple[Resource, ...]

    @classmethod
    def from_ckan(cls, entry: Mapping[str, Any]) -> Self:
        organization, licence = entry.get("organization") or {}, _text(entry, "license_id")
        return cls(
            id=_text(entry, "id") or entry["name"],
            name=entry["name"],
            title=_text(entry, "title") or entry["name"],
            description=_text(entry, "notes")[:500],
            organization=_text(organization, "name"),
            publisher=_text(organization, "title") or _text(organization, "name") or None,
            licence=_LICENCES.get(licence, licence or None),
            created=_text(entry, "metadata_created"),
            modified=_text(entry, "metadata_modified"),
            resources=tuple(_resource(resource) for resource in entry.get("resources") or ()),
        )

    @cached_property
    def period(self) -> Period | None:
        """The period in its title, or else its name. Publishers correct titles, and rarely names."""
        return nested_period((self.name, self.title))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Its name and, if only its title is dated (the name may be a UUID), its title written as a name."""
        if read_period(self.name) or not self.period:
            return (self.name,)
        return "-".join(re.findall(r"[a-z0-9]+", unaccented(self.title).lower())), self.name

    def is_in(self, family: str) -> bool:
        """Whether the regular expression of a `family` source takes this package."""
        return any(re.search(family, name) for name in self.names)

    def is_by(self, publisher: str) -> bool:
        """Whether `publisher` is the publisher's short name, or whole words of its full one."""
        return (
            publisher == self.organization or f" {plain_words(publisher)} " in f" {plain_words(self.publisher or '')} "
        )

    def offered(self, resource: Resource) -> OfferedFile:
        """The resource as a file, whose token changes with each upload, or daily if it is only a link."""
        is_link = resource.size is None and not resource.modified
        signs = (self.modified, day_number()) if is_link else (resource.size, resource.modified)
        return OfferedFile(
            resource.file_name,
            resource.url,
            token=digest(resource.id, resource.url, *signs),
            size=resource.size,
            title=resource.title,
            licence=self.licence,
            publisher=self.publisher,
            package=self.name,
            format=resource.format,
            is_link=is_link,
        )


def _text(entry: Mapping[str, Any], key: str) -> str:
    return str(entry.get(key) or "").strip()


def _resource(entry: Mapping[str, Any]) -> Resource:
    # An upload that was turned into a link keeps the size that it once had.
    has_size = _text(entry, "size").isdecimal() and entry.get("url_type", "upload") == "upload"
    return Resource(
        id=_text(entry, "id"),
        title=_text(entry, "name"),
        url=_text(entry, "url"),
        format=_text(entry, "format"),
        size=int(entry["size"]) if has_size else None,
        created=_text(entry, "created"),
        modified=_text(entry, "last_modified"),
    )
