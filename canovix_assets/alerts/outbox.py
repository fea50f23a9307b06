"""Writing alerts in the transaction that records their cause, so that a crash cannot lose one.

A subject's newest row says what is wrong with it now. A row is sent only when that is news.
"""

import re
from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime

from sqlalchemy import Connection, func, select

from canovix_assets.alerts.messages import (
    FAILED,
    Message,
    Occasion,
    Report,
    load_causes,
    load_message,
    without_credentials,
)
from canovix_assets.problems import PLAIN, Problem, as_problem
from canovix_assets.release_keys import release_order
from canovix_assets.store import state
from canovix_assets.store.schema import alerts, datasets, now

STILL_SERVED = "What was already loaded is still served."


def record_load(
    connection: Connection,
    dataset_id: str,
    release: str,
    run_id: str,
    report: Report | None = None,
    fault: str | None = None,
    origin: str = "cli",
) -> None:
    """Queue an alert if this load's failure or warning is news, or a recovery if it ends one."""
    standing = standing_causes(connection, dataset_id)
    subject = f"load {release}"
    causes = load_causes(release, report)
    superseded = [] if FAILED in causes else _superseded(connection, dataset_id, release, standing)
    before: set[str] = set()
    for ended in (subject, *superseded):
        before |= standing.pop(ended, set())
    # A column that the publisher has added warns in every release from then on. The first one has said it.
    told_of_others = set().union(*standing.values()) - {FAILED}
    no_longer_fails = FAILED in before and FAILED not in causes
    no_longer_warns = bool(before - told_of_others) and not causes
    has_recovered = no_longer_fails or no_longer_warns
    is_news = bool(causes - before - told_of_others)
    message = load_message(Occasion(dataset_id, release, origin, run_id), report, fault, has_recovered)
    for older in superseded:
        _append(connection, dataset_id, older, set(), message, send=False)
    if causes or before:
        _append(connection, dataset_id, subject, causes, message, send=has_recovered or is_news)


def _superseded(connection: Connection, dataset_id: str, release: str, subjects: Iterable[str]) -> list[str]:
    """The subjects of a snapshot's older loads. Once it has a newer good release, their faults need no one."""
    older = []
    for subject in subjects:
        kind, _, other = subject.partition(" ")
        if kind == "load" and release_order(other) < release_order(release):
            older.append(subject)
    if older and connection.scalar(select(datasets.c.kind).filter_by(id=dataset_id)) == "snapshot":
        return older
    return []


def record_fetch(
    connection: Connection, dataset_id: str, release: str | None, fault: Problem | str | None, origin: str = "cli"
) -> None:
    """Record how a download went. With no release it is the source's listing, and with no dataset the portal's.

    Only a fault's public wording is kept, since its details may hold a URL's password or part of a file.
    """
    occasion = Occasion(dataset_id, release, origin)
    if fault is None and release:
        message = occasion.says("success", "the download recovered", "The files have arrived.")
    elif fault is None:
        message = occasion.says("success", "recovered", "It answers again.")
    elif release:
        message = occasion.says("failure", "the download failed", _public(fault, dataset_id), STILL_SERVED)
    else:
        headline = "cannot be read at its source" if dataset_id else "unreachable"
        message = occasion.says("failure", headline, _public(fault, dataset_id), STILL_SERVED)
    record(connection, dataset_id, fetch_subject(release), message)


def _public(fault: Problem | str, dataset_id: str) -> str:
    problem = as_problem(fault)
    if not problem.is_a(PLAIN):
        return problem.worded()
    return f"`canovix ingest {dataset_id or '--all'}` gives the cause."


def fetch_subject(release: str | None) -> str:
    return f"fetch {release or ''}"


def record(connection: Connection, dataset_id: str, subject: str, message: Message) -> None:
    """Queue the message if it changes the subject from well to unwell, or back."""
    is_wrong = message.level != "success"
    if is_wrong != (subject in standing_causes(connection, dataset_id)):
        _append(connection, dataset_id, subject, {FAILED} if is_wrong else set(), message, send=True)


def close(connection: Connection, dataset_id: str, subjects: Iterable[str], message: Message) -> None:
    """End these subjects' alerts, and send one message for them all."""
    for place, subject in enumerate(subjects):
        _append(connection, dataset_id, subject, set(), message, send=place == 0)


def open_subjects(
    connection: Connection, dataset_id: str | None = None, until: datetime | None = None
) -> list[tuple[str, str]]:
    """The dataset and subject of each alert that is not over, or of those that were last raised by `until`."""
    newest = select(func.max(alerts.c.id)).group_by(alerts.c.dataset_id, alerts.c.subject)
    query = select(alerts.c.dataset_id, alerts.c.subject).where(alerts.c.id.in_(newest), alerts.c.causes != "")
    if dataset_id is not None:
        query = query.where(alerts.c.dataset_id == dataset_id)
    if until is not None:
        query = query.where(alerts.c.created_at <= until.isoformat(timespec="seconds"))
    return [(name, subject) for name, subject in connection.execute(query.order_by(alerts.c.id))]


def standing_causes(connection: Connection, dataset_id: str) -> dict[str, set[str]]:
    """What is wrong with each of a dataset's subjects now."""
    rows = connection.execute(
        select(alerts.c.subject, alerts.c.causes).filter_by(dataset_id=dataset_id).order_by(alerts.c.id)
    )
    latest = {subject: set(causes.split()) for subject, causes in rows}
    return {subject: causes for subject, causes in latest.items() if causes}


def history(connection: Connection, standing_only: bool) -> list[tuple[object, ...]]:
    """The rows that `canovix alerts` lists: the alerts that are not over, or every message so far."""
    rows = connection.execute(select(alerts).order_by(alerts.c.id)).all()
    if standing_only:
        newest = {(row.dataset_id, row.subject): row for row in rows}
        rows = [row for row in newest.values() if row.causes]
    else:
        # A row that was never news is marked as delivered, to no one.
        rows = [row for row in rows if row.delivered_to or not row.delivered_at]
    return [(row.created_at, row.dataset_id, row.level, row.title, row.body, bool(row.delivered_at)) for row in rows]


def _append(
    connection: Connection, dataset_id: str, subject: str, causes: set[str], message: Message, send: bool
) -> None:
    moment = now().isoformat(timespec="seconds")
    row = {"dataset_id": dataset_id, "subject": subject, "causes": " ".join(sorted(causes)), "created_at": moment}
    text = asdict(message) | {"body": _masked(connection, without_credentials(message.body))}
    connection.execute(alerts.insert(), row | text | {"delivered_at": None if send else moment})


def _masked(connection: Connection, text: str) -> str:
    """The text with its personal numbers masked. A refusal can quote a file, and an alert leaves the machine."""
    if not re.search(r"(\d\D?){13}", text):
        return text
    from canovix_assets.semantics.personal import mask_text

    return mask_text(text, bytes.fromhex(state.get(connection, "secret")))
