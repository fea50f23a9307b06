"""What a dataset's source offers now. The HTTP client is imported only for a source that needs it."""

from pathlib import Path

from canovix_assets.config.dataset import Dataset
from canovix_assets.settings import Settings
from canovix_assets.sources.local import local_file, local_offer
from canovix_assets.sources.offer import Offer, OfferedFile


def list_offer(dataset: Dataset, settings: Settings) -> Offer:
    source = dataset.source
    if source.path is not None:
        return local_offer(dataset, source.path)
    if source.url is not None:
        from canovix_assets.sources.direct import url_offer

        return url_offer(dataset, source.url, settings)
    from canovix_assets.sources.ckan import Portal, portal_packages
    from canovix_assets.sources.portal_offer import portal_offer

    packages = [Portal(settings).package(source.package)] if source.package else portal_packages(settings)
    return portal_offer(dataset, packages)


def is_url(place: str) -> bool:
    return place.lower().startswith(("http://", "https://"))


def offered_file(place: str) -> OfferedFile:
    """A file that the user names, by its path or URL."""
    if is_url(place):
        from canovix_assets.sources.direct import url_file

        return url_file(place)
    path = Path(place).expanduser()
    return local_file(path, path.name)
