"""A dataset's config: a table, where its files come from, and how its releases relate."""

import re
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PositiveInt, model_validator

from canovix_assets.config.base import Model, Name, OneOrMany, Regex, spelled
from canovix_assets.config.table import TableSpec
from canovix_assets.release_keys import CURRENT


class Releases(StrEnum):
    SINGLE = "single"
    SNAPSHOT = "snapshot"
    SERIES = "series"
    APPEND = "append"


Url = Annotated[str, spelled("https?://.*", "an address that starts with http:// or https://")]


def _as_tuple(value: str | tuple[str, ...] | None) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else value or ()


class Source(Model):
    #: As written: one, or a list. `paths` and `urls` give them as tuples.
    path: str | tuple[str, ...] | None = None
    url: str | tuple[str, ...] | None = None
    #: A web page that links to the files.
    page: Url | None = None
    package: str | None = None
    family: Regex | None = None
    resource: Regex | None = None
    #: Narrows a family to one organisation, by its short name on the portal.
    publisher: str | None = None
    #: A CKAN portal to use in place of CANOVIX_PORTAL_URL.
    portal: Annotated[str, spelled("https?://[^@?#]+", "the address of a CKAN portal, with no password")] | None = None
    #: One query over other datasets' tables, which makes this dataset a model.
    sql: str | None = None

    @property
    def paths(self) -> tuple[str, ...]:
        return _as_tuple(self.path)

    @property
    def urls(self) -> tuple[str, ...]:
        return _as_tuple(self.url)

    @property
    def is_portal(self) -> bool:
        return self.package is not None or self.family is not None

    @property
    def is_polled(self) -> bool:
        """Whether the hourly poll looks at it. A `url` source is checked daily."""
        return self.is_portal or bool(self.page or self.path)

    @property
    def has_public_links(self) -> bool:
        """Whether anyone can see its files' addresses, queries included. Other addresses may hold a secret."""
        return self.is_portal or (self.page is not None and "@" not in self.page and "?" not in self.page)

    @model_validator(mode="after")
    def _names_one_place(self) -> Self:
        places = self.path, self.url, self.page, self.package, self.family, self.sql
        if sum(place is not None for place in places) != 1:
            raise ValueError("give exactly one of path, url, page, package, family or sql")
        if self.sql is not None and (not self.sql.strip() or self.resource is not None):
            raise ValueError("`sql` is one query, and goes with nothing else")
        if self.path in ("", ()) or self.url == ():
            raise ValueError("give at least one path or url")
        if not all(url.startswith(("http://", "https://")) for url in self.urls):
            raise ValueError("each `url` must be an address that starts with http:// or https://")
        if self.publisher is not None and self.family is None:
            raise ValueError("`publisher` narrows a `family`, and goes with nothing else")
        if self.portal is not None and not self.is_portal:
            raise ValueError("`portal` says where a `package` or a `family` is, and goes with nothing else")
        return self


class History(Model):
    remove_after: PositiveInt = 2
    keep: int = Field(50, ge=1, le=500)


class Entity(Model):
    """The columns that describe an organisation."""

    name: str | None = None
    cui: str | None = None
    domain: str | None = None
    website: str | None = None
    description: str | None = None
    language: str | None = None
    county: str | None = None
    phone: Annotated[tuple[str, ...], OneOrMany] = ()
    email: Annotated[tuple[str, ...], OneOrMany] = ()
    #: Columns of further names by which search finds it, such as those of its branches.
    other_names: Annotated[tuple[str, ...], OneOrMany] = ()


#: A model's query does the work of all other keys.
_MODEL_KEYS = "id title description publisher licence source key columns gate anomalies expect stale_after_days"
_MODEL_COLUMN_KEYS = "name type description unit required min max allowed pattern"


class Dataset(TableSpec):
    id: Name
    title: str | None = None
    description: str | None = None
    publisher: str | None = None
    licence: str | None = None
    source: Source
    #: As written. `kind` applies the default.
    releases: Releases | None = None
    #: False loads only the newest release, unless older ones are asked for.
    backfill: bool = True
    #: The dataset counts as stale when nothing new has been published for this long.
    stale_after_days: int | None = Field(None, gt=0, le=36_500)
    history: History = Field(default_factory=History)
    entity: Entity | None = None
    #: The config's own file, which paths in it are relative to. The loader sets it.
    file: Path = Field(Path("config.yaml"), exclude=True)

    @property
    def kind(self) -> Releases:
        return self.releases or (Releases.SNAPSHOT if self.source.is_portal or self.source.page else Releases.SINGLE)

    @property
    def is_model(self) -> bool:
        return self.source.sql is not None

    def can_have_release(self, key: str) -> bool:
        """Whether a release is of this config's kind. An edit of `releases` can leave the other kind behind."""
        return (key == CURRENT) == (self.kind is Releases.SINGLE)

    def require_served(self, setting: str, names: tuple[str, ...]) -> None:
        # A model's `columns` describe only some of its columns. The names are checked against its query's result.
        if not self.is_model:
            super().require_served(setting, names)

    @model_validator(mode="before")
    @classmethod
    def _model_takes_fewer_keys(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and isinstance(given.get("source"), dict) and "sql" in given["source"]):
            return given
        _require_model_keys(given.keys() - {"file"}, _MODEL_KEYS)
        if not isinstance(given.get("columns"), list):
            return given
        return {**given, "columns": [_model_column(column) for column in given["columns"]]}

    @model_validator(mode="after")
    def _entity_names_columns(self) -> Self:
        if self.entity and self.columns:
            for names in self.entity.model_dump(exclude_none=True).values():
                self.require_served("entity", (names,) if isinstance(names, str) else names)
        return self


def _require_model_keys(given: Iterable[str], valid: str) -> None:
    for key in sorted(given, key=str):
        if key not in valid.split():
            raise ValueError(f"a model takes no {key!r}; the valid keys are {', '.join(valid.split())}")


def _model_column(given: Any) -> Any:
    """A model's column has its query's type, so bounds need no `type`. They say whether it is a number or a time."""
    if not isinstance(given, dict):
        return given
    _require_model_keys(given, _MODEL_COLUMN_KEYS)
    bound = given.get("min", given.get("max"))
    if bound is None or "type" in given:
        return given
    return {**given, "type": "timestamp" if re.match(r"\d{4}-\d\d-", str(bound)) else "decimal"}
