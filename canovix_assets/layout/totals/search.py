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
from collections.abc import Iterator
from dataclasses import replace
from heapq import heappop, heappush
from operator import attrgetter

import numpy as np

from canovix_assets.layout.totals import weights
from canovix_assets.layout.totals.ambiguity import could_be_chance, doubtful_totals
from canovix_assets.layout.totals.arithmetic import Amounts
from canovix_assets.layout.totals.forest import Forest, Relation
from canovix_assets.layout.totals.readings import Path, RowReading, count_sums, parents_first
from canovix_assets.layout.totals.signs import Hints, Sign
from canovix_assets.layout.totals.weighing import Weigher

logger = logging.getLogger(__name__)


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
    is_proven, evidence, ambiguous = False, 0.0, None
    misadded: list[tuple[int, tuple[int, ...]]] = []
    unsure: list[int] = []
    two_way: list[int] = []
    while len(rows) > 1:
        sweep = _Sweep(amounts, hints, forest, rows)
        if not sweep.comes_first:
            sweep = max(sweep, _Sweep(amounts, hints, forest, rows[::-1]), key=attrgetter("score"))
        if not sweep.chosen or sweep.score < (weights.LINK if is_proven else -weights.LINK):
            break
        evidence += sweep.score
        if sweep.is_ambiguous and ambiguous is None:
            ambiguous = sweep.rows[sweep.chosen[0].position]
        misadded += sweep.record_in(forest)
        unsure += sweep.unsure_totals()
        two_way += sweep.two_way_totals()
        left = np.intersect1d(forest.roots(), rows).tolist()
        if len(left) == len(rows):
            break
        rows = left
        logger.debug("A round brought the groups to %d, with %.1f bits", len(forest.groups), evidence)
        is_proven |= evidence >= weights.PROOF
    if not is_proven:
        return Forest(forest.size, ambiguous=ambiguous)
    on_top = set(rows)
    for total, parts in misadded:
        if total not in forest.breakdowns and on_top.issuperset((total, *parts)):
            forest.add(total, Relation.MISADDED, parts, -weights.MISADDED)
            on_top.difference_update(parts)
    doubted = [*on_top.intersection(unsure), *two_way, *doubtful_totals(forest, amounts, hints)]
    forest.ambiguous = min(doubted, default=None)
    if forest.groups and could_be_chance(forest, on_top, amounts, hints):
        forest.ambiguous = min(forest.spans)
    return forest


class _Sweep:
    """One search over `rows`, for totals that come before their parts. Positions count along `rows`."""

    def __init__(self, amounts: Amounts, hints: Hints, forest: Forest, rows: list[int]) -> None:
        self.rows, self._amounts, self._hints, self._forest = rows, amounts, hints, forest
        self._size = len(rows)
        self._weigher = Weigher(amounts, hints, forest, rows)
        self._columns = [[column[row] for row in rows] for column in amounts.columns]
        self._records = [0, *np.cumsum([amounts.counts[row] for row in rows]).tolist()]
        self._readings: list[list[RowReading]] = [[] for _ in range(self._size + 1)]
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
        return bool(self._weigher.part_stops) or (self._size > weights.FEW_ROWS and self.score > self._size / 2)

    @property
    def is_ambiguous(self) -> bool:
        """Whether these totals explain too much of the table to be passed over, should they fall short of proof."""
        strays, sums = self._strays(self.chosen), count_sums(self.chosen)
        if sums > 1:
            return self.score >= (weights.SUGGESTIVE if strays else 0) and strays <= 1
        if strays or len(self.chosen) != 1 or self._hints.identifiers[self.rows[self.chosen[0].position]]:
            return False
        total = self.chosen[0]
        return self.score >= 0 and len(total.groups[0].parts) > 2 and self._adds_up_exactly(total)

    def unsure_totals(self) -> list[int]:
        """The chosen totals that have no sign, and whose last record could itself be the total of the rows after it.

        Only a sum above them can tell which is meant.
        """
        stops = {total.stop for total in self.chosen}
        return [
            self.rows[total.position]
            for total in self.chosen
            for other in self._readings[total.stop - 1]
            if not total.looks_like_total and other.groups and other.stop in stops and self._adds_up_exactly(other)
        ]

    def two_way_totals(self) -> list[int]:
        """The chosen totals with no sign that take two equal rows as one, where their first part takes both.

        86     5 + 11 + 18 + 52, if the first 18 is the total of the second
        52     5 + 11 + 18 + 18, if it is not
        18
        18
        11
         5
        """
        found = []
        for total in parents_first(self.chosen):
            first, *others = total.groups[0].parts
            has_pair = any(part.groups and part.stop == part.position + 2 for part in others)
            if total.looks_like_total or first.groups or not has_pair:
                continue
            alternatives = [one for one in self._readings[first.position] if one.groups and one.stop == total.stop]
            if any(map(self._adds_up_exactly, alternatives)):
                found.append(self.rows[total.position])
        return found

    def _adds_up_exactly(self, total: RowReading) -> bool:
        parts = [self.rows[part.position] for part in total.groups[0].parts]
        return self._amounts.ratio(self.rows[total.position], parts) == 1

    def record_in(self, forest: Forest) -> list[tuple[int, tuple[int, ...]]]:
        """Add the chosen groups to the forest, but for the outermost totals that do not add up, which are returned.

        Those wait until the end, since a later round may find that they are exact in the other direction.
        """
        waiting = {reading.position for reading in self.chosen if reading.groups[0].bits < 0}
        misadded = []
        for reading in reversed(list(parents_first(self.chosen))):
            for group in reading.groups:
                parts = tuple(sorted(self.rows[part.position] for part in group.parts))
                if group.relation is Relation.MISADDED and reading.position in waiting:
                    misadded.append((self.rows[reading.position], parts))
                else:
                    forest.add(self.rows[reading.position], group.relation, parts, group.bits)
        return misadded

    # The readings of one row.

    def _read(self, position: int) -> list[RowReading]:
        """The few best readings of the row, the best first. A plain record is among them unless it is out of doubt."""
        record = RowReading(position, position + 1)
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
        if found and found[0].is_marked and found[0].groups[0].bits >= 2 * weights.PROOF:
            return found
        return [*found, record]

    def _worth(self, reading: RowReading) -> float:
        """What makes readings of different lengths comparable: each is counted with the best that can follow it."""
        return reading.score + self._rest[reading.stop]

    def _best_readings(self, readings: list[RowReading]) -> list[RowReading]:
        """The best few, no two of which end at the same row, and the row as the total of the next alone."""
        by_stop: dict[int, RowReading] = {}
        for reading in sorted(readings, key=self._worth, reverse=True):
            by_stop.setdefault(reading.stop, reading)
        best = list(by_stop.values())
        pairs = [reading for reading in best[weights.MOST_READINGS :] if reading.stop == reading.position + 2]
        return best[: weights.MOST_READINGS] + pairs

    def _as_sum(self, reading: RowReading) -> Iterator[RowReading]:
        """Each way in which the rows after `reading` add up to its row."""
        seen: set[tuple[int, ...]] = set()
        for column in self._amounts.search_columns(self.rows[reading.position]):
            stated = self._columns[column][reading.position]
            for path in self._nearest(list(self._paths_near(reading.stop, column, stated)), stated):
                stops = tuple(part.stop for part in path.readings())
                if stops not in seen:
                    seen.add(stops)
                    if found := self._weigh(reading, path, stops[-1], is_proposed=False):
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

    def _as_marked(self, record: RowReading, summed_stops: set[int]) -> Iterator[RowReading]:
        """The row over the runs that its signs propose, whether or not they add up."""
        position = record.position
        stops = set(self._weigher.part_stops.get(position, ()))
        for _, depth in self._weigher.depths:
            if depth[position + 1] > depth[position]:
                stop = position + 2
                while stop < self._size and depth[stop] > depth[position]:
                    stop += 1
                stops.add(stop)
        for stop in stops - summed_stops:
            path = self._best_path(position + 1, stop)
            if path and (found := self._weigh(record, path, stop, is_proposed=True)):
                yield found

    def _weigh(self, reading: RowReading, path: Path, stop: int, *, is_proposed: bool) -> RowReading | None:
        ends_at_total = stop < self._size and self._starts_total(stop)
        return self._weigher.weigh(reading, path, is_proposed=is_proposed, ends_at_total=ends_at_total)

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
        """Whether a run that ends here is worth weighing. It may miss by more where something else ends it too."""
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

    def _extended(self, path: Path, reading: RowReading, start: int, total: int, overshoot: int) -> Path:
        score, last = path.score + reading.score, path.last
        # The parts of a total are mostly all records or all totals. A lone sum among records had many chances.
        if last and bool(last.groups) != bool(reading.groups) and not (last.is_marked or reading.is_marked):
            chances = self._records[reading.position] - self._records[start] + 1
            score -= max(math.log2(chances), self._weigher.exception_cost)
        return Path(score, total, reading, path, path.is_flat and not reading.groups, overshoot)

    # The whole table.

    def _choose(self) -> tuple[float, list[RowReading]]:
        """The best sequence of totals over all the rows, and its score.

        Rows under no total either stray inside a chain of totals, at a cost for each, or lie outside every chain,
        at a cost for each end of a chain.
        """
        end = Path(0.0, 0)
        inside, outside = [end] * (self._size + 1), [end] * (self._size + 1)
        for position in reversed(range(self._size)):
            cost = self._stray_cost(position)
            if any(reading.groups and self._adds_up_exactly(reading) for reading in self._readings[position]):
                cost += self._weigher.exception_cost
            best_inside = inside[position + 1]._replace(score=inside[position + 1].score - cost)
            best_outside = outside[position + 1]
            for reading in self._readings[position]:
                if not reading.groups:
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

    def _with_bonus(self, path: Path) -> tuple[float, list[RowReading]]:
        chosen = path.readings()[::-1]
        sums, strays = count_sums(chosen), self._strays(chosen)
        score = path.score - self._bits_of_equal_rows(chosen, strays)
        # Totals that leave no row over had hardly another way to be read.
        return score + (weights.LINK * sums if sums > 1 and not strays else 0), chosen

    def _bits_of_equal_rows(self, chosen: list[RowReading], strays: int) -> float:
        """How much of the score rests on equal neighbours, where a flat list would have them too."""
        totals = list(parents_first(chosen))
        others = [group for total in totals for group in total.groups if not group.is_true_sum]
        if not others or any(group.is_declared for group in others):
            return 0.0
        if not strays and all(total.looks_like_total for total in totals):
            return 0.0
        if not count_sums(chosen) and (strays or self._amounts.has_many_equals):
            return math.inf
        return sum(max(group.bits, 0) for group in others) if self._amounts.has_many_equals else 0.0

    def _stray_cost(self, position: int) -> float:
        """What the row costs if it lies under no total, among rows that do."""
        row = self.rows[position]
        is_closing_total = self._hints.is_called[row] and position in (0, self._size - 1)
        if self._amounts.is_zero[row] or is_closing_total or row in self._forest.breakdowns:
            return 0.0
        return weights.STRAY * self._amounts.counts[row]

    def _strays(self, chosen: list[RowReading]) -> int:
        is_stray = np.array([self._stray_cost(position) > 0 for position in range(self._size)])
        for reading in chosen:
            is_stray[reading.position : reading.stop] = False
        return int(is_stray.sum())


def _may_be_restated(reading: RowReading) -> bool:
    """Only a row that is surely a total is searched for a second breakdown."""
    first = reading.groups[0]
    is_sure = reading.position == 0 or reading.is_marked or (len(first.parts) > 1 and first.bits > 0)
    return first.relation is Relation.SUM and is_sure


def _best_paths(paths: list[Path]) -> list[Path]:
    """The best few, no two of which have the same sum, and the flat one."""
    if len(paths) < 2:
        return paths
    by_sum: dict[int, Path] = {}
    for path in sorted(paths, key=attrgetter("score"), reverse=True):
        by_sum.setdefault(path.sum, path)
    best = list(by_sum.values())
    return best[: weights.MOST_PATHS] + [path for path in best[weights.MOST_PATHS :] if path.is_flat]
