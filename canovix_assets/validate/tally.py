"""The counts that each block yields. Those of any blocks add up, in any order."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

#: A text column with no more distinct values than this is a set of categories.
MOST_CATEGORIES = 64


@dataclass
class Tally:
    #: The report's top-level counts, by their names there.
    counts: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    #: The same, but only where the reason rejected the row.
    rejections: Counter[str] = field(default_factory=Counter)
    #: For each column: nulls, present, cast_failed, failed_marks and unresolved.
    columns: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    #: For each column, the commonest values that failed the cast or that its transform could not resolve.
    misses: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    #: The served values of each text column, or None for more than `MOST_CATEGORIES`.
    categories: dict[str, set[str] | None] = field(default_factory=dict)
    #: For each numeric column, the sums of absolute values in served rows and in rows with a repeated key.
    served_amounts: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    duplicate_amounts: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))


def combined(tallies: Iterable[Tally]) -> Tally:
    total = Tally()
    for tally in tallies:
        total.counts.update(tally.counts)
        total.reasons.update(tally.reasons)
        total.rejections.update(tally.rejections)
        for name, counts in tally.columns.items():
            total.columns[name].update(counts)
        for name, misses in tally.misses.items():
            total.misses[name].update(misses)
        for name, values in tally.categories.items():
            total.categories[name] = _few(total.categories.get(name, set()), values)
        for name, amount in tally.served_amounts.items():
            total.served_amounts[name] += amount
        for name, amount in tally.duplicate_amounts.items():
            total.duplicate_amounts[name] += amount
    return total


def _few(some: set[str] | None, more: set[str] | None) -> set[str] | None:
    return None if some is None or more is None or len(every := some | more) > MOST_CATEGORIES else every


def commonest(misses: Counter[str], most: int | None = 5) -> list[tuple[str, int]]:
    return sorted(misses.items(), key=lambda miss: (-miss[1], miss[0]))[:most]
