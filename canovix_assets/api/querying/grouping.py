"""Counts and totals by group. Spellings that differ only in case or accents are one group, under the commonest."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from typing import Any, Self

from canovix_assets.api.problems import bad_parameter
from canovix_assets.api.querying.comparisons import comparable, folded
from canovix_assets.api.querying.question import Question
from canovix_assets.api.querying.selection import Selection, sort_key
from canovix_assets.api.querying.table import Column, Table
from canovix_assets.store.sql import quote_name

NUMERIC = ("integer", "decimal")
#: The types that each function takes.
FUNCTIONS = {"sum": NUMERIC, "avg": NUMERIC, **dict.fromkeys(("min", "max"), (*NUMERIC, "date", "timestamp"))}
GROUP_PARAMETERS = ("group_by", *FUNCTIONS, "q", "sort", "limit", "cursor", "release")


@dataclass(frozen=True)
class Measure:
    function: str
    column: str

    @property
    def name(self) -> str:
        return f"{self.column}_{self.function}"


@dataclass(frozen=True)
class Grouping:
    keys: Sequence[Column]
    measures: Sequence[Measure] = ()
    sort: Sequence[str] = ()

    @classmethod
    def of(cls, table: Table, question: Question, by_release: bool = False) -> Self:
        names = dict.fromkeys([*question.names("group_by"), *(["_release"] if by_release else [])])
        measures = [_measure(table, function, name) for function in FUNCTIONS for name in question.names(function)]
        for measure in (measure for measure in measures if measure.name in names):
            raise bad_parameter(measure.function, f"gives {measure.name}, which is also a column in `group_by`.")
        grouping = cls([table.column(name, "group_by") for name in names], measures, question.names("sort"))
        for key in (key for key in grouping.sort if key.removeprefix("-") not in grouping.names):
            raise bad_parameter("sort", f"names {key[:100]!r}. The groups have: {', '.join(grouping.names)}.")
        return grouping

    @property
    def count_name(self) -> str:
        return "_count" if any(key["name"] == "count" for key in self.keys) else "count"

    @property
    def names(self) -> list[str]:
        return [*(key["name"] for key in self.keys), self.count_name, *(measure.name for measure in self.measures)]

    def page(self, selection: Selection, offset: int, limit: int) -> tuple[list[dict[str, Any]], int]:
        """Some groups, and how many there are in all."""
        source, bound = selection.source()
        rows = selection.turn.rows(f"{self._sql(source)} LIMIT {limit} OFFSET {offset}", bound)
        groups = [dict(zip(self.names, row, strict=False)) for row in rows]
        for group in groups:
            group.update({each.name: _mean(**group[each.name]) for each in self.measures if each.function == "avg"})
        return groups, rows[0][-1] if rows else 0

    def _sql(self, source: str) -> str:
        """The rows are grouped as they are spelt, so that only the groups need folding."""
        keys = [f"key{index}" for index in range(len(self.keys))]
        cells = [f"{quote_name(column['name'])} AS {key}" for key, column in zip(keys, self.keys, strict=True)]
        values = [*keys, "coalesce(sum(n), 0)"]
        for index, measure in enumerate(self.measures):
            function, column = measure.function.replace("avg", "sum"), quote_name(measure.column)
            cells += [f"{function}({column}) AS value{index}", f"count({column}) AS n{index}"]
            mean = f"{{'total': sum(value{index}), 'count': sum(n{index})}}"
            values.append(mean if measure.function == "avg" else f"{function}(value{index})")
        groups = f"SELECT {', '.join([*cells, 'count(*) AS n'])} FROM {source} GROUP BY ALL"
        for key in (key for key, column in zip(keys, self.keys, strict=True) if column["type"] == "text"):
            commonest = f"first_value({key}) OVER (PARTITION BY {folded(key)} ORDER BY weight DESC, {key})"
            weighed = f"SELECT *, sum(n) OVER (PARTITION BY {key}) AS weight FROM ({groups})"
            groups = f"SELECT * EXCLUDE weight REPLACE ({commonest} AS {key}) FROM ({weighed})"
        grouped = f"GROUP BY {', '.join(keys)} ORDER BY {self._order(values)}" if keys else ""
        return f"SELECT {', '.join(values)}, count(*) OVER () FROM ({groups}) {grouped}"

    def _order(self, values: Sequence[str]) -> str:
        sql = dict(zip(self.names, values, strict=True))
        sql |= {key["name"]: comparable(key, sql[key["name"]]) for key in self.keys}
        means = (each.name for each in self.measures if each.function == "avg")
        sql |= {name: f"({sql[name]}).total / nullif(({sql[name]}).count, 0)" for name in means}
        asked = [*self.sort, *(key["name"] for key in self.keys)]
        return ", ".join(sort_key(sql[key.removeprefix("-")], key.startswith("-")) for key in asked)


def _measure(table: Table, function: str, name: str) -> Measure:
    if (kind := table.column(name, function)["type"]) not in FUNCTIONS[function]:
        raise bad_parameter(function, f"needs a column of type {' or '.join(FUNCTIONS[function])}; {name} is {kind}.")
    return Measure(function, name)


def _mean(total: Decimal | int | None, count: int | None) -> Decimal | None:
    """DuckDB's own average is a float, which loses the last digits of large amounts."""
    if total is None or not count:
        return None
    return Context(prec=max(len(Decimal(total).as_tuple().digits) + 4, 17)).divide(total, count)
