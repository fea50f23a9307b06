"""Letters that an encoding destroyed: `CARA?-SEVERIN`, `BraÈ™ov`."""

from collections.abc import Iterator

from canovix_assets.findings.column import Column
from canovix_assets.findings.pattern import ErrorType, Pattern, of_values

_REPLACED = r"\x{FFFD}"
# UTF-8 read as a Western or Central European code page: a lead byte, then what a continuation byte shows as.
_GARBLED = r"[ÃÄÅÈ][\x{A1}-\x{BF}ƒ‚™›šŸžŽ˜€]|â€|Ă[®˘Ž]|Č[™›]|Ĺ[źžŁ˘]|ï¿½"
_SUSPECT = rf"\?|{_REPLACED}|{_GARBLED}"
_INSIDE_A_WORD = r"\pL\?+-?\pL|(^|[ (-])\?\pL{2}"
_BESIDE_A_LETTER = r"\pL\?|\?\pL"
_WEB_ADDRESS = r"(?i)://|www\.|\?\w+="


def find(column: Column) -> Iterator[Pattern]:
    if not column.mentions(_SUSPECT):
        return
    suspects = column.matching(_SUSPECT)
    garbled = column.matching(f"{_REPLACED}|{_GARBLED}", suspects)
    yield of_values(column, ErrorType.FORMAT, "Letters were garbled by a wrong text encoding.", garbled)
    suspects &= ~column.matching(_WEB_ADDRESS, suspects)
    lost, endings = column.matching(_INSIDE_A_WORD, suspects), column.matching(_BESIDE_A_LETTER, suspects)
    # At the end of a word it may be a question mark, unless the column has clearly lost letters elsewhere.
    if lost.any() and endings.sum() <= 4 * lost.sum():
        lost |= endings
    yield of_values(column, ErrorType.FORMAT, 'Letters have become "?".', lost)
