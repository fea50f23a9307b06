"""The shapes in which raw cells leave `reading`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from canovix_assets.problems import Problem

RECORD_CONTAINERS = ("json", "xml_records", "dbf")


class Merge(NamedTuple):
    """A merged range. Indexes count from 0, and both ends are inside it."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass(frozen=True)
class RowStyles:
    """How a workbook marks its rows. Each array has one item for each row of the sheet."""

    #: Whether the row's first filled cell is bold.
    is_bold: NDArray[np.bool_]
    #: The alignment indent of the row's first text cell, in the spreadsheet's own steps.
    indent: NDArray[np.int32]
    #: The row's outline (grouping) level, 0 outside any group.
    outline: NDArray[np.int32]
    is_hidden: NDArray[np.bool_]
    #: Whether every filled cell of the row is struck through, as a cancelled record is.
    is_struck: NDArray[np.bool_]
    #: For a row with a SUM, SUBTOTAL or plus-only formula over its own column, the rows that it adds. All count from 0.
    sums: Mapping[int, tuple[int, ...]]


@dataclass(frozen=True)
class Sheet:
    """A grid of raw cells whose first is A1, so index 0 is `_row` 1.

    Cells are untrimmed strings, empty rather than null. Typed cells carry the marks of `normalize.typed_cells`.
    """

    name: str | None
    columns: list[pa.Array]
    merges: tuple[Merge, ...] = ()
    #: For delimited text, the number of fields in each row. Shorter rows are padded with empty cells.
    field_counts: NDArray[np.int32] | None = None
    #: True when these are only the first rows of a long text file.
    is_head: bool = False
    is_hidden: bool = False
    #: True when row 1 names the fields and every later row is a record, as in JSON.
    is_records: bool = False
    #: True when every row is to be searched, even past the length at which a plain list is streamed.
    is_to_be_searched: bool = False
    #: True when the workbook's serial numbers count days from 1904. Typed dates already allow for it.
    is_1904: bool = False
    #: None for delimited text, which has no styles.
    styles: RowStyles | None = None
    #: The indexes of the columns that the workbook hides.
    hidden_columns: tuple[int, ...] = ()

    @property
    def height(self) -> int:
        return len(self.columns[0]) if self.columns else 0


@dataclass(frozen=True)
class Dialect:
    #: The file's own encoding, by Python's name for it.
    encoding: str
    #: None for a single column.
    delimiter: str | None
    #: None when quotes are plain data.
    quote: str | None


@dataclass(frozen=True)
class TextFile:
    """Delimited text on disk, ready to be cut into blocks at any line end."""

    path: Path
    dialect: Dialect
    #: How the bytes at `path` are encoded: UTF-8 or a single-byte encoding. Others are first copied as UTF-8.
    stored_encoding: str
    #: Where the rows start: after a byte order mark and Excel's `sep=` line, which Excel does not count as a row.
    start: int = 0
    #: True when the file lines its columns up with spaces, and `path` is a copy with tabs between them.
    is_fixed_width: bool = False
    #: For nested records, the indexes of the fields that are a parent's, and so are repeated on each of its children.
    parent_fields: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Document:
    """One file, or one member of an archive, opened by what its bytes are."""

    #: `text`, one of the workbooks (xlsx, xls, ods, html, xml), or one of `RECORD_CONTAINERS`.
    container: str
    content: TextFile | list[Sheet]
    #: Its path inside the ZIP that held it.
    member: str | None = None

    @property
    def is_records(self) -> bool:
        """True when row 1 names the fields and each later row is a record, so that there is no layout to find."""
        return self.container in RECORD_CONTAINERS

    @property
    def detected(self) -> dict[str, str | None]:
        """The format, for the report."""
        found: dict[str, str | None] = {"container": self.container}
        if isinstance(self.content, TextFile) and not self.is_records:
            dialect = self.content.dialect
            delimiter = " " if self.content.is_fixed_width else dialect.delimiter
            found |= {"encoding": dialect.encoding, "delimiter": delimiter, "quote": dialect.quote}
        return found


@dataclass(frozen=True)
class Skipped:
    """A sheet, archive member or file that was left out."""

    name: str
    reason: Problem | str
