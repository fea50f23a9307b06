"""The commonest values of the columns that sort rows into kinds, each a link that narrows the view."""

from dataclasses import dataclass
from functools import partial

from canovix_assets.api.pages.links import Link
from canovix_assets.api.pages.rendering import cell
from canovix_assets.api.pages.views import equality
from canovix_assets.normalize.names import fold
from canovix_assets.querying.datasets import DatasetRows
from canovix_assets.querying.engine import Session
from canovix_assets.querying.grouping import Grouping
from canovix_assets.querying.query import Query
from canovix_assets.querying.tables import Table
from canovix_assets.store.sql import quote_name

_MOST_FACETS, _MOST_VALUES, _MOST_LOOKED_AT, _SAMPLE_ROWS = 4, 50, 40, 5_000


@dataclass(frozen=True)
class Choice:
    label: str | None
    rows: int
    link: Link
    is_chosen: bool


@dataclass(frozen=True)
class Facet:
    column: str
    choices: list[Choice]
    values: int


def kinds(session: Session, table: Table) -> list[str]:
    """The columns whose values repeat, first those that have few."""
    return session.engine.cached((table.identity, "kinds"), partial(_kinds, session, table))


def facets(session: Session, rows: DatasetRows, question: Query, here: Link) -> list[Facet]:
    # Of a column and its lookup, one is enough: the one in words.
    derived = (column for column in rows.stored.config.columns if column.from_)
    twins = {column.from_ if column.labels or column.canonical == "manufacturer" else column.name for column in derived}
    names = [name for name in kinds(session, rows.table) if name not in twins][:_MOST_FACETS]
    return [facet for name in names if (facet := _facet(session, rows, question, here, name)).choices]


def _kinds(session: Session, table: Table) -> list[str]:
    names = [name for name, column in table.columns.items() if column["type"] in ("text", "boolean") and name[0] != "_"]
    counts = (f"count(DISTINCT {name}), count({name})" for name in map(quote_name, names[:_MOST_LOOKED_AT]))
    (found,) = session.rows(f"SELECT {', '.join([*counts, '0'])} FROM (FROM {table.sql()} LIMIT {_SAMPLE_ROWS})")
    # A sorted file's first rows may all be of one kind.
    least = 1 if table.size > _SAMPLE_ROWS else 2
    pairs = zip(names, found[::2], found[1::2], strict=False)
    repeating = {name: distinct for name, distinct, filled in pairs if least <= distinct <= filled / 2}
    return sorted(repeating, key=lambda name: repeating[name] > _MOST_VALUES)


def _facet(session: Session, rows: DatasetRows, question: Query, here: Link, name: str) -> Facet:
    """Its own choices do not narrow it, so that a second value can be added."""
    parameter, empty = equality(name), (f"{name}__null", "true")
    selection = rows.select(session, question.without(parameter, empty[0], "sort"))
    grouping = Grouping((name,))
    grouping = Grouping(grouping.keys, sort=(f"-{grouping.count_name}",))
    groups, values = session.engine.cached(
        (selection.identity, name), lambda: grouping.page(selection, 0, _MOST_VALUES)
    )
    chosen = {fold(value): value for value in question.every(parameter)}
    choices = []
    for group in groups:
        label = None if group[name] is None else cell(group[name])
        pair = empty if label is None else (parameter, chosen.get(fold(label), label))
        link = here.without(parameter if label is None else empty[0]).toggling(*pair)
        choices.append(Choice(label, group[grouping.count_name], link, pair in here.pairs))
    return Facet(name, sorted(choices, key=lambda choice: not choice.is_chosen), values)
