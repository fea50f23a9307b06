"""What is known about how to read a column: from its own values, and from outside them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from canovix_assets.normalize.number_forms import CLEAR_MAJORITY, Convention, NumberForm, proven_convention


class Proof(StrEnum):
    """A habit of writing that a column's values prove. It can settle the same column in other files and releases."""

    DECIMAL_POINT = "decimal_point"
    DECIMAL_COMMA = "decimal_comma"
    #: Some amounts have their thousands grouped.
    GROUPED = "grouped"
    #: Some amounts have three decimals or more, as `1.234` would.
    PRECISE = "precise"
    DAY_FIRST = "day_first"
    MONTH_FIRST = "month_first"


ABOUT_DATES = frozenset({Proof.DAY_FIRST, Proof.MONTH_FIRST})


@dataclass(frozen=True)
class Context:
    """What is known about a column besides its values."""

    header: str = ""
    #: The config's `unit`, `decimal_mark` and `date_order`.
    unit: str | None = None
    decimal_mark: str | None = None
    date_order: str | None = None
    #: What the column proves in the dataset's other files and releases.
    elsewhere: frozenset[Proof] = frozenset()
    #: The unit that is printed above the table, such as `mii lei`.
    printed_unit: str = ""


@dataclass(frozen=True)
class Evidence:
    """Counts of what a column's cells hold. Those of any blocks add up, in any order."""

    #: Rows by kind. `Cells.evidence` and `Dates.tally` name the kinds.
    tally: Counter[str] = field(default_factory=Counter)
    numbers: Counter[NumberForm] = field(default_factory=Counter)
    #: The numbers in total rows. They show the convention, but have no say in the type or the scale.
    stated: Counter[NumberForm] = field(default_factory=Counter)

    @classmethod
    def of_all(cls, blocks: Sequence[Self]) -> Self:
        if len(blocks) == 1:
            return blocks[0]
        total = cls()
        for block in blocks:
            total.tally.update(block.tally)
            total.numbers.update(block.numbers)
            total.stated.update(block.stated)
        return total

    @property
    def values(self) -> int:
        """How many rows hold more than a statistical mark or a spreadsheet's error."""
        return self.tally["present"] - self.tally["marks"] - self.tally["errors"]

    @property
    def all_numbers(self) -> Counter[NumberForm]:
        return self.numbers + self.stated if self.stated else self.numbers

    @property
    def lone_groups(self) -> int:
        """How many rows hold a number such as `1.234`, whose mark may group thousands or start the decimals."""
        return sum(rows for form, rows in self.numbers.items() if form.lone_mark)

    @property
    def lone_marks(self) -> set[str]:
        return {form.lone_mark for form in self.numbers if form.lone_mark}

    @property
    def date_orders(self) -> set[Proof]:
        """The orders of day and month that its dates prove. A few strays do not count against a clear majority."""
        day_first, month_first = self.tally["day_first"], self.tally["month_first"]
        orders = set()
        if not _are_strays(day_first, month_first):
            orders.add(Proof.DAY_FIRST)
        if not _are_strays(month_first, day_first):
            orders.add(Proof.MONTH_FIRST)
        return orders

    @property
    def proofs(self) -> frozenset[Proof]:
        """What these values show to the same column elsewhere."""
        proofs = self.date_orders
        # A stray `3,5%` among plain amounts fails its cast, and so has no say.
        plain = Counter({form: rows for form, rows in self.all_numbers.items() if form.unit in (None, "lei")})
        forms = plain or self.all_numbers
        convention = proven_convention(forms)
        if convention in (Convention.DECIMAL_POINT, Convention.UNDECIDED):
            proofs.add(Proof.DECIMAL_POINT)
        if convention in (Convention.DECIMAL_COMMA, Convention.UNDECIDED):
            proofs.add(Proof.DECIMAL_COMMA)
        proving = [form for form in forms if form.proves]
        if any(form.is_grouped for form in proving):
            proofs.add(Proof.GROUPED)
        if any(form.scale >= 3 for form in proving):
            proofs.add(Proof.PRECISE)
        return frozenset(proofs)


def _are_strays(rows: int, against: int) -> bool:
    """Whether so few rows, or none, are only slips beside the rows that say the opposite."""
    return rows * CLEAR_MAJORITY <= against or (rows == 1 and against >= 3)
