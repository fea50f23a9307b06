"""A table that is published in two formats must load once."""

from collections import defaultdict
from dataclasses import replace
from itertools import combinations
from pathlib import Path, PurePosixPath

from canovix_assets.errors import Refused
from canovix_assets.pipeline.casting import Recipe
from canovix_assets.pipeline.choosing import Chosen, SkippedByFile
from canovix_assets.pipeline.settling import Settlement
from canovix_assets.reading.grid import Skipped
from canovix_assets.validate import sets


def without_twins(tables: list[Chosen], recipe: Recipe, scratch: Path, skipped: SkippedByFile) -> list[Chosen]:
    if len({_format(table) for table in tables}) == 1:
        return tables
    # With its key, the second copy of a row would be rejected before it could be compared.
    spec = recipe.spec.model_copy(update={"key": (), "sequence": None})
    surroundings = replace(recipe.surroundings, is_durable=False, on_progress=lambda size: None)
    trial = Settlement(replace(recipe, spec=spec, surroundings=surroundings), scratch, tables, may_bundle=False)
    trial.run()

    documents: dict[str, list[Chosen]] = defaultdict(list)
    rows: dict[str, int] = defaultdict(int)
    for table, staged in trial.blocks:
        documents[table.name].append(table)
        rows[table.name] += staged.tally.counts["rows_served"]
    twins: set[str] = set()
    for one, other in combinations(documents, 2):
        first, second = documents[one], documents[other]
        if not twins & {one, other} and _are_twins(trial, first, second, rows[one], rows[other]):
            twins.add(other)
            skipped[second[0].file.id].append(Skipped(other, f"It holds the same rows as {one}, in another format."))
    return [table for table in tables if table.name not in twins]


def _format(table: Chosen) -> tuple[object, ...]:
    return (*table.table.format.values(), table.table.member is None)


def _are_twins(trial: Settlement, first: list[Chosen], second: list[Chosen], rows: int, other_rows: int) -> bool:
    one, other = first[0], second[0]
    are_namesakes = PurePosixPath(one.name).with_suffix("") == PurePosixPath(other.name).with_suffix("")
    if _format(one) == _format(other) or (rows != other_rows and not are_namesakes):
        return False

    def differing(columns: list[str]) -> int:
        parts = trial.files("silver", first), trial.files("silver", second)
        return sets.rows_not_in(*parts, columns, trial.folder) if columns else 0

    served = [column.name for column in one.bound if column.is_served]
    if differing(served) * 2 > other_rows:
        return False
    # Saving in another format can garble some text, but the amounts of a true twin are all the same.
    if rows == other_rows and not differing([name for name in served if trial.plans[one.name][name].type.is_numeric]):
        return True
    raise Refused(
        f"{one.name} and {other.name} hold mostly the same rows, but not all ({rows:,} and {other_rows:,}). "
        "Loading both would count those twice. Name one of them in `source`."
    )
