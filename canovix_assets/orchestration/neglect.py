"""Alerts for what no load reports: broken configs, stale datasets, and a disk that is filling up."""

import shutil
from collections.abc import Iterable

from sqlalchemy import select

from canovix_assets.alerts.messages import Message, Occasion
from canovix_assets.alerts.outbox import record
from canovix_assets.config.dataset import Dataset
from canovix_assets.config.loading import Configs
from canovix_assets.store import catalog
from canovix_assets.store.entries import StoredDataset
from canovix_assets.store.home import Home
from canovix_assets.store.schema import alerts

_ORIGIN = "sensor"
#: A full disk cannot record its own alert, so this one is raised while there is still room.
LOW_DISK_BYTES = 1000**3


def record_broken(home: Home, configs: Configs) -> None:
    with home.write() as connection:
        for name in {*configs.broken, *connection.scalars(select(alerts.c.dataset_id).filter_by(subject="config"))}:
            if fault := configs.broken.get(name):
                message = Message("failure", f"{name}: the config is broken", str(fault), "/assets/_broken")
            else:
                message = Occasion(name, None, _ORIGIN).says("success", "recovered", "Its config is no longer broken.")
            record(connection, name, "config", message)


def record_stale(home: Home, datasets: Iterable[Dataset]) -> None:
    limits = {dataset.id: dataset.stale_after_days for dataset in datasets if dataset.stale_after_days}
    served = [stored for stored in catalog.datasets(home, limits) if stored.published]
    with home.write() as connection:
        for stored in served:
            record(connection, stored.id, "stale", _freshness(stored, limits[stored.id]))


def _freshness(stored: StoredDataset, days: int) -> Message:
    occasion, newest = Occasion(stored.id, None, _ORIGIN), stored.renewed_at
    if not stored.is_stale(days):
        return occasion.says("success", "fresh again", "Something new is served.")
    detail = f"Nothing new has been published since {newest:%Y-%m-%d}. The limit, stale_after_days, is {days}."
    return occasion.says("warning", "stale", detail)


def record_low_disk(home: Home) -> None:
    occasion, free = Occasion("", None, _ORIGIN, whole="The home"), shutil.disk_usage(home.path).free
    detail = f"{free / 1e6:,.0f} MB are free for {home.path}."
    with home.write() as connection:
        # Well above the mark, so that the scratch files of each load do not raise it anew.
        if free >= 2 * LOW_DISK_BYTES:
            record(connection, "", "disk", occasion.says("success", "there is room again", detail))
        elif free < LOW_DISK_BYTES:
            message = occasion.says("warning", "the disk is nearly full", detail, "`canovix prune` may help.")
            record(connection, "", "disk", message)
