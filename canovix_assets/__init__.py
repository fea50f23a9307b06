"""Clean, typed, traceable tables from the CSV and Excel files on data.gov.ro."""

from canovix_assets.errors import ConfigError, Refused

__all__ = ["ConfigError", "Refused"]
