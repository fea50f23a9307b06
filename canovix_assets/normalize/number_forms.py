"""What each way of writing a number means, and how a column settles the ways that could mean two things."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from canovix_assets.normalize import typed_cells

UNIT = re.compile(r"%|lei|ron|euro?|€|usd|\$", re.IGNORECASE)
NUMBER = re.compile(
    rf"(?P<typed>{typed_cells.NUMBER})?(?P<sign>[-−+]?)(?P<body>[09.,][09., ]{{0,70}}?)"
    r"(?:e(?P<exponent>[-+]?[0-9]{1,3}))?(?: ?(?P<unit>%|lei|ron|euro?|€|usd|\$))?",
    re.IGNORECASE,
)
_PLAIN = re.compile(r"(?P<whole>\d*)(?:(?P<point>[.,])(?P<fraction>\d+))?")
_GROUPED = re.compile(
    r"(?P<whole>9{1,3}(?P<group>[., ])999(?:(?P=group)999)*)(?:(?!(?P=group))(?P<point>[.,])(?P<fraction>\d+))?"
)
_LONE_GROUP = re.compile(r"9{1,3}[.,]999")
OTHER_MARK = {".": ",", ",": "."}
_UNITS = {"ron": "lei", "eur": "EUR", "euro": "EUR", "€": "EUR", "usd": "USD", "$": "USD"}
#: Where evidence conflicts, one side must outnumber the other by this much to decide the lone groups.
_CLEAR_MAJORITY = 20


class Convention(StrEnum):
    """How a column reads a lone group such as 1.234."""

    DECIMAL_POINT = "."
    DECIMAL_COMMA = ","
    GROUPING = "grouping"
    FRACTION = "fraction"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class NumberForm:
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

    def scale_under(self, convention: Convention) -> int | None:
        """None when the convention cannot say what this spelling means."""
        if self.lone_mark is None:
            return self.scale
        if convention is Convention.UNDECIDED:
            return None
        return 3 if convention in (Convention.FRACTION, self.lone_mark) else 0


def canonical_unit(unit: str | None) -> str | None:
    return unit and _UNITS.get(unit.lower(), unit.lower())


@lru_cache(maxsize=4096)
def read_form(shape: str) -> NumberForm | None:
    """The meaning of a shape (see `shapes`), or None if it is not a number."""
    number = NUMBER.fullmatch(shape)
    parts = number and (_PLAIN.fullmatch(number["body"]) or _GROUPED.fullmatch(number["body"]))
    if not number or not parts:
        return None
    digits = sum(character.isdigit() for character in number["body"])
    group = parts.groupdict().get("group")
    is_certain = number["typed"] or number["exponent"]
    is_lone = not is_certain and _LONE_GROUP.fullmatch(number["body"])
    is_phone = number["sign"] == "+" and len(parts["whole"]) > 9
    is_lettered = (number["exponent"] or "").isdigit() and not parts["point"]
    return NumberForm(
        digits=digits,
        scale=len(parts["fraction"] or "") - int(number["exponent"] or 0),
        is_negative=number["sign"] in ("-", "−"),
        proves=None if is_lone or number["typed"] else parts["point"] or OTHER_MARK.get(group or ""),
        lone_mark=parts["point"] if is_lone else None,
        is_grouped=group is not None,
        looks_like_code=parts["whole"].startswith("09") or is_phone or is_lettered,
        unit=canonical_unit(number["unit"]),
    )


def proven_convention(forms: Counter[NumberForm]) -> Convention | None:
    """What the values with only one reading say, or None when there are none."""
    point, comma = (sum(rows for form, rows in forms.items() if form.proves == mark) for mark in ".,")
    if not point and not comma:
        return None
    if point >= _CLEAR_MAJORITY * comma:
        return Convention.DECIMAL_POINT
    return Convention.DECIMAL_COMMA if comma >= _CLEAR_MAJORITY * point else Convention.UNDECIDED
