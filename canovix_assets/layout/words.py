"""The words that hint at what a row is. Only a sheet's few odd rows are matched."""

import re
from collections.abc import Sequence
from functools import lru_cache

from canovix_assets.normalize.date_forms import MONTH_NUMBERS
from canovix_assets.normalize.names import fold, is_column_name, is_english_name
from canovix_assets.normalize.printed_units import CURRENCY, UNIT


def _pattern(expression: str) -> re.Pattern[str]:
    return re.compile(expression, re.IGNORECASE)


#: A letter with or without its diacritic, which may also have been lost.
_A, _I, _S, _T = "[aăâ?]", "[iî?]", "[sșş?]", "[tțţ?]"
_LETTER = r"[^\W\d_]"
_FEW_WORDS = r"(?:[\W\d_][^:]{0,14})?"
_SOURCE = rf"(?:surs{_A}|surse|not{_A}|sources?|forr[aá]s|источник)"
_REMARK = rf"(?:notes?|footnotes?|legend{_A}|observa{_T}i[ei]|preciz{_A}ri|men{_T}iun[ei]|n\.?b|obs"
_REMARK += "|megjegyz[eé]s|примечани[ея])"

_EXCHANGE_RATE = r"curs(?:ul)? (?:valutar|euro?|bnr|de schimb)|1 ?(?:euro?|usd|€) ?="

#: How a footnote starts.
NOTE = _pattern(
    rf"^(?:\W*(?:{_SOURCE}|{_REMARK}){_FEW_WORDS}:|\W*(?:{_SOURCE}[\W\d]*|{_REMARK}{_FEW_WORDS})$"
    # Without a colon, `Sursa INS` is a note and `Sursa externă` is a record.
    r"|(?:sursa|not[aă]|source) (?:date|informa|explic|metod|(?-i:[^a-zăâîșşțţ]))"
    # A footnote's mark, or the key to a mark in the table: `1) Inclusiv`, `p : date provizorii`.
    rf"|[*¹²³⁴-⁹⁽]|\(\*|\\\d|\(?\d\d?\) ?{_LETTER}|\d(?: {_LETTER}+){{3}}.*\.$|(?-i:[a-z]|\.+|[:–-]) ?[:=] {_LETTER}"
    rf"|(?-i:[a-z] [-–] [a-z])|[a-z] ?= {_LETTER}|\([cepru]\) {_LETTER}"
    rf"|[-–:.…x]+ (?:nu (?:este|e) cazul|lips{_A} date|date (?:in|ne)disponibile|nu (?:sunt|exist{_A}) date)"
    r"|date(?:le)? (?:provizorii|semidefinitive|revizuite|estimate|operative|sunt|au|nu)\b"
    rf"|data (?:gener|actualiz|raport|extrag|tip{_A}r)|{_EXCHANGE_RATE}"
    r"|(?:actualizat|generat|ultima actualizare|last (?:modified|updated))\b|©|\(?\d+ rows? (?:selected|affected))"
)
EXCHANGE_RATE = _pattern(rf"^(?:{_EXCHANGE_RATE})")
#: Of the ways in which a footnote starts, those in which no record's label does.
ONLY_A_NOTE = _pattern(rf"[:=©]|^\W*(?:{_SOURCE}|{_REMARK})?[\W\d]*$|^(?:data|actualizat|generat|ultima|last)\b")
#: The number of an item in a list, which is also how footnotes are numbered.
ITEM_NUMBER = _pattern(r"^\(?(\d\d?)\)")
TELEPHONE = _pattern(r"(?<![\d.,])0\d{2,3}[ ./-]?\d{3}[ ./-]?\d{3,4}$")
#: The header of a column whose rows each measure something else.
INDICATORS = _pattern(r"indicator|specifica|ipotez")
_POST = (
    rf"director|{_S}ef|contabil|primar|pre{_S}edinte|secretar|ministru|manager|ordonator|conduc{_A}tor|inspector"
    r"|consilier|responsabil|директор|руководитель|главный бухгалтер|примар|igazgat[oó]|polg[aá]rmester"
)
#: Who signs a table, or a row in a table of salaries.
POST = _pattern(rf"^(?:{_POST})")
SIGNATURE = _pattern(
    rf"^(?:{_I}ntocmit|elaborat|verificat|avizat|aprobat|vizat|redactat|semn{_A}tur|data:|executor:|исполнитель|{_POST})"
)
#: A signature's verb with a thing after it, where a signature has a name: `Elaborat studiu`.
WORK_DONE = _pattern(rf"^(?:{_I}ntocmit|elaborat|redactat) (?!de\b|la\b)(?-i:[a-zăâîșşțţ])[^:]*$")
#: The count of a council's vote, which follows the signatures under its decision.
VOTES = _pattern(rf"^(?:(?:nr\.?|num{_A}r|total) )*(?:de )?(?:voturi|consilieri|ab{_T}ineri)\b")
ROW_COUNT = _pattern(
    rf"^(?:nr|num{_A}r|total)\b.*(?:{_I}nregistr|r{_A}nduri|linii|pozi{_T}ii)|^(?:row|record)s?(?: count|:|$)"
)
SECTION = _pattern(
    rf":\W*\d?$|^(?:jude{_T}(?:ul)?|regiunea|macroregiunea|capitol(?:ul)?|sec{_T}iunea|titlul|[ivx]+\.) "
    rf"|^\W*(?:din care|d\.c\.|of which)|^(?:dup{_A}|{_I}n func{_T}ie de) |^pe (?:sexe|medii|grupe|categorii)\b"
)
#: The end of a sentence, and not of `S.R.L.` or `etc.`
FULL_STOP = _pattern(r"(?-i:[a-zăâîșşțţ]{4}|\d)\)?\.$")
_LINK = rf"(?:{_S}i|sau|de|din|al|ale|cu|{_I}n|la|pentru|prin|and|of)"
#: A label that cannot end or start where its line does: `Boli ale`, `și parazitare`.
BREAKS_OFF = _pattern(rf"\w {_LINK}$")
CARRIES_ON = _pattern(rf"^(?:{_S}i|sau|and) ")
LIST_ITEM = _pattern(r"^[a-z]{1,3}[.)] ")
_PAGE = r"pag(?:ina|e)?\.? ?\d+(?: ?(?:din|of|/) ?\d+)?|continuare|continued"
PAGE_NUMBER = _pattern(rf"^\W*(?:{_PAGE})\W*$")
LINK = _pattern(r"^(?:https?://|www\.)\S+$")
LEGEND = _pattern(rf"^\W*(?:legend{_A}?|abrevieri|prescurt{_A}ri|semne conven{_T}ionale|note|not{_A})\W*$")
ABBREVIATION = re.compile(r"^[A-ZĂÂÎȘŞȚŢ.]{1,6}$")
PAGE_MARK = _pattern(rf"[\s(-]*\b(?:{_PAGE})\W*$")
#: A whole row that closes a table. A post needs its comma, and a telephone a prefix or more digits than its bill has.
CLOSING_LINE = _pattern(
    rf"^(?:{_EXCHANGE_RATE}|(?:{_I}ntocmit|elaborat|redactat|persoan{_A} de contact)\b"
    r"|(?:date de )?contact\b(?::| (?-i:[A-ZĂÂÎȘŞȚŢ][a-zăâîșşțţ]+ [A-ZĂÂÎȘŞȚŢ]))|e-?mail\W+\S+@"
    r"|sursa\b.*(?::|(?-i:[A-Z]{3})).* (?:19|20)\d\d$"
    rf"|(?:{_POST})[\w .-]{{0,30}}[,:](?: (?-i:[A-ZĂÂÎȘŞȚŢ])|$)"
    r"|tel(?:efon)?\W*(?:0\d[\d ./()-]{6,}|(?:40|373)[\d ./-]{9,}|\d{9})$|data\W*\d+[-./]\d+[-./]\d+$)"
    r"|\bpag(?:ina|e)?\.? ?\d+ ?(?:din|of|/) ?\d+$"
)
#: A whole row of a letterhead: `Ministerul Muncii | Anexa nr. 3`, `Cod fiscal | 4562346`.
LETTERHEAD = _pattern(
    rf"(?-i:Anex[aă]|ANEX[AĂ])(?: nr)?\W*\d+\w?$|^(?:c\.?u\.?i|c\.?i\.?f|cod fiscal)\W*(?:ro ?)?\d{{4,}}$"
    rf"|^(?:anex{_A}\b.* )?la (?:h\.?c\.?[lj]|hot{_A}r{_A}rea)|\bnr\W*\d+ ?(?:/|din) ?\d+[-./]\d+[-./]\d+$"
)
#: How the signatures start that stand above a table.
APPROVAL = _pattern(rf"^(?:aprobat?|se aprob{_A}|avizat|vizat|de acord)\W*$")
#: The label of a letterhead's line that has a number for its value: `Anul | 2023`.
LETTERHEAD_KEY = _pattern(
    rf"^(?:an(?:ul)?|luna|trimestrul?|semestrul?|perioada|data|exerci{_T}iul|c\.?u\.?i|c\.?i\.?f|cod (?:fiscal|siruta)"
    rf"|tel(?:efon)?|fax|(?:nr\.?|num{_A}r) (?:de )?{_I}nreg\w*)"
    r"(?: (?:de )?(?:raport|referin|financiar|bugetar)\w*)?\W*$"
)
#: An amount that will not parse, as accountants and statisticians mark one. `(1,000)` is a unit.
MARKED_AMOUNT = _pattern(r"^[(<>~]?=?[-+]?[\d., ]*(?:[2-9]|\d[\d., ]*1|[.,]00?\b)[\d., ]*[)*]*$")
#: An amount with a flag of its quality, as `61.1E`, or a code of several numbers, as `5148.05.01`.
NEARLY_A_NUMBER = _pattern(r"^-?\d[\d ]*[.,][\d.,]+ ?[a-z*]{1,2}$|^\d+(?:\.\d+){2,}$")
#: What a record may have where the others have a number: a code, or a word for a missing value.
IN_PLACE_OF_A_NUMBER = _pattern(
    rf"^(?:\d+ ?[a-z]|\d+ bis|[a-z]{{1,2}} ?\d{{2,}}|f\.?n\.?|lips{_A}|secret|confiden{_T}ial|{_I}n curs|f{_A}r{_A}"
    r"|ne(?:declarat|cunoscut|specificat|precizat|raportat)\w?|nu (?:a|au|e|este|se|sunt) .*|missing|unknown)$"
)
#: A line left to be filled in by hand.
PROMPT = _pattern(r"_{4}|\.{6}|…{2}|:$|[☐□]")
#: The headers of a budget's columns of codes.
BUDGET_CODE = _pattern(r"^\W*(?:(?:sub)?capitol|paragraf|titlu|articol|alineat|simbol)(?:ul)?\W*$")

#: Headings in the other languages that headers come again in. The glossary has the English ones.
_FOREIGN_HEADING = _pattern(
    r"^(?:megnevez[eé]s|n[eé]v|c[ií]m|telep[uü]l[eé]s|helys[eé]g|megye|k[oó]d|sorsz[aá]m|[oö]sszeg|d[aá]tum|city|no\.?"
    r"|[^a-z]*[\u0400-\u04ff][^a-z]*)$"
)

#: A cell of a header's row of units, known or not.
UNIT_CELL = _pattern(rf"^\(.*\)$|^-.+-$|^(?:{UNIT}|nr\.?|num{_A}r)$")
#: A unit that says no more than that things are counted, and so is given to no column.
COUNT_UNIT = _pattern(rf"^[-–(\s]*(num{_A}r|nr\.?|number|(?:cifre|date|valori) absolute)[-–)\s]*$")
#: The label of a block of counts: `Numărul salariaților`.
COUNT_LABEL = _pattern(rf"^(?:num{_A}r(?:ul)?|nr\.?) \w")
#: The units that a count may be in.
HEADS = _pattern(r"^(?:persoane|persons|locuitori|capete|buc\w*)$")
#: The end of a label of rates: `la 1000 de locuitori`.
PER_THOUSAND = _pattern(r"\b(la 10{0,2}[ .]?000 (?:de )?[^\W\d_]+(?: [^\W\d_]+)?)\W*$")
#: The label of a block that gives the rows above it again, as percentages.
AS_SHARES = _pattern(rf"^\W*(?:(?:{_I}n )?(?:%|procente)|structura \(?%\)?)(?:\W*$| (?:din|fa{_T}{_A} de) )")
MONEY = _pattern(rf"\b(?:{CURRENCY})\b")
RATE = _pattern(rf"[%‰]|\b(?:procent|pondere|rat{_A}\b|grad|indice|percent|rate\b|share\b|dinamic|curs)")
MEASURE = _pattern(
    rf"\b(?:sum[aăe]|valoare|suprafa{_T}|produc{_T}i|cantitate|cuantum|pre{_T}|amount|value)|{RATE.pattern}"
)
COUNT = _pattern(
    rf"\b(?:nr|num{_A}r(?:ul)?|cantitate|posturi|number|cod|r{_A}nd|rd|durat{_A})\b"
    rf"|\((?:luni|zile|ani|ore)\)|^(?:beneficiari|salaria{_T}i|angaja{_T}i|persoane|elevi)$"
)

#: A cell that is a year, a month or a day.
PERIOD = _pattern(rf"^(?:(?:19|20)\d\d|(?:{'|'.join(MONTH_NUMBERS)})\.?(?: \d{{4}})?|\d+[-./]\d\d?[-./]\d+)$")
TOTAL = _pattern(r"^\W*(?:sub|grand )?total")
_ABOUT = _pattern(
    r"cuprins|contents|index|metadat|legend|^not[ae]|instructiuni|metodolog|coperta|cover|read ?me|descriere|^info"
)
_CODE = re.compile(r"\S*\d\S*")


def starts_as_total(label: str) -> bool:
    return bool(TOTAL.search(label))


def is_about_others(sheet_name: str) -> bool:
    """Whether a sheet is named as a cover, a list of contents or notes are."""
    return bool(_ABOUT.search(fold(sheet_name)))


def code_shape(text: str) -> str | None:
    """How a code starts, as `a9` for `k11` and `9.` for `5000.01`. None for a text that is no code."""
    if not _CODE.fullmatch(text):
        return None
    return re.sub(r"\d+", "9", re.sub(rf"{_LETTER}+", "a", text))[:2]


def code_stem(text: str) -> str | None:
    """The letters of a code that is letters and then a number, as `i` for `I13`."""
    found = re.fullmatch(r"([a-z]{1,3})\d{1,3}", text.lower())
    return found[1] if found else None


@lru_cache(maxsize=4096)
def is_header_word(text: str) -> bool:
    """Whether the glossary knows the text as the name of a column."""
    return len(text) < 60 and is_column_name(text)


def is_plain_heading(text: str) -> bool:
    """Whether a text among numbers is a capitalised word or two, and no remark on a missing value."""
    return text[:1].isupper() and text.replace(" ", "").isalpha() and not IN_PLACE_OF_A_NUMBER.search(text)


def foreign_share(texts: Sequence[str]) -> float:
    """The share of a row's first cells that are in Cyrillic, or are names of columns in English or Hungarian."""
    filled = [text for text in texts if text][:12]
    foreign = (is_english_name(text) or bool(_FOREIGN_HEADING.search(text)) for text in filled)
    return sum(foreign) / max(len(filled), 1)


def header_word_share(texts: Sequence[str]) -> float:
    """The share of a row's first cells that are names of columns."""
    filled = [text for text in texts if text][:12]
    return sum(map(is_header_word, filled)) / max(len(filled), 1)
