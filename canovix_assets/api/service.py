"""What every request shares: the catalogue, the server's options, and the bounds on costly work."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from canovix_assets.api.address import public_url
from canovix_assets.api.responses import HttpError
from canovix_assets.api.uploads import Uploads
from canovix_assets.querying.catalogue import Catalogue
from canovix_assets.querying.sql import SqlRunner
from canovix_assets.settings import Settings, number_setting
from canovix_assets.store.home import Home


class WorkQueue:
    """Lets a few requests of one costly kind run at once. The rest wait without taking a thread, or get a 503."""

    _MOST_WAITING = 32

    def __init__(self, places: int, wait_seconds: float) -> None:
        self._places = asyncio.Semaphore(places)
        self._wait_seconds = wait_seconds
        self._waiting = 0

    @asynccontextmanager
    async def place(self) -> AsyncIterator[None]:
        if self._waiting >= self._MOST_WAITING:
            raise busy()
        self._waiting += 1
        try:
            async with asyncio.timeout(self._wait_seconds):
                await self._places.acquire()
        except TimeoutError:
            raise busy() from None
        finally:
            self._waiting -= 1
        try:
            yield
        finally:
            self._places.release()


def busy() -> HttpError:
    return HttpError(
        503, "The server is busy with other requests of this kind. Try again shortly.", headers={"Retry-After": "5"}
    )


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
        self.catalogue = Catalogue(self.home, self.is_public)
        self.engine = self.catalogue.engine
        self.sql = SqlRunner(self.home, self.engine.seconds, self.engine.megabytes)
        self.uploads = Uploads(self.home, self.engine.seconds, self.engine.megabytes)
        self.limiter = FixedWindowRateLimiter(MemoryStorage())
        #: By kind of work, and by whether the visitor is signed in, so that strangers cannot crowd out the owner.
        self.queues: dict[tuple[str, bool], WorkQueue] = {}
        self.queues["sql", True] = WorkQueue(places=2, wait_seconds=self.engine.seconds / 2)
        self.queues["clean", True] = WorkQueue(places=1, wait_seconds=self.engine.seconds)
        for is_known in (True, False):
            self.queues["export", is_known] = WorkQueue(places=4, wait_seconds=self.engine.seconds / 6)
            self.queues["trace", is_known] = WorkQueue(places=2, wait_seconds=self.engine.seconds / 2)
            self.queues["chart", is_known] = WorkQueue(places=2, wait_seconds=self.engine.seconds / 2)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


CurrentService = Annotated[Service, Depends(_service)]
