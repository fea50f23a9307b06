"""The gate: the ways in which a load is too doubtful to publish, and what has drifted since the release before."""

from collections.abc import Iterator, Mapping, Sequence

from canovix_assets.config.table import TableSpec
from canovix_assets.normalize.names import fold
from canovix_assets.problems import Problem, ProblemKind
from canovix_assets.validate.tally import Tally, commonest

NO_DATA = ProblemKind("no_data", "No row would be served: there is no data below the header.")
ALL_REJECTED = ProblemKind("all_rejected", "No row would be served ({rejections}).")
TOO_MANY_REJECTED = ProblemKind(
    "too_many_rejected",
    "{rejected:,} of {rows:,} rows ({share:.1f}%) are rejected ({rejections}). "
    "The limit, max_rejected_pct, is {limit:g}.",
)
TOO_MANY_UNREADABLE = ProblemKind(
    "too_many_unreadable",
    "{failed:,} of the {values:,} values in {column} ({share:.1f}%) cannot be read as its type, such as {examples:r}. "
    "The limit, max_cast_failed_pct, is {limit:g}.",
    public="{failed:,} of the {values:,} values in {column} ({share:.1f}%) cannot be read as its type. "
    "The limit, max_cast_failed_pct, is {limit:g}.",
)
INCOMPLETE_KEY = ProblemKind(
    "incomplete_key",
    "Rows that repeat the key ({key}) but differ from the rows kept hold {amount:,.0f} of {column} ({share:.1f}%), "
    "so the key is probably incomplete. The limit, max_duplicate_loss_pct, is {limit:g}.",
)
SHRANK = ProblemKind(
    "shrank",
    "It has {rows:,} rows, {share:.1f}% fewer than the {before:,} before it. The limit, max_shrink_pct, is {limit:g}. "
    "If it is meant to be incomplete, load it with --partial.",
)


def exceeded_limits(spec: TableSpec, tally: Tally, lost: Mapping[str, float], rows_before: int | None) -> list[Problem]:
    """A problem for each limit of the gate that the load's counts exceed.

    `lost` gives, by column, the amounts in rows that were rejected for repeating a key but differ from the row kept.
    """
    return [
        *_rejected_rows(spec, tally),
        *_failed_casts(spec, tally),
        *_lost_to_the_key(spec, tally, lost),
        *_shrinking(spec, tally, rows_before),
    ]


def amounts_at_risk(spec: TableSpec, tally: Tally) -> list[str]:
    """The columns whose duplicates hold enough to fail the gate, if they turn out to differ from the rows kept."""
    limit = spec.gate.max_duplicate_loss_pct
    return [name for name, amount in tally.duplicate_amounts.items() if _share_of(name, amount, tally) > limit]


def vanished_categories(before: Mapping[str, Sequence[str]], now: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """By column, the values that the release before had and this one lacks, in any spelling."""
    vanished = {}
    for column in sorted(before.keys() & now.keys()):
        spellings = {_letters(value) for value in now[column]}
        gone = [value for value in before[column] if _letters(value) not in spellings]
        arrived = spellings - {_letters(value) for value in before[column]}
        # Where as many values came as went, they were renamed, or the column is a period that moves on.
        if len(gone) > len(arrived):
            vanished[column] = gone
    return vanished


def _rejected_rows(spec: TableSpec, tally: Tally) -> Iterator[Problem]:
    served, rejected = tally.counts["rows_served"], tally.counts["rows_rejected"]
    rejections = [f"{rows:,} {code}" for code, rows in commonest(tally.rejections, None)]
    share, limit = _percent(rejected, served + rejected), spec.gate.max_rejected_pct
    if not served:
        yield ALL_REJECTED(rejections=rejections) if rejections else NO_DATA()
    elif share > limit:
        yield TOO_MANY_REJECTED(
            rejected=rejected, rows=served + rejected, share=share, rejections=rejections, limit=limit
        )


def _failed_casts(spec: TableSpec, tally: Tally) -> Iterator[Problem]:
    limit = spec.gate.max_cast_failed_pct
    for name, counts in tally.columns.items():
        # A statistical mark is the publisher's word that there is no value, so it is no failure of the type.
        failed = counts["cast_failed"] - counts["failed_marks"]
        values = counts["present"] - counts["failed_marks"]
        share = _percent(failed, values)
        if share > limit:
            examples = [value for value, _ in commonest(tally.misses[name], 3)]
            problem = TOO_MANY_UNREADABLE(
                column=name, failed=failed, values=values, share=share, limit=limit, cells={"examples": examples}
            )
            yield problem if examples else problem.without_cells()


def _lost_to_the_key(spec: TableSpec, tally: Tally, lost: Mapping[str, float]) -> Iterator[Problem]:
    limit = spec.gate.max_duplicate_loss_pct
    for name, amount in lost.items():
        share = _share_of(name, amount, tally)
        if share > limit:
            # Rounded, because a sum of floats depends on how the rows were cut into blocks.
            yield INCOMPLETE_KEY(column=name, key=spec.key, amount=round(amount), share=round(share, 1), limit=limit)


def _shrinking(spec: TableSpec, tally: Tally, rows_before: int | None) -> Iterator[Problem]:
    if not rows_before:
        return
    served, limit = tally.counts["rows_served"], spec.gate.max_shrink_pct
    share = _percent(rows_before - served, rows_before)
    if share > limit:
        yield SHRANK(rows=served, share=share, before=rows_before, limit=limit)


def _share_of(name: str, amount: float, tally: Tally) -> float:
    return _percent(amount, tally.served_amounts[name] + tally.duplicate_amounts[name])


def _percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else 0


def _letters(value: str) -> str:
    return "".join(filter(str.isalnum, fold(value)))
