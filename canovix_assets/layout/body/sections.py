"""The `section` path: what the section labels and subtotals above a record say that its own cells do not."""

import numpy as np

from canovix_assets.layout.body.rows import Body
from canovix_assets.layout.grid.arrays import Indexes
from canovix_assets.layout.grid.cells import Cells
from canovix_assets.layout.totals.finding import Totals
from canovix_assets.layout.words import without_total
from canovix_assets.normalize.names import fold

SEPARATOR = " > "

#: The first and last row that a name stands over, and the name.
Span = tuple[int, int, str]


def section_paths(cells: Cells, body: Body, totals: Totals) -> dict[int, str | None]:
    """The path that holds from each of these rows on."""
    if not len(body.section_labels) and not totals.tree.spans:
        return {}
    served = body.records[~totals.is_total]
    subtotals = _total_spans(cells, body, totals)
    labels = _cut_short(_label_spans(cells, body.section_labels, body.records), subtotals)
    spans = _adding(cells, served, labels) + _adding(cells, served, subtotals)
    spans.sort(key=lambda span: (span[0], -span[1]), reverse=True)
    paths: dict[int, str | None] = {}
    standing: list[Span] = []
    for row in sorted({edge for first, last, _ in spans for edge in (first, last + 1)}):
        standing = [span for span in standing if span[1] >= row]
        while spans and spans[-1][0] == row:
            standing.append(spans.pop())
        paths[row] = _path([name for _, _, name in standing])
    return paths


def _path(names: list[str]) -> str | None:
    """`Județul Alba` over `Total Alba` is said once."""
    kept: list[str] = []
    for name in names:
        if not any(f" {fold(name)} " in f" {fold(earlier)} " for earlier in kept):
            kept.append(name)
    return SEPARATOR.join(kept) or None


def _label_spans(cells: Cells, labels: Indexes, records: Indexes) -> list[Span]:
    """A label holds until the next of its level. Indents give the levels, or else the last of a run is innermost."""
    indents = dict(zip(labels.tolist(), cells.indents(labels).tolist(), strict=True))
    is_indented = len(set(indents.values())) > 1
    runs = np.split(labels, np.flatnonzero(np.diff(np.searchsorted(records, labels))) + 1) if len(labels) else []
    ends: dict[int, int] = {}
    standing: list[int] = []
    for run in runs:
        outer = sum(indents[row] < indents[run[0]] for row in standing)
        kept = outer if is_indented else max(len(standing) - len(run), 0)
        ends |= dict.fromkeys(standing[kept:], int(run[0]) - 1)
        standing = standing[:kept] + run.tolist()
    names = {row: cells.label(row).rstrip(": ") for row in indents}
    return [(row, ends.get(row, cells.height - 1), name) for row, name in names.items() if without_total(name)]


def _cut_short(labels: list[Span], subtotals: list[Span]) -> list[Span]:
    """A label inside a subtotal's rows ends with them."""
    firsts, lasts = (np.array([span[end] for span in subtotals], np.intp) for end in (0, 1))
    return [(row, int(lasts[(firsts < row) & (row < lasts)].min(initial=end)), name) for row, end, name in labels]


def _total_spans(cells: Cells, body: Body, totals: Totals) -> list[Span]:
    spans = []
    for total, (first, last) in totals.tree.spans.items():
        row = body.records[total]
        names = [without_total(cells.text(row, column)) for column in np.flatnonzero(cells.is_text[row])[:3]]
        name = " ".join(dict.fromkeys(filter(None, names)))
        if name and total != totals.grand:
            spans.append((int(body.records[first]), int(body.records[last]), name))
    return spans


def _adding(cells: Cells, served: Indexes, spans: list[Span]) -> list[Span]:
    """The spans, unless they call every row the same, or a column of the rows under them says as much already."""
    if not len(served) or not spans:
        return []
    is_one_name = len({name for _, _, name in spans}) == 1
    if is_one_name and sum(np.searchsorted(served, (first, last + 1)) @ (-1, 1) for first, last, _ in spans) == len(
        served
    ):
        return []
    told = 0
    for first, last, name in spans[:20]:
        under = served[(served >= first) & (served <= last)]
        if len(under):
            shared = (cells.ids[under] == cells.ids[under[0]]).all(axis=0) & cells.is_filled[under[0]]
            said = [fold(cells.text(under[0], column)) for column in np.flatnonzero(shared)]
            told += any(f" {fold(name)}".endswith(f" {text}") for text in said)
    return [] if told > len(spans[:20]) * 0.9 else spans
