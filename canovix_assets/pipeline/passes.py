"""The two passes of a load.

A column's convention, type and scale, and a long table's totals, are known only once every row has been seen. So:

    scan      loads each block on the evidence so far, and keeps its parts, its evidence and its counts
    rewrite   makes the final plans from all the evidence, and loads again the blocks that they change

Most loads rewrite nothing. Neither pass holds more blocks than there are threads.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from canovix_assets.config.columns import ColumnType
from canovix_assets.config.reasons import Action
from canovix_assets.config.table import Series
from canovix_assets.disk import sync
from canovix_assets.errors import Refused
from canovix_assets.layout.located import Located
from canovix_assets.layout.totals.applying import with_verdict
from canovix_assets.normalize.buffers import Flags
from canovix_assets.normalize.evidence import Evidence
from canovix_assets.pipeline.binding import Bound
from canovix_assets.pipeline.block_loading import BlockLoader, BlockResult, FindRepeats, RowDecisions
from canovix_assets.pipeline.bundles import Bundle, Piece, bundled
from canovix_assets.pipeline.casting import Recipe
from canovix_assets.pipeline.checkpoints import read_checkpoint, write_checkpoint
from canovix_assets.pipeline.fragments import Document, Fragment
from canovix_assets.pipeline.long_totals import Collapsed, find_totals
from canovix_assets.pipeline.parts import read_parts
from canovix_assets.pipeline.planner import Planner, Plans, casts_alike, common_plans, final_plans
from canovix_assets.pipeline.workers import BackgroundTasks, Turn, in_parallel
from canovix_assets.problems import ProblemKind
from canovix_assets.validate import queries
from canovix_assets.validate.keys import Fingerprints, SeenKeys, is_exact

logger = logging.getLogger(__name__)

#: A rewrite can change the evidence: a row found to be a total no longer votes on its column's type. Plans need two
#: rewrites at most, and totals two more. A load that needs more than this has the two undoing each other.
_MOST_REWRITES = 12

NEVER_SETTLES = ProblemKind(
    "never_settles", "Its totals and its column types contradict each other. Declare the columns' types."
)
UNORDERED_SEQUENCE = ProblemKind(
    "unordered_sequence", "The sequence, {column}, reads as {type}. Declare it as integer, decimal or date."
)


@dataclass
class _Task:
    """Pieces that are loaded as one block."""

    pieces: list[Piece]
    #: What an earlier pass, or a killed load, made of each.
    results: list[BlockResult] = field(default_factory=list)
    #: Whether those results agree with all that has been decided since.
    is_current: bool = False


class Load:
    """A load's blocks, and what has been decided about them."""

    def __init__(self, recipe: Recipe, folder: Path, fragments: Sequence[Fragment]) -> None:
        self.recipe = recipe
        self.folder = folder
        self.fragments = fragments
        self.blocks: list[tuple[Fragment, BlockResult]] = []
        #: The same, but with only the first of the files that share their evidence, and so their plans.
        self.distinct_blocks: list[tuple[Fragment, BlockResult]] = []
        #: The final plans for each document. Empty during the scan.
        self.plans: dict[Document, Plans] = {}
        #: The `_row` numbers of the totals that only the load could find: those of long tables.
        self.total_rows: dict[Fragment, list[int]] = {}
        self.grand_totals: dict[Fragment, int | None] = {}
        self.long_tables: dict[Fragment, Located] = {}
        self.flagged_gaps = 0
        self._tasks: list[_Task] = []
        self._results: defaultdict[Fragment, list[BlockResult]] = defaultdict(list)
        self._last_part: dict[Path, dict[str, pa.Table]] = {}
        self._gap_rows: dict[tuple[str, str | None], list[int]] = {}
        self._salt = 0
        self._planner = Planner()
        self._disk = BackgroundTasks()

    def run(self) -> None:
        with self._disk:
            self._scan()
            self._rewrite()
            while self._has_false_duplicates():
                logger.info("Two different keys share a fingerprint, so all are fingerprinted again")
                self._salt += 1
                self._rewrite()
            if self.recipe.spec.sequence:
                self._find_gaps(self.recipe.spec.sequence)

    def located(self, fragment: Fragment) -> Located:
        """The fragment's table, with the totals that only the load could find if it is a long one."""
        return self.long_tables.get(fragment, fragment.table.located)

    def files(self, kind: str) -> list[Path]:
        """The parts of this kind, in row order."""
        paths = [result.files[kind] for _, result in self.blocks if kind in result.files]
        return list(dict.fromkeys(paths))

    def served(self, fragments: Sequence[Fragment], column: str) -> pa.ChunkedArray:
        """The served values of these fragments alone, although others may share their parts."""
        own_rows = []
        for fragment in fragments:
            for result in self._results[fragment]:
                own_rows.append(self._read_column(result.files["silver"], column)[result.in_part])
        return pa.concat_tables(own_rows)[column]

    def _read_column(self, part: Path, column: str) -> pa.Table:
        """One column of a part. Those of the last part are kept, since each file of a bundle asks for them in turn."""
        if part not in self._last_part:
            self._last_part = {part: {}}
        columns = self._last_part[part]
        if column not in columns:
            columns[column] = read_parts([part], [column])
        return columns[column]

    def _scan(self) -> None:
        self._run_tasks(self._scan_tasks())

    def _scan_tasks(self) -> Iterator[_Task]:
        for pieces in bundled(self._pieces()):
            if results := read_checkpoint(self.folder, pieces):
                without_text = [Piece(piece.fragment, piece.span) for piece in pieces]
                yield _Task(without_text, results, is_current=True)
            else:
                yield _Task(pieces)

    def _pieces(self) -> Iterator[Piece]:
        for fragment in self.fragments:
            for span, text in fragment.table.spans():
                yield Piece(fragment, span, text)

    def _rewrite(self) -> None:
        """Load again the blocks that disagree with the final plans and decisions, until none does."""
        for _ in range(_MOST_REWRITES):
            self.plans = final_plans((fragment, result.evidence) for fragment, result in self.blocks)
            for task in self._tasks:
                task.is_current = self._follows_plans(task)
            # Totals are found by arithmetic, which means nothing until the numbers are read rightly.
            if all(task.is_current and self._follows_decisions(task) for task in self._tasks):
                self._find_totals()
            for task in self._tasks:
                task.is_current = task.is_current and self._follows_decisions(task)
            outdated = sum(not task.is_current for task in self._tasks)
            if not outdated:
                return
            logger.info("Rewriting %d of %d blocks", outdated, len(self._tasks))
            self._run_tasks(self._rewrite_tasks())
        raise Refused(NEVER_SETTLES())

    def _rewrite_tasks(self) -> Iterator[_Task]:
        """The tasks again. A bundle whose files turn out to read a value differently is taken apart."""
        for task in self._tasks:
            if task.is_current or self._common_plans(task):
                yield task
                continue
            for piece, result in zip(task.pieces, task.results, strict=True):
                yield _Task([piece], [result])

    def _run_tasks(self, tasks: Iterable[_Task]) -> None:
        """Run the tasks on several threads. Only their keys are checked in file order, so the first row wins."""
        self._tasks = list(in_parallel(partial(self._run_task, SeenKeys()), _with_turns(tasks)))
        self.blocks = []
        self._results.clear()
        for task in self._tasks:
            for piece, result in zip(task.pieces, task.results, strict=True):
                self.blocks.append((piece.fragment, result))
                self._results[piece.fragment].append(result)
        firsts: dict[int, tuple[Fragment, BlockResult]] = {}
        for block in self.blocks:
            firsts.setdefault(id(block[1].evidence), block)
        self.distinct_blocks = list(firsts.values())

    def _run_task(self, seen: SeenKeys, queued: tuple[_Task, Turn]) -> _Task:
        task, turn = queued
        repeats: list[Flags] = []

        def find_repeats(keys: Fingerprints) -> Flags:
            # A current block whose duplicates have changed asks twice, and its keys must be added only once.
            if not repeats:
                with turn:
                    repeats.append(seen.add(keys))
            return repeats[0]

        try:
            if not task.is_current or not _has_same_duplicates(task.results[0], find_repeats):
                task.results = self._load_block(task, find_repeats)
            return task
        finally:
            # A block that failed must not leave the next one waiting.
            turn.done.set()

    def _load_block(self, task: _Task, find_repeats: FindRepeats) -> list[BlockResult]:
        results = [BlockResult(piece.span, self._decisions(piece)) for piece in task.pieces]
        plan = partial(self._plans_for, task)
        BlockLoader(self.recipe, self.folder, Bundle(task.pieces), results, plan, find_repeats).load()
        if self.recipe.surroundings.is_durable:
            for path in results[0].files.values():
                self._disk.add(partial(sync, path))
            if len(self.fragments) > 1 and not self.plans:
                self._disk.add(partial(write_checkpoint, self.folder, task.pieces, results))
        if not task.results:
            size = sum(piece.fragment.share_of_file(piece.span) for piece in task.pieces)
            self.recipe.surroundings.on_progress(size)
        return results

    def _plans_for(self, task: _Task, columns: Sequence[Bound], evidence: Mapping[str, Evidence]) -> Plans:
        """How to cast a block: on the evidence so far in the scan, and by the final plans in a rewrite."""
        if not self.plans:
            return self._planner.observe(task.pieces[0].fragment, columns, evidence)
        return self._common_plans(task) or task.results[0].plans

    def _common_plans(self, task: _Task) -> Plans | None:
        plans = [self.plans[piece.fragment.document] for piece in task.pieces]
        return common_plans(plans, [result.evidence for result in task.results])

    def _follows_plans(self, task: _Task) -> bool:
        for piece, result in zip(task.pieces, task.results, strict=True):
            final = self.plans[piece.fragment.document]
            for name, used in result.plans.items():
                if not casts_alike(used, final[name], result.evidence[name]):
                    return False
        return True

    def _follows_decisions(self, task: _Task) -> bool:
        return [result.decisions for result in task.results] == [self._decisions(piece) for piece in task.pieces]

    def _decisions(self, piece: Piece) -> RowDecisions:
        inside = range(piece.span.first_row, piece.span.first_row + piece.span.rows)
        long_table = self.long_tables.get(piece.fragment)
        totals = {row: why for row, why in long_table.reasons.items() if row in inside} if long_table else {}
        gaps = [row for row in self._gap_rows.get(piece.fragment.place, ()) if row in inside]
        return RowDecisions(totals, tuple(sorted(gaps)), self._salt)

    def _find_totals(self) -> None:
        collapsed: defaultdict[Fragment, list[Collapsed]] = defaultdict(list)
        for fragment, result in self.blocks:
            if result.collapsed:
                collapsed[fragment].append(result.collapsed)
        for fragment in self.fragments:
            table = fragment.table
            if collapsed[fragment]:
                self.long_tables[fragment] = with_verdict(
                    table.located, find_totals(collapsed[fragment], table.located)
                )
            self.total_rows[fragment] = list(self.long_tables[fragment].reasons) if collapsed[fragment] else []
            self.grand_totals[fragment] = self.located(fragment).grand_total

    def _has_false_duplicates(self) -> bool:
        key, duplicates = self.recipe.spec.key, self.files("duplicates")
        plans = self.plans[self.fragments[0].document]
        if not duplicates or is_exact([plans[name].arrow_type for name in key]):
            return False
        return queries.false_duplicates(self.files("silver"), duplicates, key, self.folder) > 0

    def _find_gaps(self, series: Series) -> None:
        kind = self.plans[self.fragments[0].document][series.column].type
        if not kind.is_numeric and kind is not ColumnType.DATE:
            raise Refused(UNORDERED_SEQUENCE(column=series.column, type=kind.value))
        gaps = queries.sequence_gaps(self.files("silver"), series, kind is ColumnType.INTEGER, self.folder)
        if self.recipe.spec.action("sequence_gap") is Action.FLAG:
            self.flagged_gaps = sum(len(rows) for rows in gaps.values())
        else:
            self._gap_rows = gaps
            self._rewrite()


def _has_same_duplicates(result: BlockResult, find_repeats: FindRepeats) -> bool:
    """Whether a block's duplicates are still the same rows, now that the blocks before it may have changed."""
    if "keys" not in result.files:
        return True
    with result.files["keys"].open("rb") as file:
        keys, was_repeat = np.load(file), np.load(file)
    return np.array_equal(find_repeats(keys), was_repeat)


def _with_turns(tasks: Iterable[_Task]) -> Iterator[tuple[_Task, Turn]]:
    turn = Turn()
    for task in tasks:
        yield task, turn
        turn = turn.next()
