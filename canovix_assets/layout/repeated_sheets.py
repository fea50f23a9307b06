"""Sheets under one header that add nothing: they repeat the rows of others, or hold only their totals."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.errors import Refused
from canovix_assets.layout.grid.arrays import Floats
from canovix_assets.layout.located import Located
from canovix_assets.layout.refusals.wording import offered
from canovix_assets.layout.totals.sums import TOLERANCE
from canovix_assets.normalize.buffers import flags
from canovix_assets.normalize.names import snake_case
from canovix_assets.normalize.numbers import approximate
from canovix_assets.normalize.text import clean_text
from canovix_assets.normalize.typed_cells import as_published
from canovix_assets.reading.grid import Skipped

#: With more than this share of its rows already served, but not all, a sheet can be neither added nor left out.
MOST_SHARED = 0.3
#: Unless it is this much shorter than the longest: then it is a county's copy, in which someone has edited a row.
EXTRACT_SHARE = 0.25
#: Sums smaller than this are too often equal by chance.
LEAST_SUM = 100


@dataclass(frozen=True)
class _Rows:
    table: Located
    #: Each record's cells as one text, without its serial number.
    texts: pa.Array
    sums: Floats

    @classmethod
    def of(cls, table: Located, skips_serial: bool) -> Self:
        is_record = np.zeros(table.sheet.height, bool)
        is_record[table.first_row - 1 : table.last_row] = True
        is_record[[row - 1 for row in table.set_aside]] = False
        named = sorted(list(zip(map(snake_case, table.headers), table.positions, strict=True))[skips_serial:])
        columns = [table.sheet.columns[position].filter(is_record) for _, position in named]
        texts = pc.binary_join_element_wise(*(as_published(clean_text(column)) for column in columns), "\x1f")
        sums = [np.nansum(approximate(column)) if table.is_searched else 0 for column in columns]
        return cls(table, texts.filter(pc.greater(pc.binary_length(texts), len(columns) - 1)), np.array(sums))

    @property
    def name(self) -> str:
        return self.table.sheet.name or ""


def without_repeats(tables: list[Located]) -> tuple[list[Located], list[Skipped]]:
    if len(tables) < 2:
        return tables, []
    sheets = [_Rows.of(table, tables[0].has_serial) for table in tables]
    kept: list[_Rows] = []
    reasons: dict[int, str] = {}
    # Longest first, so that the sheet of all counties is kept wherever it stands.
    for rows in sorted(sheets, key=lambda rows: -len(rows.texts)):
        served = pa.chunked_array([other.texts for other in kept], rows.texts.type)
        is_served = flags(pc.is_in(rows.texts, served))
        shared = f"{is_served.sum()} of its {len(is_served)} rows"
        if not len(rows.texts) and kept:
            reasons[id(rows)] = "it has no rows under its header"
        elif kept and is_served.all():
            reasons[id(rows)] = "it only repeats rows of another sheet"
        elif is_served.sum() <= max(len(is_served) * MOST_SHARED, 2):
            kept.append(rows)
        elif len(rows.texts) <= len(kept[0].texts) * EXTRACT_SHARE:
            reasons[id(rows)] = f"it is an extract: it repeats {shared} from another sheet"
        else:
            raise _one_at_a_time(f"Sheet {rows.name!r} repeats {shared} from other sheets", sheets)
    if summary := _summary(kept):
        reasons[id(summary)] = "it only holds the totals of the other sheets"
    skipped = [Skipped(rows.name, reasons[id(rows)]) for rows in sheets if id(rows) in reasons]
    return [rows.table for rows in sheets if id(rows) not in reasons], skipped


def _summary(sheets: list[_Rows]) -> _Rows | None:
    """The sheet whose columns add up to those of all the others together. Of two that are equal, the shorter."""
    if len({len(rows.sums) for rows in sheets}) != 1 or len(sheets) < 2:
        return None
    everything = np.sum([rows.sums for rows in sheets], axis=0)
    # Two months of one table may be near each other, or even equal.
    if len(sheets) == 2 and len(sheets[0].texts) == len(sheets[1].texts):
        return None
    for rows in sorted(sheets, key=lambda rows: len(rows.texts)):
        is_large = np.abs(rows.sums) >= LEAST_SUM
        times = (everything - rows.sums)[is_large] / rows.sums[is_large]
        for count in range(1, len(sheets) // 2 + 1):
            agrees = np.abs(times - count) <= (TOLERANCE / 10 if len(sheets) > 2 else 1e-9)
            if not agrees.any() or agrees.mean() < 0.5:
                continue
            if count == 1:
                return rows
            raise _one_at_a_time(f"The other sheets add up to sheet {rows.name!r} {count} times over", sheets)
    return None


def _one_at_a_time(seen: str, sheets: list[_Rows]) -> Refused:
    formats = [{"sheet": other.name} for other in sheets]
    return Refused(
        f"{seen}, so together they count some things twice. Load one sheet at a time, as with {offered(formats[:1])}.",
        formats=formats,
    )
