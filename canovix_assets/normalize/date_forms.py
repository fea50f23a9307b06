"""The ways of writing a date, and where each keeps its parts."""

import re
from dataclasses import dataclass
from functools import lru_cache

from canovix_assets.normalize import typed_cells

ROMANIAN_MONTHS = "ianuarie februarie martie aprilie mai iunie iulie august septembrie octombrie noiembrie decembrie"
_OTHER_SPELLINGS = (
    "ian feb mar apr mai iun iul aug sep oct nov dec",
    "jan febr mart april may jun jul aug sept oct noi dec",
    "january february march april may june july august september october november december",
)
MONTH_NUMBERS = {
    word: month for names in (ROMANIAN_MONTHS, *_OTHER_SPELLINGS) for month, word in enumerate(names.split(), 1)
}
_TIME = (
    r"(?:(?:T|,? |,? ora | - )(?P<hour>99?)[:.](?P<minute>99)(?:[:.](?P<second>99)(?:[.,](?P<fraction>9{1,9}))?)?"
    r"(?: ?(?P<half>[ap])m)?(?:Z| ?(?P<zone>[-+]99(?::?99)?))?)?"
)
#: Weather stations give the hour alone.
_HOURLY = re.compile(r"(?P<year>9999)(?P<mark>[-./])(?P<month>99)(?P=mark)(?P<day>99)[ T](?P<hour>99)", re.IGNORECASE)
_SPELLINGS = [
    re.compile(spelling + _TIME, re.IGNORECASE)
    for spelling in (
        rf"{typed_cells.DATE}?(?P<year>9999)(?P<mark>[-./])(?P<month>99?)(?P=mark)(?P<day>99?)",
        r"(?P<day>99?)(?P<either>[-./]) ?(?P<month>99?)(?P=either) ?(?P<year>9999|99)",
        r"(?P<day>99?)[-./]? ?(?P<name>[a-z]+)\.?[-./,]? ?(?P<year>9999|99)",
        r"(?P<name>[a-z]+)\.? (?P<day>99?),? (?P<year>9999)",
        r"(?P<year>9999)-(?P<name>[a-z]+)-(?P<day>99?)",
        rf"{typed_cells.NUMBER}?(?P<year>9999)(?P<month>99)(?P<day>99)(?P<compact>)",
    )
]
#: A workbook's day number. In text it must have five digits, as every day since 1927 has.
_SERIAL = re.compile(rf"(?:{typed_cells.NUMBER}|(?=99999))(?P<serial>99999?)(?:[.,](?P<fraction>9+))?")
#: Loose, and only to keep free text out of Python.
DATE_LIKE = re.compile(r"[^9]{0,11}9[-+9./, :a-z]{3,48}")
_LONGEST = 60

FIELDS = ("year", "month", "day", "hour", "minute", "second", "fraction", "serial")


@dataclass(frozen=True)
class DateForm:
    #: For each of `FIELDS`, where it starts among the cell's digits and how many it has.
    spans: tuple[tuple[int, int], ...] = ((0, 0),) * len(FIELDS)
    is_date: bool = False
    named_month: int = 0
    #: Whether the day and the month could be the other way round.
    is_swappable: bool = False
    #: Whether it is written as `03.04.2024`.
    has_points: bool = False
    #: "a" or "p" on a twelve-hour clock.
    half: str = ""
    #: Whether it ends in an offset from UTC, which is dropped.
    is_zoned: bool = False
    #: Whether it is also how codes and numbers are written: `10.01.30`, `20230501`.
    could_be_code: bool = False


@lru_cache(maxsize=4096)
def read_form(shape: str) -> DateForm:
    """The meaning of a shape (see `shapes`)."""
    matches = (spelling.fullmatch(shape) for spelling in (*_SPELLINGS, _HOURLY, _SERIAL))
    match = next(filter(None, matches), None)
    if match is None:
        return DateForm()
    parts = match.groupdict()
    name = (parts.get("name") or "").lower()
    if name and name not in MONTH_NUMBERS:
        return DateForm()
    is_short = parts.get("either") in (".", "-") and len(parts["year"]) == 2 and not parts["hour"]
    return DateForm(
        spans=tuple(
            (match.string[: match.start(field)].count("9"), len(parts[field])) if parts.get(field) else (0, 0)
            for field in FIELDS
        ),
        is_date=True,
        named_month=MONTH_NUMBERS.get(name, 0),
        is_swappable="either" in parts,
        has_points=parts.get("either") == ".",
        half=(parts.get("half") or "").lower(),
        is_zoned=bool(parts.get("zone")),
        could_be_code=is_short or "compact" in parts or "serial" in parts,
    )


def is_spelled_as_date(cell: str) -> bool:
    return len(cell) <= _LONGEST and read_form(re.sub("[0-9]", "9", cell)).is_date
