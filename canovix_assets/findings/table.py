"""The cells of one release as published, totals and notes aside."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from canovix_assets.findings.column import Column, Heading, Indexes
from canovix_assets.findings.spool import Spool

#: Relations between columns are looked for in this many rows, and then checked on all of them.
_SAMPLE_ROWS = 50_000
_SAMPLE_CELLS = 5_000_000
_STRETCHES = 25
#: A table that takes less than this on disk keeps its columns in memory.
_HELD_BYTES = 300 * 1024**2


@dataclass(frozen=True)
class Part:
    """The rows that one sheet or text file gave."""

    file: str
    sheet: str | None
    #: The indexes of its rows in the table.
    span: range
    #: Where each of its columns stands, by name and counted from 1.
    positions: Mapping[str, int]
    #: The `_row` of the row that totals all the others, and that row's cells by column name.
    total_row: int | None = None
    totals: Mapping[str, str] = field(default_factory=dict)


@dataclass(eq=False)
class Table:
    headings: Sequence[Heading]
    parts: Sequence[Part]
    #: Each row's `_row`.
    source_rows: Indexes
    spool: Spool
    #: Reads the named columns of the release before this one, where there is one to compare with.
    previous: "Callable[[Set[str]], Table] | None" = None
    _held: dict[str, Column] = field(default_factory=dict)
    _samples: dict[str, Column] = field(default_factory=dict)

    @property
    def height(self) -> int:
        return len(self.source_rows)

    @property
    def is_large(self) -> bool:
        return self.spool.size > _HELD_BYTES

    def column(self, heading: Heading) -> Column:
        column = self._held.get(heading.name) or self.spool.column(heading, self.height)
        if not self.is_large:
            self._held[heading.name] = column
        if heading.name not in self._samples:
            self._samples[heading.name] = column if self._sampled is None else column.at(self._sampled)
        return column

    def whole(self, sample: Column) -> Column:
        return self.column(sample.heading)

    @cached_property
    def samples(self) -> list[Column]:
        """Every column, over the same few rows."""
        for heading in self.headings:
            if heading.name not in self._samples:
                self.column(heading)
        return [self._samples[heading.name] for heading in self.headings]

    def part_of(self, row: int) -> Part:
        return self.parts[bisect_right([part.span.start for part in self.parts], row) - 1]

    @cached_property
    def _sampled(self) -> Indexes | None:
        size = min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(self.headings))
        if self.height <= size:
            return None
        # Unbroken stretches, because the rows about one thing tend to stand together.
        length = size // _STRETCHES
        starts = np.linspace(0, self.height - length, _STRETCHES).astype(np.intp)
        return np.add.outer(starts, np.arange(length)).ravel()
