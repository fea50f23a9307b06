"""Loading one block: from its raw rows to Parquet parts, evidence and counts."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from threading import Lock

import numpy as np
import pyarrow as pa

from canovix_assets.config.reasons import Action
from canovix_assets.normalize.buffers import Flags, Integers
from canovix_assets.normalize.evidence import Evidence
from canovix_assets.pipeline.binding import Bound
from canovix_assets.pipeline.blocks import Block
from canovix_assets.pipeline.bundles import Bundle
from canovix_assets.pipeline.casting import Recipe, WorkingColumn, derive_column, read_column
from canovix_assets.pipeline.counting import tally_amounts, tally_block, tally_served
from canovix_assets.pipeline.long_totals import Collapsed, collapse
from canovix_assets.pipeline.parts import new_path, write_part
from canovix_assets.pipeline.patches import BlockPatches, PatchResult
from canovix_assets.pipeline.planner import Plans
from canovix_assets.pipeline.quarantine import quarantine_rows
from canovix_assets.pipeline.unpivoting import LongBlock
from canovix_assets.problems import Problem
from canovix_assets.reading.text import Span
from canovix_assets.validate.expectations import RowResults, check_rows
from canovix_assets.validate.keys import Fingerprints, fingerprints
from canovix_assets.validate.rules import broken_rules
from canovix_assets.validate.tally import Tally
from canovix_assets.validate.verdicts import Verdicts

#: Short columns make for many quick calls, between which two threads would mostly wake each other. So one thread
#: applies the rules to such a block while the others parse and write.
_ONE_AT_A_TIME, _SHORT_ROWS = Lock(), 40_000
#: Says which of these keys came earlier in the release.
FindRepeats = Callable[[Fingerprints], Flags]


@dataclass(frozen=True)
class RowDecisions:
    """What only the whole load could tell about some of a block's rows."""

    #: The rows that are totals, each with why it is.
    totals: Mapping[int, Problem] = field(default_factory=dict)
    gaps: tuple[int, ...] = ()
    #: Changes every key's fingerprint, after two different keys were found to share one.
    salt: int = 0


@dataclass
class BlockResult:
    """All that is kept of a piece. It holds no cells, so memory does not grow with the file.

    The pieces of a bundle share their files, and the first has all their counts but those of rows.
    """

    span: Span
    decisions: RowDecisions
    plans: Plans = field(default_factory=dict)
    evidence: dict[str, Evidence] = field(default_factory=dict)
    tally: Tally = field(default_factory=Tally)
    #: By kind: silver, quarantine, duplicates (typed rows with a repeated key) and keys (their fingerprints).
    files: dict[str, Path] = field(default_factory=dict)
    #: Its own rows in the silver part.
    in_part: slice = field(default_factory=lambda: slice(None))
    #: The numbers in each total row.
    stated: dict[int, dict[str, Decimal]] = field(default_factory=dict)
    collapsed: Collapsed | None = None
    #: Under `unpivot`, `tally` counts values. These are the counts by source row, and the sum of the totals column.
    source_counts: Counter[str] | None = None
    column_total: Decimal | None = None
    patches: PatchResult = field(default_factory=PatchResult)
    rules: RowResults = field(default_factory=RowResults)


@dataclass(frozen=True)
class BlockLoader:
    """Reads, casts, checks and writes one block. `counted` flags its records, whose cells are counted and judged."""

    recipe: Recipe
    folder: Path
    bundle: Bundle
    #: Filled in, one for each piece.
    results: Sequence[BlockResult]
    plan: Callable[[Sequence[Bound], Mapping[str, Evidence]], Plans]
    find_repeats: FindRepeats

    def load(self) -> None:
        """Write the block's parts, and fill in its results."""
        block, fragment, first = self.bundle.block, self.bundle.fragment, self.results[0]
        sources = [bound for bound in fragment.bound if not bound.column.is_derived]
        with _ONE_AT_A_TIME if len(block.rows) < _SHORT_ROWS else nullcontext():
            read = [read_column(bound, block, self.recipe, fragment.calendar) for bound in sources]
            verdicts, counted, totals = self._sort_rows(read)
            is_control = block.drop_extra_entries(verdicts) if isinstance(block, LongBlock) else np.zeros_like(counted)
            counted = counted & ~is_control
            columns = self._cast_all(read, counted, totals | is_control)
            # Totals are found by the published numbers, so this comes before the patches.
            if not block.located.is_searched:
                first.collapsed = _collapse(block, columns, counted | totals)
            patches = BlockPatches(self.recipe, columns, counted)
            columns = self._patch_and_judge(columns, patches, verdicts, counted, totals)
        self._check_rules(columns, verdicts)
        is_duplicate = self._find_duplicates(columns, verdicts)
        verdicts.add("sequence_gap", self.bundle.among([result.decisions.gaps for result in self.results]))

        first.tally = tally_block(columns, verdicts, counted)
        self._write_rows(columns, verdicts.is_served, is_duplicate)
        self._write_quarantine(columns, verdicts, counted)
        self._note_each(columns, verdicts, totals)
        if isinstance(block, LongBlock):
            first.source_counts = block.source_outcomes(verdicts)
            first.column_total = block.column_total(columns, is_control)
        for result, inside in zip(self.results, self.bundle.extents, strict=True):
            result.patches = patches.result(block.rows, verdicts.is_served, inside)

    def _sort_rows(self, read: Sequence[WorkingColumn]) -> tuple[Verdicts, Flags, Flags]:
        """The first verdicts, the rows whose cells count, and the total rows."""
        block = self.bundle.block
        own = len(block.located.positions)
        in_table = [column for column in read if column.bound.index is not None and column.bound.index < own]
        is_padding = block.padding(column.spread.per_row(column.cells.is_present) for column in in_table)
        for column in in_table:
            # A listed code such as `N/A` is a value, although it looks like a null token.
            if self.recipe.codes.get(column.bound.name):
                is_padding &= ~column.spread.per_row(column.cells.is_present)
        verdicts = Verdicts(self.recipe.spec, is_padding)
        for code, rows in block.not_data(is_padding):
            verdicts.add(code, rows)
        verdicts.add("total_row", self.bundle.among([list(result.decisions.totals) for result in self.results]))
        verdicts.add("malformed_row", block.malformed() & verdicts.is_served)
        totals = verdicts.rows_by_code().get("total_row", np.zeros(len(block.rows), bool))
        return verdicts, verdicts.is_served, totals & ~verdicts.is_served

    def _cast_all(self, read: list[WorkingColumn], counted: Flags, totals: Flags) -> list[WorkingColumn]:
        self._cast(read, counted, totals)
        done = {column.bound.name: column for column in read}
        for bound in self.bundle.fragment.bound:
            if bound.column.is_derived:
                done[bound.name] = self._derive(bound, done, counted, totals)
        return [done[bound.name] for bound in self.bundle.fragment.bound]

    def _derive(self, bound: Bound, done: Mapping[str, WorkingColumn], counted: Flags, totals: Flags) -> WorkingColumn:
        source, within = bound.column.from_, bound.column.within
        given = done[source].typed if source else self.bundle.paths()
        column = derive_column(
            bound, given, done[within].typed if within else None, self.recipe, self.bundle.fragment.calendar
        )
        self._cast([column], counted, totals)
        if source and not done[source].bound.is_served:
            # Its misses would show the values of a column that is withheld.
            column.shows_misses = False
        return column

    def _patch_and_judge(
        self, columns: Sequence[WorkingColumn], patches: BlockPatches, verdicts: Verdicts, counted: Flags, totals: Flags
    ) -> list[WorkingColumn]:
        """Apply each column's rules to its published cells, and its patches to the others."""
        done: dict[str, WorkingColumn] = {}
        changed: set[str | None] = set()
        for column in columns:
            name, rules = column.bound.name, column.bound.column
            if rules.from_ in changed or rules.within in changed:
                changed.add(name)
                column = self._derive(column.bound, done, counted, totals)
            published = counted
            if (patched := patches.rows_in(name)) is not None:
                changed.add(name)
                published = counted & ~patched
                column.weights = column.spread.weights(published)
            _judge(column, verdicts, published)
            patches.apply(column)
            done[name] = column
        return list(done.values())

    def _check_rules(self, columns: Sequence[WorkingColumn], verdicts: Verdicts) -> None:
        """Apply `expect.rows` to the rows that nothing else withholds."""
        if rules := self.recipe.spec.expect.rows:
            rows = verdicts.is_served
            values = {column.bound.name: column.typed.select(rows) for column in columns if column.bound.is_served}
            is_unexpected = np.zeros(len(rows), bool)
            is_unexpected[rows], self.results[0].rules = check_rows(rules, pa.table(values))
            verdicts.add("unexpected", is_unexpected)

    def _cast(self, columns: Sequence[WorkingColumn], counted: Flags, totals: Flags) -> None:
        # A sheet, or one of several tables, shares its evidence with the rest of its file, which may be elsewhere.
        are_whole_files = self.bundle.fragment.sheet is None and self.recipe.spec.format.table is None
        for column in columns:
            column.examine(counted, totals, self.bundle.extents, may_pool=are_whole_files)
        plans = self.plan(
            [column.bound for column in columns], {column.bound.name: column.evidence for column in columns}
        )
        for column in columns:
            column.cast(plans[column.bound.name], self.recipe.surroundings.secret)

    def _find_duplicates(self, columns: Sequence[WorkingColumn], verdicts: Verdicts) -> Flags:
        is_duplicate, first = np.zeros(len(verdicts.is_served), bool), self.results[0]
        if key := self.recipe.spec.key:
            parts = [column.typed for column in columns if column.bound.name in key]
            keys = fingerprints(parts, first.decisions.salt)[verdicts.is_served]
            is_duplicate[verdicts.is_served] = is_repeat = self.find_repeats(keys)
            first.files["keys"] = new_path(self.folder, "keys", "npy")
            with first.files["keys"].open("wb") as file:
                np.save(file, keys)
                np.save(file, is_repeat)
            verdicts.add("duplicate_key", is_duplicate, ", ".join(key))
        return is_duplicate

    def _write_rows(self, columns: Sequence[WorkingColumn], is_served: Flags, is_duplicate: Flags) -> None:
        def typed_rows(rows: Flags) -> pa.Table:
            values = {column.bound.name: column.typed.select(rows) for column in columns if column.bound.is_served}
            return pa.table(values | self.bundle.lineage(np.flatnonzero(rows)))

        served, tally = typed_rows(is_served), self.results[0].tally
        tally_served(tally, columns, served)
        self._write("silver", served)
        if key := self.recipe.spec.key:
            tally_amounts(tally, [c for c in columns if c.bound.name not in key], is_served, is_duplicate)
        if is_duplicate.any():
            self._write("duplicates", typed_rows(is_duplicate))

    def _write_quarantine(self, columns: Sequence[WorkingColumn], verdicts: Verdicts, counted: Flags) -> None:
        rows = np.flatnonzero(verdicts.is_quarantined)
        if len(rows):
            bundle = self.bundle
            lineage = bundle.lineage(rows)
            lineage.pop("_column", None)
            payloads = quarantine_rows(bundle.fragment, bundle.block, columns, verdicts, counted, self.recipe)
            self._write("quarantine", pa.table(lineage | payloads | {"why": self._why(rows)}))

    def _why(self, rows: Integers) -> pa.Array:
        """For each of these rows that is a total or a part, the sentence that says which rows it stands for."""
        sentences: list[str | None] = [None]
        codes = np.zeros(len(rows), np.intp)
        for block, result, inside in zip(self.bundle.blocks, self.results, self.bundle.extents, strict=True):
            if reasons := {**block.located.reasons, **result.decisions.totals}:
                is_own = (rows >= inside.start) & (rows < inside.stop)
                for place in np.flatnonzero(is_own & np.isin(self.bundle.block.rows[rows], list(reasons))):
                    codes[place] = len(sentences)
                    sentences.append(str(reasons[int(self.bundle.block.rows[rows[place]])]))
        return pa.array(sentences, pa.string()).take(codes)

    def _write(self, kind: str, rows: pa.Table) -> None:
        self.results[0].files[kind] = write_part(rows, new_path(self.folder, kind))

    def _note_each(self, columns: Sequence[WorkingColumn], verdicts: Verdicts, totals: Flags) -> None:
        """Give each piece its own evidence, counts and stated totals."""
        plans, served = {column.bound.name: column.plan for column in columns}, 0
        # Pieces with the very same evidence are planned once.
        is_pooled = all(column.evidence_by_piece[0] is column.evidence for column in columns)
        pooled = {column.bound.name: column.evidence for column in columns} if is_pooled else None
        for number, (result, inside) in enumerate(zip(self.results, self.bundle.extents, strict=True)):
            result.plans, result.files = plans, self.results[0].files
            result.evidence = pooled or {column.bound.name: column.evidence_by_piece[number] for column in columns}
            result.tally.counts.update(verdicts.outcomes(inside))
            result.in_part = slice(served, served + result.tally.counts["rows_served"])
            served = result.in_part.stop
            if isinstance(block := self.bundle.blocks[number], LongBlock):
                result.stated = block.stated(columns, totals)
            else:
                result.stated = _stated(block, columns, totals, inside)


def _judge(column: WorkingColumn, verdicts: Verdicts, counted: Flags) -> None:
    """Add a verdict for each counted row that fails the column's cast or breaks one of its rules."""

    def add(code: str, rows: Flags | None, action: Action | None = None) -> None:
        verdicts.add(code, None if rows is None else rows & counted, column.bound.name, action)

    rules = column.bound.column
    add("cast_failed", column.spread.rows_where(column.is_failed), Action.REJECT if rules.required else None)
    # A column that is not in the header fails the gate once, and need not reject every row as well.
    if rules.required and (column.bound.index is not None or rules.is_derived):
        add("missing_required", column.spread.rows_where(~column.cells.is_present))
    for code, is_broken in broken_rules(rules, column.cells, column.typed.values):
        add(code, column.typed.rows_where(is_broken))


def _collapse(block: Block, columns: Sequence[WorkingColumn], is_data: Flags) -> Collapsed | None:
    """A long table's totals are rows of the sheet, so they are looked for in its wide form."""
    if isinstance(block, LongBlock):
        return collapse(block.source, (), is_data[:: block.width])
    return collapse(block, columns, is_data)


def _stated(
    block: Block, columns: Sequence[WorkingColumn], totals: Flags, inside: slice
) -> dict[int, dict[str, Decimal]]:
    """The numbers in each row that may be the grand total, by its `_row`."""
    rows = np.flatnonzero(totals[inside])
    if block.located.is_searched:
        rows = rows[block.rows[rows] == block.located.grand_total]
    stated: dict[int, dict[str, Decimal]] = {int(block.rows[row]): {} for row in rows}
    for column in columns:
        if stated and column.plan.type.is_numeric and column.bound.is_served and column.bound.index is not None:
            for numbers, value in zip(stated.values(), column.typed.take(rows + inside.start).to_pylist(), strict=True):
                numbers.update({} if value is None else {column.bound.name: Decimal(value)})
    return stated
