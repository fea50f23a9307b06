"""Whether a row is the sum of some others, and how unlikely that is by chance."""

import math
from statistics import median
from typing import NamedTuple

import numpy as np

from canovix_assets.layout.cells import Floats, Indexes
from canovix_assets.layout.totals import weights

_MOST_DECIMALS = 4
#: Past this, a float no longer holds every whole number.
_LARGEST_EXACT = 1e15
_SAMPLE_ROWS = 2000
#: The most items at one price that a sum is tested for.
_MOST_MULTIPLES = 40


class Fit(NamedTuple):
    """How a row compares with the sum of its proposed parts, over all columns."""

    bits: float
    #: How many columns add up, and how many should have and do not.
    agreeing: int
    dissenting: int
    #: How many columns differ but may be rates.
    abstaining: int
    #: Whether some column adds up to the last digit, or but for rounding.
    is_exact: bool


class Amounts:
    """A table's amounts, as whole numbers of each column's last digit, so that sums are exact.

    A row may stand for several plain records that were added up. `counts` says how many.
    """

    def __init__(self, numbers: Floats, counts: Indexes) -> None:
        numbers = in_last_digits(numbers[:, _columns_to_weigh(numbers)])
        self.counts: list[int] = counts.tolist()
        self.matrix: Floats = np.nan_to_num(numbers)
        self.columns: list[list[int]] = self.matrix.astype(np.int64).T.tolist()
        self.has_negatives: list[bool] = [min(column) < 0 for column in self.columns]
        self.is_zero: list[bool] = (np.count_nonzero(self.matrix, axis=1) == 0).tolist()
        self._is_missing: list[list[bool]] = np.isnan(numbers).T.tolist()
        per_record = self.matrix / counts[:, None]
        self.keys: list[int] = key_columns(per_record)
        self._most_for_equality = _most_for_equality(self.matrix)
        self.has_many_equals: bool = self._most_for_equality <= 0
        self._should_add_up = _follow_main_column(per_record, self.keys[0])

    def search_columns(self, row: int) -> list[int]:
        """The columns in which to look for the rows that `row` adds up."""
        keys = [key for key in self.keys if self.columns[key][row]]
        if keys or self.is_zero[row]:
            return keys
        return [int(np.abs(self.matrix[row]).argmax())]

    def fit(self, total: int, parts: list[int], tolerance: float) -> Fit:
        """Compare `total` with the sum of `parts`, in each column."""
        count = sum(self.counts[part] for part in parts)
        exact_by_shares: dict[float, float] = {}
        near: list[float] = []
        agreeing = dissenting = abstaining = 0
        for index, column in enumerate(self.columns):
            stated, values = column[total], [column[part] for part in parts]
            miss = abs(stated - sum(values))
            if self._is_missing[index][total] or not (stated or miss):
                continue
            largest = max(abs(column[part]) / self.counts[part] for part in parts)
            hidden = sum(self._is_missing[index][part] for part in parts) if stated > sum(values) else 0
            is_rounded = count > 1 and miss <= max(math.sqrt(count), hidden * weights.LARGEST_SUPPRESSED)
            if not miss or (is_rounded and miss <= abs(stated) * weights.ROUNDING_SHARE):
                # Columns that split in the same shares (a quantity, its price, its VAT) are one coincidence.
                share, bits = float(f"{largest / abs(stated):.4g}"), _bits_of_sum(stated, values, largest, count)
                exact_by_shares[share] = min(bits, exact_by_shares.get(share, bits))
                agreeing += 1
            elif count > 1 and miss <= abs(stated) * tolerance:
                near.append(_bits_of_sum(stated, values, largest, count))
                agreeing += 1
            elif is_rounded or hidden:
                continue
            elif self._should_add_up[index] or not _may_be_average(stated, values, largest, count):
                dissenting += 1
            else:
                abstaining += 1
        bits = sum(exact_by_shares.values())
        if near:
            bits += median(near) * min(len(near), weights.NEAR_COLUMNS)
        bits -= dissenting * weights.DISSENT + abstaining * weights.ABSTENTION
        return Fit(bits, agreeing, dissenting, abstaining, is_exact=bool(exact_by_shares))

    def ratio(self, total: int, parts: list[int]) -> float:
        """The sum of `parts` as a share of `total`, in the middle column. Infinite where the total has no amount."""
        ratios = [sum(column[part] for part in parts) / column[total] for column in self._additive(total)]
        return median(ratios) if ratios else math.inf

    def could_hold(self, parent: int, parts: list[int]) -> bool:
        """Whether no part is larger than `parent`, in nearly every column that adds up."""
        holds = [all(abs(column[part]) <= abs(column[parent]) for part in parts) for column in self._additive(parent)]
        return bool(holds) and sum(holds) >= len(holds) * weights.OUTLINE_SHARE

    def rarity(self, row: int) -> float:
        """The bits in another row being equal to this one: its significant digits, of which 100 has none."""
        digits = {int(str(abs(column[row])).rstrip("0")) for column in self.columns if column[row]}
        return sum(map(math.log2, digits))

    def equality(self, row: int) -> float:
        """The evidence in a neighbour being equal to this row. Less than none where equal neighbours are the rule."""
        return min(self.rarity(row) / 2, self._most_for_equality)

    def add_up_exactly(self, total: int, parts: list[int]) -> bool:
        """Whether `parts` make up `total` to the last digit, in every column that adds up."""
        return all(sum(column[part] for part in parts) == column[total] for column in self._additive(total))

    def are_equal(self, row: int, other: int) -> bool:
        """Whether two rows have the same amounts, and not just zeros."""
        return not self.is_zero[row] and all(column[row] == column[other] for column in self.columns)

    def are_tiny(self) -> bool:
        """Whether in every column the usual amount is only a few times the column's unit, or its price."""
        filled = [[abs(amount) for amount in column if amount] for column in self.columns]
        return all(median(column) <= weights.TINY * math.gcd(*column) for column in filled if column)

    def _additive(self, row: int) -> list[list[int]]:
        filled = [index for index, column in enumerate(self.columns) if column[row]]
        additive = [index for index in filled if self._should_add_up[index]]
        return [self.columns[index] for index in additive or filled]


def _most_for_equality(amounts: Floats) -> float:
    """The bits in two neighbours being equal, going by how many others in this table are."""
    is_equal = (amounts[1:] == amounts[:-1]).all(axis=1) & amounts[1:].any(axis=1)
    others = int(is_equal.sum()) - weights.FREE_EQUALITIES
    if others <= 0:
        return weights.MOST_FOR_EQUALITY
    return min(math.log2(len(amounts) / others) - weights.LINK - 1, weights.MOST_FOR_EQUALITY)


def _may_be_average(stated: int, values: list[int], largest: float, count: int) -> bool:
    """A rate or an average is neither far above all its parts nor far below them all."""
    is_far_below = count == len(values) and 0 < stated * weights.ABOVE_ANY_AVERAGE < min(values)
    return abs(stated) <= largest * weights.ABOVE_ANY_AVERAGE and not is_far_below


def _bits_of_sum(stated: int, values: list[int], largest: float, count: int) -> float:
    """How finely the sum hits `stated`, against how widely it could have fallen."""
    # The other parts had to make up what the largest leaves, so a row that is nearly its neighbour proves little.
    spread = (sum(map(abs, values)) - largest) / math.sqrt(count)
    miss = abs(stated - sum(values))
    # Round amounts meet by chance as easily as their quotients do. A miss could have fallen on either side.
    resolution = max(math.gcd(stated, *values), 4 * miss)
    bits = math.log2(max(spread / resolution, 1))
    return min(bits, _bits_as_multiples(largest, abs(stated))) if bits > weights.SUGGESTIVE else bits


def _bits_as_multiples(part: float, whole: int) -> float:
    """A part that is 4/7 of its whole to the last digit is four times a rounded price, and the sum is only 4 + 3."""
    # A small whole is some such fraction of anything. This bound keeps the chance of that near one in a hundred.
    for items in range(2, min(_MOST_MULTIPLES, math.isqrt(whole // 60)) + 1):
        multiple = part / whole * items
        if abs(multiple - round(multiple)) * whole <= items:
            return math.log2(items)
    return math.inf


def in_last_digits(numbers: Floats) -> Floats:
    """Each column in units of its last decimal place, so that a rounding error is 1."""
    numbers = np.where(np.abs(numbers) < _LARGEST_EXACT / 10, numbers, np.nan)
    sample = np.nan_to_num(numbers[:: len(numbers) // _SAMPLE_ROWS + 1])
    largest = np.abs(sample).max(axis=0, initial=0)
    scale = np.ones(numbers.shape[1])
    for _ in range(_MOST_DECIMALS):
        scaled = sample * scale
        has_fraction = (np.abs(scaled - np.rint(scaled)) > 1e-3).any(axis=0)
        if not has_fraction.any():
            break
        scale[has_fraction & (largest * scale < _LARGEST_EXACT / 100)] *= 10
    return np.rint(numbers * scale)


def key_columns(amounts: Floats) -> list[int]:
    """The columns to search by: the one whose largest values stand out most, and the one with the most digits."""
    sizes = np.sort(np.abs(amounts[:: len(amounts) // _SAMPLE_ROWS + 1]), axis=0)
    filled = (sizes > 0).sum(axis=0)
    digits = np.log1p(sizes).sum(axis=0)
    typical = np.expm1(digits / filled.clip(1))
    standing_out = np.log1p(sizes[-1] / (typical + 1)) * digits
    return list(dict.fromkeys([int(standing_out.argmax()), int(digits.argmax())]))


def _columns_to_weigh(numbers: Floats) -> Indexes:
    """All the columns of a narrow table. Of a wide one, an even spread that takes in the first and the fullest."""
    width = numbers.shape[1]
    if width <= weights.MOST_COLUMNS:
        return np.arange(width)
    fullest = np.count_nonzero(np.nan_to_num(numbers), axis=0).argmax()
    return np.union1d(np.linspace(0, width - 1, weights.MOST_COLUMNS - 1).astype(np.intp), [fullest])


def _follow_main_column(amounts: Floats, main: int) -> list[bool]:
    """Which columns rise and fall with the main one, as counts do and rates do not."""
    logs = np.log1p(np.abs(amounts[:: len(amounts) // _SAMPLE_ROWS + 1]))
    logs -= logs.mean(axis=0)
    spreads = np.sqrt((logs**2).sum(axis=0)) + 1e-9
    correlations = logs.T @ logs[:, main] / spreads / spreads[main]
    follows = (correlations > weights.COUNT_CORRELATION) & (spreads > spreads[main] * weights.COUNT_SPREAD)
    return list(follows.tolist())
