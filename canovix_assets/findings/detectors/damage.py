"""Detectors of what an encoding or a spreadsheet did to the values."""

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from canovix_assets.findings.column import SearchedColumn
from canovix_assets.findings.pattern import ErrorType, Pattern, of_values
from canovix_assets.normalize import typed_cells
from canovix_assets.normalize.typed_cells import as_published
from canovix_assets.problems import phrase

_REPLACED = r"\x{FFFD}"
# UTF-8 read as a Western or Central European code page: a lead byte, then what a continuation byte shows as.
_GARBLED = r"[ÃÄÅÈ][\x{A1}-\x{BF}ƒ‚™›šŸžŽ˜€]|â€|Ă[®˘Ž]|Č[™›]|Ĺ[źžŁ˘]|ï¿½"
_SUSPECT = rf"\?|{_REPLACED}|{_GARBLED}"
_INSIDE_A_WORD = r"\pL\?+-?\pL|(^|[ (-])\?\pL{2}"
_BESIDE_A_LETTER = r"\pL\?|\?\pL"
_WEB_ADDRESS = r"(?i)://|www\.|\?\w+="


def lost_letters(column: SearchedColumn) -> Iterator[Pattern]:
    """Find letters that an encoding destroyed: `CARA?-SEVERIN`, `BraÈ™ov`."""
    if not column.mentions(_SUSPECT):
        return
    suspects = column.matching(_SUSPECT)
    garbled = column.matching(f"{_REPLACED}|{_GARBLED}", suspects)
    yield of_values(column, ErrorType.FORMAT, phrase("Letters were garbled by a wrong text encoding."), garbled)
    suspects &= ~column.matching(_WEB_ADDRESS, suspects)
    lost, endings = column.matching(_INSIDE_A_WORD, suspects), column.matching(_BESIDE_A_LETTER, suspects)
    # At the end of a word it may be a question mark, unless the column has clearly lost letters elsewhere.
    if lost.any() and endings.sum() <= 4 * lost.sum():
        lost |= endings
    yield of_values(column, ErrorType.FORMAT, phrase('Letters have become "?".'), lost)


_MONTH = "(jan|ian|feb|mar|apr|may|mai|jun|iun|jul|iul|aug|sept?|oct|nov|noi|dec)"
_SHOWN_AS_DATE = rf"(?i:\d\d?[-.]{_MONTH}\.?|{_MONTH}\.?[-.]\d\d)"
_FORMULA_ERROR = r"#(DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|#+)"
_ROUNDED_CODE = r"\d([.,]\d{1,5})?E\+\d\d"
_DAMAGED = f"{_FORMULA_ERROR}|{_ROUNDED_CODE}|{_SHOWN_AS_DATE}"
_TEMPORAL = "dat[aei]|datare|an|anul|year|luna|month|perioada|period|termen"


def spreadsheet_damage(column: SearchedColumn) -> Iterator[Pattern]:
    """Find values that a spreadsheet rewrote: `9-3` as a date, a long code as `1.23E+12`, a formula as `#REF!`."""
    if not column.mentions(f"{typed_cells.DATE}|{_DAMAGED}"):
        return
    damaged = column.matching(f"^({_DAMAGED})$")
    errors = column.matching(_FORMULA_ERROR, damaged)
    yield of_values(column, ErrorType.VALUE, phrase("A formula's error stands where a value should."), errors)
    dates = column.typed(typed_cells.DATE) | column.matching(_SHOWN_AS_DATE, damaged)
    if max(column.share(dates), column.date_share) < 0.3 and not column.heading.says(_TEMPORAL):
        description = phrase(
            "Values have become dates, as a spreadsheet makes them, in a column that does not hold dates."
        )
        yield of_values(column, ErrorType.FORMAT, description, dates)
    if column.heading.is_code:
        description = phrase("Codes were rounded to scientific notation, and have lost their last digits.")
        yield of_values(column, ErrorType.FORMAT, description, column.matching(_ROUNDED_CODE, damaged))


_FIXED_WIDTH = "codp|codpostal|postal|postcode|zip|zipcode|caen|nace|isbn|issn|ean"
_PHONE = "tel|telefon|telefonul|phone|telephone|fax"
_ROMANIAN_PHONE_WITHOUT_ZERO = r"^[237]\d{8}$"


def lost_zeros(column: SearchedColumn) -> Iterator[Pattern]:
    """Find codes that were treated as numbers, and so lost their leading zeros."""
    if column.heading.says(_PHONE) and column.heading.is_code:
        yield from _phones(column)
    elif column.number_share >= 0.9:
        yield from _codes(column)


def _phones(column: SearchedColumn) -> Iterator[Pattern]:
    short = column.matching(_ROMANIAN_PHONE_WITHOUT_ZERO)
    if column.share(short | column.matching(r"^(0|\+?40)")) >= 0.8:
        yield of_values(
            column, ErrorType.FORMAT, phrase("Telephone numbers have nine digits, with no leading zero."), short
        )


def _codes(column: SearchedColumn) -> Iterator[Pattern]:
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
        description = phrase(
            "Codes are shorter than the column's {width} digits, as when a leading zero is lost.", width=width
        )
        yield of_values(column, ErrorType.FORMAT, description, short)
