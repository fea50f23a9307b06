"""Two editions of one table in a release would count its rows twice. Their rows show it where their names do not."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import pyarrow.compute as pc

from canovix_assets.config.table import TableSpec
from canovix_assets.errors import Refused
from canovix_assets.normalize.names import column_names
from canovix_assets.normalize.typed_cells import NUMBER
from canovix_assets.pipeline.choosing import Chosen, SkippedByFile
from canovix_assets.pipeline.job import InputFile
from canovix_assets.reading.grid import Skipped

_SAMPLE_ROWS = 200
_NEARLY_ALL = 0.9
_BETWEEN_CELLS = "\x1f"
_AMOUNT = re.compile(rf"(?<![^{_BETWEEN_CELLS}]){NUMBER}?[-+\d .,%]+(?![^{_BETWEEN_CELLS}])")
_ONLY_ZEROS = re.compile(r"\D*0[^1-9]*")

Samples = Mapping[InputFile, list[str]]


def without_rivals(tables: list[Chosen], spec: TableSpec, skipped: SkippedByFile) -> list[Chosen]:
    """A correction that repeats most of a file replaces it. Where it is less plain than that, a person must say."""
    firsts = {table.file: table for table in reversed(tables)}
    if len(firsts) == 1 or any(column.token for column in spec.columns):
        return tables
    # A key rejects repeated rows itself, but would keep the old ones in place of the corrected.
    if spec.key and not any(file.is_correction for file in firsts):
        return tables
    samples = {file: _first_rows(table) for file, table in reversed(firsts.items())}
    for old, new in _replaced(samples).items():
        skipped[old.id].append(Skipped(old.name, f"It is replaced by the later edition {new.name}."))
        del samples[old]
    if not spec.key:
        for one, other in _overlapping(samples):
            raise _doubt(one, other, "hold mostly the same rows")
    for one, other in _overlapping(_labels(samples) if any(file.is_correction for file in samples) else {}):
        if one.is_correction or other.is_correction:
            raise _doubt(one, other, "list mostly the same things")
    return [table for table in tables if table.file in samples]


def _replaced(samples: Samples) -> dict[InputFile, InputFile]:
    pairs = (sorted(pair, key=lambda file: file.is_correction) for pair in _overlapping(samples))
    return {old: new for old, new in pairs if new.is_correction and not old.is_correction and _covers(new, old)}


def _covers(new: InputFile, old: InputFile) -> bool:
    """An erratum brings only some of the rows again."""
    return new.path.stat().st_size >= _NEARLY_ALL * old.path.stat().st_size


def _labels(samples: Samples) -> Samples:
    return {file: [_AMOUNT.sub("", row) for row in rows] for file, rows in samples.items()}


def _overlapping(samples: Samples) -> Iterator[tuple[InputFile, InputFile]]:
    """The files of one period that share most of the shorter sample."""
    holders: dict[str, list[InputFile]] = defaultdict(list)
    for file, rows in samples.items():
        # Rows that repeat within a file prove nothing by coming again in another.
        if len(distinct := set(rows)) < max(_NEARLY_ALL * len(rows), 2):
            continue
        for other, shared in Counter(other for row in distinct for other in holders[row]).items():
            is_one_period = file.period == other.period or not (file.period and other.period)
            if is_one_period and 2 * shared > min(len(rows), len(samples[other])):
                yield other, file
        for row in distinct:
            # Only the last few, so that a thousand alike files are not a million pairs.
            holders[row] = [*holders[row][-9:], file]


def _doubt(one: InputFile, other: InputFile, fault: str) -> Refused:
    return Refused(
        f"{one.name} and {other.name} {fault}, so one may be a later edition of the other, and loading both would "
        "count those twice. Name one with `source.resource` or --file. If they are parts of one table, tell them "
        "apart with a `token` column."
    )


def _first_rows(chosen: Chosen) -> list[str]:
    """Each as one text, in one order of columns for every file. Rows of zeros are alike in any two, and left out."""
    located = chosen.table.located
    if not located.sheet.columns:
        return []
    served_as = {column.index: column.name for column in chosen.bound}
    names = [served_as.get(index, name) for index, name in enumerate(column_names(located.headers))]
    inside = slice(located.first_row - 1, min(located.first_row - 1 + _SAMPLE_ROWS, located.last_row or 2**62))
    cells = [located.sheet.columns[place][inside] for _, place in sorted(zip(names, located.positions, strict=True))]
    rows = pc.binary_join_element_wise(*(column.cast("string") for column in cells), _BETWEEN_CELLS).to_pylist()
    data = (row for number, row in enumerate(rows, located.first_row) if number not in located.set_aside)
    return [row for row in data if row.strip() and not _ONLY_ZEROS.fullmatch(row)]
