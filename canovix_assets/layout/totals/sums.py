"""The arithmetic of totals: which rows equal the sum of a run of rows after them, and how unlikely that is by chance.

Evidence is counted in bits: n bits is a coincidence that happens about once in 2**n tries.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from canovix_assets.layout.grid.arrays import Floats, Indexes, Mask

#: How far from the sum a total may be, as a share of itself: errors in the source are this small.
TOLERANCE = 0.01
LABELLED_TOLERANCE = 0.03
#: Statisticians suppress counts up to this, which may leave a total further off.
LARGEST_SUPPRESSED, SUPPRESSED_TOLERANCE = 2, 0.1
MOST_MULTIPLES = 40
MOST_DECIMALS = 4
#: A smaller sum is too often met by chance, and no table counts its rows more times over than this.
LEAST_CHECKED, MOST_LEVELS = 100, 5
#: What a column costs when it is a rate, or cannot be checked, and when it should have added up but does not.
ASIDE_BITS, DISSENT_BITS = 0.25, 4.0
#: Being near a sum is weaker than equalling it, by more than the distance alone says.
INEXACT_BITS = 3.0


@dataclass(frozen=True)
class Runs:
    """Each `total` row against the rows after it, up to but not including `stop`."""

    total: Indexes
    stop: Indexes

    @property
    def length(self) -> Indexes:
        return self.stop - self.total - 1

    def __add__(self, other: Self) -> Self:
        return type(self)(np.concatenate([self.total, other.total]), np.concatenate([self.stop, other.stop]))

    def __getitem__(self, chosen: Mask | Indexes) -> Self:
        return type(self)(self.total[chosen], self.stop[chosen])


def zeroed(amounts: Floats) -> Floats:
    return np.where(np.isnan(amounts), 0, amounts)


def in_last_digits(numbers: Floats) -> Floats:
    """Each column in units of its last decimal place, so that sums are exact and a rounding error is 1."""
    numbers = np.where(np.abs(numbers) < 1e14, numbers, np.nan)
    scale = np.ones(numbers.shape[1])
    unsettled = np.flatnonzero((numbers > np.floor(numbers)).any(axis=0))
    for _ in range(MOST_DECIMALS):
        scaled = numbers[:, unsettled] * scale[unsettled]
        unsettled = unsettled[(np.abs(scaled - np.rint(scaled)) > 1e-3).any(axis=0)]
        scale[unsettled] *= 10
    return np.rint(numbers * scale) if (scale > 1).any() else numbers


def sums_the_rest(amounts: Floats, is_labelled: Mask) -> Mask:
    """The only row called a total, when sorting has left it among the rows that it adds up."""
    if is_labelled.sum() != 1 or is_labelled[[0, -1]].any():
        return np.zeros(len(amounts), bool)
    stated, rest = zeroed(amounts[is_labelled][0]), np.nansum(amounts[~is_labelled], axis=0)
    agrees = (stated != 0) & (np.abs(stated - rest) <= np.abs(stated) * TOLERANCE / 10)
    return np.asarray(is_labelled & (agrees.sum() * 2 >= max(np.count_nonzero(stated), 1)))


def times_over(stated: Floats, parts: Floats) -> int:
    """The whole number of times that the parts hold a stated total, in most of its columns. Zero if they do not."""
    is_large = stated > LEAST_CHECKED
    times = np.nansum(parts[:, is_large], axis=0) / stated[is_large]
    count = round(float(np.median(times))) if len(times) else 0
    is_near = (np.abs(times - count) < LABELLED_TOLERANCE) & ~(parts > stated)[:, is_large].any(axis=0)
    return count if 0 < count <= min(MOST_LEVELS, len(parts) / 3) and is_near.mean() > 0.5 else 0


def key_columns(amounts: Floats) -> Indexes:
    """The few columns to search by: those with the most digits, and the one whose largest value stands out most."""
    sizes = np.sort(np.abs(zeroed(amounts[:: len(amounts) // 500 + 1])), axis=0)
    digits = np.log1p(sizes).sum(axis=0)
    skew = sizes[-1] / (sizes[len(sizes) // 2] + 1) * (sizes > 0).sum(axis=0)
    return np.array(sorted({*(-digits).argsort()[:2], skew.argmax()}))


class Sums:
    """The running sums of rows of amounts. A row may stand for `weights` ordinary rows."""

    def __init__(self, amounts: Floats, weights: Floats) -> None:
        self.is_missing = np.isnan(amounts)
        self.values = np.asfortranarray(zeroed(amounts))
        self.weights = weights
        self.running = running_sums(self.values)

    def nearest(self, column: int) -> Runs:
        """For each row, the runs whose sums in this column lie just under and just over its own value."""
        running = self.running[:, column]
        total, order = self.values[:, column].nonzero()[0], running.argsort(kind="stable")
        over = running[order].searchsorted(running[total + 1] + self.values[total, column], side="right")
        return Runs(np.concatenate([total, total]), order.take(np.concatenate([over - 1, over]), mode="clip"))

    def is_close(self, runs: Runs, column: int, tolerance: Floats) -> Mask:
        stated, running = self.values[:, column][runs.total], self.running[:, column]
        gap = np.abs(stated - running[runs.stop] + running[runs.total + 1])
        tolerance = np.maximum(tolerance, SUPPRESSED_TOLERANCE * self.is_missing[:, column].any())
        return np.asarray((stated != 0) & (gap <= np.abs(stated) * tolerance * (runs.length > 1)))

    def weigh(self, runs: Runs, tolerance: Floats) -> Floats:
        """The bits for each run. Minus infinity when no more columns add up than contradict it."""
        stated = self.values[runs.total]
        gap = stated - self.running[runs.stop] + self.running[runs.total + 1]
        size, miss = np.abs(stated), np.abs(gap)
        count = _over(runs, np.add, self.weights[:, None])
        largest = _over(runs, np.maximum, np.abs(self.values) / self.weights[:, None])
        hidden = _over(runs, np.add, self.is_missing.astype(np.int32)) * (gap > 0)
        is_hidden_part = miss <= np.minimum(hidden * LARGEST_SUPPRESSED, size * SUPPRESSED_TOLERANCE)
        agrees = (size > 0) & ((miss <= size * tolerance[:, None]) | is_hidden_part)
        is_aside = ~agrees & (miss > 0) & ~self.is_missing[runs.total]
        is_rounded = (miss <= np.sqrt(count)) | is_hidden_part
        # A rate or an average is never well above all of its parts, so only such a value contradicts.
        dissents = is_aside & (size > largest * 1.5) & ~is_rounded & (hidden == 0)
        is_copy = ~((agrees & (miss > 0)) | is_aside).any(axis=1)
        holds = (agrees.sum(axis=1) > dissents.sum(axis=1)) & ((count[:, 0] > 1) | is_copy)

        # Round numbers, and multiples of one price, meet by chance as easily as their quotients do.
        step = np.gcd(_over(runs, np.gcd, self.values.astype(np.int64)), size.astype(np.int64))
        target = np.where(miss > 0, miss * np.where(is_hidden_part, 1, 2**INEXACT_BITS), step.clip(1)) * np.sqrt(count)
        # The other parts had to make up what the largest leaves: a row that is nearly its neighbour proves nothing.
        bits = np.log2(np.maximum(np.abs(size - largest) / target, 1)) * agrees
        is_large = bits > 5
        bits[is_large] = np.minimum(bits[is_large], _bits_as_multiples(largest[is_large], size[is_large]))
        exact = _independent(bits * is_rounded, np.where(agrees & is_rounded, largest / size.clip(1), -1))
        # Columns move together, so being near in one is being near in the next.
        near = np.minimum((bits * ~is_rounded).sum(axis=1), (bits * ~is_rounded).max(axis=1) * 1.5)
        against = ASIDE_BITS * is_aside.sum(axis=1) + DISSENT_BITS * dissents.sum(axis=1)
        return np.where(holds, exact + near - against, -np.inf)

    def rarity(self, rows: Indexes) -> Floats:
        """The bits in another row being equal to this one: its significant digits, where 100 has none."""
        digits = np.abs(self.values[rows])
        for power in (1e8, 1e4, 1e2, 1e1):
            digits = np.where(digits % power == 0, digits / power, digits)
        return _independent(np.log2(np.maximum(digits, 1)), digits)


def _over(runs: Runs, operation: np.ufunc, rows: NDArray[Any]) -> NDArray[Any]:
    """The operation folded over the rows of each run."""
    bounds = np.array([runs.total + 1, runs.stop]).ravel("F")
    return operation.reduceat(np.concatenate([rows, rows[:1]]), bounds)[::2]


def running_sums(values: Floats) -> Floats:
    running = np.zeros((len(values) + 1, values.shape[1]), order="F")
    np.cumsum(values, axis=0, out=running[1:])
    return running


def _bits_as_multiples(part: Floats, whole: Floats) -> Floats:
    """A part that is 4/7 of its whole to the last digit is 4 times some rounded price, and the sum is only 4 + 3."""
    counts = np.arange(2, MOST_MULTIPLES + 1)
    multiples = (part / whole)[:, None] * counts
    fits = np.abs(multiples - np.rint(multiples)) * whole[:, None] <= counts
    # A small whole is some such fraction of anything. This keeps the chance of that near one in a hundred.
    fits &= counts**2 * 60 <= whole[:, None]
    return np.where(fits.any(axis=1), np.log2(counts[fits.argmax(axis=1)]), np.inf)


def _independent(bits: Floats, shares: Floats) -> Floats:
    """Columns that split in the same shares (a quantity, its price, its VAT) are one coincidence: the likeliest."""
    shares = shares.round(4)
    order = np.arange(len(bits))[:, None], np.lexsort((bits, shares))
    bits, shares = bits[order], shares[order]
    return np.asarray(bits[:, 0] + np.where(shares[:, 1:] != shares[:, :-1], bits[:, 1:], 0).sum(axis=1))
