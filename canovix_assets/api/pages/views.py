"""A view of a dataset: the release, search and filters that its rows, totals and charts share, and its citation."""

import json
import re
import shlex
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fastapi import Request, Response

from canovix_assets.api import signing
from canovix_assets.api.pages.credits import edition
from canovix_assets.api.pages.links import LANGUAGE, PAGE, TRACKERS, Link
from canovix_assets.api.pages.rendering import Wording, plain, render, wording_of
from canovix_assets.api.responses import site_url
from canovix_assets.api.service import Service
from canovix_assets.languages import ENGLISH
from canovix_assets.normalize.names import fold
from canovix_assets.querying.catalogue import summary
from canovix_assets.querying.caveats import Caveat, CitedSource, caveats, sources
from canovix_assets.querying.columns import FEW_VALUES, column_roles, county_plate, value_names
from canovix_assets.querying.datasets import DatasetRows
from canovix_assets.querying.engine import Session
from canovix_assets.querying.filters import TRUTHS, search_terms, split_parameter
from canovix_assets.querying.grouping import GROUP_PARAMETERS, Grouping
from canovix_assets.querying.query import CITED, Pairs, Query
from canovix_assets.querying.totals import RELEASE, cached_groups
from canovix_assets.store.entries import StoredDataset
from canovix_assets.store.home import Home
from canovix_assets.store.schema import now

#: The fields of the form that adds a filter.
NEW_FILTER = ("_column", "_operator", "_value")
#: The parameters of the Totals page.
TOTALS_PARAMETERS = ("_measure", "_by", "_for", "_period", "_chart")
#: Neither the rows nor the totals may take a filter for one of their own parameters.
_RESERVED = ("select", *GROUP_PARAMETERS)
_MOST_FACETS = 4


def equality(name: str) -> str:
    """The parameter that filters a column by equality."""
    return f"{name}__eq" if name in (*_RESERVED, *TRACKERS) else name


def view_query(here: Link, *kept: str) -> Query:
    """The search, release, citation and filters in an address, with those of `sort` and `select` that are `kept`."""
    ignored = set(_RESERVED) - {"q", "release", CITED, *kept}
    return Query(here.without(*ignored, *TOTALS_PARAMETERS, *NEW_FILTER, "_theme", "_narrow").pairs, _RESERVED)


def render_dataset(
    request: Request, stored: StoredDataset, template: str, status: int = 200, /, **values: Any
) -> Response:
    """A page under the dataset's heading, notices and tabs."""
    service: Service = request.app.state.service
    report = service.catalogue.report(stored, stored.served_run())
    frame = {
        "stored": stored,
        "dataset": summary(stored),
        "caption": report.get("title"),
        "base": f"{request.scope['root_path']}/datasets/{stored.id}",
        "api": f"{request.scope['root_path']}/v1/datasets/{stored.id}",
        "warnings": report["warnings"],
        "failed": [run for run in stored.latest if run.status != "published"],
        "view": None,
    }
    return render(request, template, status, **frame | values)


@dataclass(frozen=True)
class Chip:
    """A filter in words, and the view without it."""

    column: str
    words: str
    value: str
    without: Link


@dataclass(frozen=True)
class Choice:
    label: str | None
    rows: int
    #: The filter that picks it.
    pair: tuple[str, str]
    link: Link
    is_chosen: bool


@dataclass(frozen=True)
class Facet:
    """The commonest values of a column, each a link that narrows the view."""

    label: str
    choices: list[Choice]
    value_count: int


class View:
    """Some rows of a dataset as one visitor sees them. It is used only within its session."""

    def __init__(self, request: Request, session: Session, rows: DatasetRows, query: Query) -> None:
        self.service: Service = request.app.state.service
        self.session = session
        self.rows = rows
        self.stored = rows.stored
        self.query = query
        self.here = Link.of(request)
        self.site = site_url(request)
        self.words = wording_of(request)
        self.roles = column_roles(session, rows)
        release = {RELEASE: self.words.say("Release")}
        #: What each column is called in a table, and what it is called where it stands for its source.
        self.labels = self.words.labels(rows.table.columns.values(), self.stored) | release
        self.group_labels = dict(self.labels)
        for source, column in self.roles.canonical.items():
            self.group_labels[column.name] = self.labels[source]
        for name in self.roles.counties[:1]:
            if not (self.roles.source_of(name) or rows.table.columns[name].get("source")):
                self.group_labels[name] = self.words.config_text("county")

    @property
    def own_columns(self) -> list[str]:
        """The columns that a table of the rows shows."""
        names = [column["name"] for column in self.rows.table.data_columns]
        return [RELEASE, *names] if len(self.rows.runs) > 1 else names

    def value_label(self, name: str, value: object) -> str:
        """What to call one value of a column."""
        return value_names(self.session, self.rows, name).get(value) or self.words.cell(value)

    @cached_property
    def sources(self) -> list[CitedSource]:
        return sources(self.service.catalogue, self.stored, self.rows.runs)

    @cached_property
    def caveats(self) -> list[Caveat]:
        return caveats(self.service.catalogue, self.sources)

    # Filters

    @property
    def operators(self) -> dict[str, str]:
        say = self.words.say
        return {
            "eq": say("is"),
            "ne": say("is not"),
            "words": say("has the words"),
            "contains": say("contains"),
            "gte": say("is at least"),
            "lte": say("is at most"),
            "gt": say("is above"),
            "lt": say("is below"),
            "in": say("is one of"),
            "null": say("is empty"),
            "filled": say("is not empty"),
        }

    @cached_property
    def chips(self) -> list[Chip]:
        chips = []
        for parameter, value in view_query(self.here).filters:
            name, operator = split_parameter(self.rows.table, parameter)
            text = self.value_label(name, value)
            if operator == "null":
                operator, text = "filled" if TRUTHS.get(value.lower()) == "false" else "null", ""
            elif self.rows.table.columns[name]["type"] == "decimal" and self.words.language != ENGLISH:
                text = text if operator == "in" else text.replace(".", ",")
            without = self.here.toggling(parameter, value)
            chips.append(Chip(self.group_labels[name], self.operators[operator], text, without))
        return chips

    def with_new_filter(self) -> Link:
        """The address with the fields of the filter form turned into a filter."""
        name, operator, value = (self.here.get(field) or "" for field in NEW_FILTER)
        link = self.here.without(*NEW_FILTER)
        if not name:
            return link
        if operator in ("null", "filled"):
            return link.adding(f"{name}__null", "true" if operator == "null" else "false")
        if not value.strip():
            return link
        if name == RELEASE and self.here.get("release") != "all":
            link = link.without("release")
        kind = self.rows.table.column(name, "_column")["type"]
        value = value.strip() if self.words.language == ENGLISH else _from_romanian(value.strip(), kind)
        return link.adding(equality(name) if operator == "eq" else f"{name}__{operator}", value)

    def with_canonical_filters(self) -> Link:
        """The address with each filter on a county's name moved to its plate code, which every spelling has."""
        pairs = []
        for parameter, value in self.here.pairs:
            name, _, operator = parameter.partition("__")
            column, plate = self.roles.canonical.get(name), county_plate(value)
            if (
                column
                and column.canonical == "county"
                and operator in ("", "eq", "ne")
                and self._has(column.name, plate)
            ):
                parameter, value = f"{column.name}__ne" if operator == "ne" else equality(column.name), str(plate)
            pairs.append((parameter, value))
        return Link(self.here.path, tuple(pairs))

    def _has(self, name: str, value: str | None) -> bool:
        groups, _ = cached_groups(self.session, self.rows, Query(), Grouping((name,)))
        return value is not None and any(group[name] == value for group in groups)

    @cached_property
    def missed_county(self) -> tuple[str, Link] | None:
        """If the search names a county that some rows spell otherwise: its name, and the view that has all its rows."""
        search = self.here.get("q") or ""
        plate = county_plate(search)
        for source, column in self.roles.canonical.items():
            if plate is None or column.canonical != "county":
                continue
            groups, _ = cached_groups(self.session, self.rows, Query(), Grouping((column.name, source)))
            words = [spellings[0] for spellings in search_terms(fold(search))]
            for group in groups:
                if group[column.name] == plate and not all(word in fold(f"{group[source]} {plate}") for word in words):
                    return self.value_label(column.name, plate), self.here.without("q").adding(column.name, plate)
        return None

    def facets(self) -> list[Facet]:
        found = [self.facet(name, self.query) for name in self.roles.categories[:_MOST_FACETS]]
        return [facet for facet in found if facet.choices]

    def facet(self, name: str, query: Query) -> Facet:
        """Its own choices do not narrow it, so that a second value can be added."""
        parameter, empty = equality(name), (f"{name}__null", "true")
        count_name = Grouping((name,)).count_name
        grouping = Grouping((name,), sort=(f"-{count_name}",))
        groups, count = cached_groups(self.session, self.rows, query.without(parameter, empty[0]), grouping, FEW_VALUES)
        chosen = {fold(value): value for value in query.every(parameter)}
        choices = []
        for group in groups:
            if group[name] is None:
                label, pair, link = None, empty, self.here.without(parameter)
            else:
                label, value = self.value_label(name, group[name]), plain(group[name])
                pair, link = (parameter, chosen.get(fold(value), value)), self.here.without(empty[0])
            choices.append(Choice(label, group[count_name], pair, link.toggling(*pair), pair in self.here.pairs))
        return Facet(self.group_labels[name], sorted(choices, key=lambda choice: not choice.is_chosen), count)

    # Taking the view elsewhere

    def curl(self, endpoint: str, pairs: Pairs) -> str:
        return curl_command(self._api_url(endpoint, pairs), self.service.is_public)

    def python(self, pairs: Pairs) -> str:
        url = f"url = {json.dumps(self._api_url('export.parquet', pairs))}"
        if self.service.is_public:
            return f"import pandas as pd\n\n{url}\nrows = pd.read_parquet(url)"
        key = 'key = {"Authorization": "Bearer " + os.environ["CANOVIX_KEY"]}'
        return f"import os\nimport pandas as pd\n\n{url}\n{key}\nrows = pd.read_parquet(url, storage_options=key)"

    def _api_url(self, endpoint: str, pairs: Pairs) -> str:
        return str(Link(f"{self.site}/v1/datasets/{self.stored.id}/{endpoint}", pairs))


def curl_command(url: str, is_public: bool) -> str:
    key = "" if is_public else '-H "Authorization: Bearer $CANOVIX_KEY" \\\n  '
    return f"curl {key}{shlex.quote(url)}"


def _from_romanian(text: str, kind: str) -> str:
    """A value that was typed as the Romanian pages write it, 1.234,5 or 15.03.2024, as a filter takes it."""
    if kind in ("integer", "decimal") and re.fullmatch(r"-?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?", text):
        return text.replace(".", "").replace(",", ".")
    if kind in ("date", "timestamp") and (day := re.fullmatch(r"(\d\d?)\.(\d\d?)\.(\d{4})( .*)?", text)):
        return f"{day[3]}-{day[2]:0>2}-{day[1]:0>2}{day[4] or ''}"
    return {"da": "true", "nu": "false"}.get(text.lower(), text) if kind == "boolean" else text


@dataclass(frozen=True)
class Citing:
    """What a page needs to offer a citation of itself, or to show the one that it was opened by."""

    #: The signed request that the Cite button sends, or None if the page is a citation already.
    token: str | None
    link: Link
    text: str
    #: For a citation, the same view of the data that is served now, if that is other data.
    current: Link | None
    #: Whether a cited release has been corrected or read again since.
    is_revised: bool


def citing(request: Request, rows: DatasetRows, link: Link, page: str = "") -> Citing:
    """`link` has the parameters that reopen the view, and `page` is its path under the dataset's."""
    service: Service = request.app.state.service
    stored, words = rows.stored, wording_of(request)
    link = link.without(LANGUAGE, *NEW_FILTER).at(f"{site_url(request)}/datasets/{stored.id}{page}")
    if page_number := Link.of(request).get(PAGE):
        link = link.adding(PAGE, page_number)
    if not rows.is_cited:
        if len(rows.runs) == 1 and stored.kind != "single":
            link = link.without("release").adding("release", rows.runs[0].release)
        token = signing.sign(service.home, f"cite {stored.id}", [rows.pin, page, link.without(CITED).pairs])
        return Citing(token, link, "", None, is_revised=False)
    served = {run.id for run in stored.published}
    is_revised = any(run.id not in served for run in rows.runs)
    current = None
    if is_revised:
        current = link.without(CITED, "file").at(Link.of(request).path)
    return Citing(
        None, link, _citation_text(service.home, words, CitedSource(stored, rows.runs), link), current, is_revised
    )


def _citation_text(home: Home, words: Wording, source: CitedSource, link: Link) -> str:
    stored = source.stored
    title = f"{words.heading(stored.title)}, {edition(home, words, source)}"
    if stored.publisher:
        title = f"{stored.publisher}. {title}"
    return words.say(
        "{title}. Cleaned by Canovix. Retrieved {day} from {link}", title=title, day=words.day(now()), link=str(link)
    )
