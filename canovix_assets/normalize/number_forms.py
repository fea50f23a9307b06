"""What each way of writing a number means, and how a column settles the ways that could mean two things."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from canovix_assets.normalize import typed_cells

UNIT = re.compile(
    r"%|(?:(?:mii|milioane|miliarde|mil\.?|mld\.?) )?(?:lei|ron|euro?|€|usd|\$|mdl|chf|gbp|£|huf)", re.IGNORECASE
)
NUMBER = re.compile(
    rf"(?P<typed>{typed_cells.NUMBER})?(?P<open>\()?(?P<sign>[-−+]?)(?P<body>[09.,][09., ]{{0,70}}?)"
    rf"(?:e(?P<exponent>[-+]?[0-9]{{1,3}}))?(?P<close>\))?(?: ?(?P<unit>{UNIT.pattern}))?"
    r"(?P<footnote> ?⁽?[⁰¹²³⁴⁵⁶⁷⁸⁹][⁰¹²³⁴⁵⁶⁷⁸⁹,⁾)]{0,6})?",
    re.IGNORECASE,
)
_PLAIN = re.compile(r"(?P<whole>\d*)(?:(?P<point>[.,])(?P<fraction>\d+))?")
_GROUPED = re.compile(
    r"(?P<whole>9{1,3}(?P<group>[., ])999(?:(?P=group)999)*)(?:(?!(?P=group))(?P<point>[.,])(?P<fraction>\d+))?"
)
_LONE_GROUP = re.compile(r"9{1,3}[.,]999")
OTHER_MARK = {".": ",", ",": "."}
_UNITS = {"ron": "lei", "eur": "EUR", "euro": "EUR", "€": "EUR", "usd": "USD", "$": "USD"}
_UNITS |= {"mdl": "MDL", "chf": "CHF", "gbp": "GBP", "£": "GBP", "huf": "HUF"}
_UNITS |= {"mil": "milioane", "mil.": "milioane", "mld": "miliarde", "mld.": "miliarde"}
#: Where evidence conflicts, one side must outnumber the other by this much to decide the values with two readings.
CLEAR_MAJORITY = 20


class Convention(StrEnum):
    """How a column reads a lone group such as 1.234."""

    DECIMAL_POINT = "."
    DECIMAL_COMMA = ","
    GROUPING = "grouping"
    FRACTION = "fraction"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class NumberForm:
    """A way of writing a number, such as `9.999,99`."""

    digits: int
    #: How many of the digits follow the point. Negative for an exponent that adds zeros.
    scale: int = 0
    is_negative: bool = False
    #: The decimal mark that this spelling proves, if it has only one reading.
    proves: str | None = None
    #: The mark of a lone group, whose `scale` depends on the column.
    lone_mark: str | None = None
    is_grouped: bool = False
    #: A leading zero, the plus of a phone number or the letter in `12E3`, which reading it as a number would lose.
    looks_like_code: bool = False
    unit: str | None = None
    #: A percentage by its cell's format, which is read as it is shown whatever stands beside it.
    is_shown_percent: bool = False
    is_bracketed: bool = False
    has_footnote: bool = False
    #: `2,02403E+11`, which is all that a spreadsheet saves of a long number that did not fit its column.
    is_cut_short: bool = False

    def scale_under(self, convention: Convention) -> int | None:
        """How many of the digits are decimals, or None when the convention cannot say."""
        if self.lone_mark is None:
            return self.scale
        if convention is Convention.UNDECIDED:
            return None
        return 3 if convention in (Convention.FRACTION, self.lone_mark) else 0


class NumberRules(NamedTuple):
    """Which forms a column reads, and how."""

    convention: Convention
    unit: str | None = None
    has_bracketed_losses: bool = False

    def scale_of(self, form: NumberForm) -> int | None:
        """How many of the form's digits are decimals, or None if the column cannot read it."""
        if form.unit not in (None, self.unit) and not (form.is_shown_percent and self.unit is None):
            return None
        if form.is_bracketed and not self.has_bracketed_losses:
            return None
        return form.scale_under(self.convention)


def canonical_unit(unit: str | None) -> str | None:
    """One spelling for each suffix: `RON` is `lei`, and `mil. €` is `milioane EUR`."""
    return unit and " ".join(_UNITS.get(word, word) for word in unit.lower().split())


@lru_cache(maxsize=4096)
def read_form(shape: str) -> NumberForm | None:
    """The meaning of a shape (see `shapes`), or None if it is not a number."""
    number = NUMBER.fullmatch(shape)
    parts = number and (_PLAIN.fullmatch(number["body"]) or _GROUPED.fullmatch(number["body"]))
    if not number or not parts:
        return None
    is_bracketed = bool(number["open"])
    if is_bracketed != bool(number["close"]) or (is_bracketed and number["sign"]):
        return None
    exponent = int(number["exponent"] or 0)
    digits = sum(character.isdigit() for character in number["body"])
    group = parts.groupdict().get("group")
    is_certain = number["typed"] or number["exponent"]
    is_lone = not is_certain and _LONE_GROUP.fullmatch(number["body"])
    is_phone = number["sign"] == "+" and len(parts["whole"]) > 9
    is_lettered = (number["exponent"] or "").isdigit() and not parts["point"]
    return NumberForm(
        digits=digits,
        scale=len(parts["fraction"] or "") - exponent,
        is_negative=is_bracketed or number["sign"] in ("-", "−"),
        proves=None if is_lone or number["typed"] else parts["point"] or OTHER_MARK.get(group or ""),
        lone_mark=parts["point"] if is_lone else None,
        is_grouped=group is not None,
        looks_like_code=parts["whole"].startswith("09") or is_phone or is_lettered,
        unit=canonical_unit(number["unit"]),
        is_shown_percent=bool(number["typed"]) and number["unit"] == "%",
        is_bracketed=is_bracketed,
        has_footnote=bool(number["footnote"]),
        is_cut_short=not number["typed"] and 11 <= exponent <= 20 and 3 <= digits <= 6,
    )


def proven_convention(forms: Counter[NumberForm]) -> Convention | None:
    """What the values with only one reading say, or None when there are none."""
    point, comma = (sum(rows for form, rows in forms.items() if form.proves == mark) for mark in ".,")
    if not point and not comma:
        return None
    if point >= CLEAR_MAJORITY * comma:
        return Convention.DECIMAL_POINT
    return Convention.DECIMAL_COMMA if comma >= CLEAR_MAJORITY * point else Convention.UNDECIDED
