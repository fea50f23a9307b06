"""Stage, then settle: every block goes ahead on the evidence so far, and those that the rest overturns are redone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pyarrow as pa

from canovix_assets.config.columns import ColumnType
from canovix_assets.config.reasons import Action
from canovix_assets.config.table import Series
from canovix_assets.disk import sync
from canovix_assets.errors import Refused
from canovix_assets.pipeline.bundles import Piece, bundled
from canovix_assets.pipeline.casting import Recipe
from canovix_assets.pipeline.choosing import Chosen
from canovix_assets.pipeline.joining import Joined
from canovix_assets.pipeline.long_totals import Collapsed, find_totals
from canovix_assets.pipeline.parts import read_parts
from canovix_assets.pipeline.planner import Planner, Plans, casts_alike, common_plans, settle
from canovix_assets.pipeline.resuming import finished, note_finished
from canovix_assets.pipeline.rounds import Job, run_round
from canovix_assets.pipeline.staging import Claim, Rulings, Staged, Stager
from canovix_assets.pipeline.workers import Errands
from canovix_assets.validate import sets
from canovix_assets.validate.keys import is_exact

#: Plans settle in two rounds and totals in two more. Needing more would mean that they undo each other.
_MOST_ROUNDS = 12


@dataclass
class Settlement:
    """A load's blocks, and what has been decided about them."""

    recipe: Recipe
    folder: Path
    tables: Sequence[Chosen]
    #: False gives each table parts of its own.
    may_bundle: bool = True
    blocks: list[tuple[Chosen, Staged]] = field(default_factory=list)
    #: For each file, by its name. Empty until every block has been seen once.
    plans: dict[str, Plans] = field(default_factory=dict)
    grand_totals: dict[Chosen, int | None] = field(default_factory=dict)
    flagged_gaps: int = 0
    _jobs: list[Job] = field(default_factory=list)
    _totals: dict[Chosen, list[int]] = field(default_factory=dict)
    _gaps: dict[tuple[str, str | None], list[int]] = field(default_factory=dict)
    _salt: int = 0
    #: Syncs parts, and then notes their block as finished. None when the parts are to be thrown away.
    _errands: Errands | None = None
    _planner: Planner = field(default_factory=Planner)

    def files(self, kind: str, tables: Sequence[Chosen] | None = None) -> list[Path]:
        blocks = self.blocks if tables is None else (block for block in self.blocks if block[0] in tables)
        return list(dict.fromkeys(staged.files[kind] for _, staged in blocks if kind in staged.files))

    def served(self, tables: Sequence[Chosen], column: str) -> pa.ChunkedArray:
        """These tables' values alone, although other tables may share their parts."""
        own = (staged for table, staged in self.blocks if table in tables)
        return pa.concat_tables(read_parts([staged.files["silver"]], [column])[staged.in_part] for staged in own)[0]

    def run(self) -> None:
        with Errands() as errands:
            self._errands = errands if self.recipe.surroundings.is_durable else None
            self._round(self._first_jobs())
            self._settle_all()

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

    def _first_jobs(self) -> Iterator[Job]:
        pieces = (Piece(table, span, text) for table in self.tables for span, text in table.table.spans())
        for bundle in bundled(pieces) if self.may_bundle else ([piece] for piece in pieces):
            if earlier := finished(self.folder, bundle):
                yield Job([Piece(piece.table, piece.span) for piece in bundle], earlier, holds=True)
            else:
                yield Job(bundle)

    def _later_jobs(self) -> Iterator[Job]:
        for job in self._jobs:
            if job.holds or self._plans_for(job):
                yield job
            else:
                yield from (Job([piece], [staged]) for piece, staged in zip(job.pieces, job.staged, strict=True))

    def _round(self, jobs: Iterable[Job]) -> None:
        self._jobs = list(run_round(jobs, self._stage))
        self.blocks = [
            (piece.table, staged) for job in self._jobs for piece, staged in zip(job.pieces, job.staged, strict=True)
        ]

    def _settle(self) -> None:
        for _ in range(_MOST_ROUNDS):
            self.plans = settle((table, staged.evidence) for table, staged in self.blocks)
            for job in self._jobs:
                job.holds = all(map(self._is_cast_as_planned, job.pieces, job.staged))
            if all(job.holds and self._is_ruled_as_decided(job) for job in self._jobs):
                self._find_totals()
            for job in self._jobs:
                job.holds &= self._is_ruled_as_decided(job)
            if all(job.holds for job in self._jobs):
                return
            self._round(self._later_jobs())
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

    def _rulings(self, piece: Piece) -> Rulings:
        table, span = piece.table, piece.span

        def inside(rows: Iterable[int]) -> tuple[int, ...]:
            return tuple(sorted(row for row in rows if 0 <= row - span.first_row < span.rows))

        return Rulings(inside(self._totals.get(table, ())), inside(self._gaps.get(table.place, ())), self._salt)

    def _is_ruled_as_decided(self, job: Job) -> bool:
        return [staged.rulings for staged in job.staged] == list(map(self._rulings, job.pieces))

    def _is_cast_as_planned(self, piece: Piece, staged: Staged) -> bool:
        plans = self.plans[piece.table.name]
        return all(casts_alike(plan, plans[name], staged.evidence[name]) for name, plan in staged.plans.items())

    def _plans_for(self, job: Job) -> Plans | None:
        return common_plans([self.plans[piece.table.name] for piece in job.pieces], [s.evidence for s in job.staged])

    def _stage(self, job: Job, claim: Claim) -> list[Staged]:
        is_settled = bool(self.plans)
        settled = (self._plans_for(job) or job.staged[0].plans) if is_settled else {}
        plan = (lambda *_: settled) if is_settled else partial(self._planner.observe, job.pieces[0].table)
        staged = [Staged(piece.span, self._rulings(piece)) for piece in job.pieces]
        Stager(self.recipe, self.folder, Joined(job.pieces), staged, plan, claim).stage()
        if self._errands:
            for file in staged[0].files.values():
                self._errands.add(partial(sync, file))
            if len(self.tables) > 1 and not is_settled:
                self._errands.add(partial(note_finished, self.folder, job.pieces, staged))
        if not job.staged:
            self.recipe.surroundings.on_progress(sum(piece.table.share_of_file(piece.span) for piece in job.pieces))
        return staged
