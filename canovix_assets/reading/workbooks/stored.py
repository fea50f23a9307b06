"""A sheet as its file stores it: raw values with their styles. Every workbook reader produces this shape."""

import datetime as dt
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from canovix_assets import limits
from canovix_assets.errors import Refused
from canovix_assets.normalize.buffers import Flags
from canovix_assets.normalize.typed_cells import BOOLEAN, ERROR
from canovix_assets.problems import ProblemKind
from canovix_assets.reading.grid import Merge

#: A program that writes formulas need not work them out. Such a cell is unknown, which is not the same as empty.
UNSAVED_FORMULA = f"{ERROR}#FORMULA_WITHOUT_VALUE"
TRUE, FALSE = f"{BOOLEAN}true", f"{BOOLEAN}false"
_RAISED = str.maketrans("0123456789()+-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁽⁾⁺⁻")

DAMAGED = ProblemKind(
    "workbook_damaged",
    "The {container} file is damaged or cut short ({cause}). Download or save it again.",
    public="The {container} file is damaged or cut short.",
)
TOO_WIDE = ProblemKind(
    "sheet_too_wide",
    "Sheet {sheet!r} has a cell in column {width:,}, past the limit of {limit:,} columns. "
    "If it is a stray cell, delete it.",
)
TOO_LARGE = ProblemKind(
    "sheet_too_large",
    "Reading the workbook passes the limit of {gigabytes:g} GB of memory. "
    "One stray cell far from the table can cause this: delete it, or save the sheet as CSV.",
)
#: About what a cell costs by the time that its table has been found.
_BYTES_PER_CELL = 32


def damaged(container: str, cause: object) -> Refused:
    return Refused(DAMAGED(container=container, cells={"cause": str(cause)[:200]}))


def check_size(cells: int = 0, text_bytes: int = 0) -> None:
    """Refuse before making a grid that would not fit in memory. Arrow holds at most 2 GB of text in one array."""
    if cells * _BYTES_PER_CELL > limits.WORKBOOK_MEMORY_BYTES or text_bytes * 2 >= limits.WORKBOOK_MEMORY_BYTES:
        raise Refused(TOO_LARGE(gigabytes=limits.WORKBOOK_MEMORY_BYTES / 1024**3))


def check_width(sheet: str, width: int) -> None:
    if width > limits.MAX_COLUMNS:
        raise Refused(TOO_WIDE(sheet=sheet, width=width, limit=limits.MAX_COLUMNS))


class Style(NamedTuple):
    #: In Excel's notation, whatever the file's own.
    number_format: str = "General"
    is_bold: bool = False
    is_struck: bool = False
    indent: int = 0


class TextRun(NamedTuple):
    """A stretch of a cell's text that has one font."""

    text: str
    is_struck: bool = False
    is_raised: bool = False


def text_of_runs(runs: Sequence[TextRun]) -> str:
    """A cell's text without what is struck out, and with raised digits as superscripts: `215¹`, never `2151`."""
    kept = [run for run in runs if not run.is_struck]
    if not any(run.text.strip() for run in kept):
        return ""
    if all(run.is_raised for run in kept):
        return "".join(run.text for run in kept)
    return "".join(run.text.translate(_RAISED) if run.is_raised else run.text for run in kept)


def serial_number(moment: dt.datetime) -> float:
    """Excel's day number for a moment since 1900. Excel counts a 29 February 1900, which never was."""
    days = (moment - dt.datetime(1899, 12, 30)) / dt.timedelta(days=1)
    return days - 1 if days < 61 else days


@dataclass(frozen=True)
class StoredCells:
    """Some filled cells of a sheet, as parallel arrays. Rows and columns count from 0."""

    rows: NDArray[np.int32]
    columns: NDArray[np.int32]
    #: Indexes into the sheet's `styles`.
    styles: NDArray[np.int32]
    #: A number, or where `is_text`, an index into the sheet's `texts`.
    values: NDArray[np.float64]
    is_text: Flags

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: slice | NDArray[np.intp] | Flags) -> Self:
        return type(self)(*(array[chosen] for array in vars(self).values()))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    @property
    def text_indexes(self) -> NDArray[np.intp]:
        """For each cell that is text, its index into the sheet's `texts`."""
        return self.values[self.is_text].astype(np.intp)


class Formula(NamedTuple):
    row: int
    column: int
    #: In Excel's A1 notation, without the `=`.
    text: str
    #: The cell that `text` was written for, when this cell shares another's formula.
    anchor: tuple[int, int] | None = None


@dataclass
class StoredSheet:
    name: str
    styles: Sequence[Style]
    #: The texts that cells refer to, in pieces. Booleans and errors are texts behind their marks.
    texts: list[pa.Array] = field(default_factory=list)
    #: In stretches of whole rows, each in reading order.
    cells: list[StoredCells] = field(default_factory=list)
    merges: list[Merge] = field(default_factory=list)
    #: Only those that may add up their own column.
    formulas: list[Formula] = field(default_factory=list)
    #: The level of each row that is in a group.
    outline: dict[int, int] = field(default_factory=dict)
    hidden_rows: list[int] = field(default_factory=list)
    hidden_columns: list[int] = field(default_factory=list)
    is_hidden: bool = False
    is_1904: bool = False

    def add(self, cells: StoredCells, texts: pa.Array, is_own_text: Flags) -> None:
        """Add cells. The values of those flagged index `texts`, and other text cells index the sheet's earlier ones."""
        cells.values[is_own_text] += sum(map(len, self.texts))
        self.texts.append(texts)
        self.cells.append(cells)
        check_size(cells=sum(map(len, self.cells)))

    def add_each(self, cells: Iterable[tuple[int, int, int, float | str]]) -> None:
        """Add cells given one by one, as row, column, style and value."""
        listed = list(cells)
        if not listed:
            return
        rows, columns, styles, values = zip(*listed, strict=True)
        is_text = np.array([type(value) is str for value in values])
        objects = np.array(values, object)
        texts = pc.dictionary_encode(_arrow_texts(objects[is_text].tolist()))
        objects[is_text] = texts.indices.to_numpy()
        stored = StoredCells(
            np.array(rows, np.int32),
            np.array(columns, np.int32),
            np.array(styles, np.int32),
            objects.astype(float),
            is_text,
        )
        self.add(stored, texts.dictionary, is_text)


def _arrow_texts(texts: list[str]) -> pa.Array:
    try:
        return pa.array(texts, pa.string())
    except UnicodeEncodeError:  # A writer cut a long text between the two halves of an emoji.
        return pa.array([text.encode(errors="replace") for text in texts], pa.binary()).cast(pa.string())
