"""Filters such as `year__gte=2020`: reading them from a query, and how a column's values compare in SQL."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from canovix_assets.normalize.periods import Period, period_of_key
from canovix_assets.querying.engine import Session
from canovix_assets.querying.errors import BadParameter
from canovix_assets.querying.query import Query
from canovix_assets.querying.tables import NESTED, Column, ServedTable
from canovix_assets.store.sql import quote_name, quote_text
from canovix_assets.store.views import release_position_sql, sql_type

OPERATORS = ("eq", "ne", "gt", "gte", "lt", "lte", "in", "contains", "words", "null")
TRUTHS = {"true": "true", "1": "true", "yes": "true", "false": "false", "0": "false", "no": "false"}

_MOST_FILTERS = 100
_BOUNDS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
_DAY = r"\d{4}-\d\d-\d\d"
_MOMENT = re.compile(rf"{_DAY}([T ]\d\d:\d\d(:\d\d(\.\d{{1,6}})?)?)?", re.ASCII)
_WHOLE_NUMBER = r"[-+]?\d{1,38}"
_NUMBER_WITH_MARKS = r"[-+]?\d[\d., ]*"
_SAMPLE_ROWS = 5_000
#: In a search: initials such as `S.R.L`, a code such as `J40/123/2020`, or a run of letters and digits.
_SEARCH_WORD = re.compile(
    r"(?P<initials>[^\W\d_](?:\.[^\W\d_])+)(?![^\W_])|[^\W_]+(?:(?<=\d)[-./,:]\d[^\W_]*)*",
)
_LONGEST_ACRONYM = 4


@dataclass(frozen=True, order=True)
class Filter:
    #: It holds when it holds for any of these. Only a search has several.
    columns: tuple[str, ...]
    #: One of OPERATORS but `eq` and `words`, which become `in` and `contains`. With these, any value may match.
    operator: str
    values: tuple[str, ...]
    parameter: str


def read_filters(query: Query, table: ServedTable) -> tuple[Filter, ...]:
    """The query's search and filters, in a fixed order so that the same ones share a place in the cache."""
    texts = tuple(column["name"] for column in table.data_columns if column["type"] == "text")
    terms = search_terms(_tidy("q", " ".join(query.every("q"))))
    filters = [Filter(texts, "contains", spellings, "q") for spellings in terms]
    equalities: dict[tuple[str, ...], list[Filter]] = defaultdict(list)
    for parameter, text in query.filters:
        found = _read_filter(table, parameter, text)
        if found.operator == "eq":
            equalities[found.columns].append(found)
        elif found.operator == "words":
            words = search_terms(found.values[0])
            filters += [Filter(found.columns, "contains", spellings, parameter) for spellings in words]
        else:
            filters.append(found)
    # `county=Cluj&county=Olt` can only mean either of them.
    for columns, alternatives in equalities.items():
        values = tuple(each.values[0] for each in alternatives)
        filters.append(Filter(columns, "in", values, alternatives[0].parameter))
    if len(filters) > _MOST_FILTERS:
        raise BadParameter(
            "The parameter `{parameter}` is too many: a request may have {most} filters and words.",
            filters[-1].parameter,
            most=_MOST_FILTERS,
        )
    return tuple(sorted(filters))


def search_terms(text: str) -> list[tuple[str, ...]]:
    """The words of a search, each as the spellings that count as finding it. Punctuation between words is ignored.

    Școala "Ion Creangă" S.R.L.  ->  Școala, Ion or I.o.n, Creangă, SRL or S.R.L
    """
    terms: list[tuple[str, ...]] = []
    for found in _SEARCH_WORD.finditer(unicodedata.normalize("NFC", text)):
        word = found[0].replace(".", "") if found["initials"] else found[0]
        may_be_acronym = word.isalpha() and 1 < len(word) <= _LONGEST_ACRONYM
        terms.append((word, ".".join(word)) if may_be_acronym or found["initials"] else (word,))
    if text and not terms:
        return [(text,)]  # Nothing but punctuation, which must then be what is wanted.
    return list(dict.fromkeys(terms))


def split_parameter(table: ServedTable, parameter: str) -> tuple[str, str]:
    """The column and the operator. A column's own name comes first, even if it ends like an operator."""
    name, _, operator = parameter.rpartition("__")
    if parameter in table.columns or not name:
        name, operator = parameter, "eq"
    table.column(name, parameter)
    if operator not in OPERATORS:
        raise BadParameter(
            "The parameter `{parameter}` has no such operator. The operators: {known}.", parameter, known=OPERATORS
        )
    return name, operator


def _read_filter(table: ServedTable, parameter: str, text: str) -> Filter:
    name, operator = split_parameter(table, parameter)
    kind = table.columns[name]["type"]
    if operator in ("contains", "words") and kind != "text":
        raise BadParameter(
            "The parameter `{parameter}` needs a text column, and {name} is of type {kind}.",
            parameter,
            name=name,
            kind=kind,
        )
    if operator != "null" and kind == NESTED:
        raise BadParameter(
            "The parameter `{parameter}` names a list, which can only be filtered with `{name}__null`.",
            parameter,
            name=name,
        )
    listed = [_tidy(parameter, text)]
    if operator == "in":
        listed = next(csv.reader(listed, skipinitialspace=True), [])
    values = tuple(value.strip() for value in listed if value.strip())
    if not values:
        raise BadParameter(
            "The parameter `{parameter}` has no value. `{name}__null=true` finds the rows where {name} is empty.",
            parameter,
            name=name,
        )
    return Filter((name,), operator, values, parameter)


def _tidy(parameter: str, text: str) -> str:
    """`text` with single spaces, as the stored cells have them."""
    if "\0" in text:
        raise BadParameter("The parameter `{parameter}` holds a NUL character, which no cell does.", parameter)
    return " ".join(text.split())


def folded_sql(sql: str) -> str:
    """Text as it is matched, sorted and grouped: without case or accents."""
    return f"strip_accents(lower({sql}))"


def order_sql(session: Session, table: ServedTable, name: str, value: str, descending: bool = False) -> str:
    """The ORDER BY terms that sort `value`, which holds cells of the column `name`. Empty cells come last."""
    if name == "_release" and table.releases:
        terms = [release_position_sql(value, table.releases)]
    elif table.columns[name]["type"] != "text":
        terms = [value]
    elif _holds_numbers(session, table, name):
        terms = [_whole_number_sql(value), folded_sql(value)]
    else:
        terms = [folded_sql(value)]
    return ", ".join(f"{term} {'DESC' if descending else 'ASC'} NULLS LAST" for term in terms)


def filter_sql(session: Session, table: ServedTable, wanted: Filter) -> str:
    """A filter as an SQL condition, with its values read strictly as the column's type."""
    column = table.columns[wanted.columns[0]]
    cell = quote_name(column["name"])
    if wanted.operator == "null":
        return f"({cell} IS NULL) = {_literal(wanted, {'type': 'boolean'}, wanted.values[0])}"
    if column["type"] == "text":
        return _text_bound_sql(session, table, wanted)
    conditions = []
    for text in wanted.values:
        literal = _literal(wanted, column, text)
        # A date alone means its whole day.
        is_whole_day = column["type"] == "timestamp" and re.fullmatch(_DAY, text)
        conditions.append((f"{cell}::DATE" if is_whole_day else cell, literal))
    if wanted.operator == "in":
        by_side: dict[str, list[str]] = defaultdict(list)
        for side, literal in conditions:
            by_side[side].append(literal)
        return " OR ".join(f"{side} IN ({', '.join(literals)})" for side, literals in by_side.items())
    [(side, literal)] = conditions
    if wanted.operator == "ne":
        return "true" if literal == "NULL" else f"{side} IS DISTINCT FROM {literal}"
    return f"{side} {_BOUNDS[wanted.operator]} {literal}"


def _ending(releases: Sequence[str], sign: str, period: Period) -> list[str]:
    """The releases that end before, after or within a period, as `sign` asks. One with no period passes no bound."""
    passing = []
    for key in releases:
        if own := period_of_key(key):
            side = "<" if own.last < period.first else ">" if own.last > period.last else "="
            if side in sign:
                passing.append(key)
    return passing


def _text_bound_sql(session: Session, table: ServedTable, wanted: Filter) -> str:
    """A bound on text. Releases compare by their periods, digits as numbers, and other text by its letters."""
    name, bound, sign = wanted.columns[0], wanted.values[0], _BOUNDS[wanted.operator]
    cell = quote_name(name)
    if name == "_release" and bound in table.releases:
        return f"{release_position_sql(cell, table.releases)} {sign} {table.releases.index(bound) + 1}"
    if name == "_release" and table.releases and (period := period_of_key(bound)):
        return f"list_contains([{', '.join(map(quote_text, _ending(table.releases, sign, period)))}], {cell})"
    is_number = re.fullmatch(_NUMBER_WITH_MARKS, bound, re.ASCII)
    if not (is_number and _holds_numbers(session, table, name)):
        return f"{folded_sql(cell)} {sign} {folded_sql(quote_text(bound))}"
    whole, marked = _count_numbers(session, table.sql(), name)[1:]
    if marked > whole:
        raise BadParameter(
            "The parameter `{parameter}` cannot be compared with {name}, which holds numbers as text, with marks "
            "that can be read in two ways. Give the column a `type` in its config.",
            wanted.parameter,
            name=name,
        )
    return f"{_whole_number_sql(cell)} {sign} {_literal(wanted, {'type': 'integer'}, bound)}"


def _holds_numbers(session: Session, table: ServedTable, name: str) -> bool:
    """Whether most of a text column's cells are numbers, as in a column of codes."""
    if name.startswith("_"):
        return False
    sample = f"(FROM {table.sql()} WHERE {quote_name(name)} IS NOT NULL LIMIT {_SAMPLE_ROWS})"
    filled, _, marked = _count_numbers(session, sample, name)
    return marked > filled / 2


def _count_numbers(session: Session, rows: str, name: str) -> tuple[int, int, int]:
    """How many of a text column's cells are filled, are whole numbers, and are digits with or without marks."""
    cell = quote_name(name)
    sql = f"""SELECT count({cell}), count({_whole_number_sql(cell)}),
        count(*) FILTER (regexp_full_match({cell}, '{_NUMBER_WITH_MARKS}')) FROM {rows}"""
    [(filled, whole, marked)] = session.engine.cached(sql, lambda: session.rows(sql))
    return filled, whole, marked


def _whole_number_sql(text: str) -> str:
    """NULL for anything but plain digits, since DuckDB's own cast would read `1.234` as 1."""
    return f"CASE WHEN regexp_full_match({text}, '{_WHOLE_NUMBER}') THEN TRY_CAST({text} AS HUGEINT) END"


def _literal(wanted: Filter, column: Column, text: str) -> str:
    """`text` as an SQL value of the column's type."""
    try:
        return _LITERALS[column["type"]](column, wanted.operator, text)
    except (ValueError, ArithmeticError, KeyError):
        raise _wrong_value(column["type"], wanted.parameter) from None


def _wrong_value(kind: str, parameter: str) -> BadParameter:
    match kind:
        case "integer":
            return BadParameter(
                "The parameter `{parameter}` must be a whole number with no grouping, such as 1234, "
                "that fits in 64 bits.",
                parameter,
            )
        case "decimal":
            return BadParameter(
                "The parameter `{parameter}` must be a number with a point and no grouping, such as 1234.5.", parameter
            )
        case "date":
            return BadParameter("The parameter `{parameter}` must be a date, such as 2024-03-15.", parameter)
        case "timestamp":
            return BadParameter(
                "The parameter `{parameter}` must be a date or a time without a zone, such as 2024-03-15T09:30:00.",
                parameter,
            )
    return BadParameter("The parameter `{parameter}` must be true or false.", parameter)


def _boolean_literal(column: Column, operator: str, text: str) -> str:
    return TRUTHS[text.lower()]


def _integer_literal(column: Column, operator: str, text: str) -> str:
    """`1.000` may be meant as a thousand, so an integer takes no point."""
    if not re.fullmatch(r"[-+]?\d+", text, re.ASCII) or not -(2**63) <= int(text) < 2**63:
        raise ValueError(text)
    return f"'{int(text)}'::BIGINT"


def _decimal_literal(column: Column, operator: str, text: str) -> str:
    """A value finer than the column equals none of its cells. As a bound, it moves to the next that a cell can be."""
    if not _NUMBER.fullmatch(text):
        raise ValueError(text)
    rounding = ROUND_CEILING if operator in ("gte", "lt") else ROUND_FLOOR
    step = Decimal(1).scaleb(-(column["scale"] or 0))
    rounded = Decimal(text).quantize(step, context=Context(38, rounding))
    if rounded != Decimal(text) and operator in ("in", "ne"):
        return "NULL"
    return f"'{rounded:f}'::{sql_type(column)}"


def _moment_literal(column: Column, operator: str, text: str) -> str:
    if not _MOMENT.fullmatch(text):
        raise ValueError(text)
    if column["type"] == "date" or re.fullmatch(_DAY, text):
        return f"DATE '{date.fromisoformat(text)}'"
    return f"TIMESTAMP '{datetime.fromisoformat(text)}'"


_LITERALS: dict[str, Callable[[Column, str, str], str]] = {
    "integer": _integer_literal,
    "decimal": _decimal_literal,
    "date": _moment_literal,
    "timestamp": _moment_literal,
    "boolean": _boolean_literal,
}
