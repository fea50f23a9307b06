"""Numbers, lists and long texts, as messages write them."""

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def shortened(text: str, letters: int) -> str:
    return text if len(text) <= letters else f"{text[: letters - 1]}…"


def legible(name: str) -> str:
    """A file's name with its bytes that are not UTF-8 spelled out, as no table, ledger or JSON can hold them."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
