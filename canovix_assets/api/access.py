"""Who is asking, and whether they may."""

import math
import time
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from limits import RateLimitItemPerMinute

from canovix_assets.api import keys, signing
from canovix_assets.api.problems import Problem
from canovix_assets.api.service import CurrentService, Service


@dataclass(frozen=True)
class Visitor:
    #: What their requests are counted under.
    account: str
    is_known: bool = True
    rate_per_minute: int | None = None


def cookie_name(service: Service) -> str:
    """A browser shares cookies between ports, so two homes on one machine must not share a name."""
    return f"canovix_{keys.digest_of(f'cookie {service.home.secret.hex()}')[:8]}"


def new_session(service: Service, key: keys.Key | None = None) -> str:
    """The owner's, or one that lasts only as long as its key."""
    return signing.sign(service.home, "session", [signing.generation(service.home), key and key.digest])


def unauthorised(detail: str) -> Problem:
    return Problem(401, detail, headers={"WWW-Authenticate": "Bearer"})


def identify(request: Request, service: CurrentService) -> Visitor:
    stranger = Visitor(f"address {request.client and request.client.host}", is_known=False)
    visitor = _by_header(request, service) or _by_cookie(request, service) or stranger
    request.state.is_known = visitor.is_known
    return visitor


def admit(request: Request, service: CurrentService) -> Visitor:
    visitor = identify(request, service)
    if not (visitor.is_known or service.is_public):
        raise unauthorised("Send the header `Authorization: Bearer KEY`. `canovix keys create NAME` makes a key.")
    _count(service, visitor)
    return visitor


Admitted = Annotated[Visitor, Depends(admit)]


async def require_key(visitor: Admitted) -> None:
    if not visitor.is_known:
        raise unauthorised("Rows as published need a key even on a public server: `Authorization: Bearer KEY`.")


def _by_header(request: Request, service: Service) -> Visitor | None:
    """Another scheme, such as a reverse proxy's own Basic login, is not meant for us."""
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        return None
    if holder := _holder(service, keys.digest_of(key.strip())):
        return holder
    raise unauthorised("The key is wrong, or has been revoked.")


def _by_cookie(request: Request, service: Service) -> Visitor | None:
    cookie = request.cookies.get(cookie_name(service))
    session = cookie and signing.unsign(service.home, "session", cookie)
    if not session or session[0] != signing.generation(service.home):
        return None
    return _holder(service, session[1]) if session[1] else Visitor("owner")


def _holder(service: Service, digest: str) -> Visitor | None:
    key = keys.find(service.home, digest)
    return Visitor(key.digest, rate_per_minute=key.rate_per_minute) if key else None


def _count(service: Service, visitor: Visitor) -> None:
    rate = visitor.rate_per_minute or service.rate_per_minute
    if rate and not service.limiter.hit(limit := RateLimitItemPerMinute(rate), visitor.account):
        wait = max(math.ceil(service.limiter.get_window_stats(limit, visitor.account).reset_time - time.time()), 1)
        detail = f"The limit is {rate:,} requests a minute. Try again in {wait} s."
        raise Problem(429, detail, headers={"Retry-After": str(wait)})
