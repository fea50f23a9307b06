"""Which mark separates the fields of a text, and whether its quotes enclose them."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import repeat

from canovix_assets.errors import Refused
from canovix_assets.lazy import lazy
from canovix_assets.problems import ProblemKind

WRAPPED_LINES = ProblemKind(
    "wrapped_lines",
    "Each line is wrapped whole in {quote}, so its {fields} fields read as one. Split it at {delimiter!r} with a "
    "spreadsheet's Text to Columns, and save it again.",
)
ONE_NUMBER_OR_SEVERAL = ProblemKind(
    "one_number_or_several",
    "A line such as {line!r} could be one number or several, and no header says which. "
    "Set `format.delimiter` to ',' for several, or to ';' for one.",
    public="Each line could be one number or several, and no header says which. "
    "Set `format.delimiter` to ',' for several, or to ';' for one.",
)

#: A tie goes to the earlier, which is less likely to be part of a value.
_DELIMITERS = "\t^|;,"

_QUOTED = "\ufdd4"
_NUMBER = re.compile(
    r"\s*[-+−]?(?:\d+|\d{1,3}(?:[. \xa0]\d{3})+)(?:,\d+)?\s*%?\s*|\s*-?\d{1,3}(?:,\d{3})+(?:\.\d+)?\s*"
)
# A comma that is neither followed by a space nor a number's mark is not how people write.
_UNSPLIT = re.compile(r'[\t^|;]|(?<!\d),(?! )|,(?![\d ])|,\d+,\d{1,2}\b|^\s*"')


@dataclass(frozen=True)
class Split:
    """The first lines of a file, as one dialect cuts them. A quoted field is one placeholder."""

    delimiter: str
    lines: list[str]

    @lazy
    def widths(self) -> list[int]:
        return [marks + 1 for marks in map(str.count, self.lines, repeat(self.delimiter))]

    @lazy
    def width(self) -> int:
        """The commonest number of fields among the lines that split at all."""
        widths = Counter(self.widths)
        return max(widths.keys() - {1}, key=lambda width: (widths[width], width), default=1)

    @lazy
    def full_rows(self) -> list[int]:
        return [index for index, width in enumerate(self.widths) if width == self.width]

    @lazy
    def split_lines(self) -> list[str]:
        return [line for line in self.lines if self.delimiter in line]

    @property
    def agreement(self) -> float:
        return len(self.full_rows) / max(len(self.lines), 1)

    @lazy
    def is_spaced(self) -> bool:
        """Punctuation is followed by a space, where a delimiter seldom is."""
        text = "\n".join(self.split_lines)
        return text.count(f"{self.delimiter} ") > 0.8 * text.count(self.delimiter)

    def starts_spaced(self, line: str) -> bool:
        """Whether its second field does."""
        return line.startswith(" ", line.index(self.delimiter) + 1)

    @property
    def fit(self) -> float:
        """High when the lines split alike, into fields that hold no other delimiter."""
        lines = self.split_lines
        fields = self.delimiter.join(lines[:: len(lines) // 40 + 1]).split(self.delimiter)
        whole = list(map(_UNSPLIT.search, map(str.strip, fields))).count(None) / len(fields)
        # Among bare commas, one with a space after it belongs to a title.
        spaced = () if self.is_spaced else (line for line in lines if f"{self.delimiter} " in line)
        halved = [line.count(self.delimiter) + 1 for line in spaced if self.starts_spaced(line)]
        support = len(lines) + len(self.full_rows) - (len(halved) + halved.count(self.width)) / 2
        return support / len(self.lines) * (0.5 + whole)


def split(text: str, delimiter: str, quote: str | None) -> Split:
    return Split(delimiter, [line for line in _mask_quoted(text, delimiter, quote).split("\n") if line.strip(" ")])


def _mask_quoted(text: str, delimiter: str, quote: str | None) -> str:
    if not quote or quote not in text:
        return text
    edge = f"[^{re.escape(delimiter)}\n]"
    return re.sub(f"(?<!{edge}) *+{quote}(?:[^{quote}]++|{quote}{quote})*+{quote} *+(?!{edge})", _QUOTED, text)


def detect_delimiter(text: str, quote: str | None) -> str | None:
    """The mark that splits the lines most evenly, or None for a single column."""
    splits = [split(text, delimiter, quote) for delimiter in _DELIMITERS if delimiter in text]
    tables = [candidate for candidate in splits if _is_table(candidate)]
    if not tables and quote:
        _refuse_wrapped_lines(text, quote)
    if len(tables) > 1:
        return max(tables, key=lambda table: table.fit).delimiter
    return tables[0].delimiter if tables else None


def _refuse_wrapped_lines(text: str, quote: str) -> None:
    """A spreadsheet that expects another delimiter puts each line in one cell, and then saves it in quotes."""
    for inside in (split(text, delimiter, None) for delimiter in _DELIMITERS):
        if inside.width > 2 and inside.agreement == 1 and len(inside.lines) > 1 and not inside.is_spaced:
            raise Refused(WRAPPED_LINES(quote=quote, fields=inside.width, delimiter=inside.delimiter))


def _is_table(candidate: Split) -> bool:
    """Whether enough lines split alike for the mark to be a delimiter, and not punctuation."""
    if candidate.width == 1 or _is_one_column_of_numbers(candidate):
        return False
    if candidate.delimiter in ",;" and candidate.is_spaced:
        return candidate.agreement >= 0.5 and _starts_with_header(candidate)
    rows, full = candidate.lines, candidate.full_rows
    is_enough = len(full) > 2 or (len(full) == 2 and _starts_with_header(candidate))
    is_block = is_enough and len(full) > len(rows) / 10 and len(full) > (full[-1] - full[0]) / 2
    return is_block or candidate.widths[0] > 1 or len(candidate.split_lines) > len(rows) / 2


def _is_one_column_of_numbers(candidate: Split) -> bool:
    """`3,14` under a header of one word is a number, not two fields."""
    lines = (line for line in candidate.split_lines if not candidate.starts_spaced(line))
    first = next(lines, "")
    if candidate.delimiter != "," or not _NUMBER.fullmatch(first) or not all(map(_NUMBER.fullmatch, lines)):
        return False
    if candidate.agreement == 1:
        raise Refused(ONE_NUMBER_OR_SEVERAL(cells={"line": first}))
    return True


def _starts_with_header(candidate: Split) -> bool:
    """The file's first line splits like the rest, or a later line of words stands over a column of numbers."""
    if candidate.full_rows[0] == 0 and candidate.agreement > 0.7:
        return True
    first, *below = (candidate.lines[index].split(candidate.delimiter) for index in candidate.full_rows)
    return any(
        not _NUMBER.fullmatch(name) and sum(bool(_NUMBER.fullmatch(row[position])) for row in below) > len(below) * 0.8
        for position, name in enumerate(first)
    )


def detect_quote(text: str, delimiter: str | None) -> str | None:
    """None when quotes are data: most of them enclose no field, and the lines split as evenly without them."""
    if '"' not in text:
        return '"'
    mark = delimiter or "\n"
    quoted, plain = split(text, mark, '"'), split(text, mark, None)
    fields = mark.join(quoted.lines).split(mark)
    strays = sum(map(str.__contains__, fields, repeat('"'))) - sum(map(str.startswith, fields, repeat('="')))
    are_data = strays > max(1, fields.count(_QUOTED)) and plain.agreement >= quoted.agreement
    return None if are_data else '"'
