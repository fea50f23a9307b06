"""A table that is published in two formats must load once."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

import pyarrow.compute as pc

from canovix_assets.errors import Refused
from canovix_assets.pipeline.casting import Recipe
from canovix_assets.pipeline.fragments import Fragment
from canovix_assets.pipeline.parts import read_parts
from canovix_assets.pipeline.passes import Load
from canovix_assets.pipeline.selection import SkippedByFile
from canovix_assets.reading.grid import Skipped
from canovix_assets.validate import queries

_SKETCH_ROWS, _NEIGHBOURS = 100, 9


def without_twins(tables: list[Fragment], recipe: Recipe, scratch: Path, skipped: SkippedByFile) -> list[Fragment]:
    if len({_format(table) for table in tables}) == 1:
        return tables
    # With its key, the second copy of a row would be rejected before it could be compared.
    spec = recipe.spec.model_copy(update={"key": (), "sequence": None})
    surroundings = replace(recipe.surroundings, is_durable=False, on_progress=lambda size: None)
    trial = Load(replace(recipe, spec=spec, surroundings=surroundings), scratch, tables)
    trial.may_bundle = False
    trial.run()

    documents: dict[str, list[Fragment]] = defaultdict(list)
    rows: dict[str, int] = defaultdict(int)
    sketches: dict[str, set[str]] = defaultdict(set)
    for table, result in trial.blocks:
        sketches[table.name] |= _sketch(result.files["silver"], _served(table))
        documents[table.name].append(table)
        rows[table.name] += result.tally.counts["rows_served"]
    twins: set[str] = set()
    for one, other in _likely_pairs(sketches, rows):
        first, second = documents[one], documents[other]
        if not twins & {one, other} and _are_twins(trial, first, second, rows[one], rows[other]):
            twins.add(other)
            skipped[second[0].file.id].append(Skipped(other, f"It holds the same rows as {one}, in another format."))
    return [table for table in tables if table.name not in twins]


def _sketch(part: Path, columns: list[str]) -> set[str]:
    """The rows that sort first. Tables that share most of their rows share some of these, in whatever order."""
    cells = (column.cast("string") for column in read_parts([part], columns).columns)
    rows = pc.unique(pc.binary_join_element_wise(*cells, "\x1f", null_handling="replace"))
    return set(rows.take(pc.bottom_k_unstable(rows, _SKETCH_ROWS)).to_pylist()) if len(rows) else set()


def _likely_pairs(sketches: dict[str, set[str]], rows: dict[str, int]) -> Iterator[tuple[str, str]]:
    """Each with its namesakes, and with the last few of its length that share its sketch: never with all the others."""
    namesakes: dict[PurePosixPath, list[str]] = defaultdict(list)
    holders: dict[tuple[int, str], list[str]] = defaultdict(list)
    for name, sketch in sketches.items():
        lists = [holders[rows[name], row] for row in sketch]
        shared = Counter(other for names in lists for other in names[-_NEIGHBOURS:])
        likely = {other for other, count in shared.items() if count * 10 >= len(sketch)}
        yield from ((other, name) for other in sorted(likely.union(namesakes[_stem(name)])))
        for names in (*lists, namesakes[_stem(name)]):
            names.append(name)


def _silver(trial: Load, fragments: list[Fragment]) -> list[Path]:
    return [result.files["silver"] for fragment, result in trial.blocks if fragment in fragments]


def _stem(name: str) -> PurePosixPath:
    return PurePosixPath(name).with_suffix("")


def _served(table: Fragment) -> list[str]:
    return [column.name for column in table.bound if column.is_served]


def _format(table: Fragment) -> tuple[object, ...]:
    return (*table.table.format.values(), table.table.member is None)


def _are_twins(trial: Load, first: list[Fragment], second: list[Fragment], rows: int, other_rows: int) -> bool:
    one, other = first[0], second[0]
    if _format(one) == _format(other):
        return False

    def differing(columns: list[str]) -> int:
        parts = _silver(trial, first), _silver(trial, second)
        return queries.rows_not_in(*parts, columns, trial.folder) if columns else 0

    served = _served(one)
    if differing(served) * 2 > other_rows:
        return False
    # Saving in another format can garble some text, but the amounts of a true twin are all the same.
    if rows == other_rows and not differing([name for name in served if trial.plans[one.name][name].type.is_numeric]):
        return True
    raise Refused(
        f"{one.name} and {other.name} hold mostly the same rows, but not all ({rows:,} and {other_rows:,}). "
        "Loading both would count those twice. Name one of them in `source`."
    )
