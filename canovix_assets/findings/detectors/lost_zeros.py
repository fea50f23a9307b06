"""Codes that were treated as numbers, and so lost their leading zeros."""

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from canovix_assets.findings.column import Column
from canovix_assets.findings.pattern import ErrorType, Pattern, of_values
from canovix_assets.normalize.typed_cells import as_published

_FIXED_WIDTH = "codp|codpostal|postal|postcode|zip|zipcode|caen|nace|isbn|issn|ean"
_PHONE = "tel|telefon|telefonul|phone|telephone|fax"
_ROMANIAN_PHONE_WITHOUT_ZERO = r"^[237]\d{8}$"


def find(column: Column) -> Iterator[Pattern]:
    if column.heading.says(_PHONE) and column.heading.is_code:
        yield from _phones(column)
    elif column.number_share >= 0.9:
        yield from _codes(column)


def _phones(column: Column) -> Iterator[Pattern]:
    short = column.matching(_ROMANIAN_PHONE_WITHOUT_ZERO)
    if column.share(short | column.matching(r"^(0|\+?40)")) >= 0.8:
        yield of_values(column, ErrorType.FORMAT, "Telephone numbers have nine digits, with no leading zero.", short)


def _codes(column: Column) -> Iterator[Pattern]:
    is_named = column.heading.says(_FIXED_WIDTH)
    if not is_named and not column.probe.matching(r"^0\d{3,}$").any():
        return
    # Some exports write a code as an amount, `50341,00` or `50.341`, and a missing one as 0.
    is_code = column.matching(r"^(\d+|\d{1,3}([., ]\d{3})+)([.,]00?)?$") & (column.numbers > 0)
    widths = column.each(
        lambda chunk: pc.binary_length(pc.replace_substring_regex(as_published(chunk), r"[.,]00?$|\D", "")).to_numpy()
    )
    rows = np.bincount(widths[is_code], column.counts[is_code], minlength=1)
    width = int(rows.argmax())
    padded = is_code & column.matching("^0")
    is_fixed = rows[width] >= 0.6 * rows.sum() and rows[width + 1 :].sum() <= 0.01 * rows.sum()
    if width >= 4 and is_fixed and (is_named or (widths[padded] == width).all()):
        short = is_code & ~padded & (widths < width) & (widths >= max(width - 2, 3))
        description = f"Codes are shorter than the column's {width} digits, as when a leading zero is lost."
        yield of_values(column, ErrorType.FORMAT, description, short)
