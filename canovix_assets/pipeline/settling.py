"""Stage, then settle: every block goes ahead on the evidence so far, and those that the rest overturns are redone."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from canovix_assets.config.columns import ColumnType
from canovix_assets.config.reasons import Action
from canovix_assets.config.table import Series
from canovix_assets.disk import sync
from canovix_assets.errors import Refused
from canovix_assets.normalize.buffers import Flags
from canovix_assets.pipeline.casting import Recipe
from canovix_assets.pipeline.choosing import Chosen
from canovix_assets.pipeline.long_totals import Collapsed, find_totals
from canovix_assets.pipeline.planner import Planner, Plans, settle
from canovix_assets.pipeline.resuming import finished_blocks, note_finished
from canovix_assets.pipeline.staging import Rulings, Staged, Stager
from canovix_assets.pipeline.workers import Errands, Turn, in_parallel
from canovix_assets.reading.quoting import Rows
from canovix_assets.reading.text import Span
from canovix_assets.validate import sets
from canovix_assets.validate.keys import Fingerprints, SeenKeys, is_exact

#: Plans settle in two rounds and totals in two more. Needing more would mean that they undo each other.
_MOST_ROUNDS = 12


@dataclass
class _Job:
    table: Chosen
    span: Span
    rows: Rows | None = None
    #: What an earlier round, or a killed load, made of this block.
    earlier: Staged | None = None
    turn: Turn = field(default_factory=Turn)


@dataclass
class Settlement:
    """A load's blocks, and what has been decided about them."""

    recipe: Recipe
    folder: Path
    tables: Sequence[Chosen]
    blocks: list[tuple[Chosen, Staged]] = field(default_factory=list)
    #: For each file, by its name. Empty until every block has been seen once.
    plans: dict[str, Plans] = field(default_factory=dict)
    grand_totals: dict[Chosen, int | None] = field(default_factory=dict)
    flagged_gaps: int = 0
    _totals: dict[Chosen, list[int]] = field(default_factory=dict)
    _gaps: dict[tuple[str, str | None], list[int]] = field(default_factory=dict)
    _salt: int = 0
    #: Syncs parts, and then notes their file as finished. None when the parts are to be thrown away.
    _errands: Errands | None = None
    _planner: Planner = field(default_factory=Planner)

    def files(self, kind: str, tables: Sequence[Chosen] | None = None) -> list[Path]:
        blocks = self.blocks if tables is None else (block for block in self.blocks if block[0] in tables)
        return [staged.files[kind] for _, staged in blocks if kind in staged.files]

    def run(self) -> None:
        with Errands() as errands:
            self._errands = errands if self.recipe.surroundings.is_durable else None
            self._stage_all()
            self._settle_all()

    def _stage_all(self) -> None:
        for table, blocks in groupby(self._round(self._first_jobs()), key=lambda block: block[0]):
            finished = [staged for _, staged in blocks]
            self.blocks += [(table, staged) for staged in finished]
            if self._errands and len(self.tables) > 1:
                self._errands.add(partial(note_finished, self.folder, table, finished))

    def _settle_all(self) -> None:
        self._settle()
        while self._has_false_duplicates():
            self._salt += 1
            self._settle()
        if self.recipe.spec.sequence:
            self._find_gaps(self.recipe.spec.sequence)

    def _find_gaps(self, series: Series) -> None:
        kind = self.plans[self.tables[0].name][series.column].type
        if not kind.is_numeric and kind is not ColumnType.DATE:
            raise Refused(f"The sequence, {series.column}, reads as {kind}. Declare it as integer, decimal or date.")
        gaps = sets.sequence_gaps(self.files("silver"), series, kind is ColumnType.INTEGER, self.folder)
        if self.recipe.spec.action("sequence_gap") is Action.FLAG:
            self.flagged_gaps = sum(map(len, gaps.values()))
        else:
            self._gaps = gaps
            self._settle()

    def _first_jobs(self) -> Iterator[_Job]:
        for table in self.tables:
            if earlier := finished_blocks(self.folder, table):
                yield from (_Job(table, staged.span, earlier=staged) for staged in earlier)
            else:
                yield from (_Job(table, span, rows) for span, rows in table.table.spans())

    def _settle(self) -> None:
        for _ in range(_MOST_ROUNDS):
            self.plans = settle((table, staged.evidence) for table, staged in self.blocks)
            if all(self._holds(table, staged) for table, staged in self.blocks):
                self._find_totals()
            if all(self._holds(table, staged) for table, staged in self.blocks):
                return
            self.blocks = list(self._round([_Job(table, staged.span, earlier=staged) for table, staged in self.blocks]))
        raise Refused("Its totals and its column types contradict each other. Declare the columns' types.")

    def _find_totals(self) -> None:
        collapsed: defaultdict[Chosen, list[Collapsed]] = defaultdict(list)
        for table, staged in self.blocks:
            collapsed[table] += [staged.collapsed] if staged.collapsed else []
        for table, blocks in collapsed.items():
            self._totals[table], grand_total = find_totals(blocks)
            self.grand_totals[table] = table.table.located.grand_total or grand_total

    def _has_false_duplicates(self) -> bool:
        key, duplicates = self.recipe.spec.key, self.files("duplicates")
        if not duplicates or is_exact([self.plans[self.tables[0].name][name].arrow_type for name in key]):
            return False
        return sets.false_duplicates(self.files("silver"), duplicates, key, self.folder) > 0

    def _rulings(self, table: Chosen, span: Span) -> Rulings:
        def inside(rows: Iterable[int]) -> tuple[int, ...]:
            return tuple(sorted(row for row in rows if 0 <= row - span.first_row < span.rows))

        return Rulings(inside(self._totals.get(table, ())), inside(self._gaps.get(table.place, ())), self._salt)

    def _holds(self, table: Chosen, staged: Staged) -> bool:
        """Whether staging the block again would give the same rows, repeated keys aside."""
        plans = self.plans.get(table.name, staged.plans)
        changed = (name for name, plan in staged.plans.items() if plan != plans[name])
        return staged.rulings == self._rulings(table, staged.span) and all(
            plans[name].effect_on(staged.evidence[name]) == staged.plans[name].effect_on(staged.evidence[name])
            for name in changed
        )

    def _round(self, jobs: Iterable[_Job]) -> Iterator[tuple[Chosen, Staged]]:
        return in_parallel(partial(self._work, SeenKeys()), _queued(jobs))

    def _work(self, seen: SeenKeys, job: _Job) -> tuple[Chosen, Staged]:
        claimed: list[Flags] = []

        def claim(keys: Fingerprints) -> Flags:
            if not claimed:
                with job.turn:
                    claimed.append(seen.claim(keys))
            return claimed[0]

        try:
            if job.earlier and self._holds(job.table, job.earlier):
                if not self.recipe.spec.key:
                    return job.table, job.earlier
                with np.load(job.earlier.files["keys"]) as earlier:
                    if np.array_equal(claim(earlier["keys"]), earlier["is_later"]):
                        return job.table, job.earlier
            return job.table, self._stage(job, claim)
        except Refused as refusal:
            raise Refused(f"{job.table.name}: {refusal}") from None
        finally:
            # A block that failed must not leave the next one waiting.
            job.turn.done.set()

    def _stage(self, job: _Job, claim: Callable[[Fingerprints], Flags]) -> Staged:
        table, settled = job.table, self.plans.get(job.table.name)
        plan = partial(self._planner.observe, table) if settled is None else lambda *_: settled
        block, job.rows = table.table.block(job.span, job.rows, table.encoded), None
        staged = Staged(job.span, self._rulings(table, job.span))
        Stager(self.recipe, self.folder, table, plan, claim).stage(block, staged)
        if self._errands:
            for file in staged.files.values():
                self._errands.add(partial(sync, file))
        if not job.earlier:
            self.recipe.surroundings.on_progress(table.share_of_file(job.span))
        return staged


def _queued(jobs: Iterable[_Job]) -> Iterator[_Job]:
    turn = Turn()
    for job in jobs:
        yield replace(job, turn=turn)
        turn = turn.next()
