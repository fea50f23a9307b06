"""The language model's settings, which come from the environment."""

import os
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlsplit

from canovix_assets.errors import ConfigError
from canovix_assets.settings import number_setting

_PREFIX = "DATA_QUALITY_LLM_"
#: SCAYLE's service speaks OpenAI's protocol, after a login of its own.
PROVIDERS = ("openai", "scayle", "bedrock")
_ON, _OFF = ("1", "true", "yes", "on"), ("", "0", "false", "no", "off")


@dataclass(frozen=True)
class Login:
    """An account at SCAYLE, which is exchanged for a token."""

    base_url: str
    user: str
    password: str = field(repr=False)

    @classmethod
    def from_environment(cls) -> Self | None:
        """None when no account is given, as with a token in DATA_QUALITY_LLM_API_KEY."""
        user, password = os.environ.get("SCAYLE_USERNAME", "").strip(), os.environ.get("SCAYLE_PASSWORD", "")
        if not (user or password):
            return None
        if not (user and password):
            raise ConfigError("SCAYLE's login needs both SCAYLE_USERNAME and SCAYLE_PASSWORD.")
        if not _is_web_address(_scayle_url()):
            raise ConfigError("SCAYLE_BASE_URL must be the address of SCAYLE's API, such as https://HOST/api.")
        return cls(_scayle_url(), user, password)


@dataclass(frozen=True)
class ModelSettings:
    provider: str
    model: str
    url: str | None
    api_key: str | None = field(repr=False)
    login: Login | None
    connect_timeout: float
    timeout: float
    max_attempts: int
    cooldown: float
    sql_timeout: float

    @classmethod
    def from_environment(cls) -> Self | None:
        """None unless the detector is switched on."""
        switch = os.environ.get("ENABLE_DATA_QUALITY", "").strip().lower()
        if switch not in _ON + _OFF:
            raise ConfigError(f"ENABLE_DATA_QUALITY must be true or false, but it is {switch!r}.")
        if switch in _OFF:
            return None
        provider = (_text("PROVIDER") or "openai").lower()
        is_scayle = provider == "scayle"
        settings = cls(
            provider=provider,
            model=_text("MODEL") or "",
            url=_text("URL") or (_scayle_url() if is_scayle else None),
            api_key=_text("API_KEY"),
            login=Login.from_environment() if is_scayle else None,
            connect_timeout=number_setting(f"{_PREFIX}CONNECT_TIMEOUT", 10),
            timeout=number_setting(f"{_PREFIX}TIMEOUT", 300),
            max_attempts=max(1, int(number_setting(f"{_PREFIX}MAX_ATTEMPTS", 3))),
            cooldown=number_setting(f"{_PREFIX}COOLDOWN", 300),
            sql_timeout=number_setting("DATA_QUALITY_SQL_TIMEOUT", 120),
        )
        settings._require_complete()
        return settings

    def _require_complete(self) -> None:
        if self.provider not in PROVIDERS:
            raise ConfigError(f"{_PREFIX}PROVIDER is {self.provider!r}; the choices are {', '.join(PROVIDERS)}.")
        if not self.model:
            raise ConfigError(f"ENABLE_DATA_QUALITY is on, so {_PREFIX}MODEL must name a model.")
        # There is no default, so that rows go only where they were sent on purpose.
        if (self.url or self.provider != "bedrock") and not _is_web_address(self.url):
            raise ConfigError(f"{_PREFIX}URL must be the model's endpoint, such as http://localhost:8080/v1.")
        # The token opens the whole account, so it goes to no other service.
        if self.login and urlsplit(self.url or "")[:2] != urlsplit(self.login.base_url)[:2]:
            raise ConfigError(f"{_PREFIX}URL is not on the host of SCAYLE_BASE_URL. Unset it, or correct it.")


def chosen_model() -> str:
    """Changes when another model, or none, would be asked."""
    is_off = os.environ.get("ENABLE_DATA_QUALITY", "").strip().lower() in _OFF
    return "" if is_off else f"{_text('PROVIDER')}/{_text('MODEL')}"


def _text(name: str) -> str | None:
    return os.environ.get(_PREFIX + name, "").strip() or None


def _scayle_url() -> str:
    return os.environ.get("SCAYLE_BASE_URL", "").strip().rstrip("/")


def _is_web_address(url: str | None) -> bool:
    return (url or "").startswith(("http://", "https://"))
