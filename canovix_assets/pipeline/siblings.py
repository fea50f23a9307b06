"""Opening many small text files that start with the same header, as a release of one file for each town does.

The first is opened in full. Its dialect and header then hold for each file that starts with the same bytes, and those
are parsed and screened many at a time. Any file that is not plainly a flat list is opened in full too.
"""

import logging
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from canovix_assets.config.table import Format
from canovix_assets.errors import Refused
from canovix_assets.layout.located import Located
from canovix_assets.pipeline.job import InputFile
from canovix_assets.pipeline.tables import Table
from canovix_assets.pipeline.workers import in_parallel
from canovix_assets.reading.dialect import detect_encoding
from canovix_assets.reading.grid import Sheet, Skipped, TextFile
from canovix_assets.reading.text import TextReader

logger = logging.getLogger(__name__)

#: With fewer files than this there is little to save.
FEWEST_FILES = 8
_LARGEST_FILE_BYTES = 1024**2
_STACK_BYTES = 8 * 1024**2

#: A file's tables and what is left out of it, or why it cannot be read.
Opened = tuple[list[Table], list[Skipped]] | Refused


def open_each(
    files: Sequence[InputFile], open_in_full: Callable[[InputFile], Opened], format: Format, scratch: Path
) -> Iterator[Opened]:
    """What `open_in_full` gives for each file, in their order."""
    if len(files) < FEWEST_FILES or format.table is not None or format.legend or format.has_bounds:
        yield from in_parallel(open_in_full, files)
        return
    first = open_in_full(files[0])
    model = _Model.of(files[0], first)
    yield first
    if model is None:
        yield from in_parallel(open_in_full, files[1:])
        return

    def open_batch(batch: list[InputFile]) -> list[Opened]:
        plain = model.open_plain(batch, scratch)
        logger.debug("%d of %d files are flat lists under the header of %s", len(plain), len(batch), files[0].name)
        return [([plain[file]], []) if file in plain else open_in_full(file) for file in batch]

    for opened in in_parallel(open_batch, _batches(files[1:])):
        yield from opened


def _batches(files: Sequence[InputFile]) -> Iterator[list[InputFile]]:
    batch: list[InputFile] = []
    size = 0
    for file in files:
        batch.append(file)
        size += file.size
        if size > _STACK_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


@dataclass(frozen=True)
class _Model:
    """A file that was opened in full, with all that was found below its header taken away."""

    table: Table
    text: TextFile
    #: Its bytes, down to the end of its header.
    start: bytes
    has_quotes: bool

    @classmethod
    def of(cls, file: InputFile, opened: Opened) -> Self | None:
        """None unless the file is small delimited text, whose one table fills it and holds numbers or dates."""
        if isinstance(opened, Refused) or len(opened[0]) != 1 or file.size > _LARGEST_FILE_BYTES:
            return None
        table = opened[0][0]
        located, reader = table.located, table.reader
        if reader is None or reader.file.path != file.path or not (located.header_rows and located.values):
            return None
        if located.positions != tuple(range(len(located.sheet.columns))) or located.last_row is not None:
            return None
        content = file.path.read_bytes()
        *top, body = content.split(b"\n", located.first_row - 1)
        if len(top) < located.first_row - 1 or _line_count(content) != located.sheet.height:
            return None
        header_only = Located(
            sheet=located.sheet,
            headers=located.headers,
            positions=located.positions,
            header_rows=located.header_rows,
            first_row=located.first_row,
            values=located.values,
            amounts=located.amounts,
            has_serial=located.has_serial,
            title=located.title,
            units=located.units,
        )
        table = replace(table, located=header_only, has_section=False)
        return cls(table, reader.file, content[: len(content) - len(body)], b'"' in body)

    def open_plain(self, files: Sequence[InputFile], scratch: Path) -> dict[InputFile, Table]:
        """The tables of those files that start as the model does and are plainly flat lists."""
        from canovix_assets.layout.plain_lists import are_plain_lists

        contents = {file: content for file in files if (content := self._content(file))}
        heights = np.array([_line_count(content) for content in contents.values()], np.intp)
        stack = self._parse(list(contents.values()), scratch) if contents else None
        width = len(self.table.located.positions)
        # A line break inside quotes would put the rows of later files out of step.
        if stack is None or stack.field_counts is None or stack.height != heights.sum():
            return {}
        starts = heights.cumsum() - heights
        is_plain = are_plain_lists(stack.columns[:width], starts, self.table.located)
        is_plain &= np.maximum.reduceat(stack.field_counts, starts) == width

        tables = {}
        for file, start, height, is_wanted in zip(contents, starts.tolist(), heights.tolist(), is_plain, strict=True):
            if is_wanted:
                columns = [column.slice(start, height) for column in stack.columns[:width]]
                sheet = Sheet(None, columns, field_counts=stack.field_counts[start : start + height])
                located = replace(self.table.located, sheet=sheet)
                tables[file] = replace(
                    self.table, located=located, reader=TextReader(replace(self.text, path=file.path))
                )
        return tables

    def _content(self, file: InputFile) -> bytes | None:
        """The file's bytes, ending in a line end, if it is small and has the model's header, quoting and encoding."""
        content = file.path.read_bytes() if file.size <= _LARGEST_FILE_BYTES else b""
        if not content.startswith(self.start):
            return None
        quotes = content.count(b'"', len(self.start)) if b'"' in content else 0
        if bool(quotes) != self.has_quotes or quotes % 2 or not self._has_same_encoding(file, content):
            return None
        return content if content.endswith(b"\n") else content + b"\n"

    def _has_same_encoding(self, file: InputFile, content: bytes) -> bool:
        try:
            if self.text.stored_encoding == "utf-8":
                return bool(content.decode())
            return detect_encoding(file.path) == self.text.dialect.encoding
        except (UnicodeDecodeError, Refused):
            return False

    def _parse(self, contents: list[bytes], scratch: Path) -> Sheet | None:
        """The files' rows, one file under another. None if they cannot be parsed together."""
        with tempfile.NamedTemporaryFile(dir=scratch) as stacked:
            stacked.writelines(memoryview(content)[self.text.start :] for content in contents)
            stacked.flush()
            try:
                return TextReader(replace(self.text, path=Path(stacked.name), start=0)).sheet(any_length=True)
            except Refused:
                return None


def _line_count(content: bytes) -> int:
    return content.count(b"\n") + (not content.endswith(b"\n"))
