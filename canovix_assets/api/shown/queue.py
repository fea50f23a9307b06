"""The files that need a person."""

from pathlib import Path

from canovix_assets.api.access import Visitor
from canovix_assets.api.service import Service
from canovix_assets.normalize.names import fold
from canovix_assets.onboarding.queue import Queued, read_queue
from canovix_assets.withholding import cause_of


def shown_queue(service: Service, visitor: Visitor, wanted: str) -> list[Queued]:
    entries = (entry if visitor.is_known else _for_anyone(entry) for entry in read_queue(service.settings.configs))
    return [entry for entry in entries if not wanted or fold(wanted) in fold(" ".join(entry))]


def _for_anyone(entry: Queued) -> Queued:
    """Without the cells that a reason quotes, and without the server's folders, which a local file's command names."""
    reason = cause_of(entry.reason) or "Sign in to see why it waits."
    if not Path(entry.package).is_absolute():
        return entry._replace(reason=reason)
    return Queued("", entry.resource, reason, "")
