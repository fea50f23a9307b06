"""The words that hint at what a row is. Patterns are matched by Arrow against cleaned text, in any letter case."""

import re

from canovix_assets.normalize.names import column_names, fold, snake_case

_A, _I, _S, _T = "[aăâ?]", "[iî?]", "[sșş?]", "[tțţ?]"
#: Spelled out, because Arrow takes a millisecond to compile a Unicode class, at every call.
_LETTERS = "a-zăâîșşțţáéíóöőúüű"
_TOTAL = r"(?:sub[ -]?|grand )?(?:total(?:ul|uri|e|s)?|t o t a l)"
_WHOLE = rf"(?:{_T}ar{_A}|na{_T}ional|rom{_A}nia)"
_NUMBERING = r"(?:[0-9ivx]+[.)] ?|[a-z][.)] ?)?"
_FOOTNOTE = r"[\W\d]*"
OF_WHICH = r"\W*(?:din care|d\.c\.|of which)"
#: `D.C. Construct` is a name.
STARTS_AS_PART = r"^\W*(?:din care|of which|(?-i:d\.c\.)|d\.c\. ?:)"
NAME = rf"[{_LETTERS}]{{3}}"

#: `Total`, `TOTAL GENERAL:`, `Total țară 1)`: nothing in it names a part.
ONLY_TOTAL = (
    rf"^\W*{_NUMBERING}{_TOTAL}(?:\W+(?:(?:pe |la nivel )?(?:{_WHOLE}|jude{_T}e?)|general|g e n e r a l))*"
    rf"(?:{OF_WHICH})?{_FOOTNOTE}$|^{_WHOLE}\W+total{_FOOTNOTE}$"
    rf"|^(?:(?:la )?nivel|medi[ae](?: pe)?) {_WHOLE}{_A}?{_FOOTNOTE}$"
)
STARTS_AS_TOTAL = rf"^\W*{_NUMBERING}{_TOTAL}(?:[^{_LETTERS}]|$)"
#: `Total județul Alba`, `Alba - total`: a total if the arithmetic agrees.
TOTAL = rf"{STARTS_AS_TOTAL}|[^{_LETTERS}]total(?:{OF_WHICH})?{_FOOTNOTE}$"
#: Names for everything, which in another table may be one country among many.
WHOLE = rf"^(?:{_WHOLE}|ambele sexe){_FOOTNOTE}$"
#: No firm is called this, so it is a total's label even beside a code.
NAMED_SUM = rf"{_TOTAL}\W+(?:venit|cheltuiel|active|datorii|capital|buget|titlu|jude{_T})"
SUBTOTAL = r"^\W*sub[ -]?total"
#: `Impozite, din care:`, whose parts follow.
ANNOUNCES = rf"{OF_WHICH}\W*$"
SECTOR = r"^(?:bucure\Sti\W+)?sector(?:ul)? ?[1-6]$"
BUCHAREST = rf"bucure{_S}ti"
SUBCHAPTER = r"^\w+\.\w"
#: A name that often stands for other rows together.
GROUP = (
    rf"^(?:jude{_T}(?:ul)?|jud\.|(?:macro)?regiunea) |^(?:nord|sud)\W+(?:est|vest|muntenia)"
    rf"|^(?:centru|vest|sum{_A}?)$|^(?:toate|to{_T}i|all)(?: |$)|^(?:trim|sem)(?:estrul?|\.)? ?[iv1-4]+\b"
    rf"|^(?:{_I}nsumat|cumulat|összesen)|total[ăe]|\b(?:rd|r{_A}nd)\W*\d+ ?\+"
)
#: Whatever matches one of the above matches this, so that most tables are searched only once.
CLUE = rf"total|t o t a l|din care|d\.c\.|of which|sector|ambele|^(?:la )?nivel|^medi|^{_WHOLE}|{GROUP}"
#: A row worked out from the others that is not their sum.
STATISTIC = (
    rf"^(?:medi[ae](?: (?:pe )?(?:{_WHOLE}{_A}?|general{_A}|anual{_A}))?|average|m(?:in|ax)im(?:um|{_A})?"
    rf"|%|procente?|ponderea?|diferen{_T}{_A})(?: (?:din|{_I}n) total)?{_FOOTNOTE}$"
)
FIRM = r"\b(?:s\.? ?r\.? ?l|s\.?a|p\.?f\.?a|s\.?n\.?c|i\.?f\.?n|ltd|limited|gmbh|inc|llc|plc)\b"

_FEW_WORDS = rf"(?:[^{_LETTERS}][^:]{{0,14}})?"
_SOURCE = rf"(?:surs{_A}|surse|not{_A}|sources?)"
_REMARK = rf"(?:notes?|footnotes?|legend{_A}|observa{_T}i[ei]|preciz{_A}ri|men{_T}iun[ei]|n\.?b|obs)"
#: How a footnote starts.
NOTE = (
    rf"^(?:\W*(?:{_SOURCE}|{_REMARK}){_FEW_WORDS}:|\W*(?:{_SOURCE}{_FOOTNOTE}|{_REMARK}{_FEW_WORDS})$"
    # Without a colon, `Sursa INS` is a note and `Sursa externă` is a record.
    rf"|(?:sursa|not[aă]|source) (?:date|informa|explic|metod|(?-i:[^{_LETTERS}]))"
    rf"|[*¹²³]|\(\*|\\\d|\d\d?\) ?[{_LETTERS}]|\d(?: [{_LETTERS}]+){{3}}.*\.$"
    r"|date(?:le)? (?:provizorii|semidefinitive|revizuite|estimate|operative|sunt|au|nu)\b"
    rf"|data (?:gener|actualiz|raport|extrag|tip{_A}r)|curs(?:ul)? (?:valutar|euro?|bnr|de schimb)"
    r"|(?:actualizat|generat|ultima actualizare)\b|©|\(?\d+ rows? (?:selected|affected))"
)
#: Who signs a table, or a row in a table of salaries.
POST = (
    rf"^(?:director|{_S}ef|contabil|primar|pre{_S}edinte|secretar|ministru|manager|ordonator|conduc{_A}tor|inspector"
    r"|consilier|responsabil)"
)
SIGNATURE = rf"^(?:{_I}ntocmit|elaborat|verificat|avizat|aprobat|vizat|redactat|semn{_A}tur|data:)|{POST}"
ROW_COUNT = rf"^(?:nr|num{_A}r|total)\b.*(?:{_I}nregistr|r{_A}nduri|linii|pozi{_T}ii)|^(?:row|record)s?(?: count|:|$)"
SECTION = (
    rf":\W*\d?$|^(?:jude{_T}(?:ul)?|regiunea|macroregiunea|capitol(?:ul)?|sec{_T}iunea|titlul|[ivx]+\.) |^{OF_WHICH}"
)
CAPITALS = rf"(?-i)^[^{_LETTERS}]+$"
LOWER_CASE = rf"(?-i)^[{_LETTERS}]"
KEY = r"^\S*\d\S*$"
#: An amount that will not parse, as accountants and statisticians mark one. `(1,000)` is a unit.
MARKED_AMOUNT = r"^[(<>~]?[-+]?[\d., ]*(?:[2-9]|\d[\d., ]*1|[.,]00?\b)[\d., ]*[)*]*$"
UNIT = r"^\(.*\)$|^-.+-$|^(?:(?:mii|mil|mld)\.? )?(?:lei|ron|euro?|usd|%|ha|tone|kg|km|mp|nr\.?|num[aă]r|persoane)$"
PAGE_NUMBER = r"^\W*(?:pag(?:ina|e)?\.? ?\d+.{0,10}|continuare|continued)\W*$"
#: A line left to be filled in by hand.
PROMPT = r"_{4}|\.{6}|…{2}|:$|[☐□]"
#: The name of a sheet that tells of the others.
ABOUT = r"cuprins|contents|index|metadat|legend|^not[ae]|instructiuni|metodolog|coperta|cover|read ?me|descriere|^info"


def without_total(label: str) -> str:
    """What a subtotal's label says besides that it is one: `Total județul Alba` gives `județul Alba`."""
    if re.search(ONLY_TOTAL, label, re.IGNORECASE):
        return ""
    return re.sub(rf"\(?\b{_TOTAL}\b\)?|{OF_WHICH}\W*$", "", label, flags=re.IGNORECASE).strip(" ,:-–")


def is_about_others(sheet_name: str) -> bool:
    return bool(re.search(ABOUT, fold(sheet_name)))


def is_header_word(text: str) -> bool:
    """Whether the glossary knows it as the name of a column."""
    return bool(snake_case(text)) and column_names([text])[0] != snake_case(text)
