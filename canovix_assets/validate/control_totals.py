"""Comparing the total that a table states with the rows that are served: a free check of the parse."""

import re
from dataclasses import dataclass
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.normalize.names import snake_case

_NAMES_A_RATE = re.compile(r"(^|_)(pct|rata|ratei|rate|procent\w*|ponder\w*|medi[ae]|indic[ei]\w*|average|mean)(_|$)")


@dataclass(frozen=True)
class ControlTotal:
    column: str
    stated: Decimal
    computed: Decimal
    agrees: bool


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
