"""The last checks that each thing is counted once: comparing the total that a table states with its rows."""

import re
from dataclasses import dataclass
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.config.reasons import Action
from canovix_assets.config.table import TableSpec
from canovix_assets.normalize.names import snake_case
from canovix_assets.problems import Problem, ProblemKind

OVER_TOTAL = ProblemKind(
    "over_total",
    "The rows add up to {share:,.1f}% more than the total that row {row:,} states, so some are counted twice. "
    "The limit, max_over_total_pct, is {limit:g}.",
)

_NAMES_A_RATE = re.compile(r"(^|_)(pct|rata|ratei|rate|procent\w*|ponder\w*|medi[ae]|indic[ei]\w*|average|mean)(_|$)")


@dataclass(frozen=True)
class ControlTotal:
    column: str
    stated: Decimal
    computed: Decimal
    agrees: bool


def double_counting(
    spec: TableSpec, ambiguity: Problem | None, grand_total: int | None, times_total: float | None
) -> Problem | None:
    """Why a sum over a table's served rows cannot be trusted. None if the config serves totals as rows anyway.

    `times_total` is the sum of the records, rejected ones included, over the total stated in row `grand_total`.
    """
    if spec.action("total_row") is Action.FLAG:
        return None
    limit = spec.gate.max_over_total_pct
    if times_total is not None and (share := 100 * (times_total - 1)) > limit:
        return OVER_TOTAL(share=share, row=grand_total, limit=limit)
    return ambiguity


def compare_total(column: str, header: str, stated: Decimal, served: pa.ChunkedArray) -> ControlTotal | None:
    """None for a column that does not add up by nature, such as a rate or a running number."""
    rows, scale = len(served) - served.null_count, getattr(served.type, "scale", 0)
    if not rows:
        return None
    computed = pc.sum(served.cast(pa.decimal256(76, scale))).as_py()
    # Each printed decimal may have been rounded after the publisher added it up. A count cannot have been.
    rounding = Decimal(rows + 1) / 2 / 10**scale if scale else 0
    agrees = abs(stated - computed) <= max(rounding, abs(stated) / 10**14 if scale else 0)
    if not agrees and (_NAMES_A_RATE.search(snake_case(header)) or _is_one_more_row(stated, served)):
        return None
    return ControlTotal(column, stated, computed, agrees)


def _is_one_more_row(stated: Decimal, served: pa.ChunkedArray) -> bool:
    """Whether the stated value is an average, a year or the next running number, not a sum."""
    least, median, most = pc.quantile(served.cast(pa.float64(), safe=False), [0, 0.5, 1]).to_pylist()
    is_typical = least <= float(stated) <= most and abs(stated) <= 3 * abs(median)
    is_counter = (
        stated in (least - 1, most + 1) and len(served) > 2 and pc.count_distinct(served).as_py() == len(served)
    )
    return bool(is_typical or is_counter)
