"""The queue: the files that need a person, each with the reason and the command to try next.

People read and edit `_manual_queue.tsv`. Beside each of its lines, the home keeps a record: the file's top rows for the
queue's page, the reason as a problem that can be reworded, and which version of the file was refused.
"""

import csv
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from filelock import FileLock

from canovix_assets.digests import digest
from canovix_assets.disk import replacing
from canovix_assets.languages import ENGLISH
from canovix_assets.problems import Problem
from canovix_assets.settings import Settings
from canovix_assets.store import catalog
from canovix_assets.store.home import Home

QUEUE_FILE = "_manual_queue.tsv"

#: A package and a resource, or a local file's folder and name.
Place = tuple[str, str]


class Queued(NamedTuple):
    #: For a local file, its folder.
    package: str
    resource: str
    reason: str
    command: str

    @property
    def place(self) -> Place:
        return self.package, self.resource


class SheetPreview(TypedDict, total=False):
    member: str | None
    sheet: str | None
    #: From row 1, with personal numbers masked.
    rows: list[list[str]]


def read_queue(configs: Path) -> list[Queued]:
    """The queue's entries. People edit the file, so lines may be blank, short or long."""
    try:
        with (configs / QUEUE_FILE).open(encoding="utf-8-sig", errors="replace", newline="") as file:
            lines = [line for line in csv.reader(file, "excel-tab") if any(line) and line[:4] != list(Queued._fields)]
    except FileNotFoundError:
        return []
    return [Queued._make(re.sub(r"^'(?=[-=+@])", "", field) for field in [*line, "", "", ""][:4]) for line in lines]


def enqueue(
    settings: Settings,
    entry: Queued,
    problem: Problem | None = None,
    sheets: list[SheetPreview] | None = None,
    version: str | None = None,
) -> None:
    """Add a file, or replace its line. It is not tried again while its `version` stays the same."""
    record = {"version": version, "sheets": sheets or [], "problem": problem and problem.to_json()}
    file = _record_file(settings.home, entry.place)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(record))
    _replace_line(settings, entry.place, [entry])


def dequeue(settings: Settings, place: Place) -> None:
    """Take a file off the queue, if it is on it."""
    if any(entry.place == place for entry in read_queue(settings.configs)):
        _replace_line(settings, place, [])
    _record_file(settings.home, place).unlink(missing_ok=True)


def dequeue_loaded(home: Home, settings: Settings, dataset_id: str) -> None:
    """Clear the line of each file whose rows the dataset now holds, whoever wrote its config."""
    if not (entries := read_queue(settings.configs)):
        return
    loaded = set(_loaded_files(home, dataset_id))
    for entry in entries:
        is_local = Path(entry.package).is_absolute()
        if (Path(*entry.place).resolve().as_uri() if is_local else entry.place) in loaded:
            dequeue(settings, entry.place)


def _loaded_files(home: Home, dataset_id: str) -> Iterator[object]:
    """Each file that gave rows, by its URL, and by its package and name."""
    stored = catalog.find_dataset(home, dataset_id)
    for release in stored.releases if stored else ():
        if release.served:
            read = [file["id"] for file in catalog.report(home, release.served)["files"] if file["source_rows"]]
            for file in catalog.source_files(home, read):
                yield from (file.url, (release.package, file.name))


def _replace_line(settings: Settings, place: Place, entries: list[Queued]) -> None:
    settings.configs.mkdir(parents=True, exist_ok=True)
    with FileLock(settings.home / "onboarding" / "queue.lock"), replacing(settings.configs / QUEUE_FILE) as pending:
        kept = [entry for entry in read_queue(settings.configs) if entry.place != place]
        with pending.open("w", encoding="utf-8", errors="replace", newline="") as file:
            writer = csv.writer(file, "excel-tab", lineterminator="\n")
            writer.writerow(Queued._fields)
            # The apostrophe keeps a spreadsheet from running a file's name.
            writer.writerows([re.sub(r"^(?=[-=+@])", "'", field) for field in line] for line in sorted(kept + entries))


def read_preview(home: Path, entry: Queued) -> list[SheetPreview]:
    """The top rows of the file's sheets. Empty when it could not be opened at all."""
    return list(_read_record(home, entry.place).get("sheets", []))


def reason_line(problem: Problem, file_name: str, language: str = ENGLISH) -> str:
    """The problem on one line, cells included, and without the file's name, which its entry has already."""
    return " ".join(problem.worded(private=True, language=language).split()).removeprefix(f"{file_name}: ")


def read_problem(home: Path, entry: Queued) -> Problem | None:
    """The problem recorded when the file was queued, if any, even if its line was edited since. It may quote cells."""
    stored = _read_record(home, entry.place).get("problem")
    return Problem.from_json(stored) if stored else None


def refused_version(home: Path, place: Place) -> str | None:
    return _read_record(home, place).get("version")


def _record_file(home: Path, place: Place) -> Path:
    return home / "onboarding" / f"{digest(*place)}.json"


def _read_record(home: Path, place: Place) -> dict[str, Any]:
    try:
        return dict(json.loads(_record_file(home, place).read_bytes()))
    except (FileNotFoundError, ValueError):  # A kill can cut it short, and the next `onboard` writes it again.
        return {}
