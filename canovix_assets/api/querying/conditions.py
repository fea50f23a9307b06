"""Filters such as `year__gte=2020`, checked against a table's columns."""

import csv
from collections import defaultdict
from dataclasses import dataclass

from canovix_assets.api.problems import bad_parameter
from canovix_assets.api.querying.question import Question
from canovix_assets.api.querying.table import NESTED, Table

OPERATORS = ("eq", "ne", "gt", "gte", "lt", "lte", "in", "contains", "null")
_MOST_CONDITIONS = 100


@dataclass(frozen=True, order=True)
class Condition:
    #: It holds when it holds for any of these. Only a search has several.
    columns: tuple[str, ...]
    operator: str
    values: tuple[str, ...]
    parameter: str


def read_conditions(question: Question, table: Table) -> tuple[Condition, ...]:
    texts = tuple(name for name, column in table.columns.items() if column["type"] == "text" and name[0] != "_")
    conditions = [Condition(texts, "contains", (_tidy("q", text),), "q") for text in question.every("q")]
    # `county=Cluj&county=Olt` can only mean either of them.
    alternatives: dict[str, list[Condition]] = defaultdict(list)
    for parameter, text in question.filters:
        condition = _condition(table, parameter, text)
        (alternatives[condition.columns[0]] if condition.operator == "eq" else conditions).append(condition)
    for name, equal in alternatives.items():
        conditions.append(Condition((name,), "in", tuple(each.values[0] for each in equal), equal[0].parameter))
    if len(conditions) > _MOST_CONDITIONS:
        raise bad_parameter(conditions[-1].parameter, f"is too many: a request may have {_MOST_CONDITIONS} filters.")
    return tuple(sorted(conditions))


def split_parameter(table: Table, parameter: str) -> tuple[str, str]:
    """The column and the operator. A column's own name comes first, even if it ends like an operator."""
    name, _, operator = parameter.rpartition("__")
    if parameter in table.columns or not name:
        name, operator = parameter, "eq"
    table.column(name, parameter)
    if operator not in OPERATORS:
        raise bad_parameter(parameter, f"has no such operator. The operators: {', '.join(OPERATORS)}.")
    return name, operator


def _condition(table: Table, parameter: str, text: str) -> Condition:
    name, operator = split_parameter(table, parameter)
    if operator == "contains" and table.columns[name]["type"] != "text":
        raise bad_parameter(parameter, f"needs a text column, and {name} is of type {table.columns[name]['type']}.")
    if operator != "null" and table.columns[name]["type"] == NESTED:
        raise bad_parameter(parameter, f"names a list, which can only be filtered with `{name}__null`.")
    text = _tidy(parameter, text)
    listed = next(csv.reader([text], skipinitialspace=True), []) if operator == "in" else [text]
    if not (values := tuple(filter(None, map(str.strip, listed)))):
        raise bad_parameter(parameter, f"has no value. `{name}__null=true` finds the rows where {name} is empty.")
    return Condition((name,), operator, values, parameter)


def _tidy(parameter: str, text: str) -> str:
    """Spaces as the stored text has them."""
    if "\0" in text:
        raise bad_parameter(parameter, "holds a NUL character, which no cell does.")
    return " ".join(text.split())
