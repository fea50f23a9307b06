"""Running every detector over a table."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import ModuleType

import pyarrow as pa

from canovix_assets.findings.collecting import Collector
from canovix_assets.findings.column import Heading
from canovix_assets.findings.detectors import (
    booleans,
    dates,
    dependencies,
    disagreements,
    emptiness,
    lost_letters,
    lost_zeros,
    misplaced,
    number_formats,
    outliers,
    ranges,
    releases,
    row_sums,
    shapes,
    spellings,
    spreadsheet_damage,
    tax_ids,
    total_row,
    typos,
    units,
)
from canovix_assets.findings.model import proposals
from canovix_assets.findings.model.providers import Cooldown
from canovix_assets.findings.table import Table

#: A cell is reported by the first detector that finds it, so those that name a cause come before the general ones.
OF_A_COLUMN = (
    lost_letters,
    spreadsheet_damage,
    lost_zeros,
    units,
    booleans,
    dates,
    number_formats,
    shapes,
    ranges,
    tax_ids,
    outliers,
)
OF_A_TABLE = (spellings, typos, misplaced, total_row, row_sums, disagreements, dependencies, emptiness, releases)


def search(table: Table, secret: bytes, cooldown: Cooldown) -> Collector:
    collector = Collector(table, secret)

    def search_column(heading: Heading) -> None:
        column = table.column(heading)
        for detector in OF_A_COLUMN if column.filled else ():
            collector.run(_name(detector), partial(detector.find, column))

    with ThreadPoolExecutor(1 if table.is_large else min(pa.cpu_count(), 4)) as pool:
        list(pool.map(search_column, table.headings))
    for detector in OF_A_TABLE:
        collector.run(_name(detector), partial(detector.find, table))
    collector.run("language_model", partial(proposals.find, table, secret, cooldown))
    return collector


def _name(detector: ModuleType) -> str:
    return detector.__name__.rpartition(".")[2]
