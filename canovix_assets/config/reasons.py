"""The reason codes: why a row is set aside, rejected or flagged."""

from dataclasses import dataclass
from enum import StrEnum


class Action(StrEnum):
    SET_ASIDE = "set_aside"
    REJECT = "reject"
    FLAG = "flag"


@dataclass(frozen=True)
class Reason:
    choices: list[str]
    meaning: str

    @property
    def action(self) -> Action:
        return Action(self.choices[0])


#: The first of a reason's `choices` is the default, and `anomalies:` in a config picks another. A row's codes are
#: listed in this order.
REASONS = {
    "total_row": Reason(["set_aside", "flag"], "A total or subtotal. Serving it would double every sum"),
    "note_row": Reason(["set_aside", "flag"], "A footnote, signature or section label"),
    "repeated_header": Reason(["set_aside"], "The header again"),
    "struck_row": Reason(["set_aside", "flag"], "A record that the workbook shows struck through"),
    "malformed_row": Reason(["reject", "set_aside"], "Too many or too few fields"),
    "missing_required": Reason(["reject", "flag", "set_aside"], "A required column has no value"),
    "cast_failed": Reason(["flag", "reject"], "A value cannot be read as the column's type"),
    "out_of_range": Reason(["reject", "flag", "set_aside"], "A value is below the column's min or above its max"),
    "not_allowed": Reason(["reject", "flag", "set_aside"], "A value is not in the column's allowed list"),
    "pattern_mismatch": Reason(["reject", "flag", "set_aside"], "A value does not match the column's pattern"),
    "unexpected": Reason(["flag", "reject", "set_aside"], "The row breaks one of the rules in `expect`"),
    "duplicate_key": Reason(["reject", "set_aside"], "The key was already served in this release"),
    "sequence_gap": Reason(["flag", "reject"], "A step is missing before this row in its ordered series"),
}
