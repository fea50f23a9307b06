"""Numbers, lists and long texts, as messages write them."""

from collections.abc import Sequence
from string import digits


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def shortened(text: str, letters: int) -> str:
    """A number is kept whole or not at all: part of one would mislead, and part of a personal one escape its mask."""
    if len(text) <= letters:
        return text
    kept = text[: letters - 1]
    return f"{kept.rstrip(digits) if text[len(kept)] in digits else kept}…"


def legible(name: str) -> str:
    """A file's name with its bytes that are not UTF-8 spelled out, as no table, ledger or JSON can hold them."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
