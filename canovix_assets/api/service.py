"""What every request shares: the home, the query engine and the server's options."""

from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from canovix_assets.api.address import public_url
from canovix_assets.api.problems import Problem
from canovix_assets.api.querying.engine import Engine
from canovix_assets.settings import Settings, number_setting
from canovix_assets.store import catalog, state
from canovix_assets.store.entries import StoredDataset
from canovix_assets.store.home import Home


@dataclass
class Service:
    settings: Settings
    is_public: bool = False
    #: True when only this machine can connect.
    is_local: bool = True
    url: str | None = field(default_factory=public_url)
    rate_per_minute: int = field(default_factory=lambda: int(number_setting("CANOVIX_API_RATE", 12_000)))

    def __post_init__(self) -> None:
        self.home = Home.open(self.settings)
        self.engine = Engine(self.home)
        self.limiter = FixedWindowRateLimiter(MemoryStorage())
        self._listing: tuple[int, dict[str, StoredDataset]] = (-1, {})

    def datasets(self) -> list[StoredDataset]:
        with self.home.read() as connection:
            listing = self._listing
            if (revision := state.revision(connection)) != listing[0]:
                listing = self._listing = (revision, {each.id: each for each in catalog.read_datasets(connection)})
        return list(listing[1].values())

    def dataset(self, dataset_id: str) -> StoredDataset:
        found = catalog.find_dataset(self.home, dataset_id) if dataset_id.isidentifier() else None
        if found is None:
            raise Problem(404, f"There is no dataset {dataset_id[:100]!r}. The catalogue lists those that there are.")
        return found


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


CurrentService = Annotated[Service, Depends(_service)]
