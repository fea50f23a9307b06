"""Sending the outbox through Apprise. An alert stays in it until every receiver has taken it."""

import logging
import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sqlalchemy import Row, select

from canovix_assets.digests import digest
from canovix_assets.errors import ConfigError, Unavailable
from canovix_assets.settings import Settings
from canovix_assets.store.home import Home
from canovix_assets.store.schema import alerts, now

if TYPE_CHECKING:
    from apprise import NotifyBase

DEFAULT_UI_URL = "http://127.0.0.1:3000"
#: More than this many waiting at once, as after an outage, go as one message.
MOST_MESSAGES = 10
DIGEST_LINES = 50
#: Chat services read `@everyone`, `<!channel>` and `<https://…|text>` as orders, even in plain text.
_CHAT_MARKUP = re.compile(r"[@!](?=[\w&])|<(?=[#\w]+:|#)")

log = logging.getLogger(__name__)
Alert = Row[*tuple[Any, ...]]


def deliver(home: Home, settings: Settings, ui_url: str = DEFAULT_UI_URL) -> int:
    """Send what is waiting, and count the alerts that have now reached every receiver.

    Links lead to CANOVIX_UI_URL, or else to `ui_url`.
    """
    if not settings.alert_urls or not waiting(home):
        return 0
    receivers = _receivers(settings.alert_urls)
    if not receivers:
        return 0
    ui_url = (os.environ.get("CANOVIX_UI_URL") or ui_url).rstrip("/")
    with home.lock("alerts"):
        for key, receiver in receivers.items():
            _catch_up(home, key, receiver, ui_url)
        done = [alert.id for alert in waiting(home) if receivers.keys() <= set(alert.delivered_to.split())]
        with home.write() as connection:
            connection.execute(alerts.update().where(alerts.c.id.in_(done)), {"delivered_at": now().isoformat()})
    return len(done)


def send_test(settings: Settings) -> int:
    """Send a test message to every receiver, and count them."""
    receivers = _receivers(settings.alert_urls).values()
    if not receivers:
        raise ConfigError("CANOVIX_ALERT_URLS names no receiver. Give it Apprise URLs, such as json://host/path.")
    for receiver in receivers:
        if not _send(receiver, "info", "Test", "Alerts reach this receiver."):
            raise Unavailable(f"The {receiver.service_name} receiver did not take the test message.")
    return len(receivers)


def waiting(home: Home) -> Sequence[Alert]:
    with home.read() as connection:
        return connection.execute(select(alerts).filter_by(delivered_at=None).order_by(alerts.c.id)).all()


def _receivers(urls: Sequence[str]) -> dict[str, "NotifyBase"]:
    """The receivers by a digest of their URLs, which is how the ledger names them."""
    from apprise import Apprise

    receivers = Apprise()
    for place, url in enumerate(urls, 1):
        if not receivers.add(url):
            # Not quoted, as these URLs hold passwords.
            log.warning("URL number %d in CANOVIX_ALERT_URLS is not one that Apprise knows.", place)
    return {digest(url): receiver for url, receiver in zip(receivers.urls(), receivers, strict=True)}


def _catch_up(home: Home, key: str, receiver: "NotifyBase", ui_url: str) -> None:
    """Send one receiver what it has missed. Stop at the first failure, so that a recovery never overtakes its alert."""
    missed = [alert for alert in waiting(home) if key not in alert.delivered_to.split()]
    batches = [missed] if len(missed) > MOST_MESSAGES else [[alert] for alert in missed]
    for batch in batches:
        if not _send(receiver, *_compose(batch, ui_url)):
            log.warning("An alert could not be sent to %s. It is kept, and will be sent later.", receiver.service_name)
            return
        with home.write() as connection:
            sent = alerts.update().where(alerts.c.id.in_([alert.id for alert in batch]))
            connection.execute(sent.values(delivered_to=alerts.c.delivered_to + f" {key}"))


def _send(receiver: "NotifyBase", level: str, title: str, body: str) -> bool:
    from apprise import Apprise, OverflowMode

    # By default a body is sent whole. A service that refuses its length would then never get past that alert.
    if receiver.overflow_mode is OverflowMode.UPSTREAM:
        receiver.overflow_mode = OverflowMode.SPLIT
    body = _CHAT_MARKUP.sub("\\g<0>\u200b", body)
    return bool(Apprise([receiver]).notify(body, f"[Canovix] {title}", level, body_format="text"))


def _compose(batch: Sequence[Alert], ui: str) -> tuple[str, str, str]:
    """The level, title and body of the message for one alert, or of the digest of several."""
    if len(batch) == 1:
        return batch[0].level, batch[0].title, f"{batch[0].body}\n{ui}{batch[0].link}"
    lines = [f"{alert.title}. {alert.body.splitlines()[0][:200]} {ui}{alert.link}" for alert in batch[-DIGEST_LINES:]]
    if len(batch) > DIGEST_LINES:
        lines.append(f"And {len(batch) - DIGEST_LINES} earlier: see `canovix alerts --all`.")
    level = "success" if all(alert.level == "success" for alert in batch) else "failure"
    return level, f"{len(batch)} alerts", "\n".join(lines)
