"""What a table's columns are good for: which sort rows into categories, name a county, or tell the period."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

from canovix_assets.config.columns import Column as ConfigColumn
from canovix_assets.normalize.names import fold
from canovix_assets.normalize.periods import Period, period_of_key, read_period, undated_words
from canovix_assets.querying.datasets import DatasetRows
from canovix_assets.querying.engine import Session
from canovix_assets.querying.tables import NUMERIC, Column
from canovix_assets.semantics.canonical import Counties
from canovix_assets.semantics.lookups import read_aliases
from canovix_assets.store import catalog
from canovix_assets.store.sql import quote_name

#: A column with no more distinct values than this can be listed whole.
FEW_VALUES = 50
#: A table this small is a list of figures, not a register.
SMALL_TABLE_ROWS = 500

_SAMPLE_ROWS = 5_000
_MOST_SAMPLED_COLUMNS = 40
_COUNTIES = 42
#: The share of a column's distinct values that must be counties, or periods, for it to be a column of them.
_MOST = 0.8
#: Lookups whose result is the one spelling of a name, unlike a checked phone number or tax id.
_SPELLING_LOOKUPS = ("county", "locality", "manufacturer")
_PERIOD_NAME = re.compile(r"period|perioada|perioade|release|year|an|anul|ani|month|luna|quarter|trimestru|trimestrul")
_CODE_NAME = re.compile(r"(^|_)(id|cod|code|cui|crt|siruta|year|an|anul|caen)(_|$)|^(nr|no|number|row_number)$")
_RATIO_NAME = re.compile(r"(^|_)(rate|rata|ratio|pct|percent|procent|pondere|share|per|avg|average|mean|index)(_|$)")
#: A sign after a number, as in "VAT 19%", is part of a name.
_RATIO_LABEL = re.compile(r"(?<![\d\s])\s*[%‰]|^(rata|prevalenta|incidenta|procent(ul)?|pondere|ponderea)\b")
_COUNTY_NAME = re.compile(r"county|judet|plate")
_WORDS_OF_A_PERIOD = {"#", "an", "anul", "luna", "year"}


@dataclass(frozen=True)
class ColumnRoles:
    #: The columns whose values repeat, most useful first. A canonical column stands in for its source.
    categories: Sequence[str]
    #: For a column of names, the column that the config derives from it with one spelling for each.
    canonical: dict[str, ConfigColumn]
    #: The columns that hold counties, by plate code or by name.
    counties: Sequence[str]
    #: The column that tells which period a row is about, where rows of different periods must not be added up.
    period: str | None
    #: Other columns that tell the time, such as the number of a month beside its year.
    period_parts: Sequence[str]
    #: The numeric columns that measure something, as a code or a year does not.
    amounts: Sequence[str]
    #: In a short list of figures, the column that names them, if it shows that some are rates and others are not.
    indicator: str | None

    def preferred(self, name: str) -> str:
        """The column to group by in place of `name`."""
        return self.canonical[name].name if name in self.canonical else name

    def source_of(self, name: str) -> str | None:
        """The column of names that `name` is the canonical form of."""
        return next((source for source, column in self.canonical.items() if column.name == name), None)


def column_roles(session: Session, rows: DatasetRows) -> ColumnRoles:
    """The roles, from the config that the newest of the runs followed and from a sample of the rows."""
    return session.engine.cached((rows.table.identity, "roles"), lambda: _find_roles(session, rows))


def _find_roles(session: Session, rows: DatasetRows) -> ColumnRoles:
    table = rows.table
    config = catalog.run_config(session.engine.home, rows.runs[-1])
    canonical: dict[str, ConfigColumn] = {}
    redundant: set[str] = set()
    for column in config.columns:
        if column.from_ is None or column.from_ not in table.columns or column.name not in table.columns:
            continue
        if column.canonical in _SPELLING_LOOKUPS:
            canonical[column.from_] = column
        # Of a column and its lookup, one is enough to offer.
        redundant.add(column.from_ if column.labels or column.canonical in _SPELLING_LOOKUPS else column.name)
    samples = _sample(session, rows)
    periods = [name for name, values in samples.items() if _is_period(table.columns[name], values, config.key)]
    period = periods[0] if periods else None
    parts = [name for name in samples if name != period and (name in periods or _PERIOD_NAME.fullmatch(name))]
    amounts = []
    for each in table.data_columns:
        name = each["name"]
        if each["type"] in NUMERIC and name not in (*config.key, *periods, *parts) and not _CODE_NAME.search(name):
            amounts.append(name)
    categories = [name for name in _categories(rows, samples) if name not in redundant]
    counties = [column.name for column in canonical.values() if column.canonical == "county"]
    for name, values in samples.items():
        if name not in (*canonical, *counties) and _are_counties(name, values):
            counties.append(name)
    # Plate codes come first, since they have one spelling.
    counties.sort(key=lambda name: not set(samples.get(name, ())) <= county_names().keys())
    categories.sort(key=lambda name: name not in counties[:1])
    return ColumnRoles(categories, canonical, counties, period, parts, amounts, _indicator(samples))


def _sample(session: Session, rows: DatasetRows) -> dict[str, list[Any]]:
    """The filled cells of the first rows, by column."""
    names = [column["name"] for column in rows.table.data_columns if column["type"] != "decimal"]
    names = names[:_MOST_SAMPLED_COLUMNS]
    cells = ", ".join(map(quote_name, [*names, "_row"]))
    sample = session.arrow(f"SELECT {cells} FROM {rows.table.sql()} LIMIT {_SAMPLE_ROWS}")
    return {name: sample[name].drop_null().to_pylist() for name in names}


def _categories(rows: DatasetRows, samples: dict[str, list[Any]]) -> list[str]:
    # A sorted file's first rows may all be of one category.
    least = 1 if rows.table.size > _SAMPLE_ROWS else 2
    counts = {}
    for name, values in samples.items():
        distinct = len(set(values))
        if rows.table.columns[name]["type"] in ("text", "boolean") and least <= distinct <= len(values) / 2:
            counts[name] = distinct
    return sorted(counts, key=lambda name: not 1 < counts[name] <= FEW_VALUES)


def _is_period(column: Column, values: Iterable[Any], key: Sequence[str]) -> bool:
    """Whether the column says when a row was measured, as `month` does and `year_built` or `signed_on` do not."""
    distinct = set(values)
    if column["name"] not in key and not _PERIOD_NAME.fullmatch(column["name"]):
        return False
    return bool(distinct) and sum(1 for value in distinct if cell_period(value)) >= _MOST * len(distinct)


def _are_counties(name: str, values: Sequence[Any]) -> bool:
    """A few values can pass for counties by chance, as the category `B` does, so then the column's name must agree."""
    distinct = {value for value in values if isinstance(value, str)}
    least = 1 if _COUNTY_NAME.search(name) else 3
    if not least <= len(distinct) <= 4 * _COUNTIES:
        return False
    return sum(1 for value in distinct if county_plate(value)) >= _MOST * len(distinct)


def _indicator(samples: dict[str, list[Any]]) -> str | None:
    """The column with rows such as "Number tested" and "Prevalence (%)", which no sum may mix."""
    for name, values in samples.items():
        if len(values) <= SMALL_TABLE_ROWS:
            are_rates = {bool(_RATIO_LABEL.search(fold(value))) for value in values if isinstance(value, str)}
            if len(are_rates) > 1:
                return name
    return None


def is_ratio(column: Column) -> bool:
    """Whether the column holds rates or shares, whose sum means nothing."""
    return column.get("unit") in ("%", "‰") or bool(_RATIO_NAME.search(column["name"]))


def cell_period(value: object) -> Period | None:
    """The period that a cell holds and nothing else: a date, `2024`, `2024-Q1` or `Anul 2024`."""
    if isinstance(value, date):
        day = date(value.year, value.month, value.day)
        return Period(day, day)
    text = str(value)
    period = period_of_key(text)
    if period and period.key == text:
        return period
    return read_period(text) if set(undated_words(text)) <= _WORDS_OF_A_PERIOD else None


@cache
def _county_table() -> list[list[str]]:
    return read_aliases("county", Path(__file__).parent)


@cache
def _counties() -> Counties:
    return Counties(_county_table())


def county_plate(name: object) -> str | None:
    """The plate code of the county that `name` spells, or None."""
    return _counties().find(name) if isinstance(name, str) else None


@cache
def county_names() -> dict[str, str]:
    """Each county's name with its diacritics, by plate code."""
    return {plate: name for plate, name, *_ in _county_table()[:_COUNTIES]}


def value_names(session: Session, rows: DatasetRows, name: str) -> dict[Any, str]:
    """What to call the values of a column of codes: `CJ` is Cluj. Empty for any other column."""
    roles = column_roles(session, rows)
    if name in roles.counties:
        return county_names()
    source = roles.source_of(name)
    if source is None or roles.canonical[source].canonical != "locality":
        return {}
    code = quote_name(name)
    sql = f"""SELECT {code}, min({quote_name(source)}) || ' (' || {code} || ')' FROM {rows.table.sql()}
        WHERE {code} IS NOT NULL GROUP BY {code}"""
    return session.engine.cached(sql, lambda: dict(session.rows(sql)))
