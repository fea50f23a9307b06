"""What stands in for a config on the command line."""

from collections.abc import Mapping
from typing import Any

#: Passes any load that serves a row.
OPEN_GATE = {"max_rejected_pct": 100, "max_cast_failed_pct": 100}


def as_options(format: Mapping[str, Any]) -> list[str]:
    """`format:` keys as the options of `clean` and `scaffold`."""
    options = []
    for key, value in format.items():
        text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        options += [f"--{key.replace('_', '-')}", {"\t": "tab", "": "none"}.get(text, text)]
    return options
