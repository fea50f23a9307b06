"""Yes and no said in a second way, such as `1` among `da` and `nu`."""

from collections.abc import Iterator

from canovix_assets.findings.column import Column
from canovix_assets.findings.pattern import ErrorType, Pattern, of_values

_PAIRS = ("da|nu", "yes|no", "true|false", "1|0", "y|n", "d|n")


def find(column: Column) -> Iterator[Pattern]:
    any_pair = f"(?i)^({'|'.join(_PAIRS)})$"
    if column.probe.share(column.probe.matching(any_pair)) < 0.95:
        return
    pairs = {pair: column.matching(f"(?i)^({pair})$") for pair in _PAIRS}
    usual = max(pairs, key=lambda pair: column.share(pairs[pair]))
    description = f"Yes or no is written in another way than the column's usual {usual.replace('|', ' or ')}."
    yield of_values(column, ErrorType.FORMAT, description, column.matching(any_pair) & ~pairs[usual])
