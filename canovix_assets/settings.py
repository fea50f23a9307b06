"""Settings, which come from the environment."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from canovix_assets.errors import ConfigError


@dataclass(frozen=True)
class Settings:
    home: Path
    configs: Path
    portal_url: str = "https://data.gov.ro"
    portal_delay: float = 10
    database_url: str | None = None
    alert_urls: tuple[str, ...] = ()

    @classmethod
    def from_environment(cls) -> Self:
        return cls(
            home=Path(os.environ.get("CANOVIX_HOME") or ".canovix").expanduser().absolute(),
            configs=Path(os.environ.get("CANOVIX_CONFIGS") or "configs").expanduser().absolute(),
            portal_url=(os.environ.get("CANOVIX_PORTAL_URL") or cls.portal_url).rstrip("/"),
            portal_delay=number_setting("CANOVIX_PORTAL_DELAY", cls.portal_delay),
            database_url=os.environ.get("CANOVIX_DATABASE_URL") or None,
            alert_urls=tuple(os.environ.get("CANOVIX_ALERT_URLS", "").split()),
        )

    def with_portal(self, url: str | None) -> Self:
        """These settings for a config that may name a portal of its own."""
        return replace(self, portal_url=url.rstrip("/")) if url else self


def number_setting(name: str, default: float) -> float:
    text = os.environ.get(name) or str(default)
    if not text.replace(".", "", 1).isdecimal():
        raise ConfigError(f"{name} must be a number that is not negative, but it is {text!r}.")
    return float(text)
