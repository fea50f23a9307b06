"""Markdown for the Dagster UI, in which a file's text stays text."""

import re
from collections.abc import Iterable, Sequence

import dagster as dg

from canovix_assets.phrases import shortened

LONGEST_CELL = 200
#: Only what is markup where it stands, because the run's log shows the same text unrendered.
_MARKUP = re.compile(r"[\\`*\[\]<>&|~$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]|(?<=\d)[.)](?= )")
#: The UI links what looks like an address, escaped or not. An invisible joiner inside one stops it.
_ADDRESS = re.compile(r"@|:(?=/)|(?i:www)(?=\.)")


def literal(text: str) -> str:
    return _ADDRESS.sub("\\g<0>\u2060", _MARKUP.sub(r"\\\g<0>", " ".join(text.split())))


def table(names: Sequence[str], rows: Iterable[Sequence[object]]) -> dg.MarkdownMetadataValue:
    lines = [map(literal, names), ["---"] * len(names), *(map(_cell, row) for row in rows)]
    return dg.MetadataValue.md("\n".join(f"| {' | '.join(cells)} |" for cells in lines))


def bullets(lines: Iterable[str]) -> dg.MarkdownMetadataValue:
    return dg.MetadataValue.md("\n".join(f"- {literal(line)}" for line in lines))


def _cell(value: object) -> str:
    return "" if value is None else literal(shortened(str(value), LONGEST_CELL))
