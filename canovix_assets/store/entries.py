"""The ledger's entries, as the rest of Canovix sees them."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from canovix_assets.errors import ConfigError

if TYPE_CHECKING:
    from canovix_assets.config.dataset import Dataset


class Part(NamedTuple):
    """One immutable Parquet file."""

    #: Relative to the home.
    path: str
    size: int
    checksum: str


@dataclass(frozen=True)
class SourceFile:
    id: str
    dataset_id: str
    name: str
    url: str
    checksum: str
    size: int
    fetched_at: datetime
    #: The resource's name on the portal.
    title: str | None = None


@dataclass(frozen=True, kw_only=True)
class Run:
    """One finished attempt to load a release."""

    id: str
    #: Rises in the order that runs were committed.
    sequence: int = 0
    dataset_id: str
    release: str
    #: `failed` is the gate's verdict; a `refused` run could not read its files.
    status: Literal["published", "failed", "refused"]
    reason: str | None = None
    #: A digest of all that affects the rows, and of the part of that which every release shares.
    identity: str
    rules: str
    partial: bool
    accepted: bool = False
    #: What was accepted, as `code` or `code column`. A reload of the same files is excused these.
    accepted_problems: list[str] = field(default_factory=list)
    origin: str
    pipeline_version: str
    started_at: datetime
    finished_at: datetime
    #: When it ceased to be both its release's served run and its latest.
    superseded_at: datetime | None = None
    pruned: bool = False
    source_rows: int | None = None
    rows_served: int | None = None
    rows_rejected: int | None = None
    rows_set_aside: int | None = None
    file_ids: list[str]
    columns: list[dict[str, Any]] = field(default_factory=list)
    silver: list[Part] = field(default_factory=list)
    quarantine: list[Part] = field(default_factory=list)


@dataclass(frozen=True)
class Release:
    key: str
    #: The edition that was archived last, which is not the served one if it failed.
    file_ids: list[str]
    licence: str | None
    publisher: str | None
    package: str | None
    archived_at: datetime
    served: Run | None
    latest: Run | None


@dataclass(frozen=True)
class StoredDataset:
    id: str
    #: The config that the served rows follow, as plain data, and where its file was last seen.
    settings: dict[str, Any]
    config_file: str
    kind: str
    #: Rises with any change to the dataset, its releases or the tables derived from it.
    revision: int
    #: Oldest first.
    releases: list[Release]

    @cached_property
    def config(self) -> "Dataset":
        return stored_config(self.settings, self.config_file)

    @property
    def title(self) -> str:
        return str(self.settings.get("title") or self.id)

    @property
    def is_model(self) -> bool:
        return "sql" in self.settings["source"]

    @property
    def table(self) -> str:
        """The name of its served rows in SQL."""
        return f"{'gold' if self.is_model else 'silver'}.{self.id}"

    @property
    def key(self) -> tuple[str, ...]:
        return tuple(self.settings.get("key", ()))

    @property
    def published(self) -> list[Run]:
        """Each release's published run, oldest release first."""
        return [release.served for release in self.releases if release.served]

    @property
    def served(self) -> list[Run]:
        """The published runs that `silver` serves: all of a series, and only the newest of a snapshot."""
        return self.published if self.kind in ("series", "append") else self.published[-1:]

    @property
    def latest(self) -> list[Run]:
        """Each release's last run, published or not."""
        return [release.latest for release in self.releases if release.latest]

    @property
    def quarantined(self) -> list[Run]:
        """The runs behind the quarantine: each release's latest, unless that could not even be read."""
        runs = (r.latest if r.latest and r.latest.quarantine else r.served for r in self.releases)
        return [run for run in runs if run]

    @property
    def renewed_at(self) -> datetime:
        """When new files were last published. Loading the same ones again, as after a config edit, does not count."""
        if self.is_model:
            return self.published[-1].finished_at
        return max(min(one.archived_at, one.served.finished_at) for one in self.releases if one.served)

    @property
    def status(self) -> Literal["failed", "empty", "stale", "accepted", "ok"]:
        if any(run.status != "published" for run in self.latest):
            return "failed"
        if not self.published:
            return "empty"
        if self.is_stale(self.settings.get("stale_after_days")):
            return "stale"
        return "accepted" if any(run.accepted for run in self.served) else "ok"

    def is_stale(self, days: int | None) -> bool:
        return bool(days and self.published and datetime.now(UTC) - self.renewed_at >= timedelta(days))

    @property
    def rows(self) -> int | None:
        """How many are served. None where releases overlap, so that only a query can count them."""
        overlaps = self.kind == "append" and self.key and len(self.served) > 1
        if overlaps or not self.served:
            return None
        return sum(run.rows_served or 0 for run in self.served)

    @property
    def loaded_at(self) -> datetime | None:
        return max((run.finished_at for run in self.served), default=None)

    @property
    def licences(self) -> list[str]:
        """The config's licence, or else those of the releases whose rows are served, the newest release's first."""
        return [licence for licence in self._stated_licences() if licence]

    @property
    def licence(self) -> str | None:
        """The licences as one line of text."""
        if self.licences and None in self._stated_licences():
            return "; ".join([*self.licences, "not stated for some releases"])
        return "; ".join(self.licences) or None

    def _stated_licences(self) -> list[str | None]:
        if self.settings.get("licence"):
            return [self.settings["licence"]]
        served = {run.release for run in self.served}
        return list(dict.fromkeys(release.licence for release in reversed(self.releases) if release.key in served))

    @property
    def publisher(self) -> str | None:
        return self.settings.get("publisher") or next((r.publisher for r in reversed(self.releases) if r.served), None)

    def find_release(self, key: str) -> Release | None:
        return next((release for release in self.releases if release.key == key), None)

    def release(self, key: str) -> Release:
        if release := self.find_release(key):
            return release
        keys = ", ".join(release.key for release in self.releases) or "none"
        raise ConfigError(f"{self.id} has no release {key!r}. Its releases: {keys}.")

    def served_run(self, key: str | None = None) -> Run | None:
        """The published run of one release or, with no key, of the newest release that has one."""
        return self.release(key).served if key else next(reversed(self.published), None)


@dataclass(frozen=True)
class Derived:
    """What a rebuildable step made from published runs."""

    sequence: int
    step: str
    #: Empty for a step that spans the home.
    dataset_id: str
    fingerprint: str
    note: dict[str, Any]
    tables: dict[str, list[Part]]
    built_at: datetime
    superseded_at: datetime | None


def stored_config(settings: dict[str, Any], file: str) -> "Dataset":
    from canovix_assets.config.base import parse
    from canovix_assets.config.dataset import Dataset

    return parse(Dataset, {**settings, "file": file}, f"The stored config of {settings['id']}")
