"""The candidates that the search for totals builds and compares. Only the winners become a forest."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from canovix_assets.layout.totals.forest import Relation


class ProposedGroup(NamedTuple):
    """The rows that a total stands over, how, and the evidence for it. A total with two breakdowns has two groups."""

    relation: Relation
    parts: list["RowReading"]
    bits: float
    #: Whether more than one part has an amount, and they add up to the total.
    is_true_sum: bool = False
    #: Whether the publisher's words or outline leave no doubt of it.
    is_declared: bool = False


class RowReading(NamedTuple):
    """One way to read the row at `position`, with the rows that it stands over. A record has no groups."""

    position: int
    #: The first position after it.
    stop: int
    #: The bits of all the groups inside it, less their costs.
    score: float = 0.0
    groups: tuple[ProposedGroup, ...] = ()
    #: What it costs for a chain of totals to start or end with it.
    border: float = 0.0
    #: Whether a sign sets it off from its parts.
    is_marked: bool = False
    #: Whether it holds a proven sum of several records, as a row over its only child does not.
    has_many: bool = False
    #: Whether it looks as the table's totals do, by any sign, however weak.
    looks_like_total: bool = False


class Path(NamedTuple):
    """Readings that follow one another, as a linked list."""

    score: float
    #: The sum of their rows in the column that is being searched.
    sum: int
    last: RowReading | None = None
    before: "Path | None" = None
    #: Whether every reading is a plain record. That path is never dropped, so a flat list can always be added up.
    is_flat: bool = True
    #: At how many rows its sum has been past the total. Negative amounts may still bring it back.
    overshoot: int = 0

    def readings(self) -> list[RowReading]:
        found: list[RowReading] = []
        path: Path | None = self
        while path and path.last:
            found.append(path.last)
            path = path.before
        return found[::-1]


def parents_first(readings: Sequence[RowReading]) -> Iterator[RowReading]:
    """Every total among these readings and inside them."""
    waiting = [reading for reading in readings if reading.groups]
    while waiting:
        reading = waiting.pop()
        yield reading
        waiting += [part for group in reading.groups for part in group.parts if part.groups]


def count_sums(readings: Sequence[RowReading]) -> int:
    """How many true sums there are among these readings and inside them."""
    groups = (group for reading in parents_first(readings) for group in reading.groups)
    return sum(group.is_true_sum for group in groups)
