"""The one policy for fragments under one header: which are parts of the table, and which would count it again.

It is the same for loose files, archive members and sheets. Rows decide, and names only say what the rows leave open.
docs/copies.md has the rules as a table.
"""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from canovix_assets.errors import Refused
from canovix_assets.pipeline.fragment_names import caption_subject
from canovix_assets.pipeline.fragments import Document, Fragment
from canovix_assets.pipeline.row_comparison import Overlap, RowComparison
from canovix_assets.problems import Problem, ProblemKind

logger = logging.getLogger(__name__)

#: More than this share of a sample is "most of it".
_MOST = 0.5
#: Parts of one table share few rows. Past this share, and `_FEW_ROWS`, they can be neither added nor left out.
_TOO_MANY_SHARED = 0.3
_FEW_ROWS = 2
#: An edition lists nearly all that the one before it did. An erratum lists much less, and cannot replace it.
_NEARLY_ALL = 0.8
#: A fragment this much shorter than the one that it mostly repeats is an extract, in which someone edited a row.
_EXTRACT = 0.25
#: Sums that differ by less than this are one figure revised.
_REVISED = 0.05
#: Sums that differ by less than this are one figure rounded.
_ROUNDED = 0.001
#: Sums smaller than this are too often equal by chance.
_LEAST_SUM = 100
#: Two sums that agree in this many digits do so by chance about once in ten thousand.
_TELLING_DIGITS = 4
#: Everyone, by sex, by residence, by age: a workbook seldom counts its total more times than this.
_MOST_BREAKDOWNS = 4

COPY = ProblemKind("copy", "It is a copy of {other}.")
EXTRACT = ProblemKind("extract", "It only repeats rows of {other}.")
EDITED_EXTRACT = ProblemKind("edited_extract", "It is an extract of {other}: it repeats {share:.0%} of its rows.")
REPLACED = ProblemKind("replaced", "It is replaced by the later edition {other}.")
SUMMARY = ProblemKind("summary", "It only holds the totals of the others.")
NO_ROWS = ProblemKind("no_rows", "It has no rows under its header.")
OTHER_MEASURE = ProblemKind(
    "other_measure", "It lists the same things as {other} with other amounts, so it is another table."
)
OTHER_BREAKDOWN = ProblemKind(
    "other_breakdown", "It adds up to the same as {other}, so it counts the same things again or is another table."
)
OTHER_CAPTION = ProblemKind("other_caption", "Its caption differs from that of {other}, so it is another table.")
#: What is left out for one of these reasons has the table's header, and rows of its own.
OTHER_TABLES = (OTHER_MEASURE, OTHER_BREAKDOWN, OTHER_CAPTION)

_WAY_OUT = (
    "Name one with `source.resource`, `format.member` or `format.sheet`. If they are parts of one table, tell them "
    "apart with a `token` column, or for sheets with a column whose `source` is `sheet`."
)
SAME_ROWS = ProblemKind(
    "same_rows",
    "{one} and {other} hold mostly the same rows, but not all, so loading both would count those twice. " + _WAY_OUT,
)
OVERLAPPING = ProblemKind(
    "overlapping",
    "{one} and {other} have at least {rows:row|rows} in common, so loading both would count those twice. "
    "A `key` rejects the rows that come again. " + _WAY_OUT,
)
SHARED_ROWS = ProblemKind(
    "shared_rows",
    "{one} and {other} have at least {rows:row|rows} in common, served twice. If that is not chance, give a `key`.",
)
REVISED_AMOUNTS = ProblemKind(
    "revised_amounts",
    "{one} and {other} list mostly the same things, with nearly the same amounts, so one may be a later edition of "
    "the other, and loading both would count those twice. " + _WAY_OUT,
)
SAME_THINGS = ProblemKind(
    "same_things",
    "{one} and {other} list mostly the same things, so one may be a later edition of the other, and loading both "
    "would count those twice. " + _WAY_OUT,
)
SNAPSHOTS = ProblemKind(
    "snapshots",
    "{one} and {other} look like one list at two dates, so loading both would count its rows twice. " + _WAY_OUT,
)
PERIODS_ADDED = ProblemKind(
    "periods_added",
    "{one} and {other} list the same things for different periods, so a sum adds the periods together. "
    "A `token` column would tell them apart.",
)
UNLIKE_CORRECTION = ProblemKind(
    "unlike_correction",
    "{other} is named as a correction of {one}, but lists other things, so it may replace it or add to it. " + _WAY_OUT,
)
COUNTED_OVER = ProblemKind(
    "counted_over",
    "The others add up to {one} {times} times over, so together they count some things twice. "
    "Load one at a time, with `source.resource`, `format.member` or `format.sheet`.",
)


@dataclass
class Sorted:
    """What the policy made of the fragments."""

    #: Why each fragment that is no part of the table is left out.
    left_out: dict[Fragment, Problem] = field(default_factory=dict)
    #: Whether some sheets that are kept list the same things, so that only their names tell their rows apart.
    has_parallel_sheets: bool = False
    #: Names the first two parts that have rows in common, or that list the same things for different periods.
    warnings: list[Problem] = field(default_factory=list)


def find_copies(fragments: Sequence[Fragment], has_key: bool) -> Sorted:
    """Decide which fragments to leave out. Raises `Refused` where only a person can say."""
    if len(fragments) < 2 or _are_long_and_named_apart(fragments):
        return Sorted()
    return _Policy(fragments, has_key).apply()


def adds_nothing(parts: Sequence[Fragment], other: Fragment) -> bool:
    """Whether a fragment that is no part of the table only repeats its rows, or breaks its totals down again."""
    comparison = RowComparison([*parts, other])
    if not comparison.is_possible:
        return False
    number = len(parts)
    ours, theirs = comparison.sums[:number].sum(axis=0), comparison.sums[number]
    if ours.any() and np.allclose(ours, theirs, rtol=_ROUNDED):
        return True
    holders = [overlap.one for overlap in comparison.overlaps if overlap.other == number]
    return not comparison.row_counts[number] or any(comparison.is_within(number, holder) for holder in holders)


def list_the_same_things(one: Fragment, other: Fragment) -> bool:
    return any(overlap.same_labels_share > _MOST for overlap in RowComparison([one, other]).overlaps)


def _are_long_and_named_apart(fragments: Sequence[Fragment]) -> bool:
    """Large files for different places are not worth reading twice. Those for two dates may be one list."""
    if not all(
        fragment.table.located.sheet.is_head and not fragment.table.located.is_searched for fragment in fragments
    ):
        return False
    if len({fragment.table.size for fragment in fragments}) < len(fragments):
        return False
    for place, fragment in enumerate(fragments):
        if not all(fragment.named.covers_another_group_than(other.named) for other in fragments[:place]):
            return False
    return True


class _Policy:
    def __init__(self, fragments: Sequence[Fragment], has_key: bool) -> None:
        self._fragments = fragments
        self._has_key = has_key
        self._rows = RowComparison(fragments)
        self._result = Sorted()

    def apply(self) -> Sorted:
        """The plainest cases go first, so that a doubt about a fragment that is left out anyway is never raised."""
        self._leave_out_empty()
        self._leave_out_copies()
        for rule in (self._leave_out_replaced, self._leave_out_extract):
            for overlap in self._rows.overlaps:
                if self._are_kept(overlap) and not self._are_named_apart(overlap):
                    rule(overlap)
        self._leave_out_other_breakdowns()
        parts_of_summary = self._leave_out_summary()
        for overlap in self._rows.overlaps:
            if self._are_kept(overlap):
                self._judge_parts(overlap, are_proved=parts_of_summary)
        if not parts_of_summary:
            self._leave_out_other_captions()
        self._refuse_unlike_corrections()
        return self._result

    def _leave_out_empty(self) -> None:
        if self._rows.row_counts.any():
            for number in np.flatnonzero(self._rows.row_counts == 0).tolist():
                if self._fragments[number].sheet:
                    self._leave_out(number, NO_ROWS())

    def _leave_out_copies(self) -> None:
        """Of fragments with the same rows, the latest edition is kept, and otherwise the first."""
        kept: dict[int, list[Fragment]] = {}
        numbers = [number for number in self._kept() if self._rows.row_counts[number]]
        if len(np.unique(self._rows.row_digests[numbers])) == len(numbers):
            return
        for number in sorted(numbers, key=lambda number: self._fragments[number].named.edition, reverse=True):
            fragment, alike = self._fragments[number], kept.setdefault(int(self._rows.row_digests[number]), [])
            original = next((other for other in alike if not fragment.is_told_apart_from(other)), None)
            if original:
                self._leave_out(number, COPY(other=original.label))
            else:
                alike.append(fragment)

    def _leave_out_replaced(self, overlap: Overlap) -> None:
        """A fragment named as a later edition replaces the one whose rows it brings again."""
        old, new = sorted((overlap.one, overlap.other), key=lambda number: self._fragments[number].named.edition)
        old_name, new_name = self._fragments[old].named, self._fragments[new].named
        if (
            not new_name.is_later_than(old_name)
            or self._rows.row_counts[new] < _NEARLY_ALL * self._rows.row_counts[old]
        ):
            return
        # `sectia_v1` and `sectia_v7` may be two polling stations, unless there is a `sectia` too.
        names = (fragment.named for fragment in self._fragments)
        has_original = any(not name.version and name.is_namesake_of(new_name) for name in names)
        is_plainly_marked = has_original or self._have_near_sums(overlap)
        is_relisted = overlap.same_labels_share > _MOST and new_name.is_namesake_of(old_name) and is_plainly_marked
        if overlap.same_rows_share > _MOST or is_relisted:
            self._leave_out(old, REPLACED(other=self._fragments[new].label))

    def _leave_out_extract(self, overlap: Overlap) -> None:
        """A fragment whose rows a longer one holds, or that differs from another only in some garbled labels."""
        if overlap.same_rows_share <= _MOST:
            return
        counts, digests = self._rows.row_counts, self._rows.amount_digests
        short, long = sorted((overlap.other, overlap.one), key=lambda number: counts[number])
        if self._fragments[short].named.is_later_than(self._fragments[long].named):
            return
        kept = self._fragments[long].label
        if counts[short] == counts[long] and digests[short] == digests[long]:
            self._leave_out(short, COPY(other=kept))
        elif self._rows.is_within(short, long):
            self._leave_out(short, EXTRACT(other=kept))
        elif counts[short] <= _EXTRACT * counts[long] and overlap.same_rows > _FEW_ROWS:
            self._leave_out(short, EDITED_EXTRACT(other=kept, share=overlap.same_rows_share))

    def _leave_out_other_breakdowns(self) -> None:
        """Of fragments that list different things and have the same sums, as by sex and by age, keep the longest."""
        numbers = sorted(self._kept(), key=lambda number: -self._rows.row_counts[number])
        overlapping = {(overlap.one, overlap.other) for overlap in self._rows.overlaps}
        longest: dict[tuple[float, ...], int] = {}
        for number in numbers:
            sums = tuple(self._rows.sums[number].round(2))
            first = longest.setdefault(sums, number)
            if first == number or (min(first, number), max(first, number)) in overlapping:
                continue
            kept, fragment = self._fragments[first], self._fragments[number]
            if _is_beyond_chance(sums, len(numbers) ** 2 // 4) and not kept.named.covers_other_things_than(
                fragment.named
            ):
                self._leave_out(number, SUMMARY() if fragment.named.is_summary else OTHER_BREAKDOWN(other=kept.label))

    def _leave_out_other_captions(self) -> None:
        """A sheet does not continue the first of its workbook if its caption is about something else."""
        firsts: dict[Document, Fragment] = {}
        for number in self._kept():
            fragment = self._fragments[number]
            first = firsts.setdefault(fragment.document, fragment)
            if fragment.sheet == first.sheet or fragment.has_other_values_than(first):
                continue
            # `Primăria Bistra` on the sheet `Bistra` is a caption for a part.
            if _have_different_captions(first, fragment, but_for_sheet_names=True):
                self._leave_out(number, OTHER_CAPTION(other=first.label))

    def _leave_out_summary(self) -> bool:
        """Leave out the fragment that adds up all the others, and say whether there was one."""
        numbers = sorted(self._kept(), key=lambda number: self._rows.row_counts[number])
        # Two months of one table may have equal sums, so a summary of one other fragment must be named as one.
        if len(numbers) < 2 or (len(numbers) == 2 and not self._fragments[numbers[0]].named.is_summary):
            return False
        sums = self._rows.sums[numbers]
        is_large = np.abs(sums) >= _LEAST_SUM
        times = (sums.sum(axis=0) - sums) / np.where(is_large, sums, 1)
        for count in range(1, min(len(numbers) // 2, _MOST_BREAKDOWNS) + 1):
            agrees = is_large & (np.abs(times - count) <= _ROUNDED)
            is_exact = is_large & (np.abs(times - count) <= 1e-9)
            for place in np.flatnonzero(agrees.any(axis=1) & (agrees.sum(axis=1) * 2 >= is_large.sum(axis=1))):
                fragment = self._fragments[numbers[place]]
                is_named = fragment.named.is_summary or self._has_the_longest_period(numbers[place])
                if not is_named and not _is_beyond_chance(sums[place][is_exact[place]], len(numbers) // 3):
                    continue
                if count > 1:
                    raise Refused(COUNTED_OVER(one=fragment.label, times=count), formats=_formats(self._fragments))
                self._leave_out(numbers[place], SUMMARY())
                return True
        return False

    def _judge_parts(self, overlap: Overlap, are_proved: bool) -> None:
        """Refuse two fragments that overlap too much to be parts. `are_proved` says that a summary adds them up."""
        one, other = self._fragments[overlap.one], self._fragments[overlap.other]
        is_relisted = overlap.same_labels_share > _MOST and overlap.same_labels > 1
        are_sheets = one.document == other.document
        if is_relisted and are_sheets and _have_different_captions(one, other) and not one.has_other_values_than(other):
            self._leave_out(overlap.other, OTHER_MEASURE(other=one.label))
        elif are_proved or self._are_named_apart(overlap) or self._are_numbered_parts(overlap):
            self._result.has_parallel_sheets |= is_relisted and are_sheets
            if not are_proved and self._are_named_apart(overlap):
                self._judge_periods(overlap, are_alike_files=is_relisted and not are_sheets)
        elif one.named.edition != other.named.edition and overlap.same_labels_share > _MOST:
            # A key would keep the old rows in place of the corrected ones.
            raise _refusal(SAME_THINGS, one, other)
        elif self._has_key:
            logger.info("%s and %s overlap, which is left to the key", one.label, other.label)
        elif overlap.same_rows_share > (_TOO_MANY_SHARED if overlap.same_rows > _FEW_ROWS else _MOST):
            raise _refusal(SAME_ROWS, one, other)
        elif is_relisted and self._have_near_sums(overlap):
            raise _refusal(REVISED_AMOUNTS, one, other)
        elif is_relisted and are_sheets:
            self._leave_out(overlap.other, OTHER_MEASURE(other=one.label))
        elif is_relisted:
            raise _refusal(SAME_THINGS, one, other)
        else:
            self._judge_shared_rows(overlap)

    def _judge_periods(self, overlap: Overlap, are_alike_files: bool) -> None:
        """Refuse one list at two dates, such as the debtors on 31 January and on 29 February.

        Payments of two months also list the same suppliers, but with amounts of their own. Sheets then get a column
        that says which is which. Files get none, so they are refused if their sums are near, and otherwise warned of.
        """
        one, other = self._fragments[overlap.one], self._fragments[overlap.other]
        if one.named.covers_another_group_than(other.named):
            return
        has_same_rows = overlap.same_rows_share > _MOST and overlap.same_rows > 1
        if has_same_rows or (are_alike_files and self._have_near_sums(overlap)):
            raise _refusal(SNAPSHOTS, one, other)
        if are_alike_files and not self._result.warnings:
            self._result.warnings.append(PERIODS_ADDED(one=one.label, other=other.label))

    def _judge_shared_rows(self, overlap: Overlap) -> None:
        """Refuse two parts that share more rows than chance explains, and warn if they share any."""
        one, other = self._fragments[overlap.one], self._fragments[overlap.other]
        # Chance repeats rows within a fragment as often as between two, and gives the same labels other amounts.
        repeats = self._rows.repeats[[overlap.one, overlap.other]].sum()
        if overlap.same_rows > max(_FEW_ROWS + repeats, _NEARLY_ALL * overlap.same_labels):
            raise _refusal(OVERLAPPING, one, other, rows=overlap.same_rows)
        if overlap.same_rows and not self._result.warnings:
            self._result.warnings.append(SHARED_ROWS(one=one.label, other=other.label, rows=overlap.same_rows))

    def _refuse_unlike_corrections(self) -> None:
        """Refuse a correction that is still beside its original. Its name says that it is no part."""
        kept = [self._fragments[number] for number in self._kept()]
        for new in kept:
            if not new.named.is_correction:
                continue
            for old in kept:
                is_original = old.named.is_namesake_of(new.named) and not old.named.is_correction
                if is_original and not new.named.covers_other_things_than(old.named):
                    raise _refusal(UNLIKE_CORRECTION, old, new)

    def _are_named_apart(self, overlap: Overlap) -> bool:
        return self._fragments[overlap.one].named.covers_other_things_than(self._fragments[overlap.other].named)

    def _are_numbered_parts(self, overlap: Overlap) -> bool:
        """`sectia_1` and `sectia_2` list the same parties, and some may have had the same votes in both."""
        one, other = self._fragments[overlap.one].named, self._fragments[overlap.other].named
        has_own_amounts = overlap.same_rows_share <= _MOST * overlap.same_labels_share
        return has_own_amounts and one.is_numbered_beside(other)

    def _has_the_longest_period(self, number: int) -> bool:
        """Whether it is named for a span that could hold several of the others', as `2023` is beside months."""
        periods = {other: self._fragments[other].named.period for other in self._kept()}
        own = periods.pop(number)
        return own is not None and all(period and period.days * 2 < own.days for period in periods.values())

    def _have_near_sums(self, overlap: Overlap) -> bool:
        return bool(np.allclose(self._rows.sums[overlap.one], self._rows.sums[overlap.other], rtol=_REVISED))

    def _kept(self) -> list[int]:
        return [number for number, fragment in enumerate(self._fragments) if fragment not in self._result.left_out]

    def _are_kept(self, overlap: Overlap) -> bool:
        left_out = self._result.left_out
        return self._fragments[overlap.one] not in left_out and self._fragments[overlap.other] not in left_out

    def _leave_out(self, number: int, reason: Problem) -> None:
        logger.info("%s is left out: %s", self._fragments[number].label, reason.code)
        self._result.left_out[self._fragments[number]] = reason


def _is_beyond_chance(equal_sums: Iterable[float], tries: int) -> bool:
    """Whether these sums have too many digits, zeros at their ends aside, to agree by chance in so many tries."""
    digits = sum(len(f"{abs(number):.2f}".replace(".", "").strip("0")) for number in equal_sums)
    return digits >= _TELLING_DIGITS + round(math.log10(max(tries, 1)))


def _have_different_captions(one: Fragment, other: Fragment, *, but_for_sheet_names: bool = False) -> bool:
    subjects = set()
    for fragment in (one, other):
        subject = caption_subject(fragment.table.located.title)
        subjects.add(subject.replace(caption_subject(fragment.sheet), "") if but_for_sheet_names else subject)
    return len(subjects - {""}) == 2


def _refusal(kind: ProblemKind, one: Fragment, other: Fragment, **figures: Any) -> Refused:
    return Refused(kind(one=one.label, other=other.label, **figures), formats=_formats([one, other]))


def _formats(fragments: Sequence[Fragment]) -> list[dict[str, str]]:
    return [fragment.format_keys for fragment in fragments if fragment.format_keys]
