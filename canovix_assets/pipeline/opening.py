"""From a file to the tables in it."""

from pathlib import Path

from canovix_assets.config.table import Format, TableSpec
from canovix_assets.errors import Refused
from canovix_assets.layout.sheets import choose_tables
from canovix_assets.layout.top import TOP_ROWS
from canovix_assets.limits import FULL_SEARCH_ROWS
from canovix_assets.pipeline.tables import Table
from canovix_assets.reading.containers import open_documents
from canovix_assets.reading.grid import Document, Skipped, TextFile
from canovix_assets.reading.text import TextReader
from canovix_assets.semantics.personal import redact


def open_tables(path: Path, spec: TableSpec, scratch: Path) -> tuple[list[Table], list[Skipped]]:
    """The table of each document in the file, once for each sheet that it runs over, and all that was left out."""
    documents, skipped = open_documents(path, spec.format, scratch)
    tables: list[Table] = []
    refusals: dict[str, Refused] = {}
    for document in documents:
        try:
            found, left_out = _tables_in(document, spec)
        except Refused as refusal:
            if document.member is None:
                raise
            formats = [{"member": document.member, **keys} for keys in refusal.formats]
            refusals[document.member] = Refused(f"{document.member}: {refusal}", formats=formats)
        else:
            tables += found
            skipped += [Skipped("/".join(filter(None, (document.member, s.name))), s.reason) for s in left_out]
    raise_unless_beside_the_point(refusals, [table.member or "" for table in tables])
    return tables, skipped + [Skipped(member, str(refusal)) for member, refusal in refusals.items()]


def raise_unless_beside_the_point(refusals: dict[str, Refused], opened: list[str]) -> None:
    """A readme beside the data may be unreadable. A file of the data's own kind may hold some of its rows."""
    kinds = {Path(name).suffix.lower() for name in opened}
    for name, refusal in refusals.items():
        if not kinds or Path(name).suffix.lower() in kinds:
            raise refusal


def _rows_named(format: Format) -> int:
    """How far down a long file must be read for the rows that a config names to be found."""
    below_header = max(*(format.header_row or ()), format.first_row or 0, 0) + TOP_ROWS
    return max(below_header, min(format.last_row or 0, FULL_SEARCH_ROWS))


def _tables_in(document: Document, spec: TableSpec) -> tuple[list[Table], list[Skipped]]:
    detected: dict[str, str | None] = {"container": document.container}
    reader = None
    if isinstance(document.content, TextFile):
        reader, dialect = TextReader(document.content), document.content.dialect
        detected |= {"encoding": dialect.encoding, "delimiter": dialect.delimiter, "quote": dialect.quote}
        sheets = [reader.sheet(_rows_named(spec.format))]
    else:
        sheets = document.content
    read = (column for column in spec.columns if not column.is_derived)
    expected = [spelling for column in read for spelling in column.spellings if isinstance(spelling, str)]
    try:
        found, skipped = choose_tables(sheets, spec.format, expected)
        if reader and found[0].needs_search and not found[0].is_searched:
            found, skipped = choose_tables(
                [reader.sheet(_rows_named(spec.format), any_length=True)], spec.format, expected
            )
    except Refused as refusal:
        # It quotes the cells that it saw.
        refusal.args = tuple(redact(refusal.args))
        raise
    has_section = any(located.sections for located in found)
    return [Table(located, detected, spec.format, document.member, reader, has_section) for located in found], skipped
