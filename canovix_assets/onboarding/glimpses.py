"""What is kept in the home about a queued file: its top rows, for the queue's page, and which version was refused."""

import json
from pathlib import Path
from typing import Any

from canovix_assets.digests import digest
from canovix_assets.onboarding.queue import Queued

#: Each is `{"member": …, "sheet": …, "rows": [[cell, …], …]}`, from row 1, with personal numbers masked.
Glimpse = list[dict[str, Any]]


def _file(home: Path, place: tuple[str, str]) -> Path:
    return home / "onboarding" / f"{digest(*place)}.json"


def _read(home: Path, place: tuple[str, str]) -> dict[str, Any]:
    try:
        return dict(json.loads(_file(home, place).read_bytes()))
    except (FileNotFoundError, ValueError):  # A kill can cut it short, and the next `onboard` writes it again.
        return {}


def read_glimpse(home: Path, entry: Queued) -> Glimpse:
    """Empty when the file could not be opened at all."""
    return list(_read(home, entry.place).get("sheets", []))


def refused_version(home: Path, place: tuple[str, str]) -> str | None:
    return _read(home, place).get("version")


def keep_glimpse(home: Path, place: tuple[str, str], sheets: Glimpse, version: str | None) -> None:
    _file(home, place).parent.mkdir(parents=True, exist_ok=True)
    _file(home, place).write_text(json.dumps({"version": version, "sheets": sheets}))


def drop_glimpse(home: Path, place: tuple[str, str]) -> None:
    _file(home, place).unlink(missing_ok=True)
