"""Reading a release's legend, and putting its meanings in place of a table's coded headers.

data.txt                 data.csv, the legend              headers that the config binds to
CUI,I1,I2                Stocuri;i1                        CUI, Stocuri, Cifra de afaceri neta
                         Cifra de afaceri neta;i2
"""

import csv
import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from canovix_assets.config.table import Format
from canovix_assets.errors import Refused
from canovix_assets.normalize.names import fold, snake_case
from canovix_assets.normalize.periods import plain_words
from canovix_assets.normalize.typed_cells import as_published
from canovix_assets.pipeline.job import InputFile
from canovix_assets.pipeline.tables import Table
from canovix_assets.problems import WITHIN, ProblemKind
from canovix_assets.reading.containers import open_documents
from canovix_assets.reading.grid import TextFile

log = logging.getLogger(__name__)

#: A larger file is data that `format.legend` matches by mistake.
_MOST_BYTES = 2 * 1000**2

IS_LEGEND = ProblemKind("legend", "It is the legend, which gives the meaning of the headers.")
NO_LEGEND = ProblemKind(
    "no_legend",
    "No file of this release matches format.legend {pattern!r}, so the meaning of its headers is not known.",
)
ONLY_LEGENDS = ProblemKind(
    "only_legends", "Every file of this release matches format.legend {pattern!r}, so none is left for the data."
)
LEGEND_TOO_LARGE = ProblemKind(
    "legend_too_large", "{name} is too large to be a legend. Make format.legend match the legend alone."
)
UNEXPLAINED = ProblemKind(
    "unexplained_headers",
    "The legend {legend} does not explain the headers {headers:r}. It may be cut short, or belong to another file.",
    public="The legend {legend} does not explain every coded header. It may be cut short, or belong to another file.",
)
TWO_MEANINGS = ProblemKind(
    "two_meanings",
    "The legend {legend} gives the header {header!r} two meanings: {meanings:r}.",
    public="The legend {legend} gives one header two meanings.",
)


@dataclass(frozen=True)
class Legend:
    file: InputFile
    #: The filled cells of each line.
    lines: list[list[str]]


def separate_legends(files: Sequence[InputFile], format: Format, scratch: Path) -> tuple[list[InputFile], list[Legend]]:
    """The data files of a release, and its legends. With `format.legend`, there must be both."""
    if format.legend is None:
        return list(files), []
    data = [file for file in files if not re.search(format.legend, file.name)]
    if len(data) == len(files):
        raise Refused(NO_LEGEND(pattern=format.legend))
    if not data:
        raise Refused(ONLY_LEGENDS(pattern=format.legend))
    return data, [_read(file, scratch) for file in files if file not in data]


def _read(file: InputFile, scratch: Path) -> Legend:
    if file.path.stat().st_size > _MOST_BYTES:
        raise Refused(LEGEND_TOO_LARGE(name=file.name))
    try:
        documents, _ = open_documents(file.path, Format(), scratch)
    except Refused as refusal:
        raise Refused(WITHIN(place=file.name, problem=refusal.problem)) from None
    rows: list[Sequence[str]] = []
    for document in documents:
        if isinstance(document.content, TextFile):
            rows += _text_rows(document.content)
        else:
            for sheet in document.content:
                rows += zip(*(as_published(column).to_pylist() for column in sheet.columns), strict=True)
    return Legend(file, [[cell.strip() for cell in row if cell and cell.strip()] for row in rows])


def _text_rows(text: TextFile) -> list[list[str]]:
    """A legend's lines are not quoted as a table's are, so a comma splits them only if nothing else does."""
    lines = text.path.read_bytes()[text.start :].decode(text.stored_encoding, "replace").splitlines()
    lines = [line for line in lines if line.strip()]
    marks = (mark for mark in ";\t|^=,:" if 2 * sum(mark in line for line in lines) > len(lines))
    delimiter = next(marks, ",")
    return [next(csv.reader([line[:1000]], delimiter=delimiter)) for line in lines]


def decode_headers(tables: Sequence[Table], file: InputFile, legends: Sequence[Legend]) -> None:
    """Give the tables' coded headers their meanings, from the legend of its file's name or else from all of them."""
    namesakes = [legend for legend in legends if plain_words(legend.file.name) == plain_words(file.name)]
    for table in tables if legends else ():
        _decode(table, file, namesakes or legends)


def _decode(table: Table, file: InputFile, legends: Sequence[Legend]) -> None:
    names = ", ".join(legend.file.name for legend in legends)
    headers = table.located.headers
    meanings = _meanings([line for legend in legends for line in legend.lines], headers, names)

    # If I1 is explained and I20 is not, the legend is not this file's, and even its I1 may be wrong.
    shapes = {_shape(header) for header in meanings if any(map(str.isdigit, header))}
    unexplained = [header for header in headers if header not in meanings and _shape(header) in shapes]
    if unexplained or not meanings:
        raise Refused(UNEXPLAINED(legend=names, cells={"headers": (unexplained or headers)[:10]}))

    uses = Counter(map(snake_case, meanings.values()))
    decoded = []
    for header in headers:
        meaning = meanings.get(header, header)
        # Of two columns called `TOTAL`, a config must not get whichever comes first.
        decoded.append(f"{meaning} ({header})" if uses[snake_case(meaning)] > 1 else meaning)
    log.debug("%s: %s explains %d headers", file.name, names, len(meanings))
    table.located = replace(table.located, headers=tuple(decoded))


def _meanings(lines: Sequence[list[str]], headers: Sequence[str], legend: str) -> dict[str, str]:
    """For each header that is a cell of some line, that line's first other cell of words."""
    by_code = {fold(header): header for header in headers if header}
    meanings: dict[str, str] = {}
    for cells in lines:
        codes = [cell for cell in cells if fold(cell) in by_code]
        words = [cell for cell in cells if cell not in codes and re.search(r"[^\W\d]", cell)]
        if len(codes) != 1 or not words:
            continue
        header = by_code[fold(codes[0])]
        if fold(meanings.setdefault(header, words[0])) != fold(words[0]):
            cells_quoted = {"header": header, "meanings": [meanings[header], words[0]]}
            raise Refused(TWO_MEANINGS(legend=legend, cells=cells_quoted))
    return meanings


def _shape(header: str) -> str:
    return re.sub(r"\d+", "9", fold(header))
