"""Names and titles as plain words, in which periods and marks of correction can be found."""

import re
import unicodedata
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


_CORRECTED = (
    r"(?:re)?actualiza[tr]|corect(?:at|i[aei]|a?\b)|rectifica[tr]|revizuit|erata|correct(?:ed|ions?\b)|update|revised"
)
CORRECTION = rf"(?:(?:{_CORRECTED})[a-z]*|v\d\d?\b)"

_EXTENSION = re.compile(r"(\.(csv|tsv|txt|xls[xmb]?|ods|zip|gz|html?))+$")
_HEX_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<![a-z0-9])(?=\d*[a-f])[0-9a-f]{16,}")
_CLOCK = re.compile(r"(?<=\d{4}-\d\d-\d\d)t\d\d[\d:.-]*z?|(?<=\d{8})t\d{4,6}z?|\b\d\d?:\d\d(:\d\d)?")
_PART_WORD = re.compile(r"[tqsh]|tr|trim[a-z]*|sem|semestru[a-z]*|an|anul|luna")
_CODE_WORD = re.compile(r"[a-z]|batch|lot|rev|cod|id|nr|no|ro|iso|part|run|test")


def unaccented(text: str) -> str:
    return text if text.isascii() else re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))


@lru_cache(maxsize=50_000)
def plain_words(text: str) -> str:
    """Fold to lower-case words, with each month as `M01` to `M12`, and `mai2020` parted but `batch2019x` whole."""
    folded = _CLOCK.sub(" ", _HEX_ID.sub(" ", _EXTENSION.sub("", unaccented(text).lower().strip())))
    words = [part for word in re.findall(r"[a-z0-9]+", folded) for part in _unglue(word)]
    return " ".join(f"M{month:02}" if (month := month_number(word)) else word for word in words)


def _unglue(word: str) -> list[str]:
    parts = re.findall(r"[a-z]+|\d+", word)
    letters = [part for part in parts if part.isalpha()]
    if all(_PART_WORD.fullmatch(part) or month_number(part) or re.fullmatch(CORRECTION, part) for part in letters):
        return parts
    named_then_dated = len(parts) > 1 and parts[0].isalpha() and len(parts[1]) in (4, 6, 8)
    if named_then_dated and not _CODE_WORD.fullmatch(parts[0]):
        rest = _unglue("".join(parts[1:]))
        return [parts[0], *rest] if rest[0].isdigit() else [word]
    return [word]


def is_correction(text: str) -> bool:
    return re.search(rf"\b{CORRECTION}", plain_words(text)) is not None


def version(text: str) -> int:
    numbered = re.search(r"\bv(\d\d?)\b", plain_words(text))
    return int(numbered[1]) if numbered else 0
