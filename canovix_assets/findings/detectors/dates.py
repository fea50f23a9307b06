"""Dates that do not exist, lie centuries from the rest, or have their day and month the other way round."""

from collections.abc import Iterator
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.findings.column import Column, Numbers
from canovix_assets.findings.pattern import ErrorType, Pattern, of_values
from canovix_assets.normalize.dates import Calendar, Dates

_LOOKS_LIKE_A_DATE = r"^(\d\d?[./-]\d\d?[./-]\d{4}|\d{4}-\d\d?-\d\d?)( |T|$)"
_FULL_YEAR = r"\d{4}"


def find(column: Column) -> Iterator[Pattern]:
    if column.date_share < 0.6:
        return
    day_first, month_first = column.each(_years).T
    years = np.fmax(day_first, month_first)
    impossible = np.isnan(years) & column.matching(_LOOKS_LIKE_A_DATE)
    yield of_values(column, ErrorType.VALUE, "Dates do not exist in the calendar.", impossible)
    yield from _far_out(column, np.where(column.matching(_FULL_YEAR), years, np.nan))
    orders = {"month": np.isnan(day_first) & (years > 0), "day": np.isnan(month_first) & (years > 0)}
    rare, usual = sorted(orders, key=lambda name: column.share(orders[name]))
    description = f"Dates can only be read {rare} first, where more of the column's can only be read {usual} first."
    yield of_values(column, ErrorType.FORMAT, description, orders[rare])


def _years(values: pa.Array) -> Numbers:
    """Each value's year when it is read day first, and month first. NaN where it cannot be."""
    dates = Dates(values, Calendar(date.today().year))
    years = [pc.year(dates.dates(month_first=order)).cast(pa.float64()) for order in (False, True)]
    return np.column_stack([each.to_numpy(zero_copy_only=False) for each in years])


def _far_out(column: Column, years: Numbers) -> Iterator[Pattern]:
    is_known = years > 0
    if column.counts[is_known].sum() < 5:
        return
    low, high = np.quantile(years[is_known], (0.25, 0.75), weights=column.counts[is_known], method="inverted_cdf")
    margin = max(100, 5 * (high - low))
    description = f"Dates lie over a century from the rest, half of which are from {low:.0f} to {high:.0f}."
    yield of_values(column, ErrorType.VALUE, description, (years < low - margin) | (years > high + margin))
