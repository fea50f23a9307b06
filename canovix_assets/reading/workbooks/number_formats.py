"""What a cell's number format says about its value: that it is a date, a percentage, in thousands, a code.

Libraries that apply a format round the value to the digits shown. Canovix keeps full precision, so it needs the
format's meaning and not its rendering. The notation is that of ECMA-376, part 1, 18.8.31.
"""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

from canovix_assets.normalize.number_forms import UNIT, canonical_unit

#: The built-in formats that change a value's meaning. Those for money depend on the reader's locale, and name no unit.
BUILT_IN = {
    **dict.fromkeys((2, 4, 7, 8, 39, 40, 43, 44), "0.00"),
    **dict.fromkeys((*range(14, 23), *range(27, 37), 45, 47, *range(50, 59)), "yyyy-mm-dd"),
    9: "0%",
    10: "0.00%",
    46: "[h]:mm:ss",
}
_TOKEN = re.compile(r'"(?P<quoted>[^"]*)"?|\\(?P<escaped>.)|[_*].|\[(?P<bracket>[^\]]*)\]|general|e[-+]|.', re.I | re.S)
_DIGIT_PLACES = ("0", "#", "?")
#: A format with more decimals than this shows precision, not the last zeros of a code.
_MOST_PADDED_DECIMALS = 4


class Kind(IntEnum):
    NUMBER = 0
    #: A date, a time of day or both.
    DATE = 1
    DURATION = 2


@dataclass(frozen=True)
class NumberFormat:
    kind: Kind = Kind.NUMBER
    #: The sheet shows the value times ten to this power: 2 for a percentage, -3 for thousands.
    exponent: int = 0
    #: Whether it puts a minus before a positive number, as some statements do for payments.
    is_negated: bool = False
    #: What is written after the number: its unit, or the words that name its scale.
    suffix: str = ""
    #: How many decimals are always shown.
    decimals: int = 0
    #: For a code such as `07.02`, how many digits are always shown before the decimals.
    whole_digits: int = 0
    #: For a code such as `00\.00\.00`, its pieces in order: a count of digits, or the text between them.
    mask: tuple[int | str, ...] = ()


@lru_cache(maxsize=1024)
def read_number_format(code: str) -> NumberFormat:
    """The meaning of a format's first section, which is the one for positive numbers."""
    symbols, pieces, brackets = _first_section(code)
    if any(re.fullmatch("h+|m+|s+", bracket, re.I) for bracket in brackets):
        return NumberFormat(Kind.DURATION)
    words = "".join(piece for piece in pieces if piece not in (*_DIGIT_PLACES, ".", ","))
    unit = _unit_in(words)
    # Some writers leave `lei` or `USD` unquoted, and their letters are no day or second.
    if re.search("[dmyhs]", UNIT.sub("", symbols), re.I):
        return NumberFormat(Kind.DATE)
    if mask := _mask(symbols, pieces):
        return NumberFormat(mask=mask)
    scaling_commas = re.search(r"[0#?](,+)(?![0#?,])", symbols)
    # A format that picks its scale by the value's size shows each amount with its own K or M, so the value stands.
    has_condition = any(bracket.startswith(("<", ">", "=")) for bracket in brackets)
    thousands = len(scaling_commas[1]) if scaling_commas and not has_condition else 0
    suffix = {None: "", "%": "%"}.get(unit, f" {unit}")
    if thousands and any(map(str.isalpha, UNIT.sub("", words))):
        suffix = f" {words.strip()}"
    zeros = re.search(r"\.(0+)", symbols)
    decimals = len(zeros[1]) if zeros and len(zeros[1]) <= _MOST_PADDED_DECIMALS and "e" not in symbols.lower() else 0
    whole_digits = symbols.index(".") if decimals and not words and re.fullmatch(r"00+\.0+", symbols) else 0
    exponent = 2 * symbols.count("%") - 3 * thousands
    is_negated = not has_condition and bool(re.match(r"-[#0]", "".join(pieces)))
    return NumberFormat(
        exponent=exponent, is_negated=is_negated, suffix=suffix, decimals=decimals, whole_digits=whole_digits
    )


def _first_section(code: str) -> tuple[str, list[str], list[str]]:
    """The section's own symbols; each piece that it prints, symbol or literal; and what stands in its brackets."""
    symbols, pieces, brackets = "", [], []
    for token in _TOKEN.finditer(code):
        if token[0] == ";":
            break
        if token["bracket"] is not None:
            brackets.append(token["bracket"])
            if currency := re.match(r"\$([^-]+)", token["bracket"]):
                pieces.append(f" {currency[1]} ")
        elif literal := token["quoted"] or token["escaped"]:
            pieces.append(literal)
        elif len(token[0]) == 1 or token[0].lower() in ("e+", "e-"):
            symbols += token[0]
            pieces.append(token[0])
    return symbols, pieces, brackets


def _unit_in(words: str) -> str | None:
    found = UNIT.fullmatch(words.strip(" ()+-\xa0"))
    return canonical_unit(found[0]) if found else None


def _mask(symbols: str, pieces: list[str]) -> tuple[int | str, ...]:
    """The pieces of a format that spells a code, such as `000000` or `00\\.00\\.00`. Empty for one of amounts."""
    has_decimal_point = symbols.count(".") == 1
    if has_decimal_point or re.search("[,%?eE]", symbols) or not re.match("[^#]*0[^#]*[0#]", symbols):
        return ()
    spelled = "".join("0" if piece in _DIGIT_PLACES else piece for piece in pieces).strip()
    is_grouped_amount = re.fullmatch(r"0{1,3}([ .,]000)+", spelled)
    if is_grouped_amount or UNIT.search(spelled):
        return ()
    return tuple(len(part) if part.startswith("0") else part for part in re.findall("0+|[^0]+", spelled))
