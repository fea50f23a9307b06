"""Month names as publishers type them."""

from difflib import get_close_matches
from functools import lru_cache

from canovix_assets.normalize.date_forms import MONTH_NUMBERS, ROMANIAN_MONTHS

# A slip in a short name makes another word: `marie`, `iulia`, `augustin`.
_LONG_NAMES = [name for name in ROMANIAN_MONTHS.split() if len(name) > 6]


@lru_cache(maxsize=20_000)
def month_number(word: str) -> int | None:
    """The month that a folded word names, allowing for a slip such as `dcembrie` or `ianaurie`."""
    if word in MONTH_NUMBERS or len(word) < 5:
        return MONTH_NUMBERS.get(word)
    for name in ROMANIAN_MONTHS.split():
        if word[0] == name[0] and sorted(word) == sorted(name) and word.endswith("e"):
            return MONTH_NUMBERS[name]
    near = get_close_matches(word, [name for name in _LONG_NAMES if abs(len(name) - len(word)) < 2], 1, 0.85)
    return MONTH_NUMBERS[near[0]] if near else None
