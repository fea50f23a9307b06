"""Month names as publishers type them."""

from difflib import get_close_matches
from functools import lru_cache

_ROMANIAN = "ianuarie februarie martie aprilie mai iunie iulie august septembrie octombrie noiembrie decembrie"
_OTHER_SPELLINGS = (
    "ian feb mar apr mai iun iul aug sep oct nov dec",
    "jan febr mart april may jun jul aug sept oct noi dec",
    "january february march april may june july august september october november december",
)
_MONTHS = {word: month for names in (_ROMANIAN, *_OTHER_SPELLINGS) for month, word in enumerate(names.split(), 1)}
# A slip in a short name makes another word: `marie`, `iulia`, `augustin`.
_LONG_NAMES = [name for name in _ROMANIAN.split() if len(name) > 6]


@lru_cache(maxsize=20_000)
def month_number(word: str) -> int | None:
    """The month that a folded word names, allowing for a slip such as `dcembrie` or `ianaurie`."""
    if word in _MONTHS or len(word) < 5:
        return _MONTHS.get(word)
    for name in _ROMANIAN.split():
        if word[0] == name[0] and sorted(word) == sorted(name) and word.endswith("e"):
            return _MONTHS[name]
    near = get_close_matches(word, [name for name in _LONG_NAMES if abs(len(name) - len(word)) < 2], 1, 0.85)
    return _MONTHS[near[0]] if near else None
