"""Giving each row of a sheet its role, by the best path through the steps and weights of `weights.py`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cache

import numpy as np
from numpy.typing import NDArray

from canovix_assets.layout.cells import Floats, Indexes, Mask, SheetCells
from canovix_assets.layout.features import OddRows
from canovix_assets.layout.header_features import add_header_features
from canovix_assets.layout.label_features import add_label_features
from canovix_assets.layout.neighbours import Neighbours
from canovix_assets.layout.note_features import add_note_features
from canovix_assets.layout.weights import CLOSE, DEFAULT_REASONS, ENDINGS, STEPS, WEIGHTS, Role
from canovix_assets.reading.grid import Merge

#: The roles that the path chooses among.
_CHOICES = len(Role) - 1
_LEAST_SPACED_ROWS = 5
_BARRED = -1e6
_NO_ROWS = np.zeros(0, np.intp)


class Start(Enum):
    """Where the rows to be labelled begin. The value is the role of the row before them."""

    TOP = Role.TITLE
    BELOW_HEADER = Role.HEADER
    AMID_RECORDS = Role.RECORD


@dataclass(frozen=True)
class RowRoles:
    """The role of each row of a sheet."""

    roles: NDArray[np.int8]
    #: The rows that could as well be a header as a record.
    ambiguous: list[int] = field(default_factory=list)
    #: For each odd row, the index in `WEIGHTS` of the feature that spoke most for its role, or -1.
    grounds: dict[int, int] = field(default_factory=dict)

    def reason(self, row: int) -> str:
        """Why the row has its role."""
        ground = self.grounds.get(row, -1)
        return WEIGHTS[ground].reason if ground >= 0 else DEFAULT_REASONS[Role(self.roles[row])]


def label_rows(
    cells: SheetCells,
    start: Start = Start.TOP,
    *,
    first_row: int = 0,
    merges: Sequence[Merge] = (),
    expected: Sequence[str] = (),
    repeats: Indexes = _NO_ROWS,
    is_one_table: bool = False,
) -> RowRoles:
    """The best reading of the rows from `first_row` on. Rows above it are left blank.

    `expected` are the headers that a config declares, and `repeats` the rows known to repeat a header.
    """
    roles = np.full(cells.height, Role.BLANK, np.int8)
    if not cells.said[first_row:].any():
        return RowRoles(roles)
    if not merges and len(kept := _without_spacing(cells)) < cells.height:
        first, known = int(np.searchsorted(kept, first_row)), np.searchsorted(kept, repeats)
        close = label_rows(
            cells.only(kept), start, first_row=first, expected=expected, repeats=known, is_one_table=is_one_table
        )
        roles[kept] = close.roles
        return RowRoles(
            roles, kept[close.ambiguous].tolist(), {int(kept[row]): why for row, why in close.grounds.items()}
        )
    near = Neighbours(cells, first_row, start is Start.TOP, repeats)
    features = features_of(near, merges, expected, repeats)
    has_feature = np.array([features[weight.feature] for weight in WEIGHTS]).T
    scores = _steps(is_one_table) + (has_feature @ _weights().reshape(len(WEIGHTS), -1)).reshape(-1, _CHOICES, _CHOICES)
    _pass_through_plain_runs(scores, near)
    if start is Start.BELOW_HEADER:
        scores[0, :, Role.HEADER] = _BARRED

    path, best_with_role = _best_path(scores, start.value)
    roles[near.filled] = Role.RECORD
    roles[near.odd] = path
    margins = np.abs(best_with_role[:, Role.HEADER] - best_with_role[:, Role.RECORD])
    is_ambiguous = (margins < CLOSE) & ((path == Role.HEADER) | (path == Role.RECORD))
    gains = has_feature * _weights()[:, np.append(start.value, path[:-1]), path].T
    grounds = np.where(gains.max(axis=1) > 0, gains.argmax(axis=1), -1)
    return RowRoles(roles, near.odd[is_ambiguous].tolist(), dict(zip(near.odd.tolist(), grounds.tolist(), strict=True)))


def _without_spacing(cells: SheetCells) -> Indexes:
    """The rows to read. Where a blank row follows nearly every record, it parts nothing and is passed over."""
    is_wide, is_blank = cells.fill[:-1] > 1, cells.fill[1:] == 0
    is_kept = np.ones(cells.height, bool)
    if (is_wide & is_blank).sum() > max(is_wide.sum() * 0.8, _LEAST_SPACED_ROWS):
        is_kept[1:] = ~(is_blank & (cells.fill[:-1] > 0))
    return np.flatnonzero(is_kept)


def features_of(
    near: Neighbours, merges: Sequence[Merge], expected: Sequence[str], repeats: Indexes
) -> dict[str, Mask]:
    """Each feature by its name, with the odd rows that show it."""
    odd = OddRows(near)
    add_header_features(odd, merges, expected)
    add_note_features(odd)
    if odd.is_lone.any():
        add_label_features(odd)
    features = odd.features
    features["repeats_header"][np.searchsorted(odd.rows, repeats)] = True
    is_unexplained = (
        odd.is_lone & ~features["is_section_label"] & ~features["opens_notes"] & ~features["repeats_header"]
    )
    features["captions_a_repeat"] = is_unexplained & np.isin(odd.rows + 1, repeats) & ~np.isin(odd.rows - 1, repeats)
    features["no_codes"] = ~features["counts_off"]
    features["no_section_label"] = ~features["is_section_label"]
    features["does_not_run_on"] = ~features["runs_on"]
    return features


@cache
def _steps(is_one_table: bool) -> Floats:
    """The weight of each step, by the role before and the role after."""
    steps = np.full((_CHOICES, _CHOICES), _BARRED)
    for step in STEPS:
        steps[np.ix_(step.before, step.after)] = step.weight
    if is_one_table:
        steps[np.ix_((Role.RECORD, Role.NOTE), (Role.TITLE, Role.HEADER))] = _BARRED
    return steps


@cache
def _weights() -> Floats:
    """What each of `WEIGHTS` adds, by the role before and the role after."""
    table = np.zeros((len(WEIGHTS), _CHOICES, _CHOICES))
    for index, weight in enumerate(WEIGHTS):
        for role, added in weight.adds.items():
            table[index, list(weight.after or range(_CHOICES)), role] = added
    return table


def _pass_through_plain_runs(scores: Floats, near: Neighbours) -> None:
    """Plain rows are records, so the step to an odd row below some goes by way of a record."""
    after_run = np.flatnonzero(np.diff(np.searchsorted(near.filled, near.odd)) > 1) + 1
    into_run = _steps(False)[:, Role.RECORD]
    scores[after_run] = into_run[None, :, None] + scores[after_run, Role.RECORD][:, None, :]


def _best_path(scores: Floats, role_before: Role) -> tuple[Indexes, Floats]:
    """The roles with the highest total score (Viterbi), and the best total with each row held to each role."""
    count = len(scores)
    so_far, to_come = np.empty((count, _CHOICES)), np.empty((count, _CHOICES))
    so_far[0] = scores[0, role_before]
    for index in range(1, count):
        so_far[index] = (so_far[index - 1, :, None] + scores[index]).max(axis=0)
    to_come[-1] = [ENDINGS.get(Role(role), _BARRED) for role in range(_CHOICES)]
    for index in range(count - 1, 0, -1):
        to_come[index - 1] = (scores[index] + to_come[index]).max(axis=1)
    path, role = np.empty(count, np.intp), int(role_before)
    for index in range(count):
        path[index] = role = int((scores[index, role] + to_come[index]).argmax())
    return path, so_far + to_come
