"""What a dataset's source offers now. The HTTP client is imported only for a source that needs it."""

from pathlib import Path

from canovix_assets.config.dataset import Dataset
from canovix_assets.settings import Settings
from canovix_assets.sources.local import ReadPeriod, local_file, local_offer
from canovix_assets.sources.offer import Offer, OfferedFile


def list_offer(dataset: Dataset, settings: Settings, read_period: ReadPeriod | None = None) -> Offer:
    """Ask the source for its releases. `read_period` dates a local file whose name does not."""
    source = dataset.source
    if source.paths:
        return local_offer(dataset, read_period)
    if source.urls:
        from canovix_assets.sources.urls import url_offer

        return url_offer(dataset, settings)
    if source.page:
        from canovix_assets.sources.pages import page_offer, read_page

        return page_offer(dataset, read_page(source.page, settings), settings)
    from canovix_assets.sources.ckan import Portal, portal_packages
    from canovix_assets.sources.portal_offer import portal_offer

    settings = settings.with_portal(source.portal)
    packages = [Portal(settings).package(source.package)] if source.package else portal_packages(settings)
    return portal_offer(dataset, packages)


def is_url(place: str) -> bool:
    return place.lower().startswith(("http://", "https://"))


def offered_file(place: str) -> OfferedFile:
    """A file that the user names, by its path or URL."""
    if is_url(place):
        from canovix_assets.sources.urls import url_file

        return url_file(place)
    path = Path(place).expanduser()
    return local_file(path, path.name)
