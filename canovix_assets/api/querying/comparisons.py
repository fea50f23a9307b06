"""A condition as SQL, with its values read strictly as the column's type."""

import re
from collections.abc import Callable
from datetime import date, datetime
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from canovix_assets.api.problems import bad_parameter
from canovix_assets.api.querying.conditions import Condition
from canovix_assets.api.querying.table import Column
from canovix_assets.store.sql import quote_name, quote_text
from canovix_assets.store.views import sql_type

_SIGNS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<=", "in": "=", "ne": "IS DISTINCT FROM"}
TRUTHS = {"true": "true", "1": "true", "yes": "true", "false": "false", "0": "false", "no": "false"}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
_DAY = r"\d{4}-\d\d-\d\d"
_MOMENT = re.compile(rf"{_DAY}([T ]\d\d:\d\d(:\d\d(\.\d{{1,6}})?)?)?", re.ASCII)
_EXPECTED = {
    "integer": "a whole number with no grouping, such as 1234, that fits in 64 bits",
    "decimal": "a number with a point and no grouping, such as 1234.5",
    "date": "a date, such as 2024-03-15",
    "timestamp": "a date or a time without a zone, such as 2024-03-15T09:30:00",
    "boolean": "true or false",
}


def folded(sql: str) -> str:
    """Text as it is matched, sorted and grouped."""
    return f"strip_accents(lower({sql}))"


def comparable(column: Column, sql: str | None = None) -> str:
    sql = sql or quote_name(column["name"])
    return folded(sql) if column["type"] == "text" else sql


def comparison_sql(condition: Condition, column: Column) -> str:
    kind = "boolean" if condition.operator == "null" else column["type"]
    try:
        if condition.operator == "null":
            return f"({quote_name(column['name'])} IS NULL) = {_truth(column, 'null', condition.values[0])}"
        sides = [(_left(column, text), _LITERALS[kind](column, condition.operator, text)) for text in condition.values]
    except (ValueError, ArithmeticError):
        raise bad_parameter(condition.parameter, f"must be {_EXPECTED[kind]}.") from None
    if condition.operator != "in":
        left, right = sides[0]
        return "true" if right == "NULL" else f"{left} {_SIGNS[condition.operator]} {right}"
    lefts = sorted({left for left, _ in sides})
    return " OR ".join(f"{left} IN ({', '.join(right for each, right in sides if each == left)})" for left in lefts)


def _left(column: Column, text: str) -> str:
    """A date alone means its whole day."""
    is_day = column["type"] == "timestamp" and re.fullmatch(_DAY, text)
    return comparable(column) + ("::DATE" if is_day else "")


def _truth(column: Column, operator: str, text: str) -> str:
    if text.lower() not in TRUTHS:
        raise ValueError(text)
    return TRUTHS[text.lower()]


def _integer(column: Column, operator: str, text: str) -> str:
    """`1.000` may be meant as a thousand, so an integer takes no point."""
    if not re.fullmatch(r"[-+]?\d+", text, re.ASCII) or not -(2**63) <= int(text) < 2**63:
        raise ValueError(text)
    return f"'{int(text)}'::BIGINT"


def _decimal(column: Column, operator: str, text: str) -> str:
    """A value finer than the column equals none of its cells, and as a bound it moves to the next that could be."""
    if not _NUMBER.fullmatch(text):
        raise ValueError(text)
    rounding = ROUND_CEILING if operator in ("gte", "lt") else ROUND_FLOOR
    held = Decimal(text).quantize(Decimal(1).scaleb(-(column["scale"] or 0)), context=Context(38, rounding))
    return "NULL" if held != Decimal(text) and operator in ("in", "ne") else f"'{held:f}'::{sql_type(column)}"


def _moment(column: Column, operator: str, text: str) -> str:
    if not _MOMENT.fullmatch(text):
        raise ValueError(text)
    is_day = column["type"] == "date" or re.fullmatch(_DAY, text)
    return f"DATE '{date.fromisoformat(text)}'" if is_day else f"TIMESTAMP '{datetime.fromisoformat(text)}'"


_LITERALS: dict[str, Callable[[Column, str, str], str]] = {
    "text": lambda column, operator, text: folded(quote_text(text)),
    "integer": _integer,
    "decimal": _decimal,
    "date": _moment,
    "timestamp": _moment,
    "boolean": _truth,
}
