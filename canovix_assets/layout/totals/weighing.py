"""Weighing the evidence that one row stands over one run of rows: its arithmetic, and the signs that set it off."""

import math
from typing import NamedTuple

from canovix_assets.layout.totals import weights
from canovix_assets.layout.totals.arithmetic import Amounts, Fit
from canovix_assets.layout.totals.forest import Forest, Relation
from canovix_assets.layout.totals.readings import Path, ProposedGroup, RowReading, parents_first
from canovix_assets.layout.totals.signs import Hints, Sign


class Marks(NamedTuple):
    """What the signs say of one proposed group."""

    bits: float
    #: How many rows of the table look as this total does. Zero if nothing sets it off.
    alike: int
    is_strong: bool


class Weigher:
    """Weighs runs that follow their totals along `rows`. `forest` holds what earlier rounds have found."""

    def __init__(self, amounts: Amounts, hints: Hints, forest: Forest, rows: list[int]) -> None:
        self.rows, self._amounts, self._hints, self._forest = rows, amounts, hints, forest
        self._size, self._is_downwards = len(rows), rows[0] < rows[-1]
        self._record_count = sum(amounts.counts[row] for row in rows)
        self._follows_break = hints.breaks_along(rows)
        #: What it costs to break the table's pattern once. A long table holds more coincidences that would.
        self.exception_cost = max(math.log2(self._record_count / weights.FEW_ROWS), 0)
        #: Each sign, with the depth that it gives each position.
        self.depths = [(sign, sign.depth[rows].tolist()) for sign in hints.signs]
        #: By position, where the `din care` rows below it may stop.
        self.part_stops = hints.part_stops(rows) if self._is_downwards else {}

    def weigh(self, reading: RowReading, path: Path, *, is_proposed: bool, ends_at_total: bool) -> RowReading | None:
        """`reading` with the rows of `path` as one more group, or None if its row cannot stand over them.

        `is_proposed` says that a sign proposed the group, and `ends_at_total` that a total follows it.
        """
        parts = path.readings()
        position, stop = reading.position, parts[-1].stop
        marks = self._marks(position, parts)
        if self._is_total(reading):
            # The signs speak for a total's first group. Another has only its arithmetic.
            marks = Marks(min(marks.bits, 0), 0, is_strong=False)
            group = self._as_restated(reading, parts, marks)
        elif (bits := self._bits_as_sum(reading, parts, marks)) is not None:
            group = ProposedGroup(Relation.SUM, parts, bits)
        else:
            group = self._as_unequal(position, parts, marks, is_proposed, ends_at_total)
        if group is None:
            return None
        if self._is_stated_as_whole(position, stop):
            overlaps = group.relation is Relation.OF_WHICH and self._ratio(position, parts) > 1
            group = group._replace(bits=max(group.bits, 0) + (weights.DECISIVE / 2 if overlaps else weights.DECISIVE))
            marks = Marks(marks.bits, 1, is_strong=True)
        if group.bits >= weights.DECISIVE and self._is_declared(position, stop):
            group = group._replace(is_declared=True)
        return self._with_group(reading, group, path.score, marks)

    def _with_group(self, reading: RowReading, group: ProposedGroup, parts_score: float, marks: Marks) -> RowReading:
        if reading.groups:
            border, is_marked = reading.border, reading.is_marked
        elif marks.alike:
            border, is_marked = weights.LINK + math.log2(marks.alike), marks.is_strong
        else:
            border, is_marked = weights.BORDER + math.log2(self._record_count), False
        filled = [part for part in group.parts if not self._amounts.is_zero[self.rows[part.position]]]
        return RowReading(
            position=reading.position,
            stop=group.parts[-1].stop,
            score=reading.score + parts_score + group.bits,
            groups=(*reading.groups, group._replace(is_true_sum=group.relation is Relation.SUM and len(filled) > 1)),
            border=border,
            is_marked=is_marked,
            has_many=group.bits >= weights.SUGGESTIVE if len(filled) > 1 else any(map(self._has_many, filled)),
            looks_like_total=reading.looks_like_total or marks.alike > 0,
        )

    def _as_restated(self, reading: RowReading, parts: list[RowReading], marks: Marks) -> ProposedGroup | None:
        """`parts` as a second breakdown of a row that is a total already, if they add up to it too."""
        bits = self._bits_as_sum(reading, parts, marks)
        if bits is None or len(parts) == 1:
            return None
        is_whole_table = reading.position == 0 and parts[-1].stop == self._size
        bits -= 0 if is_whole_table else weights.RESTATED + self.exception_cost
        return ProposedGroup(Relation.SUM, parts, bits) if bits >= -weights.LINK else None

    def _bits_as_sum(self, reading: RowReading, parts: list[RowReading], marks: Marks) -> float | None:
        """The evidence that the row is the sum of `parts`, less its cost. None if it is not their sum."""
        position = reading.position
        amounts, row = self._amounts, self.rows[position]
        part_rows = [self.rows[part.position] for part in parts]
        identifiers = 0 if marks.is_strong else self._hints.identifiers[row]
        if identifiers >= weights.IDENTIFIERS_OF_A_RECORD:
            return None
        if amounts.is_zero[row]:
            is_sum = marks.is_strong and all(amounts.is_zero[part] for part in part_rows)
            return 0.0 if is_sum else None
        fit = amounts.fit(row, part_rows, weights.MARKED_TOLERANCE if marks.is_strong else weights.TOLERANCE)
        # Under an outline, balances that are netted may leave only some columns adding up.
        needed = 1 if marks.is_strong and self._outline_over(position, parts[-1].stop) else fit.dissenting + 1
        # To say that things are counted twice takes an exact sum, or many columns that come near.
        if self._is_total(reading) and not fit.is_exact:
            needed = max(needed, weights.NEAR_RESTATED_COLUMNS)
        if fit.agreeing < needed:
            return None
        count = sum(amounts.counts[part] for part in part_rows if not amounts.is_zero[part])
        if count <= 1:
            return self._bits_as_only_child(position, parts, fit, marks)
        bits = max(fit.bits, -weights.LINK) if marks.is_strong else fit.bits
        if marks.alike or parts[-1].stop == self._size:
            # At most one row in n + 1 is as large as n others together.
            bits += math.log2(count + 1)
        else:
            # A run that may stop anywhere has many chances, and always comes near a large enough row.
            bits += math.log2(min(count, weights.USUAL_PARTS) + 1) - math.log2(count - 1) / 2
        if identifiers and (count <= weights.USUAL_PARTS or fit.agreeing == 1):
            bits = min(bits, weights.MOST_FOR_A_RECORD) - identifiers * weights.IDENTIFIER
        bits += self._bits_of_pairs(parts) if fit.is_exact else -weights.LINK
        return bits + marks.bits - weights.LINK

    def _bits_as_only_child(self, position: int, parts: list[RowReading], fit: Fit, marks: Marks) -> float | None:
        """The evidence that the row is the total of the one row that it equals."""
        row, differs = self.rows[position], fit.dissenting or fit.abstaining
        may_differ = marks.is_strong and self._is_declared(position, parts[-1].stop)
        if differs and (not may_differ or fit.dissenting > fit.agreeing):
            return None
        if marks.is_strong:
            equality = 0 if differs else max(self._amounts.equality(row), 0)
        elif self._has_many(parts[0]):
            equality = min(self._amounts.rarity(row) / 2, weights.MOST_FOR_EQUALITY)
        else:
            # With its cost it is under nothing, so equal rows stay records unless something else needs a total here.
            equality = min(self._amounts.equality(row), 0)
        return equality + marks.bits - (weights.LINK if marks.alike else weights.ABSTENTION)

    def _bits_of_pairs(self, parts: list[RowReading]) -> float:
        """Equal neighbours count for something where a sum above them takes the pair once."""
        pairs = [part for part in parts if part.groups and part.stop == part.position + 2 and not part.is_marked]
        return sum(max(self._amounts.equality(self.rows[part.position]), 0) for part in pairs)

    def _as_unequal(
        self, position: int, parts: list[RowReading], marks: Marks, is_proposed: bool, ends_at_total: bool
    ) -> ProposedGroup | None:
        """How the row stands over parts that do not add up to it, if it can."""
        amounts, row, stop = self._amounts, self.rows[position], parts[-1].stop
        part_rows = [self.rows[part.position] for part in parts]
        ratio = amounts.ratio(row, part_rows)
        is_outlined = self._outline_over(position, stop) is not None
        is_stated = stop in self.part_stops.get(position, ())
        # A row that its first part already makes up has no room for more, however the next is set in.
        is_full = ratio > 1 and amounts.ratio(row, part_rows[:1]) == 1
        if is_stated or (is_outlined and not is_full and amounts.could_hold(row, part_rows)):
            if position == 0 and stop == self._size and len(parts) > 1:
                # Such rows are all that the table has to serve, though they fall short of its total.
                return ProposedGroup(Relation.MISADDED, parts, -weights.MISADDED)
            if self._is_sum_of_records(row, parts):
                return ProposedGroup(Relation.SUM, parts, 0.0)
            is_short = ratio < 1 / weights.MARKED_MISADDED_FACTOR
            if is_stated or is_short or not self._hints.is_called[row]:
                return ProposedGroup(Relation.OF_WHICH, parts, -weights.ABSTENTION)
        if marks.is_strong and is_proposed:
            factor, cost = weights.MARKED_MISADDED_FACTOR, weights.MISADDED
        elif stop == self._size or ends_at_total:
            factor, cost = weights.MISADDED_FACTOR, weights.MISADDED + weights.LINK
        else:
            return None
        is_record = self._hints.identifiers[row] >= weights.IDENTIFIERS_OF_A_RECORD
        if len(parts) > 1 and 1 / factor <= ratio <= factor and not is_record and amounts.could_hold(row, part_rows):
            return ProposedGroup(Relation.MISADDED, parts, -cost)
        return None

    def _is_sum_of_records(self, row: int, parts: list[RowReading]) -> bool:
        """Whether the records under `parts` add up to the row, as they do when only a subtotal between is wrong."""
        inner = [part for total in parents_first(parts) for part in total.groups[0].parts]
        records = [self.rows[part.position] for part in parts + inner if not part.groups]
        fit = self._amounts.fit(row, records, weights.TOLERANCE)
        return bool(inner) and fit.is_exact and fit.agreeing > fit.dissenting

    def _ratio(self, position: int, parts: list[RowReading]) -> float:
        return self._amounts.ratio(self.rows[position], [self.rows[part.position] for part in parts])

    def _outline_over(self, position: int, stop: int) -> Sign | None:
        """The outline, if any, in which just the rows up to `stop` are set in under this one."""
        if not self._is_downwards:
            return None
        for sign, depth in self.depths:
            is_closed = stop == self._size or depth[stop] <= depth[position]
            if sign.is_outline and is_closed and min(depth[position + 1 : stop]) > depth[position]:
                return sign
        return None

    def _is_stated_as_whole(self, position: int, stop: int) -> bool:
        """Whether the publisher says that these rows are inside this one: by `din care`, or by a trusted outline."""
        if self.part_stops.get(position) == [stop] and self.rows[position] in self._hints.stated_parts:
            return True
        outline = self._outline_over(position, stop)
        return bool(outline and outline.is_trusted)

    def _is_declared(self, position: int, stop: int) -> bool:
        """Whether words or an outline put the row over these rows. Other signs also vary in flat lists."""
        is_called = self._hints.is_called[self.rows[position]]
        return is_called or position in self.part_stops or self._outline_over(position, stop) is not None

    def _is_total(self, reading: RowReading) -> bool:
        """Whether this round or an earlier one has read the row as a total."""
        return bool(reading.groups) or self.rows[reading.position] in self._forest.breakdowns

    def _has_many(self, reading: RowReading) -> bool:
        return reading.has_many or self._forest.count_leaves(self.rows[reading.position]) > 1

    def _marks(self, position: int, parts: list[RowReading]) -> Marks:
        """Add up the signs that set the row off from `parts`, less those that set a part off from the row."""
        stop, row = parts[-1].stop, self.rows[position]
        records = [part.position for part in parts if not self._is_total(part)]
        for_it, against, alike, is_closed = 0.0, 0.0, [], False
        for sign, depth in self.depths:
            own, shallowest = depth[position], min(depth[part.position] for part in parts)
            # Totals of every level may look alike, as when all are in capitals.
            is_like_parts = shallowest == own < sign.deepest and not sign.is_outline
            if shallowest > own or (is_like_parts and all(depth[record] > own for record in records)):
                for_it += sign.bits
                alike.append(sign.count_as_shallow(own))
                is_closed |= stop == self._size or depth[stop] <= own
            elif shallowest < own and sign.can_object:
                # `Regiune` may add up `Total Alba` and `Total Cluj`, though it is they that look like totals.
                is_over_totals = len(parts) > 1 and not records and not sign.is_outline
                if not is_over_totals:
                    against += weights.DECISIVE if sign.is_trusted else sign.bits
        if self._follows_break[position] and self._follows_break[stop] and stop - position < self._size:
            for_it += weights.STYLE
            alike.append(self._hints.break_count)
            is_closed = True
        is_strong = for_it >= weights.LAYOUT and (self._hints.is_called[row] or for_it > against)
        # Yearbooks set a total in, so the layout does not count against a row that is called one.
        against *= not self._hints.is_called[row]
        bits = min(for_it, weights.MOST_FOR_SIGNS) - min(against, weights.MOST_FOR_SIGNS)
        if alike:
            bits += weights.BOUNDARY if is_closed else -weights.BOUNDARY
        return Marks(bits, min(alike, default=0), is_strong)
