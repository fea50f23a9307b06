"""The languages that Canovix speaks, through the gettext catalogues in `locale/<language>/*.po`."""

import gettext
import re
from collections.abc import Sequence
from functools import cache
from io import BytesIO
from pathlib import Path

ENGLISH = "en"
ROMANIAN = "ro"
LANGUAGES = (ENGLISH, ROMANIAN)
CATALOGUES = Path(__file__).with_name("locale")

_FIELD = re.compile(r"\{(\w+)\}")
_ROMANIAN_MARKS = str.maketrans(",.", ".,")


@cache
def translations(language: str) -> gettext.NullTranslations:
    """All of a language's catalogues as one. They are compiled when first needed, so no .mo file can go stale."""
    found = gettext.NullTranslations()
    if language == ENGLISH or language not in LANGUAGES:
        return found
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    for path in sorted((CATALOGUES / language).glob("*.po")):
        compiled = BytesIO()
        with path.open("rb") as source:
            write_mo(compiled, read_po(source, locale=language))
        compiled.seek(0)
        found.add_fallback(gettext.GNUTranslations(compiled))
    return found


def translate(message: str, language: str) -> str:
    """`message` in `language`, or as it is where the catalogues lack it."""
    return translations(language).gettext(message)


def translate_filled_in(sentence: str, language: str) -> str:
    """A sentence that was stored in English, with whole numbers in its fields, in `language` if it is a message."""
    message = _messages_by_shape(language).get(re.sub(r"\d+", "{}", sentence))
    if message is None:
        return sentence
    numbers = dict(zip(_FIELD.findall(message), re.findall(r"\d+", sentence), strict=False))
    return _FIELD.sub(lambda field: numbers[field[1]], translate(message, language))


@cache
def _messages_by_shape(language: str) -> dict[str, str]:
    """The messages of problems, each under its text with the fields unnamed."""
    if language == ENGLISH or language not in LANGUAGES:
        return {}
    from babel.messages.pofile import read_po

    with (CATALOGUES / language / "problems.po").open("rb") as source:
        return {_FIELD.sub("{}", str(message.id)): str(message.id) for message in read_po(source) if message.id}


def translate_config_text(text: str, language: str) -> str:
    """A title, description or column name in `language`, if it is one that Canovix ships or makes up."""
    return translations(language).pgettext("config", text)


def plural_form(number: int, forms: Sequence[str], language: str) -> str:
    """The form of a noun that follows `number`. Romanian has three: 1 rând, 2 rânduri, 20 de rânduri."""
    if number == 1:
        return forms[0]
    if language == ROMANIAN and number != 0 and not 1 <= number % 100 <= 19:
        return forms[-1]
    return forms[1]


def localise_number(english: str, language: str) -> str:
    """A number written in English, 1,234.5, with the marks of `language`."""
    return english.translate(_ROMANIAN_MARKS) if language == ROMANIAN else english
