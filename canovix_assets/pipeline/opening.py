"""From a file to the tables in it: the one that it holds, those that `format.table` chooses, or a list of them all."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from canovix_assets.config.columns import Unpivot
from canovix_assets.config.table import Format, TableSpec
from canovix_assets.errors import Refused
from canovix_assets.layout.listing import Entry, chosen_tables, number_tables
from canovix_assets.layout.located import Located
from canovix_assets.layout.regions import TOP_ROWS, has_unread_rows
from canovix_assets.layout.sheets import best_fit, choose_tables, regions_or_refusal
from canovix_assets.layout.table import needs_full_search
from canovix_assets.lazy import lazy
from canovix_assets.limits import FULL_SEARCH_ROWS
from canovix_assets.pipeline.tables import Table
from canovix_assets.problems import WITHIN
from canovix_assets.reading.containers import open_documents
from canovix_assets.reading.grid import Document, Sheet, Skipped, TextFile
from canovix_assets.reading.text import TextReader
from canovix_assets.semantics.personal import redact, redact_names


class HoldsDeclaredColumns(Refused):
    """A document that cannot be loaded has the table's columns, so it may not be passed over."""


@dataclass
class OpenDocument:
    """A workbook or a text file, with its sheets read."""

    document: Document
    format: Format
    #: Whether to search every row of a long table that can afford it, whatever its first rows show.
    in_full: bool

    @lazy
    def reader(self) -> TextReader | None:
        content = self.document.content
        return TextReader(content) if isinstance(content, TextFile) else None

    @lazy
    def sheets(self) -> Sequence[Sheet]:
        """The document's sheets. A long text file gives only its first rows, unless all of it must be searched."""
        if not isinstance(self.document.content, TextFile):
            sheets = self.document.content
            names = redact_names([sheet.name for sheet in sheets])
            return [
                replace(sheet, name=name, is_to_be_searched=self.in_full)
                for sheet, name in zip(sheets, names, strict=True)
            ]
        assert self.reader
        rows = _rows_named(self.format)
        head = self.reader.sheet(rows, any_length=self.in_full)
        head = replace(head, is_records=self.document.is_records, is_to_be_searched=self.in_full)
        if has_unread_rows(head, self.format) and not self.in_full:
            regions = regions_or_refusal(head, self.format)
            if isinstance(regions, list) and needs_full_search(regions):
                whole = self.reader.sheet(rows, any_length=True)
                return [replace(whole, is_records=head.is_records, is_to_be_searched=True)]
        return [head]

    def table(self, located: Located) -> Table:
        detected = self.document.detected
        return Table(located, detected, self.document.member, self.reader, bool(located.sections))


class OpenFile:
    """A file's documents. Whoever loads several of its tables keeps this, so that it is read only once."""

    def __init__(self, path: Path, format: Format, scratch: Path, *, in_full: bool = False) -> None:
        documents, self.skipped = open_documents(path, format, scratch)
        self.format, self.in_full = format, in_full
        members = redact_names([document.member for document in documents])
        self.documents = [
            OpenDocument(replace(document, member=member), format, in_full)
            for document, member in zip(documents, members, strict=True)
        ]

    def is_reusable_for(self, format: Format) -> bool:
        """Whether a load with this `format` can use the documents as they were opened."""
        own, asked = (each.model_dump(exclude={"sheet", "table"}, exclude_none=True) for each in (self.format, format))
        return own == asked or (format.table is not None and not asked)

    @lazy
    def entries(self) -> list[Entry]:
        """Its tables, numbered from 1."""
        return number_tables((document.sheets for document in self.documents), self.format)


def open_tables(
    path: Path, spec: TableSpec, scratch: Path, opened: OpenFile | None = None, *, in_full: bool = False
) -> tuple[list[Table], list[Skipped]]:
    """The table of each document in the file, once for each sheet that it runs over, and all that was left out."""
    # The table that is asked for may start anywhere.
    in_full |= spec.format.table is not None
    can_reuse = opened is not None and opened.is_reusable_for(spec.format) and opened.in_full >= in_full
    file = opened if opened and can_reuse else OpenFile(path, spec.format, scratch, in_full=in_full)
    with redacting():
        if spec.format.table is not None:
            return _chosen(file, spec.format), list(file.skipped)
        return _found(file, spec)


@contextmanager
def redacting() -> Iterator[None]:
    """Mask personal numbers in any refusal that is raised inside, since a refusal quotes the cells that it saw."""
    try:
        yield
    except Refused as refusal:
        refusal.problem = refusal.problem.masked(lambda text: redact([text])[0])
        refusal.args = (str(refusal.problem),)
        raise


def _chosen(file: OpenFile, format: Format) -> list[Table]:
    chosen = chosen_tables(file.entries, format)
    tables = [file.documents[entry.document].table(located) for entry, located in chosen]
    return _sharing_sections(tables)


def _found(file: OpenFile, spec: TableSpec) -> tuple[list[Table], list[Skipped]]:
    read = [column for column in spec.columns if not column.is_derived]
    needed = sum(not column.optional for column in read)
    expected = [spelling for column in read for spelling in column.spellings if isinstance(spelling, str)]
    if isinstance(spec.unpivot, Unpivot):
        expected = [spelling for spelling in expected if spelling not in spec.unpivot.added_columns]
    tables: list[Table] = []
    skipped = list(file.skipped)
    refusals: dict[str, Refused] = {}
    for document in file.documents:
        member = document.document.member
        try:
            found, left_out = choose_tables(document.sheets, spec.format, expected)
        except Refused as refusal:
            by_sheet = (regions_or_refusal(sheet, spec.format, expected) for sheet in document.sheets)
            fits = needed and any(best_fit(found, expected) >= needed for found in by_sheet)
            kind = HoldsDeclaredColumns if fits else Refused
            if member is None:
                raise kind(refusal.problem, formats=refusal.formats) from None
            formats = [{"member": member, **keys} for keys in refusal.formats]
            refusals[member] = kind(WITHIN(place=member, problem=refusal.problem), formats=formats)
        else:
            tables += _sharing_sections([document.table(located) for located in found])
            skipped += [Skipped("/".join(filter(None, (member, sheet.name))), sheet.reason) for sheet in left_out]
    raise_if_rows_may_be_lost(refusals, [table.member or "" for table in tables])
    masked = {member: refusal.problem.masked(lambda text: redact([text])[0]) for member, refusal in refusals.items()}
    return tables, skipped + [Skipped(member, problem) for member, problem in masked.items()]


def _sharing_sections(tables: list[Table]) -> list[Table]:
    """Give every table a `section` column if one has it, since the parts of one table need the same columns."""
    has_section = any(table.has_section for table in tables)
    for table in tables:
        table.has_section = has_section
    return tables


def raise_if_rows_may_be_lost(refusals: dict[str, Refused], opened: list[str]) -> None:
    """Raise the refusal of a file that may hold some of the table's rows. Others, such as a readme, are skipped.

    A file may hold rows if it has the declared columns or the extension of an `opened` file, or if none was opened.
    """
    kinds = {Path(name).suffix.lower() for name in opened}
    for name, refusal in refusals.items():
        if not kinds or Path(name).suffix.lower() in kinds or isinstance(refusal, HoldsDeclaredColumns):
            raise refusal


def _rows_named(format: Format) -> int:
    """How far down a long file must be read for the rows that a config names to be found."""
    below_header = max(*(format.header_row or ()), format.first_row or 0, 0) + TOP_ROWS
    return max(below_header, min(format.last_row or 0, FULL_SEARCH_ROWS))
