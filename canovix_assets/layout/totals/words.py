"""The words that mark a total or a part. Patterns are matched by Arrow against cleaned text, in any letter case."""

import re

_A, _I, _S, _T = "[aăâ?]", "[iî?]", "[sșş?]", "[tțţ?]"
#: Spelled out, because Arrow takes a millisecond to compile a Unicode class, at every call.
_LETTERS = "a-zăâîșşțţáéíóöőúüű"
_TOTAL = r"(?:sub[ -]?|grand )?(?:total(?:ul|uri|e|s)?|t o t a l|итого|всего|(?:mind)?összesen)"
_COUNTRY = rf"(?:{_T}ar{_A}|na{_T}ional|rom{_A}nia)"
_NUMBERING = r"(?:[0-9ivx]+[.)] ?|[a-z][.)] ?)?"
_FOOTNOTE = r"[\W\d]*"
#: A label may come again in other languages: `Total / Всего / Total`.
_TRANSLATIONS = r"(?:\W+(?:всего|итого|total|összesen))*"
_OF_WHICH = (
    rf"(?:din care|dintre care|din ace{_S}tia|din acestea|din ei|(?-i:d\.c\.)|d\.c\. ?:"
    r"|of which|out of which|в том числе|из них|ebből)"
)

NAME = rf"[{_LETTERS}]{{3}}"
LOWER_CASE = rf"(?-i)^[{_LETTERS}]"
CAPITALS = rf"(?-i)^[^{_LETTERS}]+$"
#: Dots that lead into a label set it in, as spaces do.
LEADING_DOTS = r"^(?:\.\.|…)"

#: `din care: femei`. `D.C. Construct` is a name.
STARTS_AS_PART = rf"^\W*{_OF_WHICH}"
#: `Impozite, din care:`, whose parts follow.
ANNOUNCES_PARTS = rf"{_OF_WHICH}\W*$"

#: `Total`, `TOTAL GENERAL:`, `Total țară 1)`: nothing in it names a part.
ONLY_TOTAL = (
    rf"^\W*{_NUMBERING}{_TOTAL}(?:\W+(?:(?:pe |la nivel )?(?:{_COUNTRY}|jude{_T}e?)|general|g e n e r a l))*"
    rf"{_TRANSLATIONS}(?:\W*{_OF_WHICH})?{_FOOTNOTE}$|^{_COUNTRY}\W+total{_FOOTNOTE}$"
    rf"|^(?:(?:la )?nivel|medi[ae](?: pe)?) {_COUNTRY}{_A}?{_FOOTNOTE}$"
)
#: `Total județul Alba`, `Alba - total`: a total if the arithmetic agrees.
TOTAL = rf"^\W*{_NUMBERING}{_TOTAL}(?:[^{_LETTERS}]|$)|[^{_LETTERS}]{_TOTAL}(?:\W*{_OF_WHICH})?{_FOOTNOTE}$"
SUBTOTAL = r"^\W*sub[ -]?total"
#: No firm is called this, so it is a total's label even beside a code.
NAMED_SUM = rf"{_TOTAL}\W+(?:venit|cheltuiel|active|datorii|capital|buget|titlu|jude{_T})"
FIRM = r"\b(?:s\.? ?r\.? ?l|s\.?a|p\.?f\.?a|s\.?n\.?c|i\.?f\.?n|ltd|limited|gmbh|inc|llc|plc)\b"
#: Names for everything, which in another table may be one category, or one country, among many.
ALL_OF_THEM = rf"^(?:ambele sexe|both sexes){_FOOTNOTE}$|^(?:toate|to{_T}i|all)(?: |$)"
EVERYTHING = rf"^{_COUNTRY}{_FOOTNOTE}$|{ALL_OF_THEM}"
#: Names that often stand for other rows together, the widest first.
SUMMARY_LABELS = (
    r"^macroregiunea ",
    r"^regiunea |^(?:nord|sud)\W+(?:est|vest|muntenia)|^(?:centru|vest)$|^sem(?:estrul?|\.)? ?[i12]+\b",
    rf"^(?:jude{_T}(?:ul)?|jud\.|raionul) |^sum{_A}?$|^trim(?:estrul?|\.)? ?[iv1-4]+\b"
    rf"|^(?:{_I}nsumat|cumulat)|total[ăe]|\b(?:rd|r{_A}nd)\W*\d+ ?\+|\(\d+(?: ?\+ ?\d+)+\)",
)
SECTOR = r"^(?:bucure\Sti\W+)?sector(?:ul)? ?[1-6]$"
BUCHAREST = rf"bucure{_S}ti"
#: One side of an account, which equals the other side without restating it.
ONE_SIDE = rf"venit|{_I}ncas|\bactiv|resurs|debit|intr{_A}ri|revenue|receipts|assets|income"

#: A row that gives other rows as percentages.
SHARE = (
    rf"^\W*(?:(?:{_I}n )?(?:%|procente?|percent(?:age)?)|ponderea?(?: ?\(%\))?)"
    rf"(?: (?:din|{_I}n|fa{_T}{_A} de|of) .*)?{_FOOTNOTE}$"
)
#: A row worked out from the others that is not their sum. `Medie` may also be a size between `Mică` and `Mare`.
STATISTIC = (
    rf"^(?:medi[ae](?: (?:pe )?(?:{_COUNTRY}{_A}?|general{_A}|anual{_A}))?|average|m(?:in|ax)im(?:um|{_A})?"
    rf"|diferen{_T}{_A}){_FOOTNOTE}$"
)

#: Whatever matches a pattern above, `ONE_SIDE` apart, matches this. Most tables are then searched only once.
CLUE = "|".join(
    [
        rf"total|t o t a l|итого|всего|összesen|{_OF_WHICH}",
        r"sector|^(?:la )?nivel|^medi|^average|^m(?:in|ax)im|^diferen",
        rf"^\W*(?:{_I}n )?(?:%|procent|percent|ponder)",
        EVERYTHING,
        *SUMMARY_LABELS,
    ]
)


def without_total(label: str) -> str:
    """What a subtotal's label says besides that it is one: `Total județul Alba` gives `județul Alba`."""
    if re.search(ONLY_TOTAL, label, re.IGNORECASE):
        return ""
    return re.sub(rf"\(?\b{_TOTAL}\b\)?|\W*{ANNOUNCES_PARTS}", "", label, flags=re.IGNORECASE).strip(" ,:-–")
