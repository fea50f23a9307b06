"""`_manual_queue.tsv`: the files that need a person, each with the reason and the command to try next."""

import csv
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from canovix_assets.digests import digest
from canovix_assets.disk import replacing
from canovix_assets.settings import Settings
from canovix_assets.store import catalog
from canovix_assets.store.home import Home

QUEUE_FILE = "_manual_queue.tsv"


class Queued(NamedTuple):
    #: For a local file, its folder.
    package: str
    resource: str
    reason: str
    command: str

    @property
    def place(self) -> tuple[str, str]:
        return self.package, self.resource


def read_queue(configs: Path) -> list[Queued]:
    """People edit this file, so lines may be blank, short or long."""
    try:
        with (configs / QUEUE_FILE).open(encoding="utf-8-sig", errors="replace", newline="") as file:
            lines = [line for line in csv.reader(file, "excel-tab") if any(line) and line[:4] != list(Queued._fields)]
    except FileNotFoundError:
        return []
    return [Queued._make(re.sub(r"^'(?=[-=+@])", "", field) for field in [*line, "", "", ""][:4]) for line in lines]


def enqueue(settings: Settings, entry: Queued) -> None:
    _replace(settings, entry.place, [entry])


def dequeue(settings: Settings, place: tuple[str, str]) -> None:
    if any(entry.place == place for entry in read_queue(settings.configs)):
        _replace(settings, place, [])


def _replace(settings: Settings, place: tuple[str, str], entries: list[Queued]) -> None:
    settings.configs.mkdir(parents=True, exist_ok=True)
    with FileLock(settings.home / "onboarding" / "queue.lock"), replacing(settings.configs / QUEUE_FILE) as pending:
        kept = [entry for entry in read_queue(settings.configs) if entry.place != place]
        with pending.open("w", encoding="utf-8", errors="replace", newline="") as file:
            writer = csv.writer(file, "excel-tab", lineterminator="\n")
            writer.writerow(Queued._fields)
            # The apostrophe keeps a spreadsheet from running a file's name.
            writer.writerows([re.sub(r"^(?=[-=+@])", "'", field) for field in line] for line in sorted(kept + entries))


#: Each is `{"member": …, "sheet": …, "rows": [[cell, …], …]}`, from row 1, with personal numbers masked.
Preview = list[dict[str, Any]]


def _file(home: Path, place: tuple[str, str]) -> Path:
    return home / "onboarding" / f"{digest(*place)}.json"


def _read(home: Path, place: tuple[str, str]) -> dict[str, Any]:
    try:
        return dict(json.loads(_file(home, place).read_bytes()))
    except (FileNotFoundError, ValueError):  # A kill can cut it short, and the next `onboard` writes it again.
        return {}


def read_preview(home: Path, entry: Queued) -> Preview:
    """Empty when the file could not be opened at all."""
    return list(_read(home, entry.place).get("sheets", []))


def refused_version(home: Path, place: tuple[str, str]) -> str | None:
    return _read(home, place).get("version")


def save_preview(home: Path, place: tuple[str, str], sheets: Preview, version: str | None) -> None:
    _file(home, place).parent.mkdir(parents=True, exist_ok=True)
    _file(home, place).write_text(json.dumps({"version": version, "sheets": sheets}))


def drop_preview(home: Path, place: tuple[str, str]) -> None:
    _file(home, place).unlink(missing_ok=True)


def withdraw(settings: Settings, place: tuple[str, str]) -> None:
    dequeue(settings, place)
    drop_preview(settings.home, place)


def dequeue_loaded(home: Home, settings: Settings, dataset_id: str) -> None:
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
