"""The language model's settings, which come from the environment."""

import os
from dataclasses import dataclass, field
from typing import Self

from canovix_assets.errors import ConfigError
from canovix_assets.settings import number_setting

_PREFIX = "DATA_QUALITY_LLM_"
#: SCAYLE's service speaks OpenAI's protocol.
PROVIDERS = ("openai", "scayle", "bedrock")
_ON, _OFF = ("1", "true", "yes", "on"), ("", "0", "false", "no", "off")


@dataclass(frozen=True)
class ModelSettings:
    provider: str
    model: str
    url: str | None
    api_key: str | None = field(repr=False)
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
        settings = cls(
            provider=(_text("PROVIDER") or "openai").lower(),
            model=_text("MODEL") or "",
            url=_text("URL"),
            api_key=_text("API_KEY"),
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
        if (self.url or self.provider != "bedrock") and not (self.url or "").startswith(("http://", "https://")):
            raise ConfigError(f"{_PREFIX}URL must be the model's endpoint, such as http://localhost:8080/v1.")


def chosen_model() -> str:
    """Changes when another model, or none, would be asked."""
    is_off = os.environ.get("ENABLE_DATA_QUALITY", "").strip().lower() in _OFF
    return "" if is_off else f"{_text('PROVIDER')}/{_text('MODEL')}"


def _text(name: str) -> str | None:
    return os.environ.get(_PREFIX + name, "").strip() or None
