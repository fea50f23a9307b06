"""Templates, the visitor's language, and how numbers and dates are written in it. Everything is escaped.

A template says `_("{count:row|rows} in {name}", count=3, name=name)`. The text is a gettext message, filled in as a
problem's template is, and it may hold HTML. Its Romanian goes in a file under `locale/ro/`.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from typing import Any

from babel.dates import format_date
from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from canovix_assets.api.pages.links import LANGUAGE, Link
from canovix_assets.api.responses import HttpError
from canovix_assets.config.reasons import REASONS
from canovix_assets.languages import (
    ENGLISH,
    LANGUAGES,
    localise_number,
    translate,
    translate_config_text,
    translate_filled_in,
)
from canovix_assets.problems import Problem, phrase
from canovix_assets.querying.caveats import Caveat
from canovix_assets.querying.tables import Column
from canovix_assets.store.entries import StoredDataset
from canovix_assets.store.schema import now

_LANGUAGE_COOKIE = "canovix_language"
_YEAR_SECONDS = 365 * 24 * 3600
#: A longer description is a note about its column, not a name for it.
_LONGEST_LABEL = 60
#: The name that is made up for a column with no header.
UNNAMED_COLUMN = re.compile(r"column_(\d+)")


def language_of(request: Request) -> str:
    """The language that the address names, or that the switch last chose, or that the browser prefers."""
    choices = [request.query_params.get(LANGUAGE), request.cookies.get(_LANGUAGE_COOKIE)]
    # Browsers list their languages from the most wanted.
    for entry in request.headers.get("accept-language", "").split(","):
        choices.append(entry.partition(";")[0].partition("-")[0].strip().lower())
    return next((choice for choice in choices if choice in LANGUAGES), ENGLISH)


def wording_of(request: Request) -> "Wording":
    return Wording(language_of(request))


def plain(value: object) -> str:
    """A cell as the API gives it and as a filter takes it."""
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


@dataclass(frozen=True)
class Wording:
    """Writes text and values in one language. Templates have its methods as filters, and `html` as `_`."""

    language: str

    def say(self, template: str, /, **figures: Any) -> str:
        """A gettext message, filled in."""
        return self.worded(phrase(template, **figures))

    def html(self, template: str, /, **figures: Any) -> Markup:
        """A gettext message that may hold HTML, filled in with escaped values."""
        return Markup(self.say(template, **{name: _escaped(value) for name, value in figures.items()}))

    def worded(self, problem: Problem) -> str:
        """The sentence of a problem that has been redacted already."""
        return problem.worded(private=True, language=self.language)

    def translated(self, message: str) -> str:
        """A message that was declared elsewhere, and has nothing to fill in."""
        return translate(message, self.language)

    def retold(self, sentence: str) -> str:
        """A problem of which only the English sentence was kept, as the quarantine keeps why a row is a total."""
        return translate_filled_in(sentence, self.language)

    def config_text(self, text: str) -> str:
        """A config's own words. Only those of the configs that Canovix ships have a translation."""
        return translate_config_text(text, self.language)

    def heading(self, title: str) -> str:
        """A dataset's title. One with no title of its own goes by its id."""
        if title.isidentifier() and title.islower():
            return title.replace("_", " ").capitalize()
        return self.config_text(title)

    def labels(self, columns: Iterable[Column], stored: StoredDataset | None = None) -> dict[str, str]:
        """What to call each column: its header as published, or else its short description, or else its name."""
        descriptions = {column.name: column.description for column in stored.config.columns} if stored else {}
        labels = {}
        for column in columns:
            name, header, description = column["name"], column.get("source"), descriptions.get(column["name"])
            # A column that Canovix adds, such as `section`, has its own name for a header.
            if header and header != name:
                labels[name] = " ".join(header.split())
            elif not header and description and len(description) <= _LONGEST_LABEL:
                labels[name] = self.config_text(description).removesuffix(".")
            elif unnamed := UNNAMED_COLUMN.fullmatch(name):
                labels[name] = self.say("Column {number}", number=unnamed[1])
            else:
                labels[name] = self.config_text(name)
        uses = Counter(labels.values())
        return {name: label if uses[label] == 1 else f"{label} ({name})" for name, label in labels.items()}

    def sentences(self, caveat: Caveat) -> list[str]:
        """A sentence for each of the caveat's problems."""
        labels = self.labels(caveat.run.columns, caveat.stored)
        return [self.labelled(problem, labels) for problem in caveat.problems]

    def labelled(self, problem: Problem, labels: Mapping[str, str]) -> str:
        """A problem's sentence, which calls its columns what the page calls them."""
        figures = dict(problem.figures)
        if "corrected" in figures:
            figures["corrected"] = [labels.get(name, name) for name in figures["corrected"]]
            figures["reason"] = self.config_text(figures["reason"])
        column = problem.column and labels.get(problem.column, problem.column)
        return self.worded(replace(problem, column=column, figures=figures))

    def cell(self, value: object) -> str:
        """A cell of a table. Its digits are not grouped, since it may be a year or a code."""
        if self.language == ENGLISH:
            return plain(value)
        if isinstance(value, bool):
            return self.say("true") if value else self.say("false")
        if isinstance(value, Decimal | float):
            return localise_number(plain(value), self.language)
        if isinstance(value, date):
            time = f" {value.time()}" if isinstance(value, datetime) else ""
            return format_date(value, "dd.MM.y", self.language) + time
        return plain(value)

    def figure(self, value: object) -> str:
        """A count or an amount, with its digits grouped."""
        if isinstance(value, Decimal):
            return localise_number(f"{value:,f}", self.language)
        if isinstance(value, int | float):
            return localise_number(f"{value:,}", self.language)
        return "–" if value is None else str(value)

    def size(self, size: int) -> str:
        for unit, factor in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
            if size >= factor:
                return f"{self.figure(round(size / factor, 1))} {unit}"
        return f"{size} B"

    def day(self, moment: date | str) -> str:
        moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
        return format_date(moment, "d MMMM y", self.language)

    def month(self, day: date) -> str:
        return format_date(day, "MMM y", self.language)

    def ago(self, moment: datetime) -> str:
        days = (now().date() - moment.date()).days
        if days < 1:
            return self.say("today")
        if days == 1:
            return self.say("yesterday")
        return self.say("{count:day|days} ago", count=days) if days < 45 else self.day(moment)


def _escaped(value: object) -> object:
    if isinstance(value, str):
        return escape(value)
    return [_escaped(item) for item in value] if isinstance(value, Iterable) else value


def marked(message: str) -> Markup:
    """A message, with what it puts in backticks as code."""
    html = Markup()
    for index, part in enumerate(message.split("`")):
        html += Markup("<code>{}</code>").format(part) if index % 2 else part
    return html


def breakable(name: str) -> Markup:
    """A long name that may wrap between its words."""
    return Markup("_<wbr>").join(name.split("_"))


def share(part: float | Decimal | None, whole: float | Decimal | None) -> str:
    """A bar's length. One that is not zero can be seen."""
    if not (part and whole):
        return "0%"
    return f"{max(100 * abs(float(part)) / float(whole), 0.6):.2f}%"


@cache
def _templates(language: str) -> Environment:
    environment = Environment(
        loader=PackageLoader("canovix_assets.api"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    words = Wording(language)
    of_text = (words.worded, words.labelled, words.sentences, words.retold, words.translated, words.config_text)
    of_values = (words.heading, words.cell, words.figure, words.size, words.day, words.ago)
    for function in (*of_text, *of_values, plain, marked, breakable, share):
        environment.filters[function.__name__] = function
    environment.globals.update(_=words.html, language=language, Link=Link, REASONS=REASONS)
    return environment


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    """A page from `templates/`, in the visitor's language. A language named in the address is remembered."""
    language, root = language_of(request), request.scope["root_path"]
    here = Link.of(request)
    common = {
        "root": root,
        "here": here,
        # Where the language switch and signing in lead. The answer to a form cannot be opened by its address.
        "way_back": here if request.method == "GET" else Link(f"{root}/"),
        "is_known": getattr(request.state, "is_known", False),
    }
    html = _templates(language).get_template(f"{template}.html").render(common | values)
    page = HTMLResponse(html, status, {"Content-Language": language, "Vary": "Accept-Language, Cookie"})
    if LANGUAGE in request.query_params and template != "embed":
        page.set_cookie(_LANGUAGE_COOKIE, language, _YEAR_SECONDS, path=f"{root}/", samesite="lax")
    return page


def error_page(request: Request, error: HttpError) -> HTMLResponse:
    if error.status == 401:
        back = str(Link.of(request)) if request.method == "GET" else ""
        page = render(request, "sign_in", 401, fault=None, back=back)
    else:
        page = render(request, "error", error.status, error=error)
    page.headers.update(error.headers)
    return page
