"""What a column's values say about how to read them. Evidence from any blocks adds up, in any order."""

from collections import Counter
from dataclasses import dataclass, field

from canovix_assets.normalize.number_forms import NumberForm


@dataclass(frozen=True)
class Evidence:
    #: Rows by what they hold: present, marks, errors, trues, falses, zeros, zero_fractions and `Dates.tally`'s kinds.
    tally: Counter[str] = field(default_factory=Counter)
    numbers: Counter[NumberForm] = field(default_factory=Counter)
    #: The numbers in total rows. They show the convention, but have no say in the type or the scale.
    stated: Counter[NumberForm] = field(default_factory=Counter)

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(self.tally + other.tally, self.numbers + other.numbers, self.stated + other.stated)

    @property
    def lone_groups(self) -> int:
        return sum(rows for form, rows in self.numbers.items() if form.lone_mark)

    @property
    def is_month_first(self) -> bool:
        return self.tally["month_first"] > 0 and not self.tally["day_first"]
