"""A block's share of the quality report."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.config.columns import ColumnType
from canovix_assets.config.reasons import Action
from canovix_assets.normalize.buffers import Flags, arrow_flags, present
from canovix_assets.normalize.distinct import Distinct, count
from canovix_assets.normalize.typed_cells import as_published
from canovix_assets.pipeline.casting import WorkingColumn
from canovix_assets.semantics.personal import redact
from canovix_assets.validate.tally import MOST_CATEGORIES, Tally
from canovix_assets.validate.verdicts import Verdicts

_MISSES_KEPT = 50
_LONGEST_MISS = 80


def tally_block(columns: Sequence[WorkingColumn], verdicts: Verdicts, counted: Flags) -> Tally:
    """Count a block's reasons, repairs, null tokens and failed casts."""
    tally = Tally(reasons=_rows_by_code(verdicts), rejections=_rows_by_code(verdicts, Action.REJECT))
    rows = int(np.count_nonzero(counted))
    for column in columns:
        if column.bound.index is not None:
            tally.counts["values_repaired"] += count(column.weights, column.is_repaired)
            tally.counts["null_tokens_converted"] += rows - column.evidence.tally["present"]
        if column.bound.is_served:
            _tally_column(tally, column)
    return tally


def _rows_by_code(verdicts: Verdicts, action: Action | None = None) -> Counter[str]:
    counts = Counter({code: int(np.count_nonzero(rows)) for code, rows in verdicts.rows_by_code(action).items()})
    return +counts  # Without the codes that no row has.


def _tally_column(tally: Tally, column: WorkingColumn) -> None:
    name, is_failed = column.bound.name, column.is_failed
    counts = tally.columns[name]
    counts["present"] = column.evidence.tally["present"]
    if is_failed.any():
        counts["cast_failed"] = count(column.weights, is_failed)
        counts["failed_marks"] = count(column.weights, is_failed & column.cells.is_mark)
        tally.misses[name] = _commonest(column.cells.text, column, is_failed & ~column.cells.is_mark)
    if column.given is not None:
        is_unresolved = present(column.given) & ~column.cells.is_present
        counts["unresolved"] = count(column.weights, is_unresolved)
        if column.shows_misses:
            tally.misses[name].update(_commonest(column.given, column, is_unresolved))


def _commonest(values: pa.Array, column: WorkingColumn, flagged: Flags) -> Counter[str]:
    """The flagged values that most rows hold, each with its number of rows."""
    flagged = flagged & (column.weights > 0)
    chosen = Distinct(values.filter(arrow_flags(flagged)).cast(pa.string())).encoded()
    rows = np.bincount(chosen.per_row(np.arange(len(chosen.values))), column.weights[flagged])
    most = np.argsort(-rows, kind="stable")[:_MISSES_KEPT]
    misses: Counter[str] = Counter()
    # A `token` misses a file's path, which nothing has masked.
    shown = redact(as_published(chosen.values.take(most)).to_pylist())
    for value, times in zip(shown, rows[most].tolist(), strict=True):
        misses[value[:_LONGEST_MISS]] += int(times)
    return misses


def tally_served(tally: Tally, columns: Sequence[WorkingColumn], served: pa.Table) -> None:
    """Count the nulls of the served rows, and note the values of each text column that has few."""
    for column in columns:
        if not column.bound.is_served:
            continue
        values = served[column.bound.name].chunk(0)
        tally.columns[column.bound.name]["nulls"] = values.null_count
        if column.plan.type is ColumnType.TEXT:
            tally.categories[column.bound.name] = _few_values(values)


def _few_values(values: pa.Array) -> set[str] | None:
    if isinstance(values, pa.DictionaryArray):
        distinct = values.dictionary
    elif len(distinct := pc.unique(values[: 4 * MOST_CATEGORIES]).drop_null()) <= MOST_CATEGORIES:
        distinct = pc.unique(values).drop_null()
    return set(distinct.to_pylist()) if len(distinct) <= MOST_CATEGORIES else None


def tally_amounts(tally: Tally, columns: Sequence[WorkingColumn], is_served: Flags, is_duplicate: Flags) -> None:
    """Add up the sizes of the amounts that are served, and of those that a repeated key withholds."""
    withheld, duplicates = np.flatnonzero(~is_served), np.flatnonzero(is_duplicate)
    for column in columns:
        if not (column.plan.type.is_numeric and column.bound.is_served):
            continue
        sizes = column.floats()
        np.abs(sizes, out=sizes)
        tally.duplicate_amounts[column.bound.name] = float(sizes[duplicates].sum())
        sizes[withheld] = 0
        tally.served_amounts[column.bound.name] = float(sizes.sum())
