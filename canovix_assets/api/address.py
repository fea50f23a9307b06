"""The address that people reach the server by."""

import os
from urllib.parse import urlsplit

from canovix_assets.errors import ConfigError
from canovix_assets.ports import reachable

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 8000


def public_url() -> str | None:
    """Set where a reverse proxy stands in front."""
    if not (url := os.environ.get("CANOVIX_PUBLIC_URL", "").rstrip("/")):
        return None
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and not (parts.query or parts.fragment):
            return url
    except ValueError:
        pass
    raise ConfigError(f"CANOVIX_PUBLIC_URL must look like https://example.org/data, but it is {url!r}.")


def base_url(host: str = DEFAULT_HOST, port: int = DEFAULT_PORT) -> str:
    address = reachable(host)
    return public_url() or f"http://{f'[{address}]' if ':' in address else address}:{port}"
