"""The files that need a person."""

from pathlib import Path

from canovix_assets.api.access import Visitor
from canovix_assets.api.service import Service
from canovix_assets.api.shown.reports import without_cells
from canovix_assets.normalize.names import fold
from canovix_assets.onboarding.queue import Queued, read_queue


def shown_queue(service: Service, visitor: Visitor, wanted: str) -> list[Queued]:
    entries = (entry if visitor.is_known else _for_anyone(entry) for entry in read_queue(service.settings.configs))
    return [entry for entry in entries if not wanted or fold(wanted) in fold(" ".join(entry))]


def _for_anyone(entry: Queued) -> Queued:
    """Without the cells that a reason quotes, and without the server's folders, which a local file's command names."""
    reason = without_cells(entry.reason)
    if not Path(entry.package).is_absolute():
        return entry._replace(reason=reason)
    return Queued("", entry.resource, reason.replace(f"{entry.package}/", ""), "")
