"""From published headers to column names, and from a config's `source` back to a header."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cache, lru_cache
from pathlib import Path

from canovix_assets.normalize.printed_units import unit_of_line, without_unit

#: PostgreSQL cuts names at 63 characters, and `_99` may still be added to tell two apart.
LONGEST_NAME = 60
#: Fewer shared words are as likely to be part of each name: `Cod județ`, `Cod poștal`.
_HEADING_WORDS = 3
#: More words than this in front of a header are a title, and no heading that would make it another column.
_TITLE_WORDS = 8
#: Terms whose English name is right only for a column of words. Over numbers, `UM` is a mobile ballot box.
_ONLY_OF_WORDS = {"um"}

GLOSSARY_FILE = Path(__file__).with_name("glossary.tsv")

# Letters that Unicode does not decompose. ş and ţ turn into º and þ when a file passes through a Western code page.
_LETTERS = str.maketrans({"ß": "ss", "ł": "l", "ø": "o", "đ": "d", "þ": "t", "º": "s", "ª": "s", "\ufffd": "?"})
_SIGNS = {"<=": "lte", "≤": "lte", ">=": "gte", "≥": "gte", "<": "lt", ">": "gt", "+": "plus", "%": "pct"}
_SIGNS |= {"‰": "per_mille", "€": "eur", "$": "usd", "£": "gbp"}
_SIGN = re.compile("|".join(map(re.escape, _SIGNS)))
_CAMEL_HUMP = re.compile(r"(?<=[a-zăâîșşțţ]{2})(?=[A-ZĂÂÎȘŞȚŢ][^\W\d_])")
_DOTTED_INITIALS = re.compile(r"\b(?:[a-z]\.)+[a-z]\b")
_SPACED_LETTERS = re.compile(r"(?<!\S)(?:[^\W\d_] ){3,}[^\W\d_](?!\S)")
#: The 1 of `20141)` and `Total 1)`.
_FOOTNOTE_NUMBER = re.compile(r"(?:(?<=\d{4})|(?<![\d(]))\d\)")
#: `2014¹⁾` and `2000 \1`, but not the square of `km²`.
_FOOTNOTE_MARK = re.compile(r"(?<!\bm)(?<!\b[kc]m)⁽?[⁰¹²³⁴-⁹]+[⁾)]?|\s\\\d+\b")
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


def is_column_name(text: str) -> bool:
    """Whether the glossary knows the text as the name of a column."""
    return _translate(text) != snake_case(text)


def is_known_name(text: str) -> bool:
    """Whether the text is one of the glossary's names for a column, in Romanian or in English."""
    return is_column_name(text) or is_english_name(text)


def is_english_name(text: str) -> bool:
    return snake_case(text) in _glossary().values()


def column_names(headers: Sequence[str], numeric: Collection[int] = ()) -> list[str]:
    """One unique name for each header, short enough to type. `numeric` are the columns known to hold numbers."""
    return list(_column_names(tuple(headers), tuple(numeric)))


@lru_cache(maxsize=64)
def _column_names(headers: tuple[str, ...], numeric: tuple[int, ...]) -> list[str]:
    full = _without_shared_heading([_legible(header) for header in headers])
    bare = [without_unit(header) or header for header in full]
    # A unit stays where only it tells two columns apart.
    spellings = Counter(snake_case(header) for header, _ in set(zip(bare, full, strict=True)))
    kept = [short if spellings[snake_case(short)] == 1 else long for short, long in zip(bare, full, strict=True)]
    names = _translated(kept)
    for index in numeric:
        if snake_case(kept[index]) in _ONLY_OF_WORDS:
            names[index] = snake_case(kept[index])
    return _numbered(_shortened(names))


def _translated(headers: Sequence[str]) -> list[str]:
    """The glossary's name for each header. Different terms that would share an English name stay Romanian."""
    pairs = [(snake_case(header), _translate(header)) for header in headers]
    terms = Counter(name for _, name in set(pairs))
    return [(name if terms[name] == 1 else own) or f"column_{n}" for n, (own, name) in enumerate(pairs, 1)]


def _legible(header: str) -> str:
    """The header without footnote marks, and with spaced letters closed up."""
    header = _SPACED_LETTERS.sub(_closed_up, header)
    if header.count(")") > header.count("("):
        header = _FOOTNOTE_NUMBER.sub(" ", header)
    return _FOOTNOTE_MARK.sub(" ", header).strip()


def _closed_up(spaced: re.Match[str]) -> str:
    """`G R U P A D E V A R S T A` as its words, if the glossary knows where they part."""
    letters = fold(spaced[0]).replace(" ", "")
    terms = (term for term in _glossary() if term.replace("_", "") == letters)
    return next(terms, letters).replace("_", " ")


def _without_shared_heading(headers: list[str]) -> list[str]:
    """A heading of several words that stands over every column tells none of them apart."""
    words = [header.split(" ") for header in headers if header]
    shared = _shared_start(words) if len(words) > 2 else 0
    if shared < _HEADING_WORDS:
        return headers
    return [" ".join(header.split(" ")[shared:]) for header in headers]


def _shared_start(phrases: Sequence[Sequence[str]]) -> int:
    """How many words all the phrases start with, leaving each at least one of its own."""
    count = 0
    while all(len(phrase) > count + 1 and phrase[count] == phrases[0][count] for phrase in phrases):
        count += 1
    return count


def _shortened(names: list[str]) -> list[str]:
    """Each name within the limit. Words go from the end of what it shares with others, then from its own middle."""
    if max(map(len, names), default=0) <= LONGEST_NAME:
        return names
    phrases = [tuple(name.split("_")) for name in names]
    starts = Counter(words[:count] for words in set(phrases) for count in range(1, len(words) + 1))
    shortened = []
    for name, words in zip(names, phrases, strict=True):
        if len(name) > LONGEST_NAME:
            # A heading ends where some of the names that share it go another way.
            counts = range(_HEADING_WORDS, len(words))
            shared = next((count for count in counts if starts[words[:count]] > starts[words[: count + 1]]), 0)
            heading, own = list(words[:shared]), list(words[shared:])
            while heading and len("_".join(heading + own)) > LONGEST_NAME:
                heading.pop()
            while len(own) > 1 and len("_".join(own)) > LONGEST_NAME:
                own.pop(-1 if len(own) < 5 else -4)
            name = snake_case(" ".join(heading + own))[:LONGEST_NAME].rstrip("_")
        shortened.append(name)
    return shortened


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
    loose: tuple[Callable[[str, str], bool], ...] = (_same_letters, _same_term, _same_under_title)
    for is_same in loose:
        if found := [index for index, header in enumerate(headers) if is_same(wanted, header)]:
            return found[0] if len(found) == 1 else None
    return None


@lru_cache(maxsize=16)
def _spellings(headers: tuple[str, ...]) -> tuple[list[str], ...]:
    """What a config may call each header: its own words, their translation in full, or the column's name."""
    own = _numbered([snake_case(header) for header in headers])
    return own, _numbered(_translated(headers)), column_names(headers)


def _same_letters(one: str, other: str) -> bool:
    """Alike but for lost diacritics and the spaces between words. `1-4` is still not `14`."""
    one, other = (re.sub(r"(?<!\d)_|_(?!\d)", "", _words(text)) for text in (one, other))
    if "?" not in one + other:
        return one == other
    return bool(_with_lost_letters(one).fullmatch(other) or _with_lost_letters(other).fullmatch(one))


def _same_term(one: str, other: str) -> bool:
    return _translate(one) == _translate(other)


def _same_under_title(wanted: str, header: str) -> bool:
    """Whether a config spells the header with the table's title or unit in front of it."""
    whole = _words(wanted)
    above = whole.removesuffix(f"_{_words(header)}").split("_")
    if len(above) == whole.count("_") + 1:
        return False
    # A unit may be followed by its translation: `persoane / persons`.
    return len(above) > _TITLE_WORDS or any(unit_of_line(gap.join(above)) for gap in (" ", " / "))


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
