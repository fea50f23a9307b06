"""What a detector reports: the cells of one column that are wrong in one way."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from canovix_assets.findings.column import Heading, Indexes, SearchedColumn
from canovix_assets.findings.table import SearchedFragment
from canovix_assets.normalize.buffers import Flags
from canovix_assets.problems import Problem


class ErrorType(StrEnum):
    FORMAT = "format_inconsistency"
    VALUE = "value_error"
    CONSISTENCY = "consistency_error"


@dataclass(frozen=True, eq=False)
class Pattern:
    column: SearchedColumn
    error_type: ErrorType
    #: A `phrase`, or a language model's own sentence. It may quote the columns that the pattern rests on.
    description: Problem | str
    #: Indexes in the table, in order.
    rows: Indexes
    #: The other columns that the finding rests on, or that its description names.
    related: Sequence[Heading] = ()
    #: Set, with no rows, when the wrong cell is in this part's total row.
    total_of: SearchedFragment | None = None
    #: False when the rows contradict each other and nothing shows which of them are wrong.
    blames: bool = True


def of_values(column: SearchedColumn, error_type: ErrorType, description: Problem, flags: Flags) -> Pattern:
    """The pattern of every row that holds one of the flagged values."""
    return Pattern(column, error_type, description, column.rows_with(flags))


def quoted(value: str) -> str:
    """A value for a description. It is cut between words, so that a personal number stays whole and is masked."""
    return f'"{textwrap.shorten(value, 60, placeholder=" …", break_long_words=False, break_on_hyphens=False)}"'
