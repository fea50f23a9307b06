"""One column of one block, from raw cells to evidence and then to typed values."""

from collections import Counter
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.config.columns import ColumnType
from canovix_assets.lazy import lazy
from canovix_assets.normalize import typed_cells
from canovix_assets.normalize.buffers import (
    Flags,
    Integers,
    byte_view,
    cells_at,
    flags,
    from_numbers,
    only,
    present,
    spliced,
)
from canovix_assets.normalize.date_forms import is_spelled_as_date
from canovix_assets.normalize.dates import Calendar, Dates
from canovix_assets.normalize.distinct import count
from canovix_assets.normalize.evidence import Evidence
from canovix_assets.normalize.number_forms import Convention, NumberForm, NumberRules
from canovix_assets.normalize.numbers import Numbers
from canovix_assets.normalize.plan import Plan
from canovix_assets.normalize.text import STATISTICAL_MARKS, is_one_of

TRUE_WORDS = frozenset({"da", "true", "yes", f"{typed_cells.BOOLEAN}true"})
FALSE_WORDS = frozenset({"nu", "false", "no", f"{typed_cells.BOOLEAN}false"})


def booleans(text: pa.Array) -> pa.Array:
    """The values as booleans, null where one is no word for yes or no."""
    is_true = is_one_of(text, {*TRUE_WORDS, "1", f"{typed_cells.NUMBER}1"})
    is_false = is_one_of(text, {*FALSE_WORDS, "0", f"{typed_cells.NUMBER}0"})
    return from_numbers(is_true, (is_true | is_false) & present(text), pa.uint8()).cast(pa.bool_())


#: A column is read as dates for inference only if this many of its first values are spelled as dates.
_DATE_TRIAL = 4
#: The day numbers of the years 1927 to 2079, which have five digits.
_SERIALS = (10_000, 65_380)
_LIST = r"^\d{1,4}(?:, ?\d{1,4}){2,}$"
_TAX_ID_AS_AMOUNT = r"^(?:\d{1,3}(?:[., ]\d{3}){1,3}|\d{2,10})(?:[.,]00?)?(?: lei)?$"


class Cells:
    """Cleaned text with its null tokens as nulls, and each reading of it, made when first needed."""

    def __init__(self, text: pa.Array, calendar: Calendar) -> None:
        self.text = text
        self.is_present = present(text)
        self._calendar = calendar

    def evidence(self, declared: ColumnType | None, weights: Integers | Flags) -> Evidence:
        """What the rows say, looking only for what the declared type leaves open. `weights` counts each cell's rows."""
        tally = Counter(present=count(weights, self.is_present))
        if declared is ColumnType.TEXT:
            return Evidence(tally)
        numbers = self.numbers.forms(weights) if declared is None or declared.is_numeric else Counter()
        if numbers:
            tally["zeros"] = count(weights, self._is_zero)
        if declared is None and numbers and all(form.scale > 0 and not form.lone_mark for form in numbers):
            tally["zero_fractions"] = count(weights, present(self.numbers.integers(NumberRules(Convention.UNDECIDED))))
        if declared is None and numbers:
            tally["serials"] = self._count_serials(numbers, weights)
        if numbers.total() == tally["present"] and not tally["serials"]:
            return Evidence(tally, numbers)
        if declared is None:
            tally["marks"] = count(weights, self.is_mark)
            tally["errors"] = count(weights, self._is_error)
            tally["trues"], tally["falses"] = (count(weights, flagged) for flagged in self._are_booleans)
            tally["lists"] = count(weights, self._is_list)
        may_be_dates = declared is None and numbers.total() == tally["serials"] and self._starts_with_dates(weights)
        if may_be_dates or (declared and declared.is_temporal):
            tally.update(self._dates.tally(weights))
        return Evidence(tally, numbers)

    def cast(self, plan: Plan) -> pa.Array:
        """The values in the plan's type, null where one is absent or fails."""
        match plan.type:
            case ColumnType.INTEGER:
                return self.numbers.integers(plan.number_rules)
            case ColumnType.DECIMAL:
                return self.numbers.decimals(plan.precision, plan.scale, plan.number_rules)
            case ColumnType.DATE:
                return self._dates_within(plan.years_ahead).dates(month_first=plan.month_first)
            case ColumnType.TIMESTAMP:
                return self._dates_within(plan.years_ahead).timestamps(month_first=plan.month_first)
            case ColumnType.BOOLEAN:
                return booleans(self.text)
        return _bare_tax_ids(self.as_text) if plan.is_tax_id else self.as_text

    @property
    def proves_day_first(self) -> Flags:
        """The dates that can only be read with the day first."""
        return self._dates.kinds["day_first"]

    def _dates_within(self, years_ahead: int) -> Dates:
        if years_ahead == self._calendar.years_ahead:
            return self._dates
        return Dates(self.text, replace(self._calendar, years_ahead=years_ahead))

    def _count_serials(self, numbers: Counter[NumberForm], weights: Integers | Flags) -> int:
        """How many rows hold a number that could be a spreadsheet's day. Zero unless they all could."""
        if any(form.digits - form.scale != 5 or form.is_grouped for form in numbers):
            return 0
        values = self.numbers.floats(Convention.UNDECIDED)
        serials = count(weights, (values >= _SERIALS[0]) & (values < _SERIALS[1]))
        return serials if serials == numbers.total() else 0

    @lazy
    def _is_list(self) -> Flags:
        """Cells such as `1,2,3`, beside which `1,2` is no decimal."""
        is_list = np.zeros(len(self.text), bool)
        unread = self.numbers.unread
        if len(unread):
            is_list[unread] = flags(pc.match_substring_regex(self.text.take(unread), _LIST))
        return is_list

    @lazy
    def as_text(self) -> pa.Array:
        """The cells as they are served in a column of text. A spreadsheet's errors are null."""
        if not self._has_typed_cells:
            return self.text
        text = typed_cells.as_published(only(self.text, ~self._is_error))
        # A long code that was typed as a number is wanted in digits, not as 1.23456789012346e+15.
        cells = np.flatnonzero(flags(pc.match_substring_regex(self.text, rf"^{typed_cells.NUMBER}[-\d.]+e[-+]\d+$")))
        plain = [f"{Decimal(number):f}" for number in text.take(cells).to_pylist()]
        return spliced(text, cells, pa.array(plain, pa.string())) if plain else text

    @lazy
    def numbers(self) -> Numbers:
        return Numbers(self.text)

    @lazy
    def _dates(self) -> Dates:
        return Dates(self.text, self._calendar)

    @lazy
    def is_mark(self) -> Flags:
        """Which cells are a statistician's mark for a withheld or missing figure."""
        return is_one_of(self.text, STATISTICAL_MARKS) & self.is_present

    @lazy
    def _is_zero(self) -> Flags:
        return is_one_of(self.text, {"0"})

    @lazy
    def _are_booleans(self) -> list[Flags]:
        return [is_one_of(self.text, words) & self.is_present for words in (TRUE_WORDS, FALSE_WORDS)]

    @lazy
    def _has_typed_cells(self) -> bool:
        return bool(byte_view(self.text)[1].max(initial=0) >= typed_cells.MARKS.encode()[0])

    @lazy
    def _is_error(self) -> Flags:
        if not self._has_typed_cells:
            return np.zeros(len(self.text), bool)
        return flags(pc.starts_with(self.text, typed_cells.ERROR))

    def _starts_with_dates(self, weights: Integers | Flags) -> bool:
        """Whether the first few values are spelled as dates. If not, the column is spared the date rules."""
        first = np.flatnonzero((weights > 0) & self.is_present & ~self.is_mark & ~self._is_error)[:_DATE_TRIAL]
        return all(is_spelled_as_date(self.text[index].as_py()) for index in first)


def _bare_tax_ids(text: pa.Array) -> pa.Array:
    """`14.399.840` and `7654321.0` as their digits alone."""
    offsets, data = byte_view(text)
    marked = np.unique(cells_at(offsets, np.flatnonzero((data == ord(".")) | (data == ord(",")) | (data == ord(" ")))))
    if not len(marked):
        return text
    marked = marked[flags(pc.match_substring_regex(text.take(marked), _TAX_ID_AS_AMOUNT))]
    return spliced(text, marked, pc.replace_substring_regex(text.take(marked), r"([.,]00?)?( lei)?$|[., ]", ""))
