"""The gate: each way in which a load is too doubtful to publish, as a sentence with its figures."""

from collections.abc import Iterator, Mapping

from canovix_assets.config.table import TableSpec
from canovix_assets.validate.tally import Tally, commonest


def gate_reasons(spec: TableSpec, tally: Tally, lost: Mapping[str, float], rows_before: int | None) -> list[str]:
    """`lost` is what the duplicates that differ from the rows kept hold in each numeric column."""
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


def _rejected_rows(spec: TableSpec, tally: Tally) -> Iterator[str]:
    served, rejected = tally.counts["rows_served"], tally.counts["rows_rejected"]
    why = ", ".join(f"{rows:,} {code}" for code, rows in commonest(tally.rejections, None))
    if not served:
        yield (
            f"No row would be served ({why})." if why else "No row would be served: there is no data below the header."
        )
    elif (share := _percent(rejected, served + rejected)) > spec.gate.max_rejected_pct:
        yield (
            f"{rejected:,} of {served + rejected:,} rows ({share:.1f}%) are rejected ({why}). "
            f"The limit, max_rejected_pct, is {spec.gate.max_rejected_pct:g}."
        )


def _failed_casts(spec: TableSpec, tally: Tally) -> Iterator[str]:
    for name, counts in tally.columns.items():
        failed, values = counts["cast_failed"] - counts["failed_marks"], counts["present"] - counts["failed_marks"]
        if (share := _percent(failed, values)) > spec.gate.max_cast_failed_pct:
            examples = ", ".join(repr(value) for value, _ in commonest(tally.misses[name], 3))
            yield (
                f"{failed:,} of the {values:,} values in {name} ({share:.1f}%) cannot be read as its type"
                f"{f', such as {examples}' if examples else ''}. "
                f"The limit, max_cast_failed_pct, is {spec.gate.max_cast_failed_pct:g}."
            )


def _lost_to_the_key(spec: TableSpec, tally: Tally, lost: Mapping[str, float]) -> Iterator[str]:
    for name, amount in lost.items():
        if (share := _share_of(name, amount, tally)) > spec.gate.max_duplicate_loss_pct:
            yield (
                f"Rows that repeat the key ({', '.join(spec.key)}) but differ from the rows kept hold {amount:,.0f} "
                f"of {name} ({share:.1f}%), so the key is probably incomplete. "
                f"The limit, max_duplicate_loss_pct, is {spec.gate.max_duplicate_loss_pct:g}."
            )


def _shrinking(spec: TableSpec, tally: Tally, rows_before: int | None) -> Iterator[str]:
    served = tally.counts["rows_served"]
    if rows_before and (share := _percent(rows_before - served, rows_before)) > spec.gate.max_shrink_pct:
        yield (
            f"It has {served:,} rows, {share:.1f}% fewer than the {rows_before:,} before it. The limit, "
            f"max_shrink_pct, is {spec.gate.max_shrink_pct:g}. If it is meant to be incomplete, load it with --partial."
        )


def _share_of(name: str, amount: float, tally: Tally) -> float:
    return _percent(amount, tally.served_amounts[name] + tally.duplicate_amounts[name])


def _percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else 0
