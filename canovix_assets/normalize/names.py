"""From published headers to column names, and from a config's `source` back to a header."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from pathlib import Path

GLOSSARY_FILE = Path(__file__).with_name("glossary.tsv")

# Letters that Unicode does not decompose. ş and ţ turn into º and þ when a file passes through a Western code page.
_LETTERS = str.maketrans({"ß": "ss", "ł": "l", "ø": "o", "đ": "d", "þ": "t", "º": "s", "ª": "s", "\ufffd": "?"})
_SIGNS = {"<=": "lte", "≤": "lte", ">=": "gte", "≥": "gte", "<": "lt", ">": "gt", "+": "plus", "%": "pct"}
_SIGNS |= {"‰": "per_mille", "€": "eur", "$": "usd", "£": "gbp"}
_SIGN = re.compile("|".join(map(re.escape, _SIGNS)))
_CAMEL_HUMP = re.compile(r"(?<=[a-zăâîșşțţ]{2})(?=[A-ZĂÂÎȘŞȚŢ][^\W\d_])")
_DOTTED_INITIALS = re.compile(r"\b(?:[a-z]\.)+[a-z]\b")
_CODE_WORDS = re.compile(
    r"cod|codul|coduri|codp|codpostal|code|postal|postcode|zip|zipcode|telefon|telefonul|telefoane|tel|fax|phone|telephone"
    r"|caen|cui|cif|cnp|siruta|sirsup|sirues|iban|cpv|cor|isbn|issn|ean|euid|tax_id"
)
_MEASURE_WORDS = re.compile(r"total|suma|valoare|valoarea|cheltuieli|venituri|abonati|amount|count|lei|eur|euro|pct")


def fold(text: str) -> str:
    """Lower case without accents, for matching."""
    letters = unicodedata.normalize("NFKD", text.lower().translate(_LETTERS)).lower()
    return "".join(letter for letter in letters if unicodedata.category(letter) not in ("Mn", "Cf", "Cn"))


@lru_cache(maxsize=8192)
def _words(header: str) -> str:
    """The header's words joined by `_`, with each `?` still in place."""
    text = _DOTTED_INITIALS.sub(lambda run: run[0].replace(".", ""), fold(_CAMEL_HUMP.sub(" ", header)))
    text = _SIGN.sub(lambda sign: f" {_SIGNS[sign[0]]} ", text)
    return "_".join(word for word in re.findall(r"[a-z0-9?]+", text) if word.strip("?"))


def snake_case(header: str) -> str:
    """The header in ASCII, untranslated. Empty when it has no letter, digit or sign."""
    name = _words(header).replace("?", "")
    return f"col_{name}" if name[:1].isdigit() else name


@cache
def _glossary() -> dict[str, str]:
    lines = (line.split("\t") for line in GLOSSARY_FILE.read_text("utf-8").splitlines() if "\t" in line)
    return {term: name for name, terms in lines for term in terms.split()}


def _with_lost_letters(words: str) -> re.Pattern[str]:
    """Only ă, â, î, ș and ț are ever lost. At the end of a word, `?` may also be a question mark."""
    return re.compile(re.sub(r"\?(?=_|$)", "[aist]{0,1}", words).replace("?", "[aist]"))


def _look_up(words: str) -> str | None:
    if "?" not in words:
        return _glossary().get(words)
    names = {_glossary()[term] for term in filter(_with_lost_letters(words).fullmatch, _glossary())}
    return names.pop() if len(names) == 1 else None


def _translate(header: str) -> str:
    """The glossary's name for the whole header, which may be a phrase such as `cod_*` around one of its terms."""
    words = _words(header)
    if name := _look_up(words):
        return name
    (first, _, tail), (head, _, last) = words.partition("_"), words.rpartition("_")
    for phrase, term in ((f"{first}_*", tail), (f"*_{last}", head)):
        if phrase in _glossary() and (name := _look_up(term)):
            return _glossary()[phrase].replace("*", name)
    return snake_case(header)


def column_names(headers: Sequence[str]) -> list[str]:
    """One unique name for each header. Different terms that would share an English name stay Romanian."""
    pairs = [(snake_case(header), _translate(header)) for header in headers]
    terms = Counter(name for _, name in set(pairs))
    return _numbered([(name if terms[name] == 1 else own) or f"column_{n}" for n, (own, name) in enumerate(pairs, 1)])


def _numbered(names: Sequence[str]) -> list[str]:
    taken, repeats, unique = set(names), Counter[str](), []
    for name in names:
        repeats[name] += 1
        while repeats[name] > 1 and f"{name}_{repeats[name]}" in taken:
            repeats[name] += 1
        unique.append(name if repeats[name] == 1 else f"{name}_{repeats[name]}")
        taken.add(unique[-1])
    return unique


def find_header(wanted: str, headers: Sequence[str]) -> int | None:
    """The index of the header that a config means. The closest kind of match wins, and a loose one must be alone."""
    if wanted in headers:
        return headers.index(wanted)
    if not (name := snake_case(wanted)):
        return None
    for names in _spellings(tuple(headers)):
        if name in names:
            return names.index(name)
    loose: tuple[Callable[[str, str], bool], ...] = (_same_letters, _same_term)
    for is_same in loose:
        if found := [index for index, header in enumerate(headers) if is_same(wanted, header)]:
            return found[0] if len(found) == 1 else None
    return None


@lru_cache(maxsize=16)
def _spellings(headers: tuple[str, ...]) -> tuple[list[str], list[str]]:
    return _numbered([snake_case(header) for header in headers]), column_names(headers)


def _same_letters(one: str, other: str) -> bool:
    """Alike but for lost diacritics and the spaces between words. `1-4` is still not `14`."""
    one, other = (re.sub(r"(?<!\d)_|_(?!\d)", "", _words(text)) for text in (one, other))
    if "?" not in one + other:
        return one == other
    return bool(_with_lost_letters(one).fullmatch(other) or _with_lost_letters(other).fullmatch(one))


def _same_term(one: str, other: str) -> bool:
    return _translate(one) == _translate(other)


def nearest_header(wanted: str, headers: Sequence[str]) -> str | None:
    """The published header that is most like the one wanted, to offer in a message."""
    from difflib import get_close_matches

    spellings = {spell(header): header for spell in (_translate, snake_case) for header in headers if header}
    nearest = get_close_matches(snake_case(wanted), spellings, n=1, cutoff=0)
    return spellings[nearest[0]] if nearest else None


def names_a_code(header: str) -> bool:
    """Whether the column's digits identify something, and so are text. `Cheltuieli telefon` is an amount."""
    words = snake_case(header).split("_")
    if _translate(header).endswith(("_code", "tax_id")):
        return True
    if any(map(_MEASURE_WORDS.fullmatch, words)):
        return False
    return any(map(_CODE_WORDS.fullmatch, words))
