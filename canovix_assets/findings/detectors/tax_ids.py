"""Tax ids (CUI) whose check digit is wrong."""

from collections.abc import Iterator

import pyarrow as pa

from canovix_assets.findings.column import Column
from canovix_assets.findings.pattern import ErrorType, Pattern, of_values
from canovix_assets.normalize.buffers import Flags, present
from canovix_assets.normalize.typed_cells import as_published
from canovix_assets.semantics.identifiers import cui

#: Shorter numbers in such a column are mostly codes that stand for "none" or "abroad".
_WRITTEN_LIKE_ONE = r"^(RO ?)?[1-9]\d{3,9}$"
#: One number in ten passes by chance, so this many different ones that mostly pass are tax ids under any header.
_TELLING_VALUES = 20


def find(column: Column) -> Iterator[Pattern]:
    probe = column.probe
    candidates = probe.matching(_WRITTEN_LIKE_ONE)
    is_named = column.heading.says("cui|cif|tax_id|fiscal")
    if probe.share(candidates) < 0.5 or (candidates.sum() < _TELLING_VALUES and not is_named):
        return
    if probe.each(_is_valid)[candidates].mean() >= (0.6 if is_named else 0.9):
        wrong = column.matching(_WRITTEN_LIKE_ONE, ~column.each(_is_valid))
        yield of_values(column, ErrorType.VALUE, "Tax ids (CUI) have a wrong check digit.", wrong)


def _is_valid(values: pa.Array) -> Flags:
    return present(cui(as_published(values)))
