"""Which records are totals: by their arithmetic, or by a label that can mean nothing else."""

from dataclasses import dataclass, field

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.contrast import Contrast
from canovix_assets.layout.hierarchy import Hints, Tree, grow
from canovix_assets.layout.sums import Floats, Indexes, Mask


@dataclass(frozen=True)
class Totals:
    """Indexes among the records."""

    is_total: Mask
    grand: int | None = None
    tree: Tree = field(default_factory=Tree)


def find_totals(contrast: Contrast, records: Indexes, is_label: Mask) -> Totals:
    cells = contrast.cells
    if len(records) < 2:
        return Totals(np.zeros(len(records), bool))
    is_labelled, is_only_label = _labels(contrast, records)
    hints = Hints(
        is_labelled=is_labelled,
        follows_break=np.diff(records, prepend=records[0]) > 1,
        indent=cells.indents(records),
        weights=np.ones(len(records)),
        is_candidate=np.ones(len(records), bool),
    )
    amounts = cells.amounts(records, np.flatnonzero(~is_label))
    return settle(amounts, hints, is_only_label, is_labelled & _lacks_identity(contrast, records, is_label))


def settle(amounts: Floats, hints: Hints, is_only_label: Mask, is_plain_total: Mask) -> Totals:
    """Join what the arithmetic proves with the rows whose labels are enough."""
    tree, last = grow(amounts, hints), len(amounts) - 1
    is_total = is_plain_total.copy()
    is_total[list(tree.spans)] = True
    # Where such labels have proved to be totals, one that does not add up is a total with an error in it.
    for is_alike in (is_only_label, hints.is_labelled):
        is_proven = np.isin(np.flatnonzero(is_alike), list(tree.spans))
        if is_proven.sum() >= max(2, len(is_proven) / 2):
            is_total |= is_alike
    edges = [row for row in (last, 0) if is_only_label[row]]
    is_total[edges] = True
    whole = [total for total, span in tree.spans.items() if span == (0, last)]
    # A first or last `Total` that covers one of several groups is that group's.
    stated = [row for row in edges if row not in tree.spans or is_total.sum() == 1]
    stated = stated if is_only_label.sum() <= len(edges) or tree.spans else []
    return Totals(is_total, next(iter(whole + stated), None), tree)


def _labels(contrast: Contrast, records: Indexes) -> tuple[Mask, Mask]:
    """The records with a total's label among their first words, and those with no words but that."""
    cells = contrast.cells
    is_text = cells.is_text[records]
    at, columns = np.nonzero(is_text & (np.cumsum(is_text, axis=1, dtype=np.int16) <= 3))
    is_hit = cells.match(words.TOTAL, records[at], columns)
    at, columns = at[is_hit], columns[is_hit]
    is_firm, is_only = (cells.match(pattern, records[at], columns) for pattern in (words.FIRM, words.ONLY_TOTAL))
    labelled, only = (np.bincount(at[is_kind], minlength=len(records)) for is_kind in (~is_firm, is_only))
    # A label that every row carries, such as the country, marks none of them.
    is_common = np.bincount(columns, minlength=cells.width)[columns] > max(len(records) * 0.6, 2)
    labelled -= np.bincount(at[is_common & ~is_firm], minlength=len(records))
    names = (is_text & ~contrast.holds_values).sum(axis=1)
    return labelled > 0, (labelled > 0) & (only > 0) & (only >= names)


def _lacks_identity(contrast: Contrast, records: Indexes, is_label: Mask) -> Mask:
    """The records without the serial number or code that nearly all others have, or without most of their labels."""
    cells = contrast.cells
    has_own = np.where(contrast.holds_values, cells.is_value[records], cells.is_filled[records])
    is_usual = is_label & (has_own.mean(axis=0) > 0.5)
    missing = ~has_own & is_usual
    is_unnumbered = missing[:, contrast.holds_values & is_usual].all(axis=1) & (contrast.holds_values & is_usual).any()
    return np.asarray(
        is_unnumbered & (missing.sum(axis=1) * 2 >= is_usual.sum()) | (missing.sum(axis=1) * 2 > is_usual.sum())
    )
