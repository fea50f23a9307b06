"""Clean, typed, traceable tables from the CSV and Excel files on data.gov.ro."""

import importlib
from typing import TYPE_CHECKING

from canovix_assets.errors import ConfigError, Refused, Unavailable

if TYPE_CHECKING:
    from canovix_assets.findings.detect import detect
    from canovix_assets.pipeline.clean import clean
    from canovix_assets.pipeline.listing import tables
    from canovix_assets.store.connection import connect
    from canovix_assets.store.frames import read

__all__ = ["ConfigError", "Refused", "Unavailable", "clean", "connect", "detect", "read", "tables"]

# Each is imported when it is first used, so that importing the package costs nothing.
_MODULES = {
    "clean": "pipeline.clean",
    "connect": "store.connection",
    "detect": "findings.detect",
    "read": "store.frames",
    "tables": "pipeline.listing",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
