"""The one search that picks a table's forest.

It reads the rows from the last to the first. For each row it keeps the few best readings of the row and the rows
after it: a plain record, or a total over a run of earlier readings. A total above then takes whichever readings make
its own sum come right, which is how two equal villages are told from a commune and its only village:

    COMUNA TREI  1640      needs 820 + 820, so both rows below are records
    SATUL D       820      alone, it could be the total of SATUL E
    SATUL E       820

Totals that stand below their rows are found by the same search, with the rows reversed. A table that has both kinds
takes a round for each.
"""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from heapq import heappop, heappush
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from canovix_assets.layout.totals import weights
from canovix_assets.layout.totals.arithmetic import Amounts
from canovix_assets.layout.totals.forest import Forest, Relation
from canovix_assets.layout.totals.signs import Hints, Sign

logger = logging.getLogger(__name__)


class Run(NamedTuple):
    """One group of a reading."""

    relation: Relation
    parts: list["Reading"]
    bits: float


class Reading(NamedTuple):
    """One way to read the row at `position`, with the rows that it stands over. A record has no runs."""

    position: int
    #: The first position after it.
    stop: int
    #: The bits of all the groups inside it, less their costs.
    score: float = 0.0
    runs: tuple[Run, ...] = ()
    #: What it costs for a chain of totals to start or end with it.
    border: float = 0.0
    #: Whether a sign sets it off from its parts.
    is_marked: bool = False
    #: Whether it holds more than one record, as a row over its only child does not.
    has_many: bool = False
    is_alike: bool = False


class Path(NamedTuple):
    """Readings that follow one another, as a linked list."""

    score: float
    #: The sum of their rows in the column that is being searched.
    sum: int
    last: Reading | None = None
    before: "Path | None" = None
    #: Whether every reading is a plain record. That path is never dropped, so a flat list can always be added up.
    is_flat: bool = True
    overshoot: int = 0

    def readings(self) -> list[Reading]:
        found: list[Reading] = []
        path: Path | None = self
        while path and path.last:
            found.append(path.last)
            path = path.before
        return found[::-1]


class Marks(NamedTuple):
    """What the signs say of one proposed group."""

    bits: float
    #: How many rows of the table look as this total does. Zero if nothing sets it off.
    alike: int
    is_strong: bool


def find_forest(amounts: Amounts, hints: Hints) -> Forest:
    """The best forest over the rows, once every sign that proves to be noise has been dropped."""
    while True:
        forest = _search_in_rounds(amounts, hints)
        signs = [_as_borne_out(sign, forest, amounts) for sign in hints.signs] if forest.groups else hints.signs
        if all(new is old for new, old in zip(signs, hints.signs, strict=True)):
            return forest
        hints = replace(hints, signs=[sign for sign in signs if sign])


def _as_borne_out(sign: Sign, forest: Forest, amounts: Amounts) -> Sign | None:
    """The sign if most rows that it sets off are parents in the forest. Otherwise a weaker sign, or none."""
    is_parent = np.zeros(forest.size, bool)
    is_parent[list(forest.spans)] = True
    steps = np.diff(sign.depth)
    above, below = is_parent[:-1][steps > 0], is_parent[1:][steps < 0]
    if sign.is_trusted:
        if len(above) and above.mean() >= weights.OUTLINE_SHARE and _outline_is_proven(sign, forest, amounts):
            return sign
        return replace(sign, is_trusted=False)
    if any(len(marked) and marked.mean() >= weights.SIGN_SHARE for marked in (above, below)):
        return sign
    logger.debug("The rows set off by %s are not totals, so it is no sign here", sign.name)
    return None


def _outline_is_proven(sign: Sign, forest: Forest, amounts: Amounts) -> bool:
    """Whether chance does not explain that each parent is as large as its rows together."""
    key = amounts.matrix[:, amounts.keys[0]]
    is_sorted = bool((np.diff(key) <= 0).all())
    bits = 0.0
    for group in forest.groups:
        if group.first > group.parent and sign.depth[group.first] > sign.depth[group.parent]:
            # Of m + 1 amounts, the first is the largest once in m + 1 tries, and exceeds their sum once in (m + 1)!.
            rows = min(len(group.parts), 5) + 1
            holds_sum = amounts.ratio(group.parent, list(group.parts)) <= 1
            bits += 0 if is_sorted else math.log2(math.factorial(rows) if holds_sum else rows)
            bits += weights.OUTLINE_PROOF * (group.relation is Relation.SUM and len(group.parts) > 1)
    return bits >= weights.OUTLINE_PROOF


def _search_in_rounds(amounts: Amounts, hints: Hints) -> Forest:
    """Search in both directions, keep the better, and search again among the rows that are left on top.

    A round that falls short of proof is kept on trial, since a grand total in the next round may confirm it.
    """
    forest = Forest(len(amounts.counts))
    rows: list[int] = np.flatnonzero(hints.takes_part).tolist()
    is_proven, evidence, doubtful = False, 0.0, None
    misadded: list[tuple[int, tuple[int, ...]]] = []
    while len(rows) > 1:
        sweep = _Sweep(amounts, hints, forest, rows)
        if not sweep.comes_first:
            sweep = max(sweep, _Sweep(amounts, hints, forest, rows[::-1]), key=attrgetter("score"))
        if not sweep.chosen or sweep.score < (weights.LINK if is_proven else -weights.LINK):
            break
        evidence += sweep.score
        if sweep.is_doubtful and doubtful is None:
            doubtful = sweep.rows[sweep.chosen[0].position]
        misadded += sweep.record_in(forest)
        left = np.intersect1d(forest.roots(), rows).tolist()
        if len(left) == len(rows):
            break
        rows = left
        logger.debug("A round brought the groups to %d, with %.1f bits", len(forest.groups), evidence)
        is_proven |= evidence >= weights.PROOF
    if not is_proven:
        return Forest(forest.size, doubtful=doubtful)
    on_top = set(rows)
    for total, parts in misadded:
        if total not in forest.breakdowns and on_top.issuperset((total, *parts)):
            forest.add(total, Relation.MISADDED, parts, -weights.MISADDED)
            on_top.difference_update(parts)
    return forest


class _Sweep:
    """One search over `rows`, for totals that come before their parts. Positions count along `rows`."""

    def __init__(self, amounts: Amounts, hints: Hints, forest: Forest, rows: list[int]) -> None:
        self.rows, self._amounts, self._hints, self._forest = rows, amounts, hints, forest
        self._size, self._is_downwards = len(rows), rows[0] < rows[-1]
        self._columns = [[column[row] for row in rows] for column in amounts.columns]
        self._records = [0, *np.cumsum([amounts.counts[row] for row in rows]).tolist()]
        self._depths = [(sign, sign.depth[rows].tolist()) for sign in hints.signs]
        self._follows_break = hints.breaks_along(rows)
        self._part_stops = hints.part_stops(rows) if self._is_downwards else {}
        self._readings: list[list[Reading]] = [[] for _ in range(self._size + 1)]
        #: The best score of the rows from each position on, if rows under no total cost nothing.
        self._rest = [0.0] * (self._size + 1)
        for position in reversed(range(self._size)):
            self._readings[position] = self._read(position)
            self._rest[position] = max(self._rest[position + 1], self._worth(self._readings[position][0]))
        self.score, self.chosen = self._choose()

    @property
    def comes_first(self) -> bool:
        """Whether the other direction can wait: this one explains most rows, or puts `din care` rows in their place."""
        if self.score < weights.PROOF:
            return False
        return bool(self._part_stops) or (self._size > weights.FEW_ROWS and self.score > self._size / 2)

    @property
    def is_doubtful(self) -> bool:
        return self.score >= weights.DOUBT and self._strays(self.chosen) <= 1 and _count_sums(self.chosen) > 1

    def record_in(self, forest: Forest) -> list[tuple[int, tuple[int, ...]]]:
        """Add the chosen groups to the forest, but for the outermost totals that do not add up, which are returned.

        Those wait until the end, since a later round may find that they are exact in the other direction.
        """
        waiting = {reading.position for reading in self.chosen if reading.runs[0].bits < 0}
        misadded = []
        for reading in reversed(list(_parents_first(self.chosen))):
            for run in reading.runs:
                parts = tuple(sorted(self.rows[part.position] for part in run.parts))
                if run.relation is Relation.MISADDED and reading.position in waiting:
                    misadded.append((self.rows[reading.position], parts))
                else:
                    forest.add(self.rows[reading.position], run.relation, parts, run.bits)
        return misadded

    # The readings of one row.

    def _read(self, position: int) -> list[Reading]:
        record = Reading(position, position + 1)
        row = self.rows[position]
        if position + 1 == self._size or not self._hints.may_be_total[row]:
            return [record]
        sums = list(self._as_sum(record))
        found = [*sums, *self._as_marked(record, {reading.stop for reading in sums})]
        sums = [reading for reading in sums if _may_be_restated(reading)]
        while sums:
            sums = self._best_readings([again for reading in sums for again in self._as_sum(reading)])
            found += sums
        found = self._best_readings(found)
        if found and found[0].is_marked and found[0].runs[0].bits >= 2 * weights.PROOF:
            return found
        return [*found, record]

    def _worth(self, reading: Reading) -> float:
        """What makes readings of different lengths comparable: each is counted with the best that can follow it."""
        return reading.score + self._rest[reading.stop]

    def _best_readings(self, readings: list[Reading]) -> list[Reading]:
        """The best few, no two of which end at the same row."""
        by_stop: dict[int, Reading] = {}
        for reading in sorted(readings, key=self._worth, reverse=True):
            by_stop.setdefault(reading.stop, reading)
        best = list(by_stop.values())
        return best[: weights.MOST_READINGS] + [one for one in best[weights.MOST_READINGS :] if one.stop == one.position + 2]

    def _as_sum(self, reading: Reading) -> Iterator[Reading]:
        """Each way in which the rows after `reading` add up to its row."""
        seen: set[tuple[int, ...]] = set()
        for column in self._amounts.search_columns(self.rows[reading.position]):
            stated = self._columns[column][reading.position]
            for path in self._nearest(list(self._paths_near(reading.stop, column, stated)), stated):
                parts = path.readings()
                stops = tuple(part.stop for part in parts)
                if stops not in seen:
                    seen.add(stops)
                    if found := self._weigh(reading, parts, path.score, is_proposed=False):
                        yield found

    def _nearest(self, paths: list[Path], stated: int) -> list[Path]:
        """The few paths that promise most, since a large row comes near very many."""
        if len(paths) <= weights.MOST_WEIGHED:
            return paths

        def promise(path: Path) -> float:
            stop = path.last.stop if path.last else 0
            return path.score + self._rest[stop] - math.log2(abs(stated - path.sum) + 1)

        best = sorted(paths, key=promise, reverse=True)[: weights.MOST_WEIGHED]
        return [*best, min(paths, key=lambda path: (abs(stated - path.sum), not path.is_flat))]

    def _as_marked(self, record: Reading, summed_stops: set[int]) -> Iterator[Reading]:
        """The row over the runs that its signs propose, whether or not they add up."""
        position = record.position
        stops = set(self._part_stops.get(position, ()))
        for _, depth in self._depths:
            if depth[position + 1] > depth[position]:
                stop = position + 2
                while stop < self._size and depth[stop] > depth[position]:
                    stop += 1
                stops.add(stop)
        for stop in stops - summed_stops:
            path = self._best_path(position + 1, stop)
            if path and (found := self._weigh(record, path.readings(), path.score, is_proposed=True)):
                yield found

    # Runs of readings.

    def _paths_near(self, start: int, column: int, stated: int) -> Iterator[Path]:
        """The runs from `start` whose sum in `column` is near enough to `stated` to be worth weighing."""
        values, size = self._columns[column], abs(stated)
        ceiling = size * weights.MISADDED_FACTOR + 1
        most_overshoot = weights.MOST_OVERSHOOT if self._amounts.has_negatives[column] else 0
        if start == self._size or (values[start] > ceiling and not most_overshoot):
            return
        waiting, positions = {start: [Path(0.0, 0)]}, [start]
        while positions:
            position = heappop(positions)
            for path in _best_paths(waiting.pop(position)):
                if path.last and self._may_end(path, position, stated):
                    yield path
                if position == self._size:
                    continue
                total = path.sum + values[position]
                overshoot = path.overshoot + (abs(total) > ceiling)
                if overshoot > most_overshoot:
                    continue
                for reading in self._readings[position]:
                    if reading.stop not in waiting:
                        waiting[reading.stop] = []
                        heappush(positions, reading.stop)
                    waiting[reading.stop].append(self._extended(path, reading, start, total, overshoot))

    def _may_end(self, path: Path, stop: int, stated: int) -> bool:
        miss = abs(stated - path.sum)
        if miss > abs(stated) * (weights.MISADDED_FACTOR - 1) + 1:
            return False
        if stop == self._size or self._starts_total(stop):
            return True
        # Of the ends that differ only by rows of zeros, the first and the last are enough.
        if (
            path.last
            and self._amounts.is_zero[self.rows[path.last.position]]
            and self._amounts.is_zero[self.rows[stop]]
        ):
            return False
        return miss <= max(abs(stated) * weights.MARKED_TOLERANCE, 1)

    def _starts_total(self, position: int) -> bool:
        return self._rest[position] > self._rest[position + 1]

    def _best_path(self, start: int, stop: int) -> Path | None:
        """The best run that covers just the rows from `start` to `stop`."""
        best = {start: Path(0.0, 0)}
        for position in range(start, stop):
            if path := best.pop(position, None):
                for reading in self._readings[position]:
                    longer = self._extended(path, reading, start, 0, 0)
                    if reading.stop not in best or longer.score > best[reading.stop].score:
                        best[reading.stop] = longer
        return best.get(stop)

    def _extended(self, path: Path, reading: Reading, start: int, total: int, overshoot: int) -> Path:
        score, last = path.score + reading.score, path.last
        # The parts of a total are mostly all records or all totals. A lone sum among records had many chances.
        if last and bool(last.runs) != bool(reading.runs) and not (last.is_marked or reading.is_marked):
            score -= math.log2(self._records[reading.position] - self._records[start] + 1)
        return Path(score, total, reading, path, path.is_flat and not reading.runs, overshoot)

    # Weighing one group.

    def _weigh(self, reading: Reading, parts: list[Reading], score: float, *, is_proposed: bool) -> Reading | None:
        """`reading` with one more run, or None if its row cannot stand over `parts`. `score` is the parts' own."""
        position, stop = reading.position, parts[-1].stop
        is_restated = self._is_total(reading)
        marks = self._marks(position, parts)
        if is_restated:
            # The signs speak for a total's first run. Another has only its arithmetic.
            marks = Marks(min(marks.bits, 0), 0, is_strong=False)
        bits = self._bits_as_sum(reading, parts, marks)
        relation = Relation.SUM
        if is_restated:
            if bits is None or len(parts) == 1:
                return None
            is_whole_table = position == 0 and stop == self._size
            bits -= 0 if is_whole_table else weights.RESTATED
            if bits < -weights.LINK:
                return None
        elif bits is None:
            unequal = self._as_unequal(position, parts, marks, is_proposed)
            if unequal is None:
                return None
            relation, bits = unequal
        if self._is_stated_as_whole(position, stop):
            overlaps = relation is Relation.OF_WHICH and self._ratio(position, parts) > 1
            bits = max(bits, 0) + (weights.DECISIVE / 2 if overlaps else weights.DECISIVE)
            marks = Marks(marks.bits, 1, is_strong=True)
        if reading.runs:
            border, is_marked = reading.border, reading.is_marked
        elif marks.alike:
            border, is_marked = weights.LINK + math.log2(marks.alike), marks.is_strong
        else:
            border, is_marked = weights.BORDER + math.log2(self._records[-1]), False
        filled = [part for part in parts if not self._amounts.is_zero[self.rows[part.position]]]
        has_many = bits >= weights.DOUBT if len(filled) > 1 else any(map(self._has_many, filled))
        runs = (*reading.runs, Run(relation, parts, bits))
        return Reading(position, stop, reading.score + score + bits, runs, border, is_marked, has_many, reading.is_alike or marks.alike > 0)

    def _bits_as_sum(self, reading: Reading, parts: list[Reading], marks: Marks) -> float | None:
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
            if (fit.dissenting or fit.abstaining) and (not marks.is_strong or fit.dissenting > fit.agreeing):
                return None
            if marks.is_strong:
                return max(amounts.equality(row), 0) + marks.bits - weights.LINK
            # A little under nothing, so that equal rows stay records unless something else needs a total here.
            equality = min(amounts.equality(row), 0)
            if self._has_many(parts[0]):
                equality = min(amounts.rarity(row) / 2, weights.MOST_FOR_EQUALITY)
            return equality + marks.bits - (weights.LINK if marks.alike else weights.ABSTENTION)
        bits = max(fit.bits, -weights.LINK) if marks.is_strong else fit.bits
        if marks.alike or parts[-1].stop == self._size:
            # At most one row in n + 1 is as large as n others together.
            bits += math.log2(count + 1)
        else:
            # A run that may stop anywhere has many chances, and always comes near a large enough row.
            bits += math.log2(min(count, weights.USUAL_PARTS) + 1) - math.log2(count - 1) / 2
        if identifiers:
            bits = min(bits, weights.MOST_FOR_A_RECORD) - identifiers * weights.IDENTIFIER
        bits += self._bits_of_pairs(parts) if fit.is_exact else -weights.LINK
        return bits + marks.bits - weights.LINK

    def _bits_of_pairs(self, parts: list[Reading]) -> float:
        """Equal neighbours count for something where a sum above them takes the pair once."""
        pairs = [part for part in parts if part.runs and part.stop == part.position + 2 and not part.is_marked]
        return sum(max(self._amounts.equality(self.rows[part.position]), 0) for part in pairs)

    def _as_unequal(
        self, position: int, parts: list[Reading], marks: Marks, is_proposed: bool
    ) -> tuple[Relation, float] | None:
        """How the row stands over parts that do not add up to it, if it can."""
        amounts, row, stop = self._amounts, self.rows[position], parts[-1].stop
        part_rows = [self.rows[part.position] for part in parts]
        ratio = amounts.ratio(row, part_rows)
        is_outlined = self._outline_over(position, stop) is not None
        is_stated = stop in self._part_stops.get(position, ())
        # A row that its first part already makes up has no room for more, however the next is set in.
        is_full = ratio > 1 and amounts.ratio(row, part_rows[:1]) == 1
        if is_stated or (is_outlined and not is_full and amounts.could_hold(row, part_rows)):
            if position == 0 and stop == self._size and len(parts) > 1:
                # Such rows are all that the table has to serve, though they fall short of its total.
                return Relation.MISADDED, -weights.MISADDED
            if self._is_sum_of_records(row, parts):
                return Relation.SUM, 0.0
            is_short = ratio < 1 / weights.MARKED_MISADDED_FACTOR
            if is_stated or is_short or not self._hints.is_called[row]:
                return Relation.OF_WHICH, -weights.ABSTENTION
        if marks.is_strong and is_proposed:
            factor, cost = weights.MARKED_MISADDED_FACTOR, weights.MISADDED
        elif stop == self._size or self._starts_total(stop):
            factor, cost = weights.MISADDED_FACTOR, weights.MISADDED + weights.LINK
        else:
            return None
        is_record = self._hints.identifiers[row] >= weights.IDENTIFIERS_OF_A_RECORD
        if len(parts) > 1 and 1 / factor <= ratio <= factor and not is_record and amounts.could_hold(row, part_rows):
            return Relation.MISADDED, -cost
        return None

    def _is_sum_of_records(self, row: int, parts: list[Reading]) -> bool:
        """Whether the records under `parts` add up to the row, as they do when only a subtotal between is wrong."""
        inner = [part for total in _parents_first(parts) for part in total.runs[0].parts]
        records = [self.rows[part.position] for part in parts + inner if not part.runs]
        fit = self._amounts.fit(row, records, weights.TOLERANCE)
        return bool(inner) and fit.is_exact and fit.agreeing > fit.dissenting

    def _ratio(self, position: int, parts: list[Reading]) -> float:
        return self._amounts.ratio(self.rows[position], [self.rows[part.position] for part in parts])

    def _outline_over(self, position: int, stop: int) -> Sign | None:
        """The outline, if any, in which just the rows up to `stop` are set in under this one."""
        if not self._is_downwards:
            return None
        for sign, depth in self._depths:
            is_closed = stop == self._size or depth[stop] <= depth[position]
            if sign.is_outline and is_closed and min(depth[position + 1 : stop]) > depth[position]:
                return sign
        return None

    def _is_stated_as_whole(self, position: int, stop: int) -> bool:
        """Whether the publisher says that these rows are inside this one: by `din care`, or by a trusted outline."""
        if self._part_stops.get(position) == [stop] and self.rows[position] in self._hints.stated_parts:
            return True
        outline = self._outline_over(position, stop)
        return bool(outline and outline.is_trusted)

    def _is_total(self, reading: Reading) -> bool:
        return bool(reading.runs) or self.rows[reading.position] in self._forest.breakdowns

    def _has_many(self, reading: Reading) -> bool:
        return reading.has_many or self._forest.count_leaves(self.rows[reading.position]) > 1

    def _marks(self, position: int, parts: list[Reading]) -> Marks:
        stop, row = parts[-1].stop, self.rows[position]
        records = [part.position for part in parts if not self._is_total(part)]
        for_it, against, alike, is_closed = 0.0, 0.0, [], False
        for sign, depth in self._depths:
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

    # The whole table.

    def _choose(self) -> tuple[float, list[Reading]]:
        """The best sequence of totals over all the rows, and its score.

        Rows under no total either stray inside a chain of totals, at a cost for each, or lie outside every chain,
        at a cost for each end of a chain.
        """
        end = Path(0.0, 0)
        inside, outside = [end] * (self._size + 1), [end] * (self._size + 1)
        for position in reversed(range(self._size)):
            best_inside = inside[position + 1]._replace(score=inside[position + 1].score - self._stray_cost(position))
            best_outside = outside[position + 1]
            for reading in self._readings[position]:
                if not reading.runs:
                    continue
                rest, rest_score = inside[reading.stop], inside[reading.stop].score
                if outside[reading.stop].score - reading.border > rest_score:
                    rest, rest_score = outside[reading.stop], outside[reading.stop].score - reading.border
                path = Path(reading.score + rest_score, 0, reading, rest)
                if path.score > best_inside.score:
                    best_inside = path
                if path.score - reading.border > best_outside.score:
                    best_outside = path._replace(score=path.score - reading.border)
            inside[position], outside[position] = best_inside, best_outside
        scored = [self._with_bonus(path) for path in (inside[0], outside[0]) if path.last]
        return max(scored, key=lambda one: one[0], default=(-math.inf, []))

    def _with_bonus(self, path: Path) -> tuple[float, list[Reading]]:
        chosen = path.readings()[::-1]
        sums, strays = _count_sums(chosen), self._strays(chosen)
        score = path.score - self._bits_of_equal_rows(chosen, strays)
        # Totals that leave no row over had hardly another way to be read.
        return score + (weights.LINK * sums if sums > 1 and not strays else 0), chosen

    def _bits_of_equal_rows(self, chosen: list[Reading], strays: int) -> float:
        """How much of the score rests on equal neighbours, where a flat list would have them too."""
        totals = list(_parents_first(chosen))
        others = [run.bits for total in totals for run in total.runs if not _is_true_sum(run)]
        if not others or max(others) >= weights.DECISIVE:
            return 0.0
        if not strays and all(total.is_alike for total in totals):
            return 0.0
        if not _count_sums(chosen) and (strays or self._amounts.has_many_equals):
            return math.inf
        return sum(max(bits, 0) for bits in others) if self._amounts.has_many_equals else 0.0

    def _stray_cost(self, position: int) -> float:
        row = self.rows[position]
        is_closing_total = self._hints.is_called[row] and position in (0, self._size - 1)
        if self._amounts.is_zero[row] or is_closing_total or row in self._forest.breakdowns:
            return 0.0
        return weights.STRAY * self._amounts.counts[row]

    def _strays(self, chosen: list[Reading]) -> int:
        is_stray = np.array([self._stray_cost(position) > 0 for position in range(self._size)])
        for reading in chosen:
            is_stray[reading.position : reading.stop] = False
        return int(is_stray.sum())


def _parents_first(readings: Sequence[Reading]) -> Iterator[Reading]:
    """Every total among these readings and inside them."""
    waiting = [reading for reading in readings if reading.runs]
    while waiting:
        reading = waiting.pop()
        yield reading
        waiting += [part for run in reading.runs for part in run.parts if part.runs]


def _may_be_restated(reading: Reading) -> bool:
    """Only a row that is surely a total is searched for a second breakdown."""
    first = reading.runs[0]
    is_sure = reading.position == 0 or reading.is_marked or (len(first.parts) > 1 and first.bits > 0)
    return first.relation is Relation.SUM and is_sure


def _count_sums(readings: Sequence[Reading]) -> int:
    """How many groups are true sums: of more than one part, and adding up."""
    runs = (run for reading in _parents_first(readings) for run in reading.runs)
    return sum(map(_is_true_sum, runs))


def _is_true_sum(run: Run) -> bool:
    return run.relation is Relation.SUM and len(run.parts) > 1


def _best_paths(paths: list[Path]) -> list[Path]:
    """The best few, no two of which have the same sum, and the flat one."""
    if len(paths) < 2:
        return paths
    by_sum: dict[int, Path] = {}
    for path in sorted(paths, key=attrgetter("score"), reverse=True):
        by_sum.setdefault(path.sum, path)
    best = list(by_sum.values())
    return best[: weights.MOST_PATHS] + [path for path in best[weights.MOST_PATHS :] if path.is_flat]
