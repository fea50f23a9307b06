"""The rows below the header."""

from dataclasses import dataclass

from canovix_assets.layout.grid.arrays import Indexes


@dataclass(frozen=True)
class Body:
    """Indexes of rows in the sheet."""

    records: Indexes
    section_labels: Indexes
