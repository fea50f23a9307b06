"""Values that a spreadsheet rewrote: the model `9-3` as a date, a long code as `1.23E+12`, a formula as `#REF!`."""

from collections.abc import Iterator

from canovix_assets.findings.column import Column
from canovix_assets.findings.pattern import ErrorType, Pattern, of_values
from canovix_assets.normalize import typed_cells

_MONTH = "(jan|ian|feb|mar|apr|may|mai|jun|iun|jul|iul|aug|sept?|oct|nov|noi|dec)"
_SHOWN_AS_DATE = rf"(?i:\d\d?[-.]{_MONTH}\.?|{_MONTH}\.?[-.]\d\d)"
_FORMULA_ERROR = r"#(DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|#+)"
_ROUNDED_CODE = r"\d([.,]\d{1,5})?E\+\d\d"
_DAMAGED = f"{_FORMULA_ERROR}|{_ROUNDED_CODE}|{_SHOWN_AS_DATE}"
_TEMPORAL = "dat[aei]|datare|an|anul|year|luna|month|perioada|period|termen"


def find(column: Column) -> Iterator[Pattern]:
    if not column.mentions(f"{typed_cells.DATE}|{_DAMAGED}"):
        return
    damaged = column.matching(f"^({_DAMAGED})$")
    errors = column.matching(_FORMULA_ERROR, damaged)
    yield of_values(column, ErrorType.VALUE, "A formula's error stands where a value should.", errors)
    dates = column.typed(typed_cells.DATE) | column.matching(_SHOWN_AS_DATE, damaged)
    if max(column.share(dates), column.date_share) < 0.3 and not column.heading.says(_TEMPORAL):
        description = "Values have become dates, as a spreadsheet makes them, in a column that does not hold dates."
        yield of_values(column, ErrorType.FORMAT, description, dates)
    if column.heading.is_code:
        description = "Codes were rounded to scientific notation, and have lost their last digits."
        yield of_values(column, ErrorType.FORMAT, description, column.matching(_ROUNDED_CODE, damaged))
