"""What a dataset's source offers now."""

from pathlib import Path

from canovix_assets.config.dataset import Dataset
from canovix_assets.settings import Settings
from canovix_assets.sources.local import local_file, local_offer
from canovix_assets.sources.offer import Offer, OfferedFile


def list_offer(dataset: Dataset, settings: Settings) -> Offer:
    return local_offer(dataset, dataset.source.path or "")


def offered_file(place: str) -> OfferedFile:
    """A file that the user names, by its path or URL."""
    path = Path(place).expanduser()
    return local_file(path, path.name)
