"""Applying a config's `patches` to a block, and reporting what they did.

Patches change typed values, after the file's own cells have settled each column's type and its totals. A derived
column follows its patched source, and the key and the row rules see the patched values.
"""

import base64
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.config.columns import ColumnType
from canovix_assets.config.patches import ANY_VALUE, Patch, hand_written_value
from canovix_assets.normalize.buffers import Flags, Integers, arrow_flags, flags
from canovix_assets.normalize.distinct import Distinct
from canovix_assets.pipeline.casting import Recipe, WorkingColumn
from canovix_assets.pipeline.job import ServedColumn
from canovix_assets.problems import ProblemKind
from canovix_assets.report import PatchReport
from canovix_assets.report_problems import warning_problems, with_warnings
from canovix_assets.semantics.personal import mask_text, redact
from canovix_assets.validate.rules import broken_rules

STALE_PATCH = ProblemKind(
    "stale_patch",
    "Patch {patch} was not applied to {cells_left:cell|cells} of {column}: the file no longer has the value in `was`.",
)
UNMATCHED_PATCH = ProblemKind("unmatched_patch", "Patch {patch}, of {column}, was not applied: no row matches it.")
UNFIT_PATCH = ProblemKind(
    "unfit_patch",
    "Patch {patch}, of {column}, was not applied: it names a column that is not served, or has a value that its "
    "column cannot hold.",
)


@dataclass
class PatchResult:
    """What the patches did to one piece of a table. A patch is known by its number in the config, from 1."""

    #: For each patch, the `_row` numbers of the served rows that it changed, packed.
    rows: dict[int, str] = field(default_factory=dict)
    changed: Counter[int] = field(default_factory=Counter)
    #: The rows that each patch picks, and those of them whose value is not its `was`.
    picked: Counter[int] = field(default_factory=Counter)
    stale: Counter[int] = field(default_factory=Counter)
    unfit: set[int] = field(default_factory=set)


def release_patches(recipe: Recipe) -> dict[int, Patch]:
    """The patches of the release that is being loaded, by number. One with a `when` waits until that is met."""
    return {
        number: patch
        for number, patch in enumerate(recipe.spec.patches, start=1)
        if patch.is_for(recipe.surroundings.release) and patch.when in (None, *recipe.conditions_met)
    }


def patch_conditions(recipe: Recipe) -> list[str]:
    """The `when` of each patch that may be for this release."""
    return [patch.when for patch in recipe.spec.patches if patch.when and patch.is_for(recipe.surroundings.release)]


class BlockPatches:
    """The cells of one block that its patches change. They are picked by their published values, before any change."""

    def __init__(self, recipe: Recipe, columns: Sequence[WorkingColumn], is_data: Flags) -> None:
        self._patches = release_patches(recipe)
        self._secret = recipe.surroundings.secret
        self._columns = {column.bound.name: column for column in columns if column.bound.is_served}
        self._values: dict[int, pa.Scalar] = {}
        self._picked: dict[int, Flags] = {}
        self._changed: dict[int, Flags] = {}
        self._stale: dict[int, Flags] = {}
        for number, patch in self._patches.items():
            try:
                self._pick(number, patch, is_data)
            # An inferred column may have another type in the end, and the block is then loaded again.
            except (KeyError, ValueError):
                self._values.pop(number, None)

    def _pick(self, number: int, patch: Patch, is_data: Flags) -> None:
        self._values[number] = self._new_value(patch)
        picked = is_data
        for name, text in patch.where.items():
            picked = picked & self._rows_holding(name, text)
        changed = picked if patch.was == ANY_VALUE else picked & self._rows_holding(patch.column, patch.was)
        # Of two patches of one cell, the later is the one that is served.
        for earlier in self._numbers_for(patch.column):
            self._changed[earlier] = self._changed[earlier] & ~changed
        self._picked[number], self._changed[number] = picked, changed
        self._stale[number] = picked & ~changed

    def _numbers_for(self, name: str) -> list[int]:
        return [number for number in self._changed if self._patches[number].column == name]

    def _typed(self, name: str, text: str | None, *, is_masked: bool) -> object:
        column = self._columns[name]
        if text and is_masked and column.plan.type is ColumnType.TEXT:
            text = mask_text(text, self._secret)
        return hand_written_value(text, name, column.plan.type)

    def _new_value(self, patch: Patch) -> pa.Scalar:
        """The value to serve. Raises ValueError if it breaks its column's own rules."""
        column = self._columns[patch.column]
        rules = column.bound.column
        value = self._typed(patch.column, patch.set, is_masked=rules.personal != "keep")
        typed = pa.array([value], self._patched_type(column))
        broken = broken_rules(rules, None, typed)
        if any(is_broken.any() for _, is_broken in broken) or (rules.required and value is None):
            raise ValueError(patch.set)
        return typed[0]

    def _rows_holding(self, name: str, text: str | None) -> Flags:
        column = self._columns[name]
        values = column.typed.values
        value = self._typed(name, text, is_masked=column.plan.is_masked)
        if value is None:
            return column.typed.per_row(flags(values.is_null()))
        if isinstance(value, Decimal):
            # Arrow compares decimals at their common scale, and only its widest type has room for any pair.
            values = values.cast(pa.decimal256(38, values.type.scale))
        return column.typed.per_row(flags(pc.equal(values, pa.scalar(value))))

    def _patched_type(self, column: WorkingColumn) -> pa.DataType:
        """The column's type, with room for the digits of its patches. It is the same in every block."""
        if column.plan.type is not ColumnType.DECIMAL:
            return column.typed.values.type
        return pa.decimal128(38, _scale(column.bound.name, column.plan.scale, self._patches.values()))

    def rows_in(self, name: str | None) -> Flags | None:
        """The rows in which a patch changes this column, or None if no patch does."""
        changed = [self._changed[number] for number in self._numbers_for(name or "")]
        return np.any(changed, axis=0) if any(rows.any() for rows in changed) else None

    def apply(self, column: WorkingColumn) -> None:
        """Put the patches' values into the column."""
        name = column.bound.name
        if not any(patch.column == name for patch in self._patches.values()):
            return
        values = column.typed.plain().cast(self._patched_type(column))
        for number in self._numbers_for(name):
            values = pc.if_else(arrow_flags(self._changed[number]), self._values[number], values)
        column.typed = Distinct(values)

    def result(self, rows: Integers, is_served: Flags, inside: slice) -> PatchResult:
        """What was done to the rows `inside` the block, which are those of one piece."""
        result = PatchResult(unfit=self._patches.keys() - self._changed.keys())
        for number, changed in self._changed.items():
            result.picked[number] = int(self._picked[number][inside].sum())
            result.stale[number] = int(self._stale[number][inside].sum())
            served = rows[inside][(changed & is_served)[inside]]
            if len(served):
                result.changed[number], result.rows[number] = len(served), _packed(served)
        return result


def _scale(name: str, published: int, patches: Iterable[Patch]) -> int:
    """The digits after the point that a decimal column needs, to hold its published and its patched values."""
    decimals = [(patch.set or "").partition(".")[2] for patch in patches if patch.column == name]
    return max([published, *(min(len(digits), 12) for digits in decimals)])


def patched_column(column: ServedColumn, recipe: Recipe) -> ServedColumn:
    """The column with the scale that its parts have once they are patched."""
    if column.scale is None:
        return column
    return replace(column, scale=_scale(column.name, column.scale, release_patches(recipe).values()))


def with_patches(report: Mapping[str, Any], recipe: Recipe, results: Sequence[PatchResult]) -> dict[str, Any]:
    """The report with an entry for each patch of the release, and a warning for each that was not applied."""
    entries: list[PatchReport] = []
    warnings = []
    for number, patch in release_patches(recipe).items():
        cells = sum(result.changed[number] for result in results)
        entries.append({"patch": number, "column": patch.column, "cells": cells, "reason": redact([patch.reason])[0]})
        stale = sum(result.stale[number] for result in results)
        if any(number in result.unfit for result in results):
            warnings.append(UNFIT_PATCH(patch=number, column=patch.column))
        elif stale:
            warnings.append(STALE_PATCH(patch=number, column=patch.column, cells_left=stale))
        elif not any(result.picked[number] for result in results):
            warnings.append(UNMATCHED_PATCH(patch=number, column=patch.column))
    if not entries:
        return dict(report)
    return with_warnings(report, [*warning_problems(report), *warnings]) | {"patches": entries}


def patches_of_row(reading: Mapping[str, Any], sheet: str | None, row: int) -> list[int]:
    """The numbers of the patches that changed a row. `reading` is its file's entry in `Loaded.readings`."""
    return [number for number, rows in patched_rows(reading, sheet) if row in rows]


def patched_rows(reading: Mapping[str, Any], sheet: str | None) -> list[tuple[int, Integers]]:
    """A patch's number and the `_row` numbers that it changed, for each patch and block of a sheet."""
    return [(number, _unpacked(packed)) for number, packed in reading.get(sheet or "", {}).get("patches", ())]


def _packed(rows: Integers) -> str:
    """Row numbers as short text. A patch of a whole column has millions, whose differences compress well."""
    return base64.b64encode(zlib.compress(np.diff(rows, prepend=0).astype("<i4").tobytes())).decode()


def _unpacked(packed: str) -> Integers:
    return np.frombuffer(zlib.decompress(base64.b64decode(packed)), "<i4").cumsum()
