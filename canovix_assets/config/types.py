"""The types that a column can have. This module needs no Pydantic, so that a query starts without it."""

from collections.abc import Iterable
from enum import StrEnum


class ColumnType(StrEnum):
    TEXT = "text"
    INTEGER = "integer"
    DECIMAL = "decimal"
    DATE = "date"
    TIMESTAMP = "timestamp"
    BOOLEAN = "boolean"

    @property
    def is_numeric(self) -> bool:
        return self in (ColumnType.INTEGER, ColumnType.DECIMAL)

    @property
    def is_temporal(self) -> bool:
        return self in (ColumnType.DATE, ColumnType.TIMESTAMP)

    @classmethod
    def holding(cls, types: Iterable[str]) -> "ColumnType":
        """The narrowest type that holds the values of all these, whether they are files' or releases'."""
        distinct = set(map(ColumnType, types))
        if distinct == {cls.INTEGER, cls.DECIMAL}:
            return cls.DECIMAL
        if distinct == {cls.DATE, cls.TIMESTAMP}:
            return cls.TIMESTAMP
        return distinct.pop() if len(distinct) == 1 else cls.TEXT
