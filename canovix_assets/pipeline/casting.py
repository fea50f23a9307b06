"""A block's columns, from raw cells to typed values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from canovix_assets.config.columns import Column, ColumnType
from canovix_assets.config.table import TableSpec
from canovix_assets.lazy import lazy
from canovix_assets.normalize.buffers import Flags, Integers, only, present, raw_numbers
from canovix_assets.normalize.cells import Cells
from canovix_assets.normalize.dates import Calendar
from canovix_assets.normalize.distinct import Distinct, count
from canovix_assets.normalize.evidence import Evidence
from canovix_assets.normalize.number_forms import NumberForm
from canovix_assets.normalize.numbers import PlainIntegers
from canovix_assets.normalize.plan import Plan
from canovix_assets.normalize.text import repair_text, without_null_tokens
from canovix_assets.normalize.typed_cells import NUMBER
from canovix_assets.pipeline.binding import Bound
from canovix_assets.pipeline.blocks import Block
from canovix_assets.pipeline.job import Surroundings
from canovix_assets.semantics.lookups import label_codes
from canovix_assets.semantics.personal import find_personal, mask

Transform = Callable[[pa.Array, pa.Array | None], pa.Array]
#: A mark that is one of these stands for them all, since nobody can tell them apart in print.
_DASHES = ["-", "–", "—", "−"]


@dataclass(frozen=True)
class Recipe:
    """A config, with all that it needs from outside already read."""

    spec: TableSpec
    surroundings: Surroundings
    transforms: Mapping[str, Transform]
    #: For each column, the codes that are values even where they look like null tokens.
    codes: Mapping[str, Sequence[str]]
    #: The patches' `when` conditions that this release has been found to meet.
    conditions_met: Sequence[str] = ()


def prepare(spec: TableSpec, surroundings: Surroundings) -> Recipe:
    transforms: dict[str, Transform] = {}
    codes = {column.name: list(column.allowed or ()) for column in spec.columns}
    for column in spec.columns:
        if not column.is_derived or (column.convert and not column.convert.from_):
            continue
        from canovix_assets.semantics.transforms import build_transform

        transforms[column.name] = build_transform(column, surroundings.config_folder, surroundings.lookup)
        if column.from_ and column.labels:
            codes[column.from_] += label_codes(column, surroundings.config_folder)
    return Recipe(spec, surroundings, transforms, codes)


class WorkingColumn:
    """One column of one block. Its arrays are per distinct value, and `spread` maps them to rows."""

    values: pa.Array
    #: The same values with their rows, and with any plain integers that were set apart.
    typed: Distinct
    plan: Plan
    evidence: Evidence
    evidence_by_piece: list[Evidence]
    #: How many of the rows that count hold each value.
    weights: Integers | Flags

    def __init__(self, bound: Bound, text: Distinct, calendar: Calendar) -> None:
        self.bound = bound
        self.spread = text
        self.cells = Cells(text.values, calendar)
        self._calendar = calendar
        self.is_repaired = np.zeros(len(text.values), bool)
        #: For a derived column, what its transform was given.
        self.given: pa.Array | None = None
        self.shows_misses = True
        self.plain_integers: PlainIntegers | None = None

    @lazy
    def is_failed(self) -> Flags:
        return self.cells.is_present & ~present(self.values)

    def floats(self, missing: float = 0) -> NDArray[np.float64]:
        """A numeric column's near value in each row. Made anew, which is cheaper than keeping."""
        values = self.typed.values
        if pa.types.is_integer(values.type):
            floats = raw_numbers(values).astype(np.float64)
        else:
            floats = raw_numbers(values.cast(pa.float64()), np.float64).astype(np.float64)
        floats[np.flatnonzero(~present(values))] = missing
        return self.typed.per_row(floats)

    def examine(self, counted: Flags, totals: Flags, pieces: Sequence[slice], *, may_pool: bool = False) -> None:
        """Take the evidence of the whole block, and of each of its pieces.

        With `may_pool`, pieces that would all be read alike share the block's evidence, which is much quicker.
        """
        self.weights = self.spread.weights(counted)
        self.evidence = self._evidence(self.weights, totals, slice(None))
        if len(pieces) == 1 or (may_pool and self._is_read_alike(counted, pieces)):
            self.evidence_by_piece = [self.evidence] * len(pieces)
        else:
            self.evidence_by_piece = [
                self._evidence(self.spread.weights_in(counted, inside), totals, inside) for inside in pieces
            ]

    def _is_read_alike(self, counted: Flags, pieces: Sequence[slice]) -> bool:
        """Whether the type is declared, and no value's meaning depends on the other values of its own file."""
        forms, tally = self.evidence.all_numbers, self.evidence.tally
        if self.bound.is_inferred or tally["cnp"] or tally["month_first"]:
            return False
        if len({form.proves for form in forms} - {None}) > 1 or any(map(_needs_its_file, forms)):
            return False
        if not tally["two_way"]:
            return True
        proving = self.spread.per_row(self.cells.proves_day_first) & counted
        return all(proving[inside].any() for inside in pieces)

    def _evidence(self, weights: Integers | Flags, totals: Flags, inside: slice) -> Evidence:
        evidence = self.cells.evidence(self.bound.declared, weights)
        if (self.bound.is_inferred or self.bound.column.type.is_numeric) and totals[inside].any():
            evidence = replace(evidence, stated=self.cells.numbers.forms(self.spread.weights_in(totals, inside)))
        if found := self._personal:
            evidence.tally.update({kind: count(weights, flagged) for kind, flagged in found.items()})
        return evidence

    @lazy
    def _personal(self) -> dict[str, Flags]:
        column = self.bound.column
        # Of the transforms, only this one passes on text that it does not know, and its source may be a dropped column.
        may_be_personal = column.personal == "mask" and (column.from_ is None or column.canonical == "register_number")
        return find_personal(self.cells.text) if may_be_personal else {}

    def cast(self, plan: Plan, secret: bytes) -> None:
        if plan.is_masked:
            self.cells = Cells(mask(self.cells.text, secret), self._calendar)
        self.plan, self.values = plan, self.cells.cast(plan)
        self.typed = (
            Distinct(self.plain_integers.rejoined(self.values))
            if self.plain_integers
            else self.spread.holding(self.values)
        )


def _needs_its_file(form: NumberForm) -> bool:
    return bool(form.lone_mark or form.unit or form.is_bracketed or form.has_footnote or form.is_cut_short)


def read_column(bound: Bound, block: Block, recipe: Recipe, calendar: Calendar) -> WorkingColumn:
    if bound.index is None:
        blank = Distinct.constant("", len(block.rows))
        return WorkingColumn(bound, blank.holding(without_null_tokens(blank.values)), calendar)
    raw, plain_integers = block.columns[bound.index], None
    if bound.declared is ColumnType.INTEGER and raw.codes is None and not bound.column.pattern:
        plain_integers = PlainIntegers(raw.values)
        raw = plain_integers.cells
    text, is_repaired = repair_text(raw.values) if plain_integers else block.repaired(bound.index)
    text = with_marks_read(text, bound.column)
    column = WorkingColumn(bound, raw.holding(without_null_tokens(text, recipe.codes.get(bound.name, ()))), calendar)
    column.is_repaired, column.plain_integers = is_repaired, plain_integers
    return column


def with_marks_read(text: pa.Array, column: Column) -> pa.Array:
    """The cleaned cells with each of the column's `marks` replaced by what it stands for."""
    for mark, meaning in (column.marks or {}).items():
        is_mark = pc.is_in(text, pa.array(_DASHES if mark in _DASHES else [mark]))
        # As a typed number, it reads the same under any convention, and is no evidence for one.
        typed = NUMBER + meaning if meaning and column.type.is_numeric else meaning
        text = pc.if_else(is_mark, typed or "", text)
    return text


def derive_column(
    bound: Bound, source: Distinct, within: Distinct | None, recipe: Recipe, calendar: Calendar
) -> WorkingColumn:
    if within is not None:
        source, within = _distinct_pairs(source.encoded(), within.encoded())
    if bound.column.convert:
        from canovix_assets.semantics.units import converter

        # Each file may print another unit to convert from.
        text = converter(bound.name, bound.column.convert)(source.values)
    else:
        text = recipe.transforms[bound.name](source.values, within.values if within else None)
    column = WorkingColumn(bound, source.holding(only(text, present(source.values))), calendar)
    column.given = source.values
    return column


def _distinct_pairs(one: Distinct, other: Distinct) -> tuple[Distinct, Distinct]:
    choices = max(len(other.values), 1)
    pairs = one.per_row(np.arange(len(one.values)) * choices) + other.per_row(np.arange(len(other.values)))
    distinct, codes = np.unique(pairs, return_inverse=True)
    return Distinct(one.values.take(distinct // choices), codes), Distinct(other.values.take(distinct % choices), codes)
