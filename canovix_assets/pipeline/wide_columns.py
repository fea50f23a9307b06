"""Which columns of a wide table become rows under `unpivot`, and what their headers say.

    Judet | Total | Sub 25 ani | 25 - 29 ani          county | age         | value
    Alba  |  1020 |        689 |         331    ->    Alba   | Sub 25 ani  |   689
                                                      Alba   | 25 - 29 ani |   331

`Total` adds up the others, so it is checked against them and is not served.
"""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from canovix_assets.config.columns import Unpivot
from canovix_assets.errors import Refused
from canovix_assets.layout.located import Located
from canovix_assets.normalize.date_forms import MONTH_NUMBERS, ROMANIAN_MONTHS
from canovix_assets.normalize.names import fold
from canovix_assets.normalize.numbers import approximate
from canovix_assets.normalize.unaccented import search_unaccented
from canovix_assets.pipeline import bands
from canovix_assets.problems import ProblemKind

logger = logging.getLogger(__name__)

#: The arithmetic between columns is tested on this many rows.
_SAMPLE_ROWS = 300
#: A total may be off by this much in a row, for rounding and suppressed cells, and by more in a tenth of the rows.
_TOLERANCE = 0.01
_MOST_ROWS = 0.9

_YEAR = r"(?<![\d.,])(?:19|20)\d\d(?:\s?[-/–]\s?(?:19|20)\d\d|[-/]\d\d$)?(?!\d(?!\)))"
#: A header may cut a month's name anywhere, as in `Noiem.`, or give it in Russian.
_MONTH_NAMES = {
    *MONTH_NUMBERS,
    *(name[:length] for name in ROMANIAN_MONTHS.split() if len(name) > 6 for length in range(4, len(name))),
    *fold("январь февраль март апрель май июнь июль август сентябрь октябрь ноябрь декабрь").split(),
}
_MONTH = rf"\b(?:{'|'.join(sorted(_MONTH_NAMES, key=lambda name: (-len(name), name)))})\b"
#: What `unpivot: auto` looks for, by the name of the column that it gives. The first that two headers have is used.
_DIMENSIONS = {
    "day": rf"\b\d\d?[./-]\d\d?[./-]\d{{4}}\b|\b\d{{4}}-\d\d-\d\d\b|\b\d\d?[ .-]{_MONTH}(?:[ .-]+\d{{4}})?",
    "month": rf"{_MONTH}(?:[.'-] ?\d\d(?!\d))?|\b(?:19|20)\d\d[-/m](?:0[1-9]|1[0-2])\b"
    r"|\b(?:0?[1-9]|1[0-2])[./-](?:19|20)\d\d\b",
    "quarter": r"\b(?:trim(?:estrul)?\.?|[tq])\s?(?:iv|i{1,3}|[1-4])\b",
    "band": bands.BAND,
    "year": _YEAR,
}
_ROMAN_MONTHS = ["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII"]
#: What stands beside a period and says nothing more: `Anul`, a footnote's mark, `p` for provisional.
_FILLER = r"^(?:anul|luna|\(?\d\)|[¹²³⁴⁾*)]+|\(?[pre]\)?)$"
#: The people whose age is not known are one more band. Matched without spaces, as headers break words.
_NOT_STATED = r"nedeclar|necunosc|nespecific|neindicat|notstated|unknown|notdeclared"
_TOTAL = r"\b(?:total\w*|t o t a l|ambele sexe|toate|insumat)\b"
_RATE = (
    r"[%‰]|^rata\b|^structura (?:19|20)"
    r"|\b(?:la 10*[ .]?000|rata de|pondere\w*|procent\w*|fata de|variati\w*|diferent\w*)\b"
)
_WORKED_OUT = rf"{_RATE}|\b(?:media|medie (?:anuala|lunara)|average|cumulat\w*)\b"

NOTHING_TO_UNPIVOT = ProblemKind(
    "nothing_to_unpivot",
    "No header matches `unpivot.columns`. The headers are {headers:r}.",
    public="No header matches `unpivot.columns`.",
)
NOTHING_WIDE = ProblemKind(
    "nothing_wide",
    "No headers are years, quarters, months, days or age bands, so there is nothing to unpivot. Name the columns "
    "with `unpivot: {{columns: ...}}`. The headers are {headers:r}.",
    public="No headers are years, quarters, months, days or age bands, so there is nothing to unpivot.",
)
SAME_GROUPS = ProblemKind(
    "unpivot_same_groups",
    "The columns {headers:r} would become rows that nothing tells apart. Add a named group to `unpivot.columns` for "
    "what differs between them, or narrow it.",
    public="Two columns would become rows that nothing tells apart. Add a named group to `unpivot.columns`.",
)
OVERLAPPING_BANDS = ProblemKind(
    "unpivot_overlap",
    "The bands {headers:r} overlap, and neither is the sum of other columns, so their rows would count some things "
    "twice. Name the columns to unpivot with `unpivot: {{columns: ...}}`.",
    public="Two of the bands to unpivot overlap, so their rows would count some things twice.",
)
UNITS_DIFFER = ProblemKind(
    "unpivot_units",
    "The columns to unpivot are in different units, {units}, so their values would add up to nonsense. Name those of "
    "one unit with `unpivot: {{columns: ...}}`.",
)

#: For each column that becomes rows, by its index among the table's headers, what its header says.
_Groups = dict[int, dict[str, str]]
_Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class WideColumns:
    """Columns are known by their indexes among the table's headers."""

    #: Those that become rows.
    indexes: Sequence[int]
    #: For each column that their headers give, its value for each of them.
    groups: Mapping[str, Sequence[str]]
    #: The name of the column that their cells give.
    value: str
    #: The column that adds them all up.
    total: int | None
    #: Those that add up some of them.
    subtotals: Sequence[int]
    #: The other amounts. In long form each would be repeated, and so would add up to a multiple of its sum.
    other_amounts: Sequence[int]

    @property
    def added_headers(self) -> tuple[str, ...]:
        return (*self.groups, self.value)

    @property
    def sums(self) -> list[int]:
        return [*self.subtotals, *([] if self.total is None else [self.total])]


def find_wide_columns(located: Located, unpivot: Unpivot | Literal["auto"]) -> WideColumns | None:
    """The columns to unpivot, or None if no header matches."""
    if unpivot == "auto":
        groups, value = _guess_groups(located), "value"
    else:
        groups, value = _match_groups(located.headers, unpivot.columns), unpivot.value
    if not groups:
        return None
    numbers = _sample(located)
    wholes, parts = _wholes_and_parts(groups, numbers) if unpivot == "auto" else ([], [])
    groups = {index: said for index, said in groups.items() if index not in parts}
    subtotals = sorted({*wholes, *_subtotals(groups, numbers)})
    groups = {index: said for index, said in groups.items() if index not in subtotals}
    _refuse_lookalikes(groups, located.headers)
    if unpivot == "auto":
        _refuse_overlapping_bands(groups)
        _refuse_changing_units(groups, located)

    others = [index for index in located.amounts if index not in groups and index not in subtotals]
    total = _find_total([*subtotals, *others], list(groups), located.headers, numbers)
    logger.info("Unpivoting columns %s; the total is %s, and the subtotals are %s", list(groups), total, subtotals)
    names = list(next(iter(groups.values())))
    if unpivot == "auto":
        names = [name for name in names if any(said[name] for said in groups.values())]
    return WideColumns(
        indexes=list(groups),
        groups={name: [said[name] for said in groups.values()] for name in names},
        value=value,
        total=total,
        subtotals=[index for index in subtotals if index != total],
        other_amounts=[index for index in others if index != total],
    )


def nothing_to_unpivot(headers: Sequence[str], unpivot: Unpivot | Literal["auto"]) -> Refused:
    kind = NOTHING_WIDE if unpivot == "auto" else NOTHING_TO_UNPIVOT
    return Refused(kind(cells={"headers": list(headers[:30])}))


def _match_groups(headers: Sequence[str], pattern: str) -> _Groups:
    """What the pattern's named groups find in each header. With none, the whole header is the `heading`."""
    groups = {}
    for index, header in enumerate(headers):
        if found := search_unaccented(pattern, header):
            said = {name: header[slice(*found.span(name))] for name in found.re.groupindex}
            groups[index] = said or {"heading": header}
    return groups


def _guess_groups(located: Located) -> _Groups:
    """The headers that are days, months, quarters, bands or years."""
    headers = {index: header for index, header in enumerate(located.headers) if not _holds_words(located, index)}
    # A change, a share or a mean beside the amounts names a period too, but does not add up with them.
    amounts = {index: header for index, header in headers.items() if not search_unaccented(_WORKED_OUT, header)}
    groups = _groups_of_one_dimension(amounts) or _groups_of_one_dimension(headers)
    named = {said["band"]: located.headers[index] for index, said in groups.items() if "band" in said}
    if not bands.are_ages(named, located.title):
        return groups
    return {
        index: {"age" if name == "band" else name: text for name, text in said.items()}
        for index, said in groups.items()
    }


def _groups_of_one_dimension(headers: Mapping[int, str]) -> _Groups:
    # Bare numbers are periods only when they are all of a month's days, or all of a year's months.
    days = {index: found[0] for index, header in headers.items() if (found := re.search(r"(?<!\S)\d\d?$", header))}
    if 28 <= len(days) <= 31 and list(map(int, days.values())) == list(range(1, len(days) + 1)):
        return {index: {"day": day} for index, day in days.items()}
    if set(_ROMAN_MONTHS) <= set(headers.values()):
        return {index: {"month": header} for index, header in headers.items() if header in _ROMAN_MONTHS}
    for dimension, pattern in _DIMENSIONS.items():
        matches = {index: found for index, header in headers.items() if (found := search_unaccented(pattern, header))}
        if dimension == "band":
            matches = bands.with_single_numbers(matches, headers)
        is_whole_header = any(len(found[0]) == len(headers[index]) for index, found in matches.items())
        if len(matches) > 1 or is_whole_header:
            return _split_headers(dimension, matches, headers)
    return {}


def _split_headers(dimension: str, matches: Mapping[int, re.Match[str]], headers: Mapping[int, str]) -> _Groups:
    """Each header as its period or band, its year if it has both, and whatever else tells it from the others."""
    groups: _Groups = {}
    rests = {}
    for index, found in matches.items():
        header = headers[index]
        groups[index] = {dimension: header[found.start() : found.end()]}
        rests[index] = f"{header[: found.start()]} {header[found.end() :]}"
    if dimension == "band":
        for index, header in headers.items():
            if search_unaccented(_NOT_STATED, header.replace(" ", "")):
                groups[index], rests[index] = {dimension: header}, ""
    years = {index: re.search(_YEAR, rest) for index, rest in rests.items()}
    if dimension != "year" and all(years.values()):
        for index, year in years.items():
            assert year
            groups[index] = {"year": year[0], **groups[index]}
            rests[index] = rests[index].replace(year[0], " ")

    categories = _without_shared_words(rests)
    are_told_apart = len({tuple(said.values()) for said in groups.values()}) == len(groups)
    # A heading merged over some of the bands reaches only their headers, and says nothing of them.
    if any(categories.values()) and not (dimension == "band" and are_told_apart):
        groups = {index: {**said, "category": categories[index]} for index, said in groups.items()}
    return dict(sorted(groups.items()))


def _without_shared_words(texts: Mapping[int, str]) -> dict[int, str]:
    words = {
        index: [word for word in text.split() if re.search(r"[\w%]", word) and not search_unaccented(_FILLER, word)]
        for index, text in texts.items()
    }
    shared = set.intersection(*(set(own) for own in words.values()))
    return {index: " ".join(word for word in own if word not in shared) for index, own in words.items()}


def _holds_words(located: Located, index: int) -> bool:
    if index in located.values:
        return False
    return bool(pc.match_substring_regex(_first_cells(located, index), "[A-Za-z]{3}").true_count)


def _first_cells(located: Located, index: int) -> pa.Array:
    cells = located.sheet.columns[located.positions[index]]
    return cells[located.first_row - 1 : located.last_row][:_SAMPLE_ROWS]


def _sample(located: Located) -> _Numbers:
    """The near value of each cell in the first rows, totals included. Zero where there is no number."""
    columns = [_first_cells(located, index) for index in range(len(located.headers))]
    return np.nan_to_num(approximate(pa.concat_arrays(columns))).reshape(len(columns), -1).T


def _wholes_and_parts(groups: _Groups, numbers: _Numbers) -> tuple[list[int], list[int]]:
    """The columns to leave out where others count the same things: wholes that are divided up, and lone parts.

    `2019 Total` is left out beside `2019 Femei` and `2019 Bărbați`, and so is `2019-2020` beside its two years.
    With only `2019 Femei` beside it, that is the one to leave out.
    """
    by_period: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, said in groups.items():
        by_period[tuple(text for name, text in said.items() if name != "category")].append(index)
    is_whole = {
        index: not said.get("category") or bool(search_unaccented(_TOTAL, said["category"]))
        for index, said in groups.items()
    }
    wholes, parts = [], []
    for columns in by_period.values():
        own, rest = ([index for index in columns if is_whole[index] == kind] for kind in (True, False))
        if len(own) != 1 or not rest:
            continue
        kept = _one_breakdown(own[0], rest, numbers)
        wholes += own if kept else []
        parts += [index for index in rest if index not in kept]
    years = {said.get("year") for said in groups.values()}
    for index, said in groups.items():
        ends = re.findall(r"\d{4}", said.get("year", ""))
        if len(ends) == 2 and years.issuperset(ends):
            wholes.append(index)
    return wholes, parts


def _one_breakdown(whole: int, parts: list[int], numbers: _Numbers) -> list[int]:
    """The columns that divide a whole up once: all its parts or, of those by sex and by residence, the longer run."""
    sizes, size = np.abs(numbers[:, parts]).sum(axis=0), np.abs(numbers[:, whole]).sum()
    if len(parts) < 2 or sizes.sum() < _MOST_ROWS * size:
        return []
    if sizes.sum() * _MOST_ROWS <= size or not size:
        return parts
    runs = []
    for start in range(len(parts) - 1):
        sums = numbers[:, parts[start:]].cumsum(axis=1)
        ends = np.flatnonzero(_agreement(numbers[:, [whole]], sums, _TOLERANCE) >= _MOST_ROWS)
        runs += [parts[start : start + end + 1] for end in ends[ends > 0][-1:]]
    return max(runs, key=len, default=[])


def _subtotals(groups: _Groups, numbers: _Numbers) -> list[int]:
    """The matched columns that are called totals beside others that are not, or that add up their neighbours."""
    called_total = [
        index for index, said in groups.items() if any(search_unaccented(_TOTAL, text) for text in said.values())
    ]
    if len(called_total) == len(groups):
        called_total = []
    return [index for index in groups if index in called_total or _adds_up_neighbours(index, groups, numbers)]


def _adds_up_neighbours(index: int, groups: _Groups, numbers: _Numbers) -> bool:
    # One year never adds up others, whatever the numbers.
    if all(text.isdigit() for text in groups[index].values()):
        return False
    after = [other for other in groups if other > index]
    before = [other for other in reversed(groups) if other < index]
    return _adds_up_a_run(numbers[:, index], numbers[:, after]) or _adds_up_a_run(numbers[:, index], numbers[:, before])


def _adds_up_a_run(total: _Numbers, neighbours: _Numbers) -> bool:
    """Whether the total is the sum of the first two or more neighbours, with too many digits for chance."""
    if np.log10(1 + np.abs(np.unique(total))).sum() < 5:
        return False
    sums = neighbours.cumsum(axis=1)
    agrees = _agreement(total[:, None], sums, _TOLERANCE / 10) >= _MOST_ROWS
    # A neighbour that is nearly the whole by itself makes any equal column look like a sum.
    is_shared_out = np.maximum.accumulate(np.abs(neighbours).sum(axis=0)) < (1 - _TOLERANCE) * np.abs(total).sum()
    return bool((agrees & is_shared_out).any())


def _agreement(total: _Numbers, sums: _Numbers, tolerance: float) -> _Numbers:
    """For each column of sums, the share of the rows with a total in which it is that total."""
    is_near = (np.abs(sums - total) <= tolerance * np.abs(total)) & (total != 0)
    return np.asarray(is_near.sum(axis=0) / max(np.count_nonzero(total), 1))


def _find_total(candidates: list[int], parts: list[int], headers: Sequence[str], numbers: _Numbers) -> int | None:
    """The column that adds up all the parts, or else the only one called a total, which will then be warned of."""
    sums = numbers[:, parts].sum(axis=1, keepdims=True)
    for index in candidates:
        if _agreement(numbers[:, [index]], sums, _TOLERANCE)[0] >= _MOST_ROWS:
            return index
    called_total = [index for index in candidates if search_unaccented(_TOTAL, headers[index])]
    # `Total 2023` adds up only that year's columns.
    if len(called_total) == 1 and not search_unaccented(rf"{_RATE}|\d", headers[called_total[0]]):
        return called_total[0]
    return None


def _refuse_lookalikes(groups: _Groups, headers: Sequence[str]) -> None:
    ((commonest, times),) = Counter(tuple(said.values()) for said in groups.values()).most_common(1)
    if times > 1:
        alike = [headers[index] for index, said in groups.items() if tuple(said.values()) == commonest]
        raise Refused(SAME_GROUPS(cells={"headers": alike[:3]}))


def _refuse_changing_units(groups: _Groups, located: Located) -> None:
    """Refuse `2004 (milioane lei)` beside `2005 (mii lei)`. Hectares and tonnes of each year are two measures."""
    units = {index: located.units[index] for index in groups if index in located.units}
    if len(set(units.values())) < 2:
        return
    periods = {tuple(text for name, text in groups[index].items() if name != "category") for index in units}
    if len(periods) == len(units):
        raise Refused(UNITS_DIFFER(units=", ".join(sorted(set(units.values())))))


def _refuse_overlapping_bands(groups: _Groups) -> None:
    """Refuse `15 - 24` beside `16 - 19`. Bands such as `80 - 85` and `85 +` only meet, and are left alone."""
    name = "age" if "age" in next(iter(groups.values())) else "band"
    limited = [said for said in groups.values() if re.search(r"\d", said.get(name, ""))]
    for one, other in combinations(limited, 2):
        (low, high), (other_low, other_high) = bands.limits(one[name]), bands.limits(other[name])
        if {**one, name: ""} == {**other, name: ""} and max(low, other_low) < min(high, other_high):
            raise Refused(OVERLAPPING_BANDS(cells={"headers": [one[name], other[name]]}))
