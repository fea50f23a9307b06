"""Who is asking, whether they may, and how much at once."""

import math
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Request
from limits import RateLimitItemPerMinute

from canovix_assets.api import keys, signing
from canovix_assets.api.responses import HttpError
from canovix_assets.api.service import CurrentService, Service, busy

_ASK_FOR_KEY = {"WWW-Authenticate": "Bearer"}


@dataclass(frozen=True)
class Visitor:
    #: What their requests are counted under.
    account: str
    #: Whether they sent a key or are signed in.
    is_known: bool = True
    rate_per_minute: int | None = None

    @property
    def is_owner(self) -> bool:
        """Whether they signed in by the link that only the server's own commands can print."""
        return self.account == "owner"


def cookie_name(service: Service) -> str:
    """A browser shares cookies between ports, so two homes on one machine must not share a name."""
    return f"canovix_{keys.digest_of(f'cookie {service.home.secret.hex()}')[:8]}"


def identify(request: Request, service: CurrentService) -> Visitor:
    """The visitor, by their key or their session cookie. Anyone else is a stranger."""
    stranger = Visitor(f"address {request.client and request.client.host}", is_known=False)
    visitor = _by_header(request, service) or _by_cookie(request, service) or stranger
    request.state.is_known = visitor.is_known
    return visitor


def admit(request: Request, service: CurrentService) -> Visitor:
    """The visitor, if they may read this server and are within their rate."""
    visitor = identify(request, service)
    if not (visitor.is_known or service.is_public):
        raise HttpError(
            401,
            "Send the header `Authorization: Bearer KEY`. `canovix keys create NAME` makes a key.",
            headers=_ASK_FOR_KEY,
        )
    _count_request(service, visitor)
    return visitor


Admitted = Annotated[Visitor, Depends(admit)]


async def require_key(visitor: Admitted) -> None:
    if not visitor.is_known:
        raise HttpError(
            401, "This needs a key even on a public server: `Authorization: Bearer KEY`.", headers=_ASK_FOR_KEY
        )


async def require_own_page(request: Request) -> None:
    """Refuse a form that another site made the browser send."""
    if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        raise HttpError(403, "This form must be sent from the catalogue's own page.")


def queued(kind: str) -> Any:
    """A dependency of a GET route that holds a place in one of the service's queues until the answer is sent."""

    async def hold_place(request: Request, service: CurrentService, visitor: Admitted) -> AsyncIterator[None]:
        async with service.queues[kind, visitor.is_known].place():
            if await request.is_disconnected():
                raise busy()
            yield

    return Depends(hold_place)


def _by_header(request: Request, service: Service) -> Visitor | None:
    """Another scheme, such as a reverse proxy's own Basic login, is not meant for us."""
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        return None
    if holder := _key_holder(service, keys.digest_of(key.strip())):
        return holder
    raise HttpError(401, "The key is wrong, or has been revoked.", headers=_ASK_FOR_KEY)


def _by_cookie(request: Request, service: Service) -> Visitor | None:
    cookie = request.cookies.get(cookie_name(service))
    session = signing.read_session(service.home, cookie) if cookie else None
    if session is None:
        return None
    request.state.has_session = True
    return _key_holder(service, session.key_digest) if session.key_digest else Visitor("owner")


def _key_holder(service: Service, digest: str) -> Visitor | None:
    key = keys.find(service.home, digest)
    return Visitor(key.digest, rate_per_minute=key.rate_per_minute) if key else None


def _count_request(service: Service, visitor: Visitor) -> None:
    rate = visitor.rate_per_minute or service.rate_per_minute
    if not rate:
        return
    limit = RateLimitItemPerMinute(rate)
    if not service.limiter.hit(limit, visitor.account):
        reset_time = service.limiter.get_window_stats(limit, visitor.account).reset_time
        wait = max(math.ceil(reset_time - time.time()), 1)
        raise HttpError(
            429,
            "The limit is {rate:,} requests a minute. Try again in {wait} s.",
            headers={"Retry-After": str(wait)},
            rate=rate,
            wait=wait,
        )
