"""The files that need a person."""

from pathlib import Path

from canovix_assets.api.access import Visitor
from canovix_assets.api.service import Service
from canovix_assets.normalize.names import fold
from canovix_assets.onboarding.queue import Queued, read_queue


def shown_queue(service: Service, visitor: Visitor, wanted: str) -> list[Queued]:
    entries = (entry if visitor.is_known else _without_folders(entry) for entry in read_queue(service.settings.configs))
    return [entry for entry in entries if not wanted or fold(wanted) in fold(" ".join(entry))]


def _without_folders(entry: Queued) -> Queued:
    """The server's folders are not for everyone to see, and a local file's command names them."""
    if not Path(entry.package).is_absolute():
        return entry
    return Queued("", entry.resource, entry.reason.replace(f"{entry.package}/", ""), "")
