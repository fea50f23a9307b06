"""Numbers that cannot be, given what their column is: a negative age, a share of 140%."""

import re
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from canovix_assets.findings.column import Column
from canovix_assets.findings.pattern import ErrorType, Pattern, of_values


class Range(NamedTuple):
    #: The header words that say that it applies.
    words: str
    low: float
    high: float
    fault: str


_AGE = Range("age|varsta", 0, 125, "Ages are below 0 or above 125.")
# A rate may be per thousand, or a price, so only a stated percentage has these bounds.
_SHARE = Range("pct|percent|percentage|procent|procentul|ponderea?", 0, 100, "Percentages are below 0 or above 100.")
_YEAR = Range("an|anul|year", 1000, 2150, "Years are before 1000 or after 2150.")
_OTHERS = (
    Range("lat|latitude|latitudine", -90, 90, "Latitudes are beyond 90 degrees."),
    Range("lon|lng|longitude|longitudine", -180, 180, "Longitudes are beyond 180 degrees."),
    Range("count|numar|numarul|nr|number|population|populatie|populatia", 0, inf, "Counts are negative."),
)
#: These may well be negative, or above 100%.
_CHANGE = "change|growth|crestere|cresterea|variatie|variatia|indice|diferenta|realizare|executie|spor|sold|fata|vs"


def find(column: Column) -> Iterator[Pattern]:
    if not column.is_measure or column.filled < 5 or column.heading.says(_CHANGE):
        return
    for bounds in _ranges_of(column):
        is_outside = (column.numbers < bounds.low) | (column.numbers > bounds.high)
        # When many values are outside, it is the guess about the column that is wrong.
        if column.counts[is_outside].sum() <= max(1, 0.05 * column.filled):
            yield of_values(column, ErrorType.VALUE, bounds.fault, is_outside)


def _ranges_of(column: Column) -> Iterator[Range]:
    heading, probe = column.heading, column.probe
    yield from (bounds for bounds in _OTHERS if heading.says(bounds.words))
    # A header such as `Age 15-19` stands over numbers of people.
    if heading.says(_AGE.words) and not re.search(r"\d", heading.header):
        yield _AGE
    if heading.says(_SHARE.words) or probe.share(probe.matching("%$")) >= 0.9:
        yield _SHARE
    if heading.says(_YEAR.words) and probe.share((probe.numbers >= 1900) & (probe.numbers <= 2100)) >= 0.9:
        yield _YEAR
