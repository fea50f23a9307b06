"""Grouping the tables of a folder into series: one table, published again for each period.

    rata_mai_2019.csv     Judet, Numar someri, Rata        one series, whose second column has
    rata_iunie_2019.csv   Judet, Rata, Nr. total som.      `source: [Nr. total som., Numar someri]`

Tables join when their headers correspond, and neither their names nor their captions say that they count different
things. In doubt they stay apart, since two datasets are a nuisance and one mixed series is a wrong number.
"""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from itertools import combinations, pairwise

from canovix_assets.normalize.names import find_header, fold
from canovix_assets.normalize.periods import Period, is_correction, undated_words
from canovix_assets.onboarding.candidates import Candidate
from canovix_assets.onboarding.drafts import Draft, DraftColumn
from canovix_assets.sources.grouping import Subject, subject, swap_words

log = logging.getLogger(__name__)

#: A header with one of these more or fewer still names the same column.
_FILLERS = frozenset(("nr", "numar", "numarul", "de", "din", "al", "a", "total", "denumire", "denumirea"))
#: So many headers in common are no coincidence.
_DISTINCTIVE_WIDTH = 5


@dataclass(frozen=True, eq=False)
class DatedTable:
    """One table of a file that names a period."""

    candidate: Candidate
    draft: Draft
    period: Period

    @cached_property
    def name(self) -> Subject:
        """What its file's name and folders are about."""
        return name_subject(self.candidate.relative_name)

    @cached_property
    def caption(self) -> Subject:
        return subject(self.draft.report["title"] or "")

    @cached_property
    def labels(self) -> set[str]:
        """The first values of its first column of text, which say what its rows are about."""
        columns = (column for column in self.draft.columns if column.type == "text")
        return {fold(str(value)) for value in next((column.sample for column in columns), ()) if value}


def name_subject(name: str) -> Subject:
    """What a path is about. A bare number only counts a download or a part."""
    counted = subject(re.sub(r"\(\d+\)|/", " ", name))
    return frozenset() if all(word.isdigit() for word in counted) else counted


def group_into_series(tables: Iterable[DatedTable]) -> list[list[DatedTable]]:
    """Every table in one group, newest first. A group with a single period is no series."""
    newest_first = sorted(tables, key=lambda table: table.period.last, reverse=True)
    groups = []
    for same_shape in _by_shape(newest_first):
        for same_name in _join_renamed(_by_name(same_shape)):
            groups += _without_nested_periods(same_name)
    return [sorted(group, key=lambda table: table.period.last, reverse=True) for group in groups]


def _by_shape(tables: Sequence[DatedTable]) -> list[list[DatedTable]]:
    """Group the tables that one config could read."""
    groups: list[tuple[Draft, list[DatedTable]]] = []
    for table in tables:
        for place, (merged, members) in enumerate(groups):
            if (wider := merge_drafts(merged, table.draft)) and _have_one_caption(members[0], table):
                members.append(table)
                groups[place] = wider, members
                break
        else:
            groups.append((table.draft, [table]))
    return [members for _, members in groups]


def _have_one_caption(one: DatedTable, other: DatedTable) -> bool:
    return not swap_words(one.caption, other.caption)


def _by_name(tables: Sequence[DatedTable]) -> list[list[DatedTable]]:
    """Group by name and caption. Where `_1` and `_2` of one month list the same things, the numbers count too."""
    by_subject: dict[object, list[DatedTable]] = {}
    for table in tables:
        by_subject.setdefault((table.name, table.caption), []).append(table)
    groups: list[list[DatedTable]] = []
    for members in by_subject.values():
        by_number: dict[object, list[DatedTable]] = {}
        uses_numbers = _has_parallel_tables(members)
        for table in members:
            numbers = [word for word in undated_words(table.candidate.file.name) if word.isdigit()]
            by_number.setdefault(tuple(numbers) if uses_numbers else (), []).append(table)
        groups += by_number.values()
    return groups


def _has_parallel_tables(tables: Sequence[DatedTable]) -> bool:
    """Whether one period has two tables with other figures for the same things, as for women and for men."""
    by_period: dict[Period, list[DatedTable]] = {}
    for table in tables:
        # Whether a correction or a second download replaces a file is for the load to say.
        if not is_correction(table.candidate.file.name) and not re.search(r"\(\d+\)", table.candidate.file.name):
            by_period.setdefault(table.period, []).append(table)
    for same_period in by_period.values():
        for one, other in combinations(same_period[:20], 2):
            if _list_the_same_things(one, other) and _sample(one) != _sample(other):
                return True
    return False


def _sample(table: DatedTable) -> list[Sequence[object]]:
    return [column.sample for column in table.draft.columns]


def _list_the_same_things(one: DatedTable, other: DatedTable) -> bool:
    return 2 * len(one.labels & other.labels) > min(len(one.labels), len(other.labels))


def _join_renamed(groups: Sequence[list[DatedTable]]) -> list[list[DatedTable]]:
    """Join the groups that a publisher has only renamed, the largest first."""
    joined: list[list[DatedTable]] = []
    for group in sorted(groups, key=len, reverse=True):
        continued = [other for other in joined if _continues(group, other)]
        # A name that could continue either of two series continues neither.
        if len(continued) == 1:
            continued[0] += group
        else:
            joined.append(list(group))
    return joined


def _continues(group: Sequence[DatedTable], series: Sequence[DatedTable]) -> bool:
    own = group[0]
    shared_periods = {table.period for table in group} & {table.period for table in series}
    for period in shared_periods:
        checksums = {table.draft.checksum for table in series if table.period == period}
        if any(table.draft.checksum not in checksums for table in group if table.period == period):
            return False
    if any(swap_words(own.caption, table.caption) for table in series):
        return False
    if not any(swap_words(own.name, name) for name in {table.name for table in series}):
        return True
    is_distinctive = len(own.draft.columns) >= _DISTINCTIVE_WIDTH and len(series) >= 3
    return is_distinctive and _list_the_same_things(own, series[0])


def _without_nested_periods(tables: Sequence[DatedTable]) -> list[list[DatedTable]]:
    """Set a year's table apart from those of its months, or the series would count their rows twice."""
    periods = {table.period for table in tables}
    lengths = {period.days // 28 for period in periods}
    if len(lengths) == 1:
        return [list(tables)]
    outer = {period for period in periods if any(period.holds(other) for other in periods - {period})}
    if not outer:
        return [list(tables)]
    inner = [table for table in tables if table.period not in outer]
    return [inner, *_without_nested_periods([table for table in tables if table.period in outer])]


# Merging drafts


def series_draft(tables: Sequence[DatedTable]) -> Draft | None:
    """One draft that reads every table rightly, named as the first is. None if there is none."""
    merged: Draft | None = tables[0].draft
    for table in tables[1:]:
        merged = merged and merge_drafts(merged, table.draft)
    # A spelling that one file added must not catch another column of a second file.
    return merged if merged and all(binds_rightly(merged.columns, table.draft) for table in tables) else None


def merge_drafts(series: Draft, other: Draft) -> Draft | None:
    """A draft that reads both tables, or None if they are different tables."""
    # A table's number, unlike its caption, may stand for another table in the next file.
    if series.format != other.format or isinstance(series.format.get("table"), int):
        return None
    pairs = _pair_columns(series.columns, other.columns)
    dropped = [column for column in series.columns if column.name not in pairs and not column.optional]
    added = [column for column in other.columns if column not in pairs.values()]
    # An unnamed last column that only some files have is someone's working, and is left out.
    workings = [column for column in (series.columns[-1], other.columns[-1]) if column.header is None]
    workings = [column for column in workings if column in dropped + added and column.name not in series.key]
    dropped, added = ([column for column in side if column not in workings] for side in (dropped, added))
    # A column in place of another may count something else. A few more or fewer do not change the rest.
    if (dropped and added) or 4 * len(dropped + added + workings) > len(pairs):
        return None
    known = {column.name for column in series.columns}
    if any(column.header is None for column in dropped + added) or any(column.name in known for column in added):
        return None
    columns = []
    for column in series.columns:
        counterpart = pairs.get(column.name)
        if counterpart and column.unit and counterpart.unit and column.unit != counterpart.unit:
            return None
        if counterpart:
            columns.append(_merge_columns(column, counterpart))
        elif column not in workings:
            columns.append(replace(column, optional=True))
    columns += [replace(column, optional=True) for column in added]
    names = {counterpart.name: name for name, counterpart in pairs.items()}
    has_the_key = tuple(names.get(name) for name in other.key) == series.key
    return replace(series, columns=columns, key=series.key if has_the_key else ())


def _pair_columns(known: Sequence[DraftColumn], others: Sequence[DraftColumn]) -> dict[str, DraftColumn]:
    """For each known column's name, the other table's column that is it: as a config would find it, or respelled."""
    pairs: dict[str, DraftColumn] = {}
    for column in known:
        index = _bound_index(column, others)
        if index is not None and others[index] not in pairs.values():
            pairs[column.name] = others[index]
    unpaired = [column for column in known if column.name not in pairs]
    spare = [other for other in others if other not in pairs.values()]
    alike = [(column, other) for column in unpaired for other in spare if _is_respelled(column.header, other.header)]
    for column, other in alike:
        if sum(column is one or other is another for one, another in alike) == 1:
            pairs[column.name] = other
    return pairs


def _bound_index(column: DraftColumn, others: Sequence[DraftColumn]) -> int | None:
    """Which of a table's columns a config's column would read."""
    headers = [other.header or "" for other in others]
    for source in column.sources:
        if isinstance(source, str):
            index = find_header(source, headers)
        else:
            index = next((place for place, other in enumerate(others) if other.sources == (source,)), None)
        if index is not None:
            return index
    return None


def binds_rightly(columns: Sequence[DraftColumn], draft: Draft) -> bool:
    """Whether a config with these columns reads each of the table's named columns once, and lacks none."""
    indexes = [_bound_index(column, draft.columns) for column in columns]
    if any(index is None and not column.optional for column, index in zip(columns, indexes, strict=True)):
        return False
    read = [index for index in indexes if index is not None]
    wanted = {index for index, column in enumerate(draft.columns) if column.header is not None}
    return len(set(read)) == len(read) and wanted <= set(read)


def _merge_columns(column: DraftColumn, other: DraftColumn) -> DraftColumn:
    is_new_spelling = _bound_index(column, [other]) is None
    sources = column.sources + other.sources if is_new_spelling else column.sources
    types = {one.type for one in (column, other) if not one.is_empty} or {column.type}
    if len(types) > 1:
        wider = {frozenset(("integer", "decimal")): "decimal", frozenset(("date", "timestamp")): "timestamp"}
        types = {wider.get(frozenset(types), "text")}
    sample = other.sample if column.is_empty else column.sample
    is_empty = column.is_empty and other.is_empty
    unit = column.unit or other.unit
    return replace(column, sources=sources, type=types.pop(), unit=unit, sample=sample, is_empty=is_empty)


@lru_cache(maxsize=20_000)
def _is_respelled(one: str | None, other: str | None) -> bool:
    """Whether two headers have the same words, but for fillers, abbreviations, endings, typos and lost letters."""
    words, other_words = _header_words(one), _header_words(other)
    return bool(words) and len(words) == len(other_words) and all(map(_is_same_word, words, other_words))


def _header_words(header: str | None) -> list[str]:
    return [word for word in re.findall(r"[a-z?]+|\d+|[%<>]", fold(header or "")) if word not in _FILLERS]


def _is_same_word(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    if len(short) < 3 or short.isdigit():
        return one == other
    if all(letter == own or "?" in (letter, own) for letter, own in zip(long, short, strict=False)):
        return True
    # `neindemnizati` is not `indemnizati`, so a typo must leave the start alone.
    return one[:3] == other[:3] and SequenceMatcher(None, one, other).ratio() >= 0.85


# Describing a series


def missing_periods(periods: Iterable[Period]) -> list[str]:
    """The gaps in a run of months, quarters, halves or years, such as `2019-02 to 2019-03`."""
    ordered = sorted(set(periods), key=lambda period: period.last)
    if len({period.days // 28 for period in ordered}) > 1 or ordered[0].days < 28:
        return []
    gaps = []
    for earlier, later in pairwise(ordered):
        first, last = earlier.shifted(1), later.shifted(-1)
        if first.last < later.first:
            gaps.append(first.key if first == last else f"{first.key} to {last.key}")
    return gaps
