"""Which of a table's headers each column reads."""

from collections.abc import Sequence
from dataclasses import dataclass

from canovix_assets.config.columns import Column, ColumnType
from canovix_assets.config.table import TableSpec
from canovix_assets.normalize.names import column_names, find_header, nearest_header


@dataclass(frozen=True)
class Bound:
    column: Column
    #: Its place among the headers. None for a derived column, or one that this table lacks.
    index: int | None = None
    header: str | None = None
    is_inferred: bool = False

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def declared(self) -> ColumnType | None:
        return None if self.is_inferred else self.column.type

    @property
    def is_missing(self) -> bool:
        return self.index is None and not (self.column.is_derived or self.column.optional or self.is_inferred)

    @property
    def is_served(self) -> bool:
        return self.column.personal != "drop"


def bind(spec: TableSpec, headers: Sequence[str], inferred_names: Sequence[str] | None = None) -> list[Bound]:
    """With no columns declared, the columns are `inferred_names`, or else the table's own."""
    if spec.columns:
        return [
            _bound(column, None if column.is_derived else _find(column, headers), headers) for column in spec.columns
        ]
    own = {name: index for index, name in enumerate(column_names(headers))}
    return [_bound(Column(name=name), own.get(name), headers, is_inferred=True) for name in inferred_names or own]


def _bound(column: Column, index: int | None, headers: Sequence[str], *, is_inferred: bool = False) -> Bound:
    return Bound(column, index, None if index is None else headers[index], is_inferred)


def _find(column: Column, headers: Sequence[str]) -> int | None:
    for spelling in column.spellings:
        # A number too large to be a position is a header, such as a year.
        is_position = isinstance(spelling, int) and spelling <= len(headers)
        index = int(spelling) - 1 if is_position else find_header(str(spelling), headers)
        if index is not None:
            return index
    return None


def unread(bound: Sequence[Bound], headers: Sequence[str]) -> dict[str, str]:
    """The name and header of each column that the table has and the config does not declare."""
    read = {column.index for column in bound}
    return {name: headers[index] for index, name in enumerate(column_names(headers)) if index not in read}


def missing_columns(bound: Sequence[Bound], headers: Sequence[str]) -> list[str]:
    """A sentence for each declared column that the table lacks."""
    sentences = []
    for lacking in (column for column in bound if column.is_missing):
        spellings = [str(spelling) for spelling in lacking.column.spellings]
        nearest = nearest_header(spellings[0], list(unread(bound, headers).values()) or headers)
        offer = (
            f" The nearest header is {nearest!r}: if that is it, add it to the column's `source`." if nearest else ""
        )
        known_as = f" ({' or '.join(spellings)})" if lacking.column.source else ""
        sentences.append(f"The column {lacking.name}{known_as} is not in the header.{offer}")
    return sentences
