"""The signs by which a row looks like a total or a part: words, indents, codes, bold type and missing labels."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass

import numpy as np

from canovix_assets.layout.cells import COLUMN_INDENT, DATE, Indexes, Mask
from canovix_assets.layout.totals import weights, words
from canovix_assets.layout.totals.records import Records
from canovix_assets.lazy import lazy

#: One stray space before a label is a slip of the hand, not an indent.
_LEAST_INDENT = 2
_CODE = re.compile(r"\d[\d. -]*\w*(?:[. ]\d\w*)*")
_PADDING = re.compile(r"(?<=\d\d)(?:[. ]?00)+$")
#: How far below `din care:` its parts may run, when nothing shows where they end.
_MOST_UNMARKED_PARTS = 12


@dataclass(frozen=True)
class Sign:
    """One way in which rows differ. It sets a total off when all its parts are deeper than it is."""

    name: str
    bits: float
    depth: Indexes
    #: Deeper rows are inside the row above them, even when they do not make it up.
    is_outline: bool = False
    #: The outline holds throughout the table, so it needs no sum to prove each parent.
    is_trusted: bool = False
    #: Whether a part that is shallower than its total counts against the sum.
    can_object: bool = True

    def count_as_shallow(self, depth: int) -> int:
        return bisect_right(self._sorted_depths, depth)

    @lazy
    def deepest(self) -> int:
        return self._sorted_depths[-1]

    @lazy
    def _sorted_depths(self) -> list[int]:
        return sorted(self.depth.tolist())


@dataclass(frozen=True)
class Hints:
    """All that the search knows of the rows besides their amounts."""

    signs: list[Sign]
    takes_part: Mask
    may_be_total: list[bool]
    is_called: list[bool]
    #: How many numbers, codes and dates of its own each row has, as a record in a register does.
    identifiers: list[int]
    follows_break: Mask
    #: Each row above `din care` rows, with the last of them.
    stated_parts: dict[int, int]
    #: Rows that end in `din care:`, where nothing shows how many of the rows below are meant.
    open_ended: frozenset[int]

    @lazy
    def break_count(self) -> int:
        return int(self.follows_break.sum()) + 1

    def breaks_along(self, rows: list[int]) -> list[bool]:
        """Whether a blank row or a section label comes before each position along `rows`, and after the last."""
        if self.break_count * 2 > len(self.follows_break) + 1:
            return [False] * (len(rows) + 1)
        is_break = self.follows_break[rows[1:]] if rows[0] < rows[-1] else self.follows_break[np.add(rows[1:], 1)]
        return [True, *is_break.tolist(), True]

    def part_stops(self, rows: list[int]) -> dict[int, list[int]]:
        """By position along `rows`, where the `din care` rows below it may stop."""
        stops: dict[int, list[int]] = {}
        for parent in self.stated_parts.keys() | self.open_ended:
            position = bisect_left(rows, parent)
            if rows[position : position + 2] != [parent, parent + 1]:
                continue
            if parent in self.stated_parts:
                stops[position] = [bisect_right(rows, self.stated_parts[parent])]
            else:
                stops[position] = list(range(position + 2, min(position + 2 + _MOST_UNMARKED_PARTS, len(rows) + 1)))
        return stops


def read_hints(records: Records, takes_part: Mask) -> Hints:
    indents = read_indents(records)
    signs = [
        Sign("their words", weights.WORDS, _depth_by_words(records)),
        Sign("an indent", weights.LAYOUT, indents, is_outline=True, is_trusted=True),
        Sign("their codes", weights.LAYOUT, _depth_by_codes(records), is_outline=True, is_trusted=True),
        Sign("a missing label", weights.LAYOUT, _depth_by_labels(records)),
        Sign("capitals", weights.STYLE, (~records.name_matches(words.CAPITALS)).astype(np.intp)),
        Sign("their first word", weights.STYLE, _depth_by_first_word(records), can_object=False),
    ]
    if records.styles:
        is_plain = ~records.styles.is_bold[records.row_numbers - 1]
        levels = records.styles.outline[records.row_numbers - 1]
        signs.append(Sign("bold type", weights.LAYOUT, is_plain.astype(np.intp)))
        signs.append(Sign("an outline level", weights.LAYOUT, levels.astype(np.intp)))
    stated_parts, open_ended = _stated_parts(records, indents)
    return Hints(
        signs=[sign for sign in signs if sign.depth.min() < sign.depth.max()],
        takes_part=takes_part,
        may_be_total=(records.counts == 1).tolist(),
        is_called=records.is_called_total.tolist(),
        identifiers=_count_identifiers(records).tolist(),
        follows_break=records.follows_break,
        stated_parts=stated_parts,
        open_ended=open_ended,
    )


def read_indents(records: Records) -> Indexes:
    """How far each label is set in, by spaces, dashes, dots or the cell's own format."""
    indents = records.cells.indents(records.rows) % COLUMN_INDENT
    indents += records.name_matches(words.LEADING_DOTS) * _LEAST_INDENT
    if records.styles:
        indents += records.styles.indent[records.row_numbers - 1] * _LEAST_INDENT
    levels, level_of = np.unique(indents, return_inverse=True)
    depth = np.append(0, np.cumsum(np.diff(levels) >= _LEAST_INDENT))[level_of]
    # Sectors listed next to Bucharest are inside it, however they are typed.
    if records.has_clues and (is_sector := records.cells_saying(words.SECTOR).any(axis=1)).any():
        is_beside = np.convolve(is_sector, [1, 1, 1])[1:-1].astype(bool) & ~is_sector
        depth += is_sector * (records.name_matches(words.BUCHAREST) & is_beside).any()
    return np.asarray(depth)


def _depth_by_words(records: Records) -> Indexes:
    """`Total`, then `Total Alba`, then macroregions, regions and counties, then all the rest."""
    is_edge = np.isin(np.arange(len(records)), (0, len(records) - 1))
    is_everything = records.says_everything.any(axis=1)
    # A `Total` that comes again is a group's, unless it has fewer labels than the others.
    label_counts = records.has_label.sum(axis=1)
    is_widest = records.is_bare_total & (records.is_bare_total.sum() <= 2)
    is_widest |= (
        is_edge & records.is_called_total & (label_counts < label_counts[records.is_called_total].max(initial=0))
    )
    ranks = [is_widest | (is_everything & is_edge), records.is_called_total | is_everything]
    ranks += [records.cells_marked(pattern).any(axis=1) for pattern in words.SUMMARY_LABELS]
    return np.asarray(np.column_stack([*ranks, np.ones(len(records), bool)]).argmax(axis=1))


def _depth_by_labels(records: Records) -> Indexes:
    """A total lacks a label that its parts have: the depth is how far right its labels reach, then how many it has."""
    has_label = records.has_label
    is_telling = ~has_label.all(axis=0) & (has_label.mean(axis=0) >= weights.USUAL_LABEL)
    has_label = has_label[:, is_telling]
    reach = (has_label * (1 + np.arange(has_label.shape[1]))).max(axis=1, initial=0)
    return np.asarray(reach * (has_label.shape[1] + 1) + has_label.sum(axis=1))


def _depth_by_first_word(records: Records) -> Indexes:
    """First words that recur (`Județul`, `Comuna`, `Satul`), ranked by the size of their rows."""
    if not records.numbers.shape[1]:
        return np.zeros(len(records), np.intp)
    first_words = records.first_words
    counts = np.bincount(first_words)
    sizes = np.bincount(first_words, np.log1p(np.nansum(np.abs(records.numbers), axis=1))) / counts
    recurs = counts > 1
    ranks = np.argsort(np.argsort(np.where(recurs, -sizes, np.inf)))
    return np.asarray(np.minimum(ranks, recurs.sum())[first_words])


def _depth_by_codes(records: Records) -> Indexes:
    """How many codes above each row its own extends, in the column where that happens most: `5101`, `510110`."""
    best = np.zeros(len(records), np.intp)
    for column in records.label_columns[: weights.MOST_COLUMNS]:
        columns = np.full(len(records), column)
        if records.cells.match(r"^\d", records.rows, columns).mean() > 0.5:
            depth = _nest_codes(records.cells.take_texts(records.rows, columns).to_pylist())
            if (depth > 0).mean() > max((best > 0).mean(), weights.USUAL_LABEL):
                best = depth
    return best


def _nest_codes(labels: list[str]) -> Indexes:
    depth = np.zeros(len(labels), np.intp)
    above: list[str] = []
    for row, label in enumerate(labels):
        found = _CODE.match(label.split(" ")[0] if re.search(r" [^\W\d]{2}", label) else label)
        code = found[0].rstrip(". -") if found else ""
        while above and not _extends(code, above[-1]):
            above.pop()
        depth[row] = len(above)
        if code:
            above.append(code)
    return depth


def _extends(code: str, parent: str) -> bool:
    """`1.2` extends `1`, and `510110` extends `5101` and `510100`. But `12` does not extend `1`, nor `1.10` `1.1`."""
    stem = _PADDING.sub("", parent) if len(code) == len(parent) else parent
    if code == parent or len(code) <= len(stem) or not code.startswith(stem):
        return False
    return code[len(stem)] in ". -" or (len(stem) > 1 and stem.isdigit())


def _count_identifiers(records: Records) -> Indexes:
    """A date counts as many, since a row with one is a step in a series, in which a balance adds up by nature."""
    cells, rows = records.cells, records.rows
    counts = np.zeros(len(records), np.intp)
    for index, column in enumerate(records.label_columns.tolist()):
        has_label = records.has_label[:, index]
        is_date = cells.kinds[rows, column] == DATE
        is_own = len(np.unique(cells.ids[rows[has_label], column])) >= max(has_label.sum() * weights.OWN_SHARE, 2)
        if is_date.all() and is_own:
            counts += weights.IDENTIFIERS_OF_A_RECORD
        elif is_own:
            is_code = cells.match(r"^\S*\d\S*$", rows, np.full(len(rows), column))
            counts += is_code & (is_code.sum() >= has_label.sum() * weights.OWN_SHARE)
    return counts


def _stated_parts(records: Records, indents: Indexes) -> tuple[dict[int, int], frozenset[int]]:
    """A breakdown runs while its rows say `din care`, are set in, or start in lower case below a row that does not."""
    opens = records.says_part | records.is_announced
    # When even the first record says so, such rows are the table.
    if not opens.any() or records.says_part[0]:
        return {}, frozenset()
    is_lower = records.name_matches(words.LOWER_CASE)
    last_parts: dict[int, int] = {}
    open_ended: set[int] = set()
    last = 0
    for start in np.flatnonzero(opens).tolist():
        if start <= last:
            continue
        parent = last = start - 1
        for row in range(start, len(records)):
            if not (records.says_part[row] or indents[row] > indents[parent] or is_lower[row] > is_lower[parent]):
                break
            last_parts[parent] = last = row
        if parent not in last_parts:
            open_ended.add(parent)
    return last_parts, frozenset(open_ended)
