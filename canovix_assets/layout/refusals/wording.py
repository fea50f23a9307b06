"""Saying why a sheet is not one table, with the `format` keys that would load each part of it."""

import json
from collections.abc import Mapping, Sequence

from canovix_assets.errors import Refused
from canovix_assets.layout.grid.window import Window

MOST_SPELLED_OUT = 12


class NotATable(Refused):
    """The sheet holds no table, so another sheet of the workbook may be the one that is wanted."""


def several_blocks(window: Window, seen: str, formats: Sequence[Mapping[str, object]]) -> Refused:
    ways = [f"`format: {spelled(keys)}`" for keys in formats[:MOST_SPELLED_OUT]]
    more = f", and {len(formats) - len(ways)} more" if len(formats) > len(ways) else ""
    return Refused(
        f"{window.subject} is not one table: {seen}. Load one block at a time, with {', '.join(ways)}{more}.",
        formats=formats,
    )


def spelled(keys: Mapping[str, object]) -> str:
    """As they are typed in a config."""
    return "{" + ", ".join(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items()) + "}"


def quoted(text: str) -> str:
    return f"“{text[:57]}…”" if len(text) > 60 else f"“{text}”"
