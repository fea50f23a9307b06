"""The `section` path: what the section labels and subtotals above a record say that its own cells do not."""

import numpy as np

from canovix_assets.layout.cells import Cells
from canovix_assets.layout.notes import Body
from canovix_assets.layout.sums import Indexes
from canovix_assets.layout.totals import Totals
from canovix_assets.layout.words import without_total
from canovix_assets.normalize.names import fold

SEPARATOR = " > "

#: The first and last row that a name stands over, and the name.
Span = tuple[int, int, str]


def section_paths(cells: Cells, body: Body, totals: Totals) -> dict[int, str | None]:
    """The path that holds from each of these rows on."""
    served = body.records[~totals.is_total]
    spans = _adding(cells, served, _label_spans(cells, body)) + _adding(
        cells, served, _total_spans(cells, body, totals)
    )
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


def _label_spans(cells: Cells, body: Body) -> list[Span]:
    """A label holds until the next of its level. Of labels in a run, the last is the innermost."""
    labels = body.section_labels
    runs = np.split(labels, np.flatnonzero(np.diff(np.searchsorted(body.records, labels))) + 1) if len(labels) else []
    spans: list[Span] = []
    standing: list[tuple[int, int]] = []
    indents = dict(zip(labels.tolist(), cells.indents(labels).tolist(), strict=True))
    for run in [*runs, None]:
        start = cells.height if run is None else int(run[0])
        outer = 0 if run is None else sum(indent < indents[start] for _, indent in standing)
        kept = 0 if run is None else max(outer, len(standing) - len(run) if len({i for _, i in standing}) == 1 else 0)
        spans += [(row, start - 1, cells.text(row, cells.lead[row]).rstrip(": ")) for row, _ in standing[kept:]]
        standing = standing[:kept] + [(row, indents[row]) for row in ([] if run is None else run.tolist())]
    return [span for span in spans if without_total(span[2])]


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
    """The spans, unless a column of the rows under them says the same already."""
    if not len(served):
        return []
    told = 0
    for first, last, name in spans[:20]:
        under = served[(served >= first) & (served <= last)]
        if len(under):
            shared = (cells.ids[under] == cells.ids[under[0]]).all(axis=0) & cells.is_filled[under[0]]
            said = [fold(cells.text(under[0], column)) for column in np.flatnonzero(shared)]
            told += any(f" {fold(name)}".endswith(f" {text}") for text in said)
    return [] if told > len(spans[:20]) * 0.9 else spans
