"""Which records are totals: by their arithmetic, or by a label that can mean nothing else."""

from dataclasses import dataclass, field, replace

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.contrast import Contrast
from canovix_assets.layout.crossed_totals import crossed_totals
from canovix_assets.layout.hierarchy import Tree, grow
from canovix_assets.layout.proofs import Hints
from canovix_assets.layout.sums import Floats, Indexes, Mask

#: A total's label is among this many of a row's first words.
LABEL_CELLS = 4


@dataclass(frozen=True)
class Totals:
    """Indexes among the records."""

    is_total: Mask
    grand: int | None = None
    tree: Tree = field(default_factory=Tree)


def find_totals(contrast: Contrast, records: Indexes, is_label: Mask) -> Totals:
    cells, count = contrast.cells, len(records)
    if count < 2:
        return Totals(np.zeros(count, bool))
    says_total, is_only_label, says_whole = _labels(contrast, records)
    amounts = cells.amounts(records, np.flatnonzero(~is_label))
    is_crossed = crossed_totals(cells, records, is_label, amounts, says_total | says_whole)
    is_labelled, is_edge = says_total.any(axis=1), np.isin(np.arange(count), (0, count - 1))
    # A row that has a serial number or a code like the others is one of them, whatever it is called.
    identity = np.where(contrast.holds_values, cells.is_value[records], cells.is_filled[records])[:, is_label]
    is_numbered = identity[:, (contrast.holds_values & ~contrast.holds_years & ~contrast.holds_dates)[is_label]]
    is_labelled &= is_only_label | ~is_numbered.any(axis=1)
    hints = replace(
        Hints.plain(is_labelled | (says_whole.any(axis=1) & is_edge)),
        follows_break=np.diff(records, prepend=records[0]) > 1,
        depth=cells.indents(records),
        is_open=~is_crossed,
    )
    totals = settle(amounts, hints, is_only_label)
    # `din care` starts either all the parts of the row above or only some, and some must not be added to it.
    is_of_which = cells.match(f"^{words.OF_WHICH}", records, cells.label_column[records])
    if is_of_which.any():
        without = settle(amounts, replace(hints, is_open=hints.is_open & ~is_of_which), is_only_label)
        totals = max(totals, without, key=lambda found: len(found.tree.spans))

    is_stated = is_labelled & _lacks_identity(identity, contrast.holds_values[is_label])
    is_stated &= is_edge | ~np.isnan(amounts).all(axis=1)
    for is_kind in (is_labelled, is_only_label):
        is_stated |= _like_the_proven(totals.tree, is_kind, identity)
    is_total = totals.is_total | is_crossed | is_stated
    if is_crossed.any():
        return Totals(is_total, int(is_only_label.argmax()) if is_only_label.sum() == 1 else None, totals.tree)
    return Totals(is_total, count - 1 if is_total.sum() == 1 and is_stated[-1] else totals.grand, totals.tree)


def settle(amounts: Floats, hints: Hints, is_only_label: Mask) -> Totals:
    """What the arithmetic proves, and a first or last row whose label is only a total's."""
    tree, is_total = grow(amounts, hints), np.zeros(len(amounts), bool)
    edges = [row for row in (len(amounts) - 1, 0) if is_only_label[row]]
    is_total[[*tree.spans, *edges]] = True
    for _, first, last in tree.recounts:
        is_total[first : last + 1] = True
    parts = np.flatnonzero(~is_total & hints.is_open)
    whole = [
        total for total, (first, last) in tree.spans.items() if len(parts) and first <= parts[0] <= parts[-1] <= last
    ]
    # Where other groups have their own `Total`, the first or last one is only its group's.
    is_alone = is_only_label.sum() - np.isin(np.flatnonzero(is_only_label), list(tree.spans)).sum() <= len(edges)
    stated = [row for row in edges if (len(tree.spans) == 1 if row in tree.spans else is_alone)]
    return Totals(is_total, next(iter(whole + stated), None), tree)


def _labels(contrast: Contrast, records: Indexes) -> tuple[Mask, Mask, Mask]:
    """The cells that say total, the records that say nothing else, and the cells that name the whole country."""
    cells, is_text = contrast.cells, contrast.cells.is_text[records]
    columns = np.flatnonzero(is_text.any(axis=0))[: 2 * LABEL_CELLS]
    at, among = np.nonzero(is_text[:, columns] & (np.cumsum(is_text[:, columns], axis=1) <= LABEL_CELLS))
    is_hit = cells.match(f"{words.TOTAL}|{words.WHOLE}", records[at], columns[among])
    at, column = at[is_hit], columns[among[is_hit]]
    # A label that nearly every row carries marks none of them.
    is_rare = np.bincount(column, minlength=cells.width)[column] <= max(len(records) * 0.7, 2)
    is_firm, is_whole, is_only = (
        cells.match(pattern, records[at], column) for pattern in (words.FIRM, words.WHOLE, words.ONLY_TOTAL)
    )
    says_total, says_whole = np.zeros_like(is_text), np.zeros_like(is_text)
    says_total[at, column], says_whole[at, column] = is_rare & ~is_firm & ~is_whole, is_rare & is_whole
    only = np.bincount(at[is_only | is_whole], minlength=len(records))
    is_only_label = says_total.any(axis=1) & (only >= (is_text & ~contrast.holds_values).sum(axis=1).clip(1))
    return says_total, is_only_label, says_whole


def _lacks_identity(identity: Mask, is_number: Mask) -> Mask:
    """The records without most of the labels that others have, or without half of them and every number among them."""
    is_usual = identity.mean(axis=0) > 0.5
    missing = (~identity & is_usual).sum(axis=1) * 2
    is_unnumbered = (is_number & is_usual).any() & ~identity[:, is_number & is_usual].any(axis=1)
    return np.asarray((missing > is_usual.sum()) | (is_unnumbered & (missing >= is_usual.sum())))


def _like_the_proven(tree: Tree, is_labelled: Mask, identity: Mask) -> Mask:
    """Where most such labels prove to be totals, one that looks the same but does not add up has an error in it."""
    labelled = np.flatnonzero(is_labelled)
    is_proven, is_alike = np.isin(labelled, list(tree.spans)), np.zeros(len(is_labelled), bool)
    if is_proven.sum() >= max(2, len(labelled) / 2):
        looks = np.unique(identity[labelled], axis=0, return_inverse=True)[1].ravel()
        is_alike[labelled] = np.isin(looks, looks[is_proven])
    return is_alike
