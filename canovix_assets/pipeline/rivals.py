"""Two editions of one table in a release would count its rows twice. Their rows show it where their names do not."""

from collections import defaultdict
from pathlib import PurePosixPath

import numpy as np

from canovix_assets.config.table import TableSpec
from canovix_assets.errors import Refused
from canovix_assets.pipeline.fragments import Fragment
from canovix_assets.pipeline.job import InputFile
from canovix_assets.pipeline.overlaps import Sightings
from canovix_assets.pipeline.row_texts import RowTexts
from canovix_assets.pipeline.selection import SkippedByFile
from canovix_assets.reading.grid import Skipped

#: An erratum brings only some of the rows again. An edition is about as large as the one before it.
_NEARLY_ALL = 0.9

_Pairs = list[tuple[InputFile, InputFile]]


def without_rivals(tables: list[Fragment], spec: TableSpec, skipped: SkippedByFile) -> list[Fragment]:
    """A correction that repeats most of a file replaces it. Where it is less plain than that, a person must say."""
    by_file: defaultdict[InputFile, list[Fragment]] = defaultdict(list)
    for table in tables:
        by_file[table.file].append(table)
    periods = {file.period for file in by_file}
    if len(by_file) == 1 or (len(periods) == len(by_file) and None not in periods):
        return tables
    # A key rejects repeated rows itself, but would keep the old ones in place of the corrected.
    if any(column.token for column in spec.columns) or (spec.key and not any(file.is_correction for file in by_file)):
        return tables
    repeating, revising, relisting = _overlapping(by_file)
    replaced = _replaced(repeating)
    for old, new in replaced.items():
        skipped[old.id].append(Skipped(old.name, f"It is replaced by the later edition {new.name}."))
    doubts = {
        "hold mostly the same rows": [] if spec.key else repeating,
        "list mostly the same things, with nearly the same amounts": [] if spec.key else revising,
        "list mostly the same things": [pair for pair in relisting if _are_named_as_editions(*pair, spec)],
    }
    for fault, pairs in doubts.items():
        for one, other in pairs:
            if one not in replaced and other not in replaced:
                raise _doubt(one, other, fault)
    return [table for table in tables if table.file not in replaced]


def _overlapping(by_file: dict[InputFile, list[Fragment]]) -> tuple[_Pairs, _Pairs, _Pairs]:
    """The files of one period that mostly share their rows, their labels with near amounts, and their labels."""
    files, texts = list(by_file), RowTexts(list(by_file.values()))
    if not texts.labels and not texts.amounts:
        return [], [], []

    def named(pairs: list[tuple[int, int]]) -> _Pairs:
        both = ((files[one], files[other]) for one, other in pairs)
        return [(one, other) for one, other in both if one.period == other.period or not (one.period and other.period)]

    samples = texts.samples()
    most = np.bincount(samples["file"].to_numpy(), minlength=len(files)).clip(2) // 2 + 1
    keys = ["whole", "labels"] if texts.labels and texts.amounts else ["whole"]
    whole, *by_label = Sightings.of(samples, texts.batches(_have_peers(files)), keys)
    repeating = named(whole.pairs(most))
    for labelled in (labelled for labelled in by_label if len(labelled.rows)):
        revising = labelled.pairs(most.clip(3), texts.numbers(labelled.figures))
        return repeating, named(revising), named(labelled.pairs(most))
    return repeating, [], repeating


def _have_peers(files: list[InputFile]) -> list[bool]:
    """Whether another file is of about the same size. Only then is a long one worth reading twice."""
    sizes = np.array([file.path.stat().st_size for file in files])
    lower, upper = np.searchsorted(np.sort(sizes), [sizes * _NEARLY_ALL**2, sizes / _NEARLY_ALL**2])
    return list(upper - lower > 1)


def _replaced(repeating: _Pairs) -> dict[InputFile, InputFile]:
    pairs = (sorted(pair, key=lambda file: file.is_correction) for pair in repeating)
    return {
        old: new
        for old, new in pairs
        if new.is_correction > old.is_correction and new.path.stat().st_size >= _NEARLY_ALL * old.path.stat().st_size
    }


def _are_named_as_editions(one: InputFile, other: InputFile, spec: TableSpec) -> bool:
    """One is called a correction, or has the other's name and something more, as `somaj (1)` has."""
    short, long = sorted((str(PurePosixPath(file.name).with_suffix("")) for file in (one, other)), key=len)
    is_extended = long.startswith(short) and not long[len(short) :][:1].isalnum()
    return one.is_correction or other.is_correction or (is_extended and not spec.key)


def _doubt(one: InputFile, other: InputFile, fault: str) -> Refused:
    return Refused(
        f"{one.name} and {other.name} {fault}, so one may be a later edition of the other, and loading both would "
        "count those twice. Name one with `source.resource` or --file. If they are parts of one table, tell them "
        "apart with a `token` column."
    )
