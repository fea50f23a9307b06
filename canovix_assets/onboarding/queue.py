"""`_manual_queue.tsv`: the files that need a person, each with the reason and the command to try next."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from canovix_assets.disk import replacing
from canovix_assets.settings import Settings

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
