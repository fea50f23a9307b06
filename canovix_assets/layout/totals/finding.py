"""Deciding, for each record of a table, whether it is served or set aside, and why."""

import logging
from dataclasses import dataclass, field

import numpy as np

from canovix_assets.layout.cells import Indexes, Mask
from canovix_assets.layout.totals import weights, words
from canovix_assets.layout.totals.apart import find_margins, sorted_in_total, sums_apart
from canovix_assets.layout.totals.arithmetic import Amounts
from canovix_assets.layout.totals.forest import Forest, Relation
from canovix_assets.layout.totals.records import Records
from canovix_assets.layout.totals.screening import screen
from canovix_assets.layout.totals.search import find_forest
from canovix_assets.layout.totals.signs import Hints, read_hints, read_indents
from canovix_assets.problems import Problem, ProblemKind

logger = logging.getLogger(__name__)

ADDS_UP = ProblemKind("adds_up", "It adds up rows {first} to {last}.")
ADDS_UP_TWO = ProblemKind("adds_up_two", "It adds up rows {first} and {last}.")
REPEATS = ProblemKind("repeats_its_part", "It is the total of row {first} alone.")
MISADDS = ProblemKind("misadds", "It stands as the total of rows {first} to {last}, though they do not add up to it.")
PART_OF = ProblemKind("part_of", "It is part of row {parent}.")
RESTATES = ProblemKind("restates", "It counts again what rows {first} to {last} count, which are served.")
MARGIN = ProblemKind("margin", "It adds up the rows that differ from it only in column {position}.")
ADDS_UP_THE_REST = ProblemKind("adds_up_the_rest", "It adds up all the other rows.")
CALLED_TOTAL = ProblemKind("called_total", "Its label or its formula says that it is a total.")
STATISTIC = ProblemKind("statistic", "It is a share or an average of other rows.")

_WAY_OUT = " To serve every row and leave the totals out yourself, use `anomalies: {{total_row: flag}}`."
MAY_BE_TOTAL = ProblemKind(
    "may_be_total",
    "Row {row:,} and others like it equal the sum of the rows beside them, but the amounts are too few, too small or "
    "too round to prove that they are subtotals." + _WAY_OUT,
)
UNEXPLAINED_TOTALS = ProblemKind(
    "unexplained_totals",
    "Row {row:,} is one of {count:,} rows that are called totals, but no rows add up to them." + _WAY_OUT,
)
UNBOUNDED_PARTS = ProblemKind(
    "unbounded_parts", "Row {row:,} ends in “din care”, but nothing shows which rows below are its parts." + _WAY_OUT
)
MAY_BE_RESTATED = ProblemKind(
    "may_be_restated",
    "Rows {row:,} and {other:,} have the same total, so their blocks may count the same things twice." + _WAY_OUT,
)


@dataclass
class Totals:
    """The verdict on a table's records. Indexes count among them."""

    records: Records
    forest: Forest
    #: Why each row that is set aside is.
    reasons: dict[int, Problem] = field(default_factory=dict)
    #: The total of all the served rows, where the table states one.
    grand: int | None = None
    #: Why a sum over the served rows cannot be trusted.
    ambiguity: Problem | None = None

    def is_set_aside(self) -> Mask:
        is_aside = np.zeros(len(self.records), bool)
        is_aside[list(self.reasons)] = True
        return is_aside

    def row_number(self, index: int) -> int:
        return int(self.records.row_numbers[index])

    def last_row_number(self, index: int) -> int:
        return int(self.records.last_row_numbers[index])

    @property
    def is_flat(self) -> bool:
        """Whether every row set aside stands before all the records or after them all, and nothing is in doubt."""
        served = np.flatnonzero(~self.is_set_aside())
        return self.ambiguity is None and len(served) > 0 and served[-1] - served[0] + 1 == len(served)


def find_totals(records: Records) -> Totals:
    """Judge a table. A long one is first judged on its odd rows alone, which is enough when it is a flat list."""
    if len(records) < 2:
        return Totals(records, Forest(len(records)))
    margins = find_margins(records)
    if len(records) > weights.FEW_ROWS and not margins:
        screened = screen(records.numbers, _is_labelled(records))
        if not screened.has_chain and (totals := judge(records.collapsed(screened.starts), {})).is_flat:
            return totals
    return judge(records, margins)


def _is_labelled(records: Records) -> Mask:
    """The rows that say they are totals, shares or parts, or that are set in, and the row above each part."""
    is_part = (read_indents(records) > 0) | records.is_announced
    is_labelled = records.is_formula.copy()
    if records.has_clues:
        is_part |= records.says_part
        is_labelled |= records.says_total | records.says_everything.any(axis=1)
        is_labelled |= records.cells_marked(f"{words.SHARE}|{words.STATISTIC}").any(axis=1)
    is_labelled[:-1] |= is_part[1:]
    return np.asarray(is_labelled | is_part)


def judge(records: Records, margins: dict[int, Mask]) -> Totals:
    """Judge these rows, of which the `margins` are already known to be totals."""
    totals = Totals(records, Forest(len(records)))
    for column, is_margin in margins.items():
        totals.reasons |= dict.fromkeys(np.flatnonzero(is_margin).tolist(), MARGIN(position=column + 1))
    if (sorted_in := sorted_in_total(records)) is not None:
        totals.reasons[sorted_in], totals.grand = ADDS_UP_THE_REST(), sorted_in
    totals.reasons |= dict.fromkeys(_shares(records), STATISTIC())
    closing = _closing_statistics(records)

    takes_part = ~totals.is_set_aside()
    takes_part[closing] = False
    rows = np.flatnonzero(takes_part)
    if len(rows) > 1 and records.numbers.shape[1]:
        amounts, hints = Amounts(records.numbers, records.counts), read_hints(records, takes_part)
        totals.forest = find_forest(amounts, hints)
        _join_equal_blocks(totals, amounts, rows)
        _take_in_later_rows(totals, amounts, rows)
        totals.reasons |= _reasons_of_forest(totals)
        totals.reasons |= _reasons_of_sums_apart(totals, amounts, hints)
        totals.ambiguity = totals.ambiguity or _ambiguity_of_search(totals, hints)
    if len(rows) > 1:
        _set_aside_by_label(totals, rows)
    if len(closing) and _are_statistics(totals, closing):
        totals.reasons |= dict.fromkeys(closing.tolist(), STATISTIC())
    if totals.grand is None:
        totals.grand = _grand_total(totals, rows, margins)
    logger.debug(
        "%d of %d rows are totals or parts. Ambiguity: %s", len(totals.reasons), len(records), totals.ambiguity
    )
    return totals


# Shares and averages.


def _is_named_only(records: Records, pattern: str) -> Mask:
    """Rows whose one label matches."""
    return np.asarray(records.cells_marked(pattern).any(axis=1) & (records.is_text.sum(axis=1) == 1))


def _shares(records: Records) -> list[int]:
    """Rows such as `% din total`, wherever they stand. A label that the other rows have may come before it."""
    is_share = records.cells_marked(words.SHARE)
    if not is_share.any() or not records.numbers.shape[1]:
        return []
    # In a column of units, `%` is one unit among others, and each row has a name of its own.
    ids = records.cells.ids[np.ix_(records.rows, records.label_columns)]
    is_own_name = records.is_text & ~is_share & (ids != np.roll(ids, 1, axis=0))
    return list(np.flatnonzero(is_share.any(axis=1) & ~is_own_name.any(axis=1)).tolist())


def _closing_statistics(records: Records) -> Indexes:
    """The last rows, for as long as they have names such as `Media` and `Maxim`."""
    is_named = _is_named_only(records, words.STATISTIC)
    return np.arange(np.flatnonzero(~is_named).max(initial=0) + 1, len(records))


def _are_statistics(totals: Totals, closing: Indexes) -> bool:
    """They are if they follow a total, or if one of them is the mean of the records."""
    records = totals.records
    is_record = ~totals.is_set_aside()
    is_record[closing] = False
    if not is_record[closing[0] - 1]:
        return True
    counts = records.counts[is_record] @ ~np.isnan(records.numbers[is_record])
    means = np.nansum(records.numbers[is_record], axis=0) / counts.clip(1)
    is_mean = np.abs(records.numbers[closing] - means) < np.abs(means) * weights.MEAN_TOLERANCE
    return bool((is_mean & (counts >= weights.LEAST_AVERAGED)).any())


# The same things counted twice.


def _join_equal_blocks(totals: Totals, amounts: Amounts, rows: Indexes) -> None:
    """Make the blocks that follow a budget's first block a second breakdown of it, when they add up to it.

        5001 CHELTUIELI   800   <- by kind
          20 Bunuri       800
        5401 Servicii     800   <- the only chapter
          20 Bunuri       800

    A file of many such budgets starts each with the same label. Equal blocks among others are a coincidence.
    """
    records, forest = totals.records, totals.forest
    labels = records.cells.ids[np.ix_(records.rows, records.label_columns)]
    names = records.cells.ids[records.rows, records.name_columns]
    for label in labels.T if forest.groups else ():
        roots = np.intersect1d(forest.roots(), rows)
        for budget in np.split(roots, np.flatnonzero(label[roots] == label[roots[0]])[1:]):
            first, *later = budget.tolist()
            if not later or not all(root in forest.breakdowns for root in (first, *later)):
                continue
            is_one_side = records.name_matches(words.ONE_SIDE)[first] and names[first] != names[later[0]]
            if amounts.ratio(first, later) != 1 or is_one_side:
                continue
            (start, end), last = forest.span(first), forest.span(later[-1])[1]
            is_lone_record = forest.count_leaves(first) == len(later) == 1
            shares_labels = _share_labels(labels[start : end + 1], labels[end + 1 : last + 1])
            if shares_labels or is_lone_record or records.is_called_total[first]:
                forest.add(first, Relation.SUM, tuple(later), amounts.rarity(first))
            elif amounts.rarity(first) >= weights.SUGGESTIVE:
                totals.ambiguity = MAY_BE_RESTATED(row=totals.row_number(first), other=totals.row_number(later[0]))


def _share_labels(block: Indexes, others: Indexes) -> bool:
    """Whether, in some column that tells the block's rows apart, half their labels come again among the others."""
    for own, theirs in zip(block.T, others.T, strict=True):
        distinct = np.unique(own)
        if len(distinct) * 2 > len(own) and np.isin(distinct, theirs).sum() * 2 >= len(distinct) - 1:
            return True
    return False


def _take_in_later_rows(totals: Totals, amounts: Amounts, rows: Indexes) -> None:
    """Once the `Total` that opens a table has been made up, the smaller rows after that are inside it too."""
    records, forest = totals.records, totals.forest
    first, *later = np.intersect1d(forest.roots(), rows).tolist()
    is_whole = records.is_bare_total | records.says_everything.any(axis=1)
    if not later or first != rows[0] or first not in forest.breakdowns or not is_whole[first]:
        return
    if is_whole[later].any() or not amounts.could_hold(first, later):
        return
    is_nearly_all = 1 - weights.ROUNDING_SHARE <= amounts.ratio(first, later) <= 1 + weights.MARKED_TOLERANCE
    is_far_finer = records.counts[later].sum() > forest.count_leaves(first) * weights.FAR_FINER
    forest.add(first, Relation.MISADDED if is_nearly_all and is_far_finer else Relation.OF_WHICH, tuple(later), 0)


def _reasons_of_forest(totals: Totals) -> dict[int, Problem]:
    forest, reasons = totals.forest, {}
    for total in forest.breakdowns:
        group = forest.finest(total)
        kind = MISADDS if group.relation is Relation.MISADDED else ADDS_UP
        first, last = totals.row_number(group.first), totals.last_row_number(group.last)
        reasons[total] = REPEATS(first=first) if first == last else kind(first=first, last=last)
    # The outermost come last, so that theirs is the reason given.
    for group in sorted(forest.unserved_groups(), key=lambda group: group.last - group.first):
        reason = PART_OF(parent=totals.row_number(group.parent))
        if group.relation is not Relation.OF_WHICH:
            served = forest.finest(group.parent)
            reason = RESTATES(first=totals.row_number(served.first), last=totals.last_row_number(served.last))
        reasons |= dict.fromkeys(range(group.first, group.last + 1), reason)
    return reasons


def _reasons_of_sums_apart(totals: Totals, amounts: Amounts, hints: Hints) -> dict[int, Problem]:
    forest, is_counted = totals.forest, hints.takes_part.copy()
    for group in forest.unserved_groups():
        is_counted[group.first : group.last + 1] = False
    is_candidate = np.array(hints.may_be_total) & ~totals.is_set_aside() & (np.array(hints.identifiers) == 0)
    is_candidate[list(forest.spans)] = False
    reasons: dict[int, Problem] = {}
    found = sums_apart(amounts, np.flatnonzero(is_counted).tolist(), is_candidate, totals.records.is_called_total)
    proven = [group for group in forest.groups if group.relation is Relation.SUM]
    for total, breakdowns in found.items():
        parts = max(breakdowns, key=len)
        # A proven total that counts both the row and its supposed parts shows that it is a record.
        if any(group.first <= min(total, *parts) and max(total, *parts) <= group.last for group in proven):
            continue
        first, last = totals.row_number(parts[0]), totals.last_row_number(parts[-1])
        reasons[total] = (ADDS_UP_TWO if len(parts) == 2 else ADDS_UP)(first=first, last=last)
        for others in breakdowns:
            if set(others).isdisjoint(parts):
                reasons = dict.fromkeys(others, RESTATES(first=first, last=last)) | reasons
    return reasons


def _ambiguity_of_search(totals: Totals, hints: Hints) -> Problem | None:
    forest = totals.forest
    if forest.ambiguous is not None:
        return MAY_BE_TOTAL(row=totals.row_number(forest.ambiguous))
    for row in sorted(hints.open_ended - forest.spans.keys() - totals.reasons.keys()):
        if not totals.records.is_called_total[row]:
            return UNBOUNDED_PARTS(row=totals.row_number(row))
    return None


# Totals that only their labels show.


def _set_aside_by_label(totals: Totals, rows: Indexes) -> None:
    """Set aside rows whose labels can mean nothing but a total. One that a proven sum counts as a part is a record."""
    records = totals.records
    if not records.has_clues and not records.is_formula.any() and not totals.reasons:
        return
    is_open = ~totals.is_set_aside()
    is_edge = np.isin(np.arange(len(records)), rows[[0, -1]])
    is_counted = totals.forest.is_part() & np.nan_to_num(records.numbers).any(axis=1)
    is_free = is_open & ~is_counted & ~np.isin(np.arange(len(records)), list(totals.forest.spans))
    is_called = records.is_called_total | _are_named_like_totals(totals)
    is_total = is_free & (records.is_formula | (is_called & _lacks_labels(records)))
    is_total |= is_open & records.cells_marked(words.SUBTOTAL).any(axis=1)
    is_total[rows[-1]] |= is_free[rows[-1]] and _is_about_the_sum(totals, rows)

    says_total = is_free & records.says_only_total.any(axis=1)
    if says_total.sum() < weights.MANY_UNEXPLAINED:
        # Alone in the middle of a list, and the sum of nothing, `Total` is the name of a firm.
        is_total |= is_open & is_edge & records.is_bare_total
        is_repeated = records.says_only_total.any(axis=1).sum() > 1
        is_total |= says_total & (is_edge | is_repeated) & _are_larger(records, says_total, is_open)
    elif _are_larger(records, says_total, is_open):
        is_total |= says_total
        if says_total.sum() > len(totals.reasons):
            first = totals.row_number(int(says_total.argmax()))
            totals.ambiguity = totals.ambiguity or UNEXPLAINED_TOTALS(row=first, count=says_total.sum())
    totals.reasons |= dict.fromkeys(np.flatnonzero(is_total).tolist(), CALLED_TOTAL())


def _are_named_like_totals(totals: Totals) -> Mask:
    """Rows whose first word is that of proven totals and of little else, whatever the language or the spelling."""
    first_words = totals.records.first_words
    proven = np.bincount(first_words[list(totals.forest.breakdowns)], minlength=first_words.max() + 1)
    return np.asarray(((proven > 1) & (proven > np.bincount(first_words) * weights.SIGN_SHARE))[first_words])


def _lacks_labels(records: Records) -> Mask:
    """Rows without most of the usual labels, or without half of them and every number and date among them."""
    is_usual = (records.counts @ records.has_label) * 2 > records.counts.sum()
    has_label, holds_values = records.has_label[:, is_usual], records.holds_values[is_usual]
    twice_missing = (~has_label).sum(axis=1) * 2
    is_unnumbered = ~has_label[:, holds_values].any(axis=1)
    lacks_half = is_usual.any() & (twice_missing == is_usual.sum())
    return np.asarray((twice_missing > is_usual.sum()) | (lacks_half & is_unnumbered))


def _is_about_the_sum(totals: Totals, rows: Indexes) -> bool:
    """Whether the last row is the only `Total …`, and above every other row, as when its formula has missed some."""
    records, last = totals.records, rows[-1]
    if not records.is_called_total[last] or (records.is_called_total & ~totals.is_set_aside()).sum() > 1:
        return False
    others = rows[:-1][~totals.is_set_aside()[rows[:-1]]]
    sizes = np.nansum(np.abs(records.numbers), axis=1)
    factor, summed = weights.MARKED_MISADDED_FACTOR, sizes[others].sum()
    is_largest = sizes[last] > (sizes / records.counts)[others].max(initial=0)
    return bool(records.counts[others].sum() > 2 and is_largest and summed / factor < sizes[last] < summed * factor)


def _are_larger(records: Records, is_called: Mask, is_open: Mask) -> bool:
    """Whether these rows are larger than the others, as sums are. In a table of rates, `Total` is one more rate."""
    sizes = np.nansum(np.abs(records.numbers), axis=1)
    is_other = is_open & ~is_called
    if not is_called.any() or not is_other.any():
        return False
    usual = sizes[is_other].sum() / records.counts[is_other].sum()
    return bool(sizes[is_called].mean() > usual * weights.MISADDED_FACTOR)


def _grand_total(totals: Totals, rows: Indexes, margins: dict[int, Mask]) -> int | None:
    records, forest = totals.records, totals.forest
    served = np.flatnonzero(~totals.is_set_aside())
    if not len(served) or not totals.reasons:
        return None
    if margins:
        widest = np.flatnonzero(records.is_bare_total & totals.is_set_aside())
        return int(widest[0]) if len(widest) == 1 else None
    for total in reversed(forest.breakdowns):
        first, last = forest.span(total)
        if first <= served[0] and served[-1] <= last:
            return total
    # Where other groups have a `Total` of their own, the first or last one is only its group's.
    for edge in rows[[-1, 0]].tolist():
        is_stated = edge in totals.reasons and edge not in forest.breakdowns and records.is_called_total[edge]
        is_only = records.is_bare_total[edge] and records.is_bare_total.sum() == 1
        if is_stated and (is_only or records.is_called_total.sum() == 1):
            return int(edge)
    return None
