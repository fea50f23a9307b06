"""What a column's values say about how to read them. Evidence from any blocks adds up, in any order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from canovix_assets.normalize.number_forms import NumberForm


@dataclass(frozen=True)
class Evidence:
    #: Rows by what they hold: present, marks, errors, trues, falses, zeros, zero_fractions and `Dates.tally`'s kinds.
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
    def all_numbers(self) -> Counter[NumberForm]:
        return self.numbers + self.stated if self.stated else self.numbers

    @property
    def lone_groups(self) -> int:
        return sum(rows for form, rows in self.numbers.items() if form.lone_mark)

    @property
    def is_month_first(self) -> bool:
        return self.tally["month_first"] > 0 and not self.tally["day_first"]
