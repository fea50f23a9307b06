"""A fragment: one table of one sheet of one member of one file. A load is made of one or more."""

from dataclasses import dataclass

from canovix_assets.config.columns import ColumnType
from canovix_assets.lazy import lazy
from canovix_assets.normalize.dates import Calendar
from canovix_assets.pipeline.binding import Bound
from canovix_assets.pipeline.job import InputFile
from canovix_assets.pipeline.tables import Table
from canovix_assets.reading.text import Span


@dataclass(eq=False)
class Fragment:
    """One sheet or text file whose rows are loaded."""

    file: InputFile
    table: Table
    bound: list[Bound]

    @lazy
    def name(self) -> str:
        return "/".join(filter(None, (self.file.name, self.table.member)))

    @property
    def label(self) -> str:
        """What messages call it: its file, member and sheet."""
        return "/".join(filter(None, (self.file.name, self.table.label)))

    @property
    def place(self) -> tuple[str, str | None]:
        return self.file.id, self.table.label

    @property
    def calendar(self) -> Calendar:
        return Calendar(self.file.fetched_at.year, self.table.located.sheet.is_1904)

    def share_of_file(self, span: Span) -> int:
        """About how many of its file's bytes the span stands for."""
        size = self.file.path.stat().st_size
        if self.table.reader and span.size:
            return span.size * size // self.table.reader.size
        return size * span.rows // max(self.table.located.sheet.height, 1)

    @lazy
    def encoded(self) -> set[int]:
        """The columns to hold as distinct values. Days always repeat, and plain integers cast faster than they hash."""
        declared = {column.index: column.declared for column in self.bound if column.index is not None}
        repetitive = {index for index in self.table.repetitive if declared.get(index) is not ColumnType.INTEGER}
        days = {index for index, kind in declared.items() if kind is ColumnType.DATE and self.table.repetitive}
        return (repetitive & declared.keys()) | days
