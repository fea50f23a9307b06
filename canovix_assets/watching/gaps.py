"""Changes on the portal that cause no load, and so would pass unnoticed."""

from collections.abc import Collection, Sequence

from canovix_assets.alerts.messages import Message, Occasion
from canovix_assets.alerts.outbox import record
from canovix_assets.sources.offer import Offer
from canovix_assets.sources.packages import Package
from canovix_assets.store.entries import Release, StoredDataset
from canovix_assets.store.home import Home


def record_gaps(
    home: Home, stored: StoredDataset, offer: Offer, members: Sequence[Package], on_portal: Collection[str]
) -> None:
    offered = {release.key for release in offer.releases}
    served = {run.release for run in stored.served}
    with home.write() as connection:
        for release in stored.releases:
            is_gone = release.key in served - offered and bool(release.package) and release.package not in on_portal
            record(connection, stored.id, f"withdrawn {release.key}", _withdrawal(stored.id, release, is_gone))
        record(connection, stored.id, "unmatched", _unmatched(stored.id, offer, members))


def _withdrawal(dataset_id: str, release: Release, is_gone: bool) -> Message:
    occasion = Occasion(dataset_id, release.key, "watcher")
    if not is_gone:
        return occasion.says("success", "no longer served from a withdrawn package", "It is back, or superseded.")
    return occasion.says(
        "warning",
        "withdrawn from the portal",
        f"The package {release.package} is no longer listed. Its rows are still served from the archive.",
        f"If it was withdrawn for a reason, `canovix remove {dataset_id}` takes the dataset down.",
    )


def _unmatched(dataset_id: str, offer: Offer, members: Sequence[Package]) -> Message:
    """A publisher who renames the files would otherwise end the series in silence."""
    occasion, newest = Occasion(dataset_id, None, "watcher"), offer.releases[-1].key
    used = {file.package for release in offer.releases for file in release.files}
    for package in members:
        if package.resources and package.name not in used and package.period and package.period.key > newest:
            names = ", ".join(resource.title or resource.file_name for resource in package.resources[:10])
            fault = f"The package {package.name} has no table that matches source.resource. It holds: {names}."
            return occasion.says("warning", "a new package has no matching file", fault)
    return occasion.says("success", "recovered", "The newest package has a matching file.")
