"""Alerts for what no load reports: broken configs, stale datasets, a filling disk, and causes that have gone away."""

import shutil
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from sqlalchemy import Connection, func, select

from canovix_assets.alerts.messages import Message, Occasion
from canovix_assets.alerts.outbox import close, open_subjects, record
from canovix_assets.config.dataset import Dataset
from canovix_assets.config.loading import Configs, config_files
from canovix_assets.store import catalog, schema
from canovix_assets.store.entries import StoredDataset
from canovix_assets.store.home import Home

_ORIGIN = "sensor"
#: A full disk cannot record its own alert, so this one is raised while there is still room.
LOW_DISK_BYTES = 1000**3


def record_definitions(home: Home, are_loaded: bool) -> None:
    """Alert while Dagster cannot load the definitions, since nothing is loaded or watched until it can."""
    if are_loaded:
        message = Message("success", "Dagster: recovered", "It has loaded the definitions.", "/deployment/locations")
    else:
        body = "Nothing is loaded or watched until it can. What was loaded is still served. The link gives the fault."
        message = Message("failure", "Dagster: the definitions do not load", body, "/deployment/locations")
    with home.write() as connection:
        record(connection, "", "definitions", message)


def record_broken(home: Home, configs: Configs) -> None:
    """Alert of each config that does not load, and of each that loads again."""
    with home.write() as connection:
        were_broken = {name for name, subject in open_subjects(connection) if subject == "config"}
        for name, fault in configs.broken.items():
            message = Message("failure", f"{name}: the config is broken", str(fault), "/assets/_broken")
            record(connection, name, "config", message)
        for name in were_broken - configs.broken.keys():
            message = Occasion(name, None, _ORIGIN).says("success", "recovered", "Its config is no longer broken.")
            record(connection, name, "config", message)


def record_stale(home: Home, datasets: Iterable[Dataset]) -> None:
    """Alert of each dataset that has served nothing new for its `stale_after_days`."""
    limits = {dataset.id: dataset.stale_after_days for dataset in datasets}
    with home.write() as connection:
        were_stale = {name for name, subject in open_subjects(connection) if subject == "stale"}
        watched = [name for name, days in limits.items() if days or name in were_stale]
        for stored in catalog.read_datasets(connection, watched):
            if stored.is_stale(limits[stored.id]) != (stored.id in were_stale):
                record(connection, stored.id, "stale", _freshness(stored, limits[stored.id]))


def _freshness(stored: StoredDataset, days: int | None) -> Message:
    occasion = Occasion(stored.id, None, _ORIGIN)
    if not stored.is_stale(days):
        return occasion.says("success", "fresh again", "It is no longer over its limit, stale_after_days.")
    newest = stored.renewed_at
    detail = f"Nothing new has been published since {newest:%Y-%m-%d}. The limit, stale_after_days, is {days}."
    return occasion.says("warning", "stale", detail)


def record_low_disk(home: Home, mark: float = LOW_DISK_BYTES) -> None:
    """Alert when fewer than `mark` bytes are free on the home's disk, until twice as many are."""
    occasion = Occasion("", None, _ORIGIN, whole="The home")
    free = shutil.disk_usage(home.path).free
    detail = f"{free / 1e6:,.0f} MB are free for {home.path}."
    with home.write() as connection:
        # Well above the mark, so that the scratch files of each load do not raise it anew.
        if free >= 2 * mark:
            record(connection, "", "disk", occasion.says("success", "there is room again", detail))
        elif free < mark:
            message = occasion.says("warning", "the disk is nearly full", detail, "`canovix prune` may help.")
            record(connection, "", "disk", message)


def close_obsolete(home: Home, configs_folder: Path) -> None:
    """Close the alerts of deleted configs and removed releases, since no load will come to end them."""
    with home.write() as connection:
        subjects: dict[str, list[str]] = {}
        for name, subject in open_subjects(connection):
            if name and subject != "config":
                subjects.setdefault(name, []).append(subject)
        configured = config_files(configs_folder) if subjects else {}
        stored = {dataset.id: dataset for dataset in catalog.read_datasets(connection, subjects)}
        for name in subjects:
            # A dataset may have been loaded from another folder of configs than this one.
            is_configured = name in configured or (name in stored and Path(stored[name].config_file).exists())
            # A folder that is not there says nothing of any one config: the command may be in the wrong place.
            if not is_configured and configs_folder.is_dir():
                message = Occasion(name, None, _ORIGIN).says("success", "closed", "Its config has been deleted.")
                close(connection, name, subjects[name], message)
            elif name in stored:
                _close_removed_releases(connection, stored[name])


def _close_removed_releases(connection: Connection, stored: StoredDataset) -> None:
    for release, removed_at in removed_releases(connection, stored).items():
        # An alert that was raised since is about a new attempt to load the release.
        raised_before = open_subjects(connection, stored.id, until=removed_at)
        subjects = [subject for _, subject in raised_before if subject.partition(" ")[2] == release]
        message = Occasion(stored.id, release, _ORIGIN).says("success", "closed", "The release has been removed.")
        close(connection, stored.id, subjects, message)


def removed_releases(connection: Connection, stored: StoredDataset) -> dict[str, datetime]:
    """The releases that the dataset once loaded and no longer has, with the time that each was removed."""
    runs = schema.runs.c
    query = select(runs.release, func.max(runs.superseded_at)).filter_by(dataset_id=stored.id).group_by(runs.release)
    kept = {release.key for release in stored.releases}
    return {release: moment for release, moment in connection.execute(query) if moment and release not in kept}
