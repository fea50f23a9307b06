"""Keeping each record's place: the path of labels above it, and the labels that are printed once for its group."""

from typing import NamedTuple

import numpy as np

from canovix_assets.layout.cells import Indexes, Mask, SheetCells
from canovix_assets.layout.totals import words
from canovix_assets.layout.totals.finding import Totals
from canovix_assets.layout.totals.records import Records
from canovix_assets.normalize.names import fold

SEPARATOR = " > "
#: How many sections are looked at, to tell whether a column already says what they do.
_SAMPLE_SECTIONS = 20
#: How many of a total's cells of words make up its name.
_NAME_CELLS = 3


class Section(NamedTuple):
    """A name, and the first and last row of the cells that it stands over."""

    first: int
    last: int
    name: str


def fill_down(records: Records, totals: Totals) -> dict[int, Indexes]:
    """By column, for each row of the cells, the row whose label it takes. Columns with nothing to fill are left out."""
    is_served = ~np.isin(records.row_numbers, [totals.row_number(index) for index in totals.reasons])
    sources = _from_first_rows(records, is_served)
    if totals.records is records:
        for index in np.flatnonzero(~records.has_label[is_served].all(axis=0)).tolist():
            column = int(records.label_columns[index])
            if column not in sources and (source := _from_parents(totals, is_served, index)) is not None:
                sources[column] = source
    return sources


def _from_first_rows(records: Records, is_served: Mask) -> dict[int, Indexes]:
    """Fill the leading columns whose label is printed only on the first row of each group.

        Alba | 2019 | 1204
             | 2020 | 1377
        Arad | 2019 | 2011

    A column that is merely sparse is told apart by standing further right, holding codes, or repeating a value.
    """
    cells, rows = records.cells, records.rows[is_served]
    is_filled = cells.is_filled[np.ix_(rows, records.label_columns)]
    is_complete = np.asarray(is_filled.all(axis=0))
    sources: dict[int, Indexes] = {}
    opens_group = np.zeros(len(rows), bool)
    for index, column in enumerate(records.label_columns.tolist()):
        has_label = is_filled[:, index]
        if is_complete[index] and records.holds_values[index] and index == 0:
            continue  # A count of the rows.
        if is_complete[index] or not is_complete[index + 1 :].any() or not len(rows):
            break
        ids = cells.ids[rows[has_label], column]
        is_grouped = has_label[0] and has_label[opens_group].all() and len(ids) <= len(rows) * 0.6
        if not is_grouped or ((ids[1:] == ids[:-1]) & ~opens_group[has_label][1:]).any():
            break
        is_word = (
            cells.match(words.NAME, rows[has_label], np.full(len(ids), column)) | cells.is_year[rows[has_label], column]
        )
        is_serial = (np.diff(cells.numbers(rows[has_label])[:, column]) == 1).all()
        if not (is_word.all() or is_serial or sources):
            break
        sources[column] = np.arange(cells.height)
        sources[column][rows] = np.maximum.accumulate(np.where(has_label, rows, 0))
        opens_group = has_label
    return sources


def _from_parents(totals: Totals, is_served: Mask, index: int) -> Indexes | None:
    """Fill a column from the totals that have a label in it where none of their rows has, such as a chapter's code."""
    records = totals.records
    cells, column = records.cells, records.label_columns[index]
    is_blank = ~cells.is_filled[records.rows, column]
    labelled_so_far = np.append(0, np.cumsum(is_served & ~is_blank))
    source = np.arange(cells.height)
    is_filled = False
    # The innermost totals come first, and are written last.
    for total in reversed(totals.forest.breakdowns):
        first, last = totals.forest.span(total)
        is_own = records.has_label[total, index] and not (records.says_total[total] and records.is_text[total, index])
        if is_own and total != totals.grand and labelled_so_far[first] == labelled_so_far[last + 1]:
            source[records.rows[first : last + 1][is_served[first : last + 1]]] = records.rows[total]
            is_filled = True
    return source if is_filled else None


def section_paths(
    records: Records, totals: Totals, labels: Indexes, filled: dict[int, Indexes]
) -> dict[int, str | None]:
    """The path that holds from each of these rows of the cells on. `labels` are the rows of section labels."""
    if not len(labels) and not totals.forest.breakdowns:
        return {}
    cells = records.cells
    served = np.setdiff1d(records.rows, totals.records.rows[list(totals.reasons)])
    of_totals = _sections_of_totals(totals)
    of_labels = _cut_short(_sections_of_labels(cells, labels, records.rows, _depths(totals, labels)), of_totals)
    waiting = _that_add(cells, served, of_labels, filled) + _that_add(cells, served, of_totals, filled)
    waiting.sort(key=lambda section: (section.first, -section.last), reverse=True)
    edges = {section.first for section in waiting} | {section.last + 1 for section in waiting}
    paths: dict[int, str | None] = {}
    standing: list[Section] = []
    for row in sorted(edges):
        standing = [section for section in standing if section.last >= row]
        while waiting and waiting[-1].first == row:
            standing.append(waiting.pop())
        paths[row] = _path([section.name for section in standing])
    return paths


def name_of(records: Records, index: int) -> str:
    """What a total's labels say besides that it is one."""
    row = int(records.rows[index])
    columns = records.label_columns[records.is_text[index]][:_NAME_CELLS]
    names = [words.without_total(records.cells.text(row, column)) for column in columns]
    return " ".join(dict.fromkeys(name for name in names if name))


def _path(names: list[str]) -> str | None:
    """Join the names. `Județul Alba` over `Total Alba` is said once."""
    kept: list[str] = []
    for name in names:
        if not any(f" {fold(name)} " in f" {fold(earlier)} " for earlier in kept):
            kept.append(name)
    return SEPARATOR.join(kept) or None


def _sections_of_totals(totals: Totals) -> list[Section]:
    rows, sections = totals.records.rows, []
    for total in totals.forest.breakdowns:
        first, last = totals.forest.span(total)
        if total != totals.grand and (name := name_of(totals.records, total)):
            sections.append(Section(int(rows[first]), int(rows[last]), name))
    return sections


def _depths(totals: Totals, labels: Indexes) -> dict[int, int]:
    """For each label, how many subtotals it stands inside."""
    spans = [totals.forest.span(total) for total in totals.forest.breakdowns if total != totals.grand]
    firsts, lasts = np.sort(totals.records.rows[np.array(spans, np.intp).reshape(-1, 2)], axis=0).T
    depths = np.searchsorted(firsts, labels) - np.searchsorted(lasts, labels)
    return dict(zip(labels.tolist(), depths.tolist(), strict=True))


def _sections_of_labels(cells: SheetCells, labels: Indexes, records: Indexes, depths: dict[int, int]) -> list[Section]:
    """A label holds until the next of its level.

    One that stands inside a subtotal is below those outside it. Otherwise indents give the levels, or else the last of
    a run is innermost.
    """
    if not len(labels):
        return []
    indents = dict(zip(labels.tolist(), cells.indents(labels).tolist(), strict=True))
    is_indented = len(set(indents.values())) > 1
    ends: dict[int, int] = {}
    standing: list[int] = []
    for run in np.split(labels, np.flatnonzero(np.diff(np.searchsorted(records, labels))) + 1):
        outer = sum(depths[row] < depths[run[0]] for row in standing)
        peers = [row for row in standing if depths[row] == depths[run[0]]]
        if is_indented:
            kept = outer + sum(indents[row] < indents[run[0]] for row in peers)
        else:
            kept = outer + max(len(peers) - len(run), 0)
        ends |= dict.fromkeys(standing[kept:], int(run[0]) - 1)
        standing = standing[:kept] + run.tolist()
    names = {row: cells.label(row).rstrip(": ") for row in indents}
    return [
        Section(row, ends.get(row, cells.height - 1), name) for row, name in names.items() if words.without_total(name)
    ]


def _cut_short(labels: list[Section], subtotals: list[Section]) -> list[Section]:
    """A label inside a subtotal's rows ends with them."""
    firsts = np.array([section.first for section in subtotals], np.intp)
    lasts = np.array([section.last for section in subtotals], np.intp)
    cut = []
    for label in labels:
        is_around = (firsts < label.first) & (label.first < lasts)
        cut.append(label._replace(last=int(lasts[is_around].min(initial=label.last))))
    return cut


def _that_add(cells: SheetCells, served: Indexes, sections: list[Section], filled: dict[int, Indexes]) -> list[Section]:
    """The sections that hold served rows, unless they call every row the same or a column says as much already."""
    firsts = np.searchsorted(served, [section.first for section in sections])
    stops = np.searchsorted(served, [section.last for section in sections], side="right")
    rows_under = {
        section: served[first:stop]
        for section, first, stop in zip(sections, firsts, stops, strict=True)
        if first < stop
    }
    is_one_name = len({section.name for section in rows_under}) == 1
    if is_one_name and sum(map(len, rows_under.values())) >= len(served):
        return []
    sample = list(rows_under)[:_SAMPLE_SECTIONS]
    told = sum(_is_told_by_a_column(cells, section, rows_under[section], filled) for section in sample)
    return [] if told > len(sample) * 0.9 else list(rows_under)


def _is_told_by_a_column(cells: SheetCells, section: Section, rows: Indexes, filled: dict[int, Indexes]) -> bool:
    name = f" {fold(section.name)}"
    for column in range(cells.width):
        sources = filled[column][rows] if column in filled else rows
        is_shared = cells.is_filled[sources[0], column] and len(set(cells.ids[sources, column].tolist())) == 1
        if is_shared and name.endswith(f" {fold(cells.text(int(sources[0]), column))}"):
            return True
    return False
