"""The daily look at what a poll cannot see: URL sources, and packages that were withdrawn."""

from collections.abc import Iterable
from functools import partial
from uuid import uuid4

from canovix_assets.config.dataset import Dataset
from canovix_assets.errors import Refused, Unavailable
from canovix_assets.settings import Settings
from canovix_assets.sources.ckan import portal_packages
from canovix_assets.sources.listing import list_offer
from canovix_assets.store.home import Home
from canovix_assets.watching.poll import Shelf, look, record_outage
from canovix_assets.watching.watch import Busy, Poll, Watch


def recheck(home: Home, datasets: Iterable[Dataset], settings: Settings, busy: Busy = ()) -> Poll:
    """Takes as long as it needs, so it belongs in a run and not in a sensor's tick."""
    watch, on_portal = Watch(home, busy), []
    for dataset in datasets:
        if dataset.source.url:
            # Only asking the server can tell whether anything has changed.
            watch.look(dataset, uuid4(), partial(list_offer, dataset, settings))
        elif dataset.source.is_portal:
            on_portal.append(dataset)
    if on_portal:
        _relist(watch, on_portal, settings)
    return watch.result


def _relist(watch: Watch, datasets: list[Dataset], settings: Settings) -> None:
    try:
        shelf = Shelf(portal_packages(settings, complete=True))
    except (Refused, Unavailable) as fault:
        record_outage(watch.home, str(fault))
        watch.result.notes.append(str(fault))
        return
    for dataset in datasets:
        look(watch, dataset, shelf)
