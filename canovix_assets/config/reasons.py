"""The reason codes, read from their data file."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import yaml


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


REASONS = {
    code: Reason(**entry)
    for code, entry in yaml.load(Path(__file__).with_suffix(".yaml").read_bytes(), yaml.CSafeLoader).items()
}
