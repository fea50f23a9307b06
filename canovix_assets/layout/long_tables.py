"""Totals and closing notes in a table too long to search in full, which is loaded block by block."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.layout import words
from canovix_assets.layout.body.rows import closing_count
from canovix_assets.layout.grid.arrays import Floats, Indexes, Mask
from canovix_assets.layout.grid.cells import Cells, matches
from canovix_assets.layout.grid.contrast import Contrast
from canovix_assets.layout.totals.finding import settle
from canovix_assets.layout.totals.proofs import Hints
from canovix_assets.normalize.buffers import byte_set, byte_view, bytes_at

_INITIALS = byte_set(b"TtSsGg")
#: The second letters of total, subtotal and grand total.
_SECOND_LETTERS = byte_set(b"OoUuRr")
_LAST_LETTERS, _THIRD_LAST_LETTERS = byte_set(b"Ll"), byte_set(b"Tt")


def closing_notes(columns: list[pa.Array]) -> int:
    """Given the last rows of a table's own columns, how many at the end are notes or blank."""
    if not columns or not len(columns[0]):
        return 0
    cells = Cells(columns)
    rows = np.flatnonzero(cells.said)
    kept = len(rows) - closing_count(Contrast(cells), rows, cells.width)
    return cells.height - (int(rows[kept - 1]) + 1 if kept else 0)


def total_labelled(labels: pa.Array) -> Mask:
    """Which cells of cleaned text start or end as a total's label does."""
    offsets, data = byte_view(labels)
    found = _INITIALS.take(bytes_at(data, offsets[:-1])) & _SECOND_LETTERS.take(bytes_at(data, offsets[:-1] + 1))
    # A pivot table writes `Alba Total`.
    ends = offsets[1:]
    found |= _LAST_LETTERS.take(bytes_at(data, ends - 1)) & _THIRD_LAST_LETTERS.take(bytes_at(data, ends - 3))
    if not len(rows := np.flatnonzero(found)):
        return found
    texts = pc.fill_null(labels.take(rows), "")
    found[rows] = matches(texts, words.TOTAL)
    rows = np.flatnonzero(found)
    found[rows] = ~matches(labels.take(rows), words.FIRM)
    return found


def is_only_total_label(text: str) -> bool:
    return bool(re.search(words.ONLY_TOTAL, text.strip(), re.IGNORECASE))


def confirm_totals(
    numbers: Floats, is_candidate: Mask, only_total_label: Mask, row_counts: Indexes
) -> tuple[Mask, int | None]:
    """The totals among the candidates, and the grand total. Each other row holds the sums of `row_counts` rows."""
    if len(numbers) < 2:
        return np.zeros(len(numbers), bool), None
    # The first and last rows are candidates whatever they are called.
    is_labelled = is_candidate.copy()
    is_labelled[[0, -1]] = only_total_label[[0, -1]]
    hints = replace(Hints.plain(is_labelled), weights=np.maximum(row_counts, 1.0), is_candidate=is_candidate)
    totals = settle(numbers, hints, only_total_label & is_candidate)
    return totals.is_total, totals.grand
