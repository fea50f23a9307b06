"""Detectors of values that are impossible or implausible."""

import re
from collections.abc import Iterator
from datetime import date
from math import inf
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.findings.column import Indexes, Numbers, SearchedColumn
from canovix_assets.findings.pattern import ErrorType, Pattern, of_values
from canovix_assets.normalize.buffers import Flags, present
from canovix_assets.normalize.dates import Calendar, Dates
from canovix_assets.normalize.typed_cells import as_published
from canovix_assets.problems import Problem, phrase
from canovix_assets.semantics.identifiers import cui

_LOOKS_LIKE_A_DATE = r"^(\d\d?[./-]\d\d?[./-]\d{4}|\d{4}-\d\d?-\d\d?)( |T|$)"
_FULL_YEAR = r"\d{4}"


def dates(column: SearchedColumn) -> Iterator[Pattern]:
    """Find dates that do not exist, lie centuries from the rest, or have their day and month the other way round."""
    if column.date_share < 0.6:
        return
    day_first, month_first = column.each(_years).T
    years = np.fmax(day_first, month_first)
    impossible = np.isnan(years) & column.matching(_LOOKS_LIKE_A_DATE)
    yield of_values(column, ErrorType.VALUE, phrase("Dates do not exist in the calendar."), impossible)
    yield from _far_out(column, np.where(column.matching(_FULL_YEAR), years, np.nan))
    orders = {"month": np.isnan(day_first) & (years > 0), "day": np.isnan(month_first) & (years > 0)}
    rare = min(orders, key=lambda name: column.share(orders[name]))
    if rare == "month":
        description = phrase(
            "Dates can only be read month first, where more of the column's can only be read day first."
        )
    else:
        description = phrase(
            "Dates can only be read day first, where more of the column's can only be read month first."
        )
    yield of_values(column, ErrorType.FORMAT, description, orders[rare])


def _years(values: pa.Array) -> Numbers:
    """Each value's year when it is read day first, and month first. NaN where it cannot be."""
    dates = Dates(values, Calendar(date.today().year))
    years = [pc.year(dates.dates(month_first=order)).cast(pa.float64()) for order in (False, True)]
    return np.column_stack([each.to_numpy(zero_copy_only=False) for each in years])


def _far_out(column: SearchedColumn, years: Numbers) -> Iterator[Pattern]:
    is_known = years > 0
    if column.counts[is_known].sum() < 5:
        return
    low, high = np.quantile(years[is_known], (0.25, 0.75), weights=column.counts[is_known], method="inverted_cdf")
    margin = max(100, 5 * (high - low))
    description = phrase(
        "Dates lie over a century from the rest, half of which are from {low:.0f} to {high:.0f}.", low=low, high=high
    )
    yield of_values(column, ErrorType.VALUE, description, (years < low - margin) | (years > high + margin))


class Range(NamedTuple):
    #: The header words that say that it applies.
    words: str
    low: float
    high: float
    fault: Problem


_AGE = Range("age|varsta", 0, 125, phrase("Ages are below 0 or above 125."))
# A rate may be per thousand, or a price, so only a stated percentage has these bounds.
_SHARE = Range(
    "pct|percent|percentage|procent|procentul|ponderea?", 0, 100, phrase("Percentages are below 0 or above 100.")
)
_YEAR = Range("an|anul|year", 1000, 2150, phrase("Years are before 1000 or after 2150."))
_OTHERS = (
    Range("lat|latitude|latitudine", -90, 90, phrase("Latitudes are beyond 90 degrees.")),
    Range("lon|lng|longitude|longitudine", -180, 180, phrase("Longitudes are beyond 180 degrees.")),
    Range("count|numar|numarul|nr|number|population|populatie|populatia", 0, inf, phrase("Counts are negative.")),
)
#: These may well be negative, or above 100%.
_CHANGE = "change|growth|crestere|cresterea|variatie|variatia|indice|diferenta|realizare|executie|spor|sold|fata|vs"


def ranges(column: SearchedColumn) -> Iterator[Pattern]:
    """Find numbers that cannot be, given what their column is: a negative age, a share of 140%."""
    if not column.is_measure or column.filled < 5 or column.heading.says(_CHANGE):
        return
    for bounds in _ranges_of(column):
        is_outside = (column.numbers < bounds.low) | (column.numbers > bounds.high)
        # When many values are outside, it is the guess about the column that is wrong.
        if column.counts[is_outside].sum() <= max(1, 0.05 * column.filled):
            yield of_values(column, ErrorType.VALUE, bounds.fault, is_outside)


def _ranges_of(column: SearchedColumn) -> Iterator[Range]:
    heading, probe = column.heading, column.probe
    yield from (bounds for bounds in _OTHERS if heading.says(bounds.words))
    # A header such as `Age 15-19` stands over numbers of people.
    if heading.says(_AGE.words) and not re.search(r"\d", heading.header):
        yield _AGE
    if heading.says(_SHARE.words) or probe.share(probe.matching("%$")) >= 0.9:
        yield _SHARE
    if heading.says(_YEAR.words) and probe.share((probe.numbers >= 1900) & (probe.numbers <= 2100)) >= 0.9:
        yield _YEAR


#: Shorter numbers in such a column are mostly codes that stand for "none" or "abroad".
_WRITTEN_LIKE_ONE = r"^(RO ?)?[1-9]\d{3,9}$"
#: One number in ten passes by chance, so this many different ones that mostly pass are tax ids under any header.
_TELLING_VALUES = 20


def tax_ids(column: SearchedColumn) -> Iterator[Pattern]:
    """Find tax ids (CUI) whose check digit is wrong."""
    probe = column.probe
    candidates = probe.matching(_WRITTEN_LIKE_ONE)
    is_named = column.heading.says("cui|cif|tax_id|fiscal")
    if probe.share(candidates) < 0.5 or (candidates.sum() < _TELLING_VALUES and not is_named):
        return
    if probe.each(_is_valid)[candidates].mean() >= (0.6 if is_named else 0.9):
        wrong = column.matching(_WRITTEN_LIKE_ONE, ~column.each(_is_valid))
        yield of_values(column, ErrorType.VALUE, phrase("Tax ids (CUI) have a wrong check digit."), wrong)


def _is_valid(values: pa.Array) -> Flags:
    return present(cui(as_published(values)))


#: Real amounts have long tails, but a tail thins out gradually. An error stands beyond an empty gap this wide.
_GAP = 30
_LEAST_AMOUNTS = 10
_STAND_INS = {-99, -999, -9999, -99999}
_MOST_SHARE = 0.05
#: Sizes are counted in this many steps for each power of ten, which spares sorting them.
_STEPS = 128


def outliers(column: SearchedColumn) -> Iterator[Pattern]:
    """Find amounts far from all the others, as when a decimal mark slips or one row is in another unit."""
    if not column.is_measure:
        return
    if _has_stand_in(column):
        description = phrase(
            "The column's only negative value looks like a code for a missing one, and would be summed."
        )
        yield of_values(column, ErrorType.VALUE, description, column.numbers < 0)
    sizes = np.abs(column.numbers)
    is_sized = (sizes > 0) & np.isfinite(sizes)
    counts = column.counts[is_sized]
    if counts.sum() < max(_LEAST_AMOUNTS, column.filled / 2):
        return
    steps = np.log10(sizes[is_sized]) * _STEPS
    too_large = phrase("Values are over {times} times larger than any other in the column.", times=_GAP)
    too_small = phrase("Values are over {times} times smaller than any other in the column.", times=_GAP)
    for sign, description in ((1, too_large), (-1, too_small)):
        if (edge := _edge(np.ceil(sign * steps).astype(np.intp), counts)) is not None:
            is_beyond = is_sized.copy()
            is_beyond[is_sized] = sign * steps > edge * _STEPS
            yield of_values(column, ErrorType.VALUE, description, is_beyond)


def _has_stand_in(column: SearchedColumn) -> bool:
    """Whether the only negative value is a code for "missing", such as -999."""
    negatives = column.numbers[column.numbers < 0]
    if not len(negatives) or negatives.min() != negatives.max():
        return False
    if negatives[0] == -1:
        # Among small numbers it may be one of them.
        positives = column.numbers[column.numbers > 0]
        return len(positives) >= _LEAST_AMOUNTS and bool(positives.min() > _GAP)
    return negatives[0] in _STAND_INS and column.filled >= 50 and len(column.values) > 20


def _edge(steps: Indexes, counts: Indexes) -> float | None:
    """The logarithm of the largest ordinary value, or None if there are no outliers.

    Outliers are the few rows beyond a gap that is wider than `_GAP`, and wider than the spread of the other values.
    """
    rows = np.bincount(steps - (least := steps.min()), counts)
    logs, below = (np.flatnonzero(rows) + least) / _STEPS, np.cumsum(rows[rows > 0])
    low, high = logs[np.searchsorted(below, (0.1 * below[-1], 0.9 * below[-1]))]
    is_tail = below[-1] - below[:-1] <= max(1, _MOST_SHARE * below[-1])
    gaps = np.flatnonzero(is_tail & (np.diff(logs) > max(np.log10(_GAP), high - low)))
    return float(logs[gaps[0]]) if len(gaps) else None
