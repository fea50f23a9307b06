"""Where each row of a block ends up, and why."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from canovix_assets.config.reasons import REASONS, Action
from canovix_assets.config.table import TableSpec
from canovix_assets.normalize.buffers import Flags


@dataclass(frozen=True)
class Fault:
    code: str
    column: str | None
    action: Action
    rows: Flags


class Verdicts:
    """Collects faults. A row is set aside if any fault says so, else rejected if any says so, else served."""

    def __init__(self, spec: TableSpec, is_padding: Flags) -> None:
        self._spec = spec
        self._faults: list[Fault] = []
        self.is_padding = is_padding
        self.is_served = ~is_padding
        self.is_set_aside = np.zeros(len(is_padding), bool)

    @property
    def is_quarantined(self) -> Flags:
        return ~(self.is_served | self.is_padding)

    def add(self, code: str, rows: Flags | None, column: str | None = None, action: Action | None = None) -> None:
        if rows is None or not rows.any():
            return
        fault = Fault(code, column, action or self._spec.action(code), rows & ~self.is_padding)
        self._faults.append(fault)
        if fault.action is not Action.FLAG:
            self.is_served = self.is_served & ~rows
        if fault.action is Action.SET_ASIDE:
            self.is_set_aside |= fault.rows

    def drop(self, rows: Flags) -> None:
        """Treat these rows as padding: neither served nor quarantined, whatever was found of them."""
        self.is_padding = self.is_padding | rows
        self.is_served = self.is_served & ~rows
        self.is_set_aside &= ~rows
        self._faults = [replace(fault, rows=fault.rows & ~rows) for fault in self._faults]

    def faults(self) -> list[Fault]:
        """The deciding faults first."""
        return sorted(
            self._faults, key=lambda fault: (list(Action).index(fault.action), list(REASONS).index(fault.code))
        )

    def rows_by_code(self, action: Action | None = None) -> dict[str, Flags]:
        """The rows that have each code, or that have it with this action."""
        rows: dict[str, Flags] = {}
        for fault in self.faults():
            if action in (None, fault.action):
                rows[fault.code] = rows[fault.code] | fault.rows if fault.code in rows else fault.rows
        return rows

    def outcomes(self, inside: slice) -> Counter[str]:
        """How many of these rows ended up in each place."""
        places = {
            "rows_served": self.is_served,
            "rows_rejected": self.is_quarantined & ~self.is_set_aside,
            "rows_set_aside": self.is_set_aside,
            "padding_rows_dropped": self.is_padding,
        }
        counts = Counter({place: int(np.count_nonzero(rows[inside])) for place, rows in places.items()})
        counts["source_rows"] = len(self.is_served[inside])
        return counts
