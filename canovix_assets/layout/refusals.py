"""The sheets that cannot be loaded as one table, each refused with the `format` keys that would load it."""

import json
from collections.abc import Mapping, Sequence

import numpy as np

from canovix_assets.errors import Refused
from canovix_assets.layout import words
from canovix_assets.layout.choice import expression_for
from canovix_assets.layout.regions import Region
from canovix_assets.layout.weights import Role
from canovix_assets.limits import FULL_SEARCH_CELLS
from canovix_assets.phrases import shortened, some
from canovix_assets.problems import Problem, ProblemKind
from canovix_assets.reading.grid import Sheet

Keys = dict[str, object]

#: A message lists no more tables than this.
MOST_LISTED = 20

ON_SHEET = ProblemKind("on_sheet", "Sheet {sheet!r}: {problem}")
NO_CELLS = ProblemKind("no_cells", "There are no cells to read.")
SEVERAL_TABLES = ProblemKind(
    "several_tables",
    "This is not one table but {count}:\n{tables}\nChoose one with `format.table`, as in {keys}.",
    public="This is not one table but {count}. Choose one with `format.table`.",
)
CLOSE_READINGS = ProblemKind(
    "header_or_record",
    "Row {row} cannot be told from data: it reads as well as a header as it does as a record. "
    "Use {as_header} if it is a header, or {as_record} if not.",
)
PROMPTS = ProblemKind(
    "form", "This is a form, not a table: most of its lines are prompts to fill in. To load it as it is, use {keys}."
)
BLANK_GRID = ProblemKind(
    "form",
    "This is a form, not a table: its rows have labels, and its other columns are left blank. "
    "To load it as it is, use {keys}.",
)
OUTLINE = ProblemKind(
    "form",
    "This is a form, not a table: its lines are headings and labels, with no values. To load it as it is, use {keys}.",
)
SECTION_LABEL = ProblemKind("section_label", "Row {row:,} is a label that stands over the rows below it.")
LABELS_PRINTED_ONCE = ProblemKind("labels_printed_once", "Its labels are printed only on the first row of each group.")
TOO_LONG_TO_SEARCH = ProblemKind(
    "too_long_to_search",
    "{problem} Such a table can be read only up to {cells_limit:,} cells and 48 MB of text. Split the file.",
)


class NoTableOnSheet(Refused):
    """Another sheet of the workbook may be the one that is wanted."""


def empty_sheet(sheet: Sheet) -> NoTableOnSheet:
    return NoTableOnSheet(_on(sheet, NO_CELLS()))


def too_long_to_search(seen: Problem) -> Refused:
    """The refusal of a streamed table that only a search of every row could read rightly."""
    return Refused(TOO_LONG_TO_SEARCH(problem=seen, cells_limit=FULL_SEARCH_CELLS))


def several_tables(regions: Sequence[Region]) -> Refused:
    """The refusal of a sheet that holds these tables, when none is chosen."""
    formats = [keys_for(region, regions) for region in regions]
    problem = SEVERAL_TABLES(count=len(regions), cells={"tables": listed(regions), "keys": offered(formats[:1])})
    return Refused(_on(regions[0].sheet, problem), formats=formats)


def listed(regions: Sequence[Region]) -> str:
    """A line for each table, with its rows and what it is called."""
    lines = []
    for region in regions[:MOST_LISTED]:
        first_row = max(min((*region.header_rows, region.first_row)), region.rows.start) + 1
        lines.append(f"  row {first_row}: {shortened(region.name, 100)}")
    if len(regions) > MOST_LISTED:
        lines.append(f"  and {len(regions) - MOST_LISTED} more")
    return "\n".join(lines)


def keys_for(region: Region, among: Sequence[Region]) -> Keys:
    """The keys that load one of a sheet's tables: its caption or, if nothing else tells it apart, its bounds."""
    format, column_range = region.window.format, region.window.column_range
    if not format.has_bounds and (expression := expression_for(region, among)):
        return _keys(region, table=expression)
    keys = _keys(region, header_row=header_key(region.header_rows))
    if not region.header_rows:
        keys["first_row"] = region.first_row + 1
    elif region.header_rows[0] < region.rows.start:
        keys["first_row"] = region.rows.start + 1
    if region.is_whole:
        keys["last_row"] = region.rows.stop
    if any(other.window.column_range != column_range for other in among):
        keys |= {"first_column": column_range.start + 1, "last_column": column_range.start + region.cells.width}
    return keys


def refuse_ambiguous_roles(region: Region) -> None:
    """Refuse a table with a row that reads as well as a header as it does as a record."""
    row = next((row for row in region.reading.ambiguous if row in region.rows), None)
    if row is None:
        return
    header = list(region.header_rows)
    if row <= region.records[:1].max(initial=row):
        formats = [
            _keys(region, header_row=header_key(sorted({*header, row}))),
            _keys(region, header_row=header_key([above for above in header if above < row])),
        ]
    else:
        formats = [_keys(region, header_row=row + 1), _keys(region, last_row=region.rows.stop)]
    problem = CLOSE_READINGS(row=row + 1, as_header=offered(formats[:1]), as_record=offered(formats[1:]))
    raise Refused(_on(region.sheet, problem), formats=formats)


def refuse_form(regions: Sequence[Region]) -> None:
    """Refuse a sheet that has the lines of a table and none of its data."""
    first, cells = regions[0], regions[0].cells
    rows = np.flatnonzero(cells.said)
    has_amounts = any(region.has_amounts for region in regions)
    is_titled = bool(first.header_rows and first.title_rows) and len(regions) == 1 and len(first.records) > 2
    if len(rows) > 3 and not (has_amounts and np.median(cells.fill[rows]) > 2) and _is_prompts(first):
        kind = PROMPTS
    elif is_titled and not has_amounts and _is_blank_grid(first):
        kind = BLANK_GRID
    elif not has_amounts and len(rows) > 3 and cells.fill[rows[0]] == 1 and _is_outline(first):
        kind = OUTLINE
    else:
        return
    keys = _keys(first, header_row=header_key(first.header_rows))
    if len(regions) > 1:
        keys["last_row"] = first.window.height
    raise NoTableOnSheet(_on(first.sheet, kind(keys=offered([keys]))), formats=[keys])


def _is_prompts(region: Region) -> bool:
    cells = region.cells
    rows = np.flatnonzero(cells.said)
    without_values = rows[~cells.is_value[rows].any(axis=1) | (cells.fill[rows] == 1)][:1000]
    return sum(bool(words.PROMPT.search(label)) for label in cells.labels(without_values)) * 2 > len(rows)


def _is_blank_grid(region: Region) -> bool:
    cells, body = region.cells, region.body_rows(Role.RECORD, Role.SECTION, Role.NOTE)
    is_named = cells.is_filled[list(region.header_rows)].any(axis=0)
    is_blank = is_named & ((cells.is_text | cells.is_value)[body].sum(axis=0) <= len(body) * 0.1)
    return bool(is_blank.sum() * 2 >= is_named.sum() and np.median(cells.said[body]) <= 3)


def _is_outline(region: Region) -> bool:
    """Many lines of one cell and few of more than two, under a first row that does not name columns."""
    cells = region.cells
    fills = cells.fill[cells.said > 0]
    is_ragged = (fills == 1).mean() > 0.25 and (fills == 2).sum() * 2 > (fills > 2).sum() * 3
    if not is_ragged or not region.header_rows:
        return False
    return words.header_word_share(cells.texts(region.header_rows[0])) <= 0.5


def header_key(rows: Sequence[int]) -> int | list[int]:
    """Rows of a header as `format.header_row` gives them."""
    numbers = [row + 1 for row in rows] or [0]
    return numbers if len(numbers) > 1 else numbers[0]


def _keys(region: Region, **keys: object) -> Keys:
    """The given keys, with those of the config that still hold."""
    kept = region.window.format.model_dump(exclude_none=True, exclude={"header_row", "first_row", "table"})
    return kept | ({"sheet": region.sheet.name} if region.sheet.name else {}) | keys


def _on(sheet: Sheet, problem: Problem) -> Problem:
    return ON_SHEET(sheet=sheet.name, problem=problem) if sheet.name else problem


def offered(formats: Sequence[Mapping[str, object]]) -> str:
    """Keys as they are typed in a config."""
    typed = (
        ", ".join(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items()) for keys in formats
    )
    return some([f"`format: {{{keys}}}`" for keys in typed], most=12)
