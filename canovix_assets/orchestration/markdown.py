"""Markdown for the Dagster UI, in which a file's text stays text."""

import re
from collections.abc import Iterable, Sequence

import dagster as dg

LONGEST_CELL = 200


def literal(text: str) -> str:
    """Escapes alone are not enough: the UI turns what looks like an address into a link even then."""
    escaped = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"\\@|\\:(?=\\/)|(?i:www)(?=\\\.)", "\\g<0>\u2060", escaped)


def table(names: Sequence[str], rows: Iterable[Sequence[object]]) -> dg.MarkdownMetadataValue:
    lines = [map(literal, names), ["---"] * len(names), *(map(_cell, row) for row in rows)]
    return dg.MetadataValue.md("\n".join(f"| {' | '.join(cells)} |" for cells in lines))


def bullets(lines: Iterable[str]) -> dg.MarkdownMetadataValue:
    return dg.MetadataValue.md("\n".join(f"- {literal(line)}" for line in lines))


def _cell(value: object) -> str:
    text = "" if value is None else str(value)
    return literal(text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]}…")
