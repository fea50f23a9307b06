"""The releases that an ingest was asked for, as the source or the user offers them."""

import re
from collections.abc import Collection

from canovix_assets.config.dataset import Dataset, Releases
from canovix_assets.errors import ConfigError
from canovix_assets.ingestion.options import Options
from canovix_assets.normalize.periods import period_key
from canovix_assets.settings import Settings
from canovix_assets.sources.listing import list_offer, offered_file
from canovix_assets.sources.offer import CURRENT, Offer, Release

#: For a first snapshot whose name has no period. It sorts before every dated release, so it hides none.
UNDATED = "0000"


def belongs(dataset: Dataset, key: str) -> bool:
    """Whether a release is of this config's kind. An edit of `releases` can leave the other kind behind."""
    return (key == CURRENT) == (dataset.kind is Releases.SINGLE)


def offered_releases(dataset: Dataset, options: Options, settings: Settings, known: Collection[str]) -> list[Release]:
    """`known` are the keys of the releases in the archive."""
    if options.release is not None:
        _check_key(dataset, options.release)
    if options.file is not None:
        file = offered_file(options.file)
        return [Release(options.release or _key_of(dataset, file.name, known), (file,))]
    offer = list_offer(dataset, settings) if options.offered is None else Offer(tuple(options.offered))
    for skipped in offer.skipped:
        options.note(f"{dataset.id}: skipped {skipped}")
    return [release for release in offer.releases if options.release in (None, release.key)]


def _key_of(dataset: Dataset, name: str, known: Collection[str]) -> str:
    if key := CURRENT if dataset.kind is Releases.SINGLE else period_key(name):
        return key
    if dataset.kind is Releases.SNAPSHOT and set(known) <= {UNDATED}:
        return UNDATED
    raise ConfigError(f"{name} names no period. Say which release of {dataset.id} it is, such as --release 2024-03.")


def _check_key(dataset: Dataset, key: str) -> None:
    if dataset.kind is Releases.SINGLE and key != CURRENT:
        raise ConfigError(
            f"{dataset.id} has the one release {CURRENT!r}. To keep {key!r} beside others, add `releases: snapshot` "
            f"or `releases: series` to {dataset.file}."
        )
    if not belongs(dataset, key) or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,39}", key) or key == "all":
        raise ConfigError(f"{key!r} cannot name a release. Give a period, such as 2024, 2024-03 or 2024-Q1.")
    if (period := period_key(key)) and len(period) > len("2024") and not key.startswith(period):
        raise ConfigError(f"Write the release {key!r} as {period}, so that it sorts among the others.")
