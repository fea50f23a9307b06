"""Counts and totals by group. Spellings that differ only in case or accents are one group, under the commonest."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from typing import Any, Self

from canovix_assets.querying.errors import BadParameter
from canovix_assets.querying.filters import folded_sql, order_sql
from canovix_assets.querying.query import CITED, Query
from canovix_assets.querying.selection import RowSelection
from canovix_assets.querying.tables import NUMERIC, ServedTable
from canovix_assets.store.sql import quote_name

_ORDERED = (*NUMERIC, "date", "timestamp")
#: The types that each function takes.
FUNCTIONS = {"sum": NUMERIC, "avg": NUMERIC, "min": _ORDERED, "max": _ORDERED}
GROUP_PARAMETERS = ("group_by", *FUNCTIONS, "q", "sort", "limit", "cursor", "release", CITED)
#: A function that a query cannot ask for: the number of cells that are not empty.
FILLED = "filled"

Group = dict[str, Any]


@dataclass(frozen=True)
class Measure:
    function: str
    column: str

    @property
    def name(self) -> str:
        return f"{self.column}_{self.function}"

    @property
    def sql_function(self) -> str:
        return "sum" if self.function in ("avg", FILLED) else self.function


@dataclass(frozen=True)
class Grouping:
    #: The names of the columns to group by.
    keys: tuple[str, ...]
    measures: tuple[Measure, ...] = ()
    sort: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: ServedTable, query: Query, by_release: bool = False) -> Self:
        """What the query's `group_by`, `sum`, `avg`, `min`, `max` and `sort` ask for."""
        keys = [table.column(name, "group_by")["name"] for name in query.names("group_by")]
        if by_release and "_release" not in keys:
            keys.append("_release")
        measures = []
        for function in FUNCTIONS:
            measures += [_checked(Measure(function, name), table, keys) for name in query.names(function)]
        grouping = cls(tuple(keys), tuple(measures), tuple(query.names("sort")))
        for key in grouping.sort:
            if key.removeprefix("-") not in grouping.names:
                raise BadParameter(
                    "The parameter `{parameter}` names {name!r}. The groups have: {known}.",
                    "sort",
                    name=key,
                    known=grouping.names,
                )
        return grouping

    @property
    def count_name(self) -> str:
        return "_count" if "count" in self.keys else "count"

    @property
    def names(self) -> list[str]:
        """The fields of each group."""
        return [*self.keys, self.count_name, *(measure.name for measure in self.measures)]

    def page(self, selection: RowSelection, offset: int, limit: int) -> tuple[list[Group], int]:
        """Some groups of the selected rows, and how many groups there are in all."""
        counts = selection.value_counts(self.keys[0]) if len(self.keys) == 1 and not self.measures else None
        if counts is None:
            rows_sql, bindings = selection.from_sql()
            spelt = self._spelt_groups_sql(rows_sql)
        else:
            selection.session.cursor.register("value_counts", counts)
            spelt, bindings = "SELECT value AS key0, n FROM value_counts", None
        sql = f"{self._sql(selection, spelt)} LIMIT {limit} OFFSET {offset}"
        rows = selection.session.rows(sql, bindings)
        groups = [dict(zip(self.names, row, strict=False)) for row in rows]
        for measure in self.measures:
            if measure.function == "avg":
                for group in groups:
                    group[measure.name] = mean(**group[measure.name])
        return groups, rows[0][-1] if rows else 0

    def _spelt_groups_sql(self, rows_sql: str) -> str:
        """The rows grouped as they are spelt."""
        cells = [f"{quote_name(name)} AS key{index}" for index, name in enumerate(self.keys)]
        for index, measure in enumerate(self.measures):
            cell = quote_name(measure.column)
            cells += [f"{measure.sql_function}({cell}) AS value{index}", f"count({cell}) AS n{index}"]
        return f"SELECT {', '.join([*cells, 'count(*) AS n'])} FROM {rows_sql} GROUP BY ALL"

    def _sql(self, selection: RowSelection, groups: str) -> str:
        """The few `groups` of the rows as they are spelt, grouped again by their folded spelling."""
        aliases = [f"key{index}" for index in range(len(self.keys))]
        final = [*aliases, "coalesce(sum(n), 0)"]
        for index, measure in enumerate(self.measures):
            if measure.function == "avg":
                final.append(f"{{'total': sum(value{index}), 'count': sum(n{index})}}")
            elif measure.function == FILLED:
                final.append(f"sum(n{index})")
            else:
                final.append(f"{measure.sql_function}(value{index})")
        for name, alias in zip(self.keys, aliases, strict=True):
            if selection.table.columns[name]["type"] == "text" and name != "_release":
                groups = _with_commonest_spelling(groups, alias)
        sql = f"SELECT {', '.join(final)}, count(*) OVER () FROM ({groups})"
        if self.keys:
            sql += f" GROUP BY {', '.join(aliases)} ORDER BY {self._order_sql(selection, final)}"
        return sql

    def _order_sql(self, selection: RowSelection, final: Sequence[str]) -> str:
        values = dict(zip(self.names, final, strict=True))
        for measure in self.measures:
            if measure.function == "avg":
                parts = values[measure.name]
                values[measure.name] = f"({parts}).total / nullif(({parts}).count, 0)"
        terms = []
        for key in (*self.sort, *self.keys):
            name, descending = key.removeprefix("-"), key.startswith("-")
            if name in self.keys:
                terms.append(order_sql(selection.session, selection.table, name, values[name], descending))
            else:
                terms.append(f"{values[name]} {'DESC' if descending else 'ASC'} NULLS LAST")
        return ", ".join(terms)


def _with_commonest_spelling(groups: str, key: str) -> str:
    """`groups`, with each spelling of `key` replaced by the one that most rows have."""
    weighed = f"SELECT *, sum(n) OVER (PARTITION BY {key}) AS weight FROM ({groups})"
    commonest = f"first_value({key}) OVER (PARTITION BY {folded_sql(key)} ORDER BY weight DESC, {key})"
    return f"SELECT * EXCLUDE weight REPLACE ({commonest} AS {key}) FROM ({weighed})"


def _checked(measure: Measure, table: ServedTable, keys: Sequence[str]) -> Measure:
    kind = table.column(measure.column, measure.function)["type"]
    if kind not in FUNCTIONS[measure.function]:
        raise BadParameter(
            "The parameter `{parameter}` needs a column of one of the types {kinds}; {name} is {kind}.",
            measure.function,
            kinds=FUNCTIONS[measure.function],
            name=measure.column,
            kind=kind,
        )
    if measure.name in keys:
        raise BadParameter(
            "The parameter `{parameter}` gives {name}, which is also a column in `group_by`.",
            measure.function,
            name=measure.name,
        )
    return measure


def mean(total: Decimal | int | None, count: int | None) -> Decimal | None:
    """DuckDB's own average is a float, which loses the last digits of large amounts."""
    if total is None or not count:
        return None
    digits = len(Decimal(total).as_tuple().digits)
    return Context(prec=max(digits + 4, 17)).divide(total, count)
