"""Which rows a workbook's own formulas add up."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from canovix_assets.normalize.buffers import Flags, flags
from canovix_assets.reading.workbooks.stored import Formula

#: Nothing but cells, ranges, plus signs and the functions that add. 9 and 109 are SUBTOTAL's codes for a sum.
_ONLY_ADDS = r"^(?:SUM\(|SUBTOTAL\((?:9|109)[,;]|[+(),;: ]|\$?COLUMN\$?\d+)+$"
_RANGE = re.compile(r"[A-Z]+(\$?)(\d+)(?::\$?[A-Z]+(\$?)(\d+))?")
#: Formulas that add more rows than this in all are running sums, not totals.
_MOST_ROWS_ADDED = 20_000_000


def column_letters(column: int) -> str:
    """`A` for 0, `AA` for 26."""
    earlier = column_letters(column // 26 - 1) if column >= 26 else ""
    return earlier + chr(ord("A") + column % 26)


def add_own_column(formulas: pa.Array, columns: NDArray[np.int32]) -> Flags:
    """Which formulas do nothing but add cells of the column that they stand in."""
    found = flags(pc.match_substring_regex(formulas, _ONLY_ADDS.replace("COLUMN", "[A-Z]{1,3}"), ignore_case=True))
    for column in np.unique(columns[found]).tolist():
        chosen = np.flatnonzero(found & (columns == column))
        pattern = _ONLY_ADDS.replace("COLUMN", column_letters(column))
        found[chosen] = flags(pc.match_substring_regex(formulas.take(chosen), pattern, ignore_case=True))
    return found


def only_sums(formulas: list[Formula]) -> list[Formula]:
    """`add_own_column` for formulas that were read one by one."""
    if not formulas:
        return []
    columns = np.array([formula.column for formula in formulas], np.int32)
    is_sum = add_own_column(pa.array([formula.text for formula in formulas]), columns)
    return [formula for formula, kept in zip(formulas, is_sum, strict=True) if kept]


def rows_added(formulas: Iterable[Formula], height: int) -> dict[int, tuple[int, ...]]:
    """For each row with such a formula, the rows that it adds. Where its columns differ, the commonest answer wins."""
    votes: defaultdict[int, Counter[tuple[range, ...]]] = defaultdict(Counter)
    subtotals = set()
    for formula in formulas:
        votes[formula.row][_ranges(formula, height)] += 1
        if "SUBTOTAL" in formula.text.upper():
            subtotals.add(formula.row)
    chosen = {row: counted.most_common(1)[0][0] for row, counted in votes.items() if row < height}
    if sum(len(rows) for ranges in chosen.values() for rows in ranges) > _MOST_ROWS_ADDED:
        return {}
    sums = {}
    for row, ranges in sorted(chosen.items()):
        added = set[int]().union(*ranges) - {row}
        if row in subtotals:
            added -= subtotals  # SUBTOTAL skips the other subtotals in its range.
        if added:
            sums[row] = tuple(sorted(added))
    return sums


def _ranges(formula: Formula, height: int) -> tuple[range, ...]:
    moved_by = formula.row - formula.anchor[0] if formula.anchor else 0

    def index(dollar: str, number: str) -> int:
        return int(number) - 1 + (0 if dollar else moved_by)

    ranges = []
    for dollar, number, last_dollar, last_number in _RANGE.findall(formula.text.upper()):
        first = index(dollar, number)
        last = index(last_dollar, last_number) if last_number else first
        ranges.append(range(max(min(first, last), 0), min(max(first, last) + 1, height)))
    return tuple(ranges)
