"""What `layout` knows about a table once it has found it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from canovix_assets.limits import MAX_COLUMNS
from canovix_assets.problems import Problem
from canovix_assets.reading.grid import Sheet


class Breakdown(NamedTuple):
    """One of several runs of rows that each add up to the grand total, such as by sex and by residence."""

    #: Its first few parts.
    name: str
    first_row: int
    last_row: int


@dataclass(frozen=True)
class Located:
    """A table on a sheet. Rows are `_row` numbers, which count from 1."""

    #: The sheet, with each label that is merged down several rows copied into them.
    sheet: Sheet
    #: Each column's header as published, several rows joined top-down by a space. Empty where it has none.
    headers: tuple[str, ...]
    #: Each column's index in `sheet.columns`. Empty columns with no name are not among them.
    positions: tuple[int, ...]
    #: Empty when the file has no header. Rows of column codes are included.
    header_rows: tuple[int, ...]
    #: The first row below the header. Every row from here to `last_row` is counted in `source_rows`.
    first_row: int
    #: Where `format.last_row` or the next table ends it. None runs to the end: footnotes are rows too.
    last_row: int | None = None
    #: Indexes of the columns that hold numbers or dates, and of those among them that are amounts rather than labels.
    values: tuple[int, ...] = ()
    amounts: tuple[int, ...] = ()
    #: Whether the first column only counts the rows.
    has_serial: bool = False
    #: The rows that are not data, each with its code: total_row, note_row or repeated_header.
    set_aside: Mapping[int, str] = field(default_factory=dict)
    #: Why each total or part is set aside.
    reasons: Mapping[int, Problem] = field(default_factory=dict)
    #: Why a sum over the served rows cannot be trusted. It fails the gate.
    ambiguity: Problem | None = None
    #: How many times the records hold the grand total, in most columns that add up. None where there is none.
    times_total: float | None = None
    breakdowns: tuple[Breakdown, ...] = ()
    #: The indexes of the columns of `sheet` that differ from the file, since labels were copied into them or joined.
    amended: frozenset[int] = frozenset()
    #: The total of every data row, where the table states one.
    grand_total: int | None = None
    #: The `section` path that holds from each of these rows on. Empty when sections add nothing to the columns.
    sections: Mapping[int, str | None] = field(default_factory=dict)
    #: False for a table too long to search in full, whose totals and closing notes are found as it is loaded.
    is_searched: bool = True
    #: The captions printed above the table, outermost first.
    title: str | None = None
    #: The unit printed above or in the header, by the index of each column of amounts that has one.
    units: Mapping[int, str] = field(default_factory=dict)
    #: Columns that are not on the sheet, each header with its one value: the named groups of `format.table`.
    constants: Mapping[str, str] = field(default_factory=dict)
    #: The indexes in `sheet.columns` that are the table's to fill. A cell outside them is another table's.
    column_range: range = range(MAX_COLUMNS)
