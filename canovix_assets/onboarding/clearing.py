"""Taking a file off the queue once it has succeeded."""

from collections.abc import Iterator
from pathlib import Path

from canovix_assets.onboarding.glimpses import drop_glimpse
from canovix_assets.onboarding.queue import Queued, dequeue, read_queue
from canovix_assets.settings import Settings
from canovix_assets.store import catalog
from canovix_assets.store.home import Home


def withdraw(settings: Settings, place: tuple[str, str]) -> None:
    dequeue(settings, place)
    drop_glimpse(settings.home, place)


def withdraw_loaded(home: Home, settings: Settings, dataset_id: str) -> None:
    """Clear the line of each file whose rows the dataset now holds, whoever wrote its config."""
    if not (entries := read_queue(settings.configs)):
        return
    loaded = set(_loaded_files(home, dataset_id))
    for entry in entries:
        if entry.place in loaded or _url(entry) in loaded:
            withdraw(settings, entry.place)


def _loaded_files(home: Home, dataset_id: str) -> Iterator[object]:
    """Each file by its URL, and by its package and name."""
    stored = catalog.find_dataset(home, dataset_id)
    for release in stored.releases if stored else ():
        if release.served:
            read = [file["id"] for file in catalog.report(home, release.served)["files"] if file["source_rows"]]
            for file in catalog.source_files(home, read):
                yield from (file.url, (release.package, file.name))


def _url(entry: Queued) -> str | None:
    return Path(*entry.place).resolve().as_uri() if Path(entry.package).is_absolute() else None
