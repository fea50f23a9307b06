"""API keys. The ledger holds only their digests."""

import hashlib
import re
import secrets
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select

from canovix_assets.errors import ConfigError
from canovix_assets.store.home import Home
from canovix_assets.store.schema import api_keys, now


@dataclass(frozen=True)
class Key:
    digest: str
    name: str
    #: None follows the server's default.
    rate_per_minute: int | None
    created_at: datetime
    revoked_at: datetime | None


def digest_of(key: str) -> str:
    """A key is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(key.encode()).hexdigest()


def create(home: Home, name: str, rate_per_minute: int | None = None) -> str:
    if not name.strip() or not name.isprintable():
        raise ConfigError("A key needs a name in plain text, such as `newsroom`.")
    key = f"cvx_{secrets.token_hex(32)}"
    with home.write() as connection:
        if connection.scalar(select(api_keys.c.name).filter_by(name=name, revoked_at=None)):
            raise ConfigError(f"A key named {name!r} is in use. Revoke it first, or choose another name.")
        connection.execute(api_keys.insert(), vars(Key(digest_of(key), name, rate_per_minute, now(), None)))
    return key


def listed(home: Home) -> list[Key]:
    with home.read() as connection:
        return [Key(*row) for row in connection.execute(select(api_keys).order_by(api_keys.c.created_at))]


def find(home: Home, digest: str) -> Key | None:
    """Read on every request, so that revoking needs no restart."""
    with home.read() as connection:
        row = connection.execute(select(api_keys).filter_by(digest=digest, revoked_at=None)).first()
    return Key(*row) if row else None


def revoke(home: Home, name: str) -> None:
    with home.write() as connection:
        found = connection.execute(api_keys.update().filter_by(name=name, revoked_at=None).values(revoked_at=now()))
    if not found.rowcount:
        names = ", ".join(key.name for key in listed(home) if not key.revoked_at) or "none"
        shown = re.sub(r"^cvx_\w+", "cvx_…", name)
        raise ConfigError(f"No key in use is named {shown!r}. The keys in use: {names}.")
