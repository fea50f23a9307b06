"""Saying why a sheet is not one table, with the `format` keys that would load each part of it."""

import json
from collections.abc import Mapping, Sequence

from canovix_assets.errors import Refused
from canovix_assets.layout.grid.window import Window
from canovix_assets.phrases import shortened, some

Formats = Sequence[Mapping[str, object]]


class NoTableOnSheet(Refused):
    """Another sheet of the workbook may be the one that is wanted."""


def several_blocks(window: Window, seen: str, formats: Formats) -> Refused:
    way_out = f"Load one block at a time, with {offered(formats)}"
    return Refused(f"{window.subject} is not one table: {seen}. {way_out}.", formats=formats)


def offered(formats: Formats) -> str:
    """As they are typed in a config."""
    typed = (
        ", ".join(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items()) for keys in formats
    )
    return some([f"`format: {{{keys}}}`" for keys in typed], most=12)


def quoted(text: str) -> str:
    return f"“{shortened(text, 60)}”"
