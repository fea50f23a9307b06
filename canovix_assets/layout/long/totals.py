"""The totals of a long table. Only its first, last and total-labelled rows are tested."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.layout import words
from canovix_assets.layout.grid.arrays import Floats, Indexes, Mask
from canovix_assets.layout.grid.cells import matches
from canovix_assets.layout.totals.finding import prove
from canovix_assets.layout.totals.proofs import Hints
from canovix_assets.normalize.buffers import byte_set, byte_view, bytes_at

_INITIALS = byte_set(b"TtSsGg")
#: The second letters of total, subtotal and grand total.
_SECOND_LETTERS = byte_set(b"OoUuRr")
_LOWER_CASE = np.uint8(0x20)


def total_labelled(labels: pa.Array) -> Mask:
    """Which cells of cleaned text start or end as a total's label does."""
    offsets, data = byte_view(labels)
    starts, ends, found = offsets[:-1], offsets[1:], np.zeros(len(labels), bool)
    rows = np.flatnonzero(_INITIALS.take(bytes_at(data, starts)))
    found[rows] = _SECOND_LETTERS.take(bytes_at(data, starts.take(rows) + 1))
    # A pivot table writes `Alba Total`.
    rows = np.flatnonzero(bytes_at(data, ends - 1) | _LOWER_CASE == ord("l"))
    found[rows] |= bytes_at(data, ends.take(rows) - 3) | _LOWER_CASE == ord("t")
    if len(rows := np.flatnonzero(found)):
        texts = pc.fill_null(labels.take(rows), "")
        found[rows] = matches(texts, words.TOTAL) & ~matches(texts, words.FIRM)
    return found


def confirm_totals(
    numbers: Floats, is_labelled: Mask, is_only_labelled: Mask, row_counts: Indexes
) -> tuple[Mask, int | None]:
    """The totals among the lines, and the grand total. Each line holds the sums of `row_counts` rows."""
    if len(numbers) < 2:
        return np.zeros(len(numbers), bool), None
    # The first and last rows are candidates whatever they are called.
    is_edge = np.arange(len(numbers)) % (len(numbers) - 1) == 0
    hints = Hints.plain(np.where(is_edge, is_only_labelled, is_labelled))
    hints = replace(hints, weights=np.maximum(row_counts, 1.0), is_candidate=is_labelled | is_edge)
    totals = prove(numbers, hints, is_only_labelled & is_edge)
    return totals.is_total, totals.grand
