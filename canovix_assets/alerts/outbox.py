"""Writing alerts in the transaction that records their cause, so that a crash cannot lose one.

A subject's newest row says what is wrong with it now. A row is sent only when that is news.
"""

import re
from dataclasses import asdict

from sqlalchemy import Connection, select

from canovix_assets.alerts.messages import FAILED, Message, Occasion, Report, load_causes, load_message
from canovix_assets.store import state
from canovix_assets.store.schema import alerts, datasets, now


def record_load(
    connection: Connection,
    dataset_id: str,
    release: str,
    run_id: str,
    report: Report | None = None,
    fault: str | None = None,
    origin: str = "cli",
) -> None:
    standing = standing_causes(connection, dataset_id)
    subject, causes = f"load {release}", load_causes(release, report)
    superseded = [] if FAILED in causes else _superseded(connection, dataset_id, subject, standing)
    before = {cause for ended in (subject, *superseded) for cause in standing.pop(ended, ())}
    # A column that the publisher has added warns in every release from then on. The first one has said it.
    known = {cause for others in standing.values() for cause in others} - {FAILED}
    has_recovered = FAILED in before - causes or bool(before - known and not causes)
    message = load_message(Occasion(dataset_id, release, origin, run_id), report, fault, has_recovered)
    for older in superseded:
        _append(connection, dataset_id, older, set(), message, send=False)
    if causes or before:
        _append(connection, dataset_id, subject, causes, message, send=has_recovered or bool(causes - before - known))


def _superseded(connection: Connection, dataset_id: str, subject: str, standing: dict[str, set[str]]) -> list[str]:
    """Once a snapshot has a newer good release, what was wrong with the older ones needs no one."""
    older = [other for other in standing if other.startswith("load ") and other < subject]
    return older if older and connection.scalar(select(datasets.c.kind).filter_by(id=dataset_id)) == "snapshot" else []


def record_fetch(
    connection: Connection, dataset_id: str, release: str | None, fault: str | None, origin: str = "cli"
) -> None:
    """With no release, it is the listing of the source that failed or worked. With no dataset, that of the portal."""
    occasion = Occasion(dataset_id, release, origin)
    if fault:
        headline = "the download failed" if release else "cannot be read at its source" if dataset_id else "unreachable"
        message = occasion.says("failure", headline, fault, "What was already loaded is still served.")
    elif release:
        message = occasion.says("success", "the download recovered", "The files have arrived.")
    else:
        message = occasion.says("success", "recovered", "It answers again.")
    record(connection, dataset_id, fetch_subject(release), message)


def fetch_subject(release: str | None) -> str:
    return f"fetch {release or ''}"


def record(connection: Connection, dataset_id: str, subject: str, message: Message) -> None:
    """Queue the message if it changes the subject from well to unwell, or back."""
    is_wrong = message.level != "success"
    if is_wrong != (subject in standing_causes(connection, dataset_id)):
        _append(connection, dataset_id, subject, {FAILED} if is_wrong else set(), message, send=True)


def standing_causes(connection: Connection, dataset_id: str) -> dict[str, set[str]]:
    rows = connection.execute(
        select(alerts.c.subject, alerts.c.causes).filter_by(dataset_id=dataset_id).order_by(alerts.c.id)
    )
    latest = {subject: set(causes.split()) for subject, causes in rows}
    return {subject: causes for subject, causes in latest.items() if causes}


def history(connection: Connection, standing_only: bool) -> list[tuple[object, ...]]:
    rows = connection.execute(select(alerts).order_by(alerts.c.id)).all()
    if standing_only:
        rows = [row for row in {(row.dataset_id, row.subject): row for row in rows}.values() if row.causes]
    else:
        rows = [row for row in rows if row.delivered_to or not row.delivered_at]
    return [(row.created_at, row.dataset_id, row.level, row.title, row.body, bool(row.delivered_at)) for row in rows]


def _append(
    connection: Connection, dataset_id: str, subject: str, causes: set[str], message: Message, send: bool
) -> None:
    moment = now().isoformat(timespec="seconds")
    row = {"dataset_id": dataset_id, "subject": subject, "causes": " ".join(sorted(causes)), "created_at": moment}
    text = asdict(message) | {"body": _masked(connection, message.body)}
    connection.execute(alerts.insert(), row | text | {"delivered_at": None if send else moment})


def _masked(connection: Connection, text: str) -> str:
    """A refusal can quote a file's cells, and an alert leaves the machine."""
    if not re.search(r"\d{13}", text):
        return text
    from canovix_assets.semantics.personal import mask_text

    return mask_text(text, bytes.fromhex(state.get(connection, "secret")))
