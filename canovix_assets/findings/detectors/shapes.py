"""Values that lack the shape of the rest: a second date format, a broken code, an e-mail address with no `@`."""

import re
from collections import Counter
from collections.abc import Iterator

from canovix_assets.findings.column import Column
from canovix_assets.findings.pattern import ErrorType, Pattern, of_values, quoted
from canovix_assets.normalize import typed_cells

_TOKEN = re.compile(r"(?P<digits>[0-9]+)|(?P<letters>[^\W\d_]+)|.", re.DOTALL)
_TIME = r"\d:\d\d"
_EMAIL = r"[^ @]@[\pL\d-]+(\.[\pL\d-]+)*\.\pL{2,}"
_LEAST_CODES = 20


def find(column: Column) -> Iterator[Pattern]:
    probe = column.probe
    if column.filled < 5 or column.number_share >= 0.85:
        return
    if probe.share(probe.matching(_EMAIL)) >= 0.85:
        description = "Values are not e-mail addresses, in a column of them."
        yield of_values(column, ErrorType.FORMAT, description, ~column.matching(_EMAIL))
    elif probe.share(probe.typed(typed_cells.DATE)) >= 0.6:
        description = "Values are text or numbers, where the workbook holds the column's others as dates."
        yield of_values(column, ErrorType.FORMAT, description, ~column.typed(typed_cells.DATE))
    elif max(column.date_share, probe.share(probe.matching(rf"^.{{0,14}}{_TIME}.{{0,14}}$"))) >= 0.6:
        yield from _unlike_the_usual(column, "Dates or times", least_share=0.4, is_temporal=True)
    elif len(probe.values) > _LEAST_CODES and probe.share(probe.matching(r"^\S*\d\S*$")) >= 0.95:
        yield from _unlike_the_usual(column, "Codes", least_share=0.95, is_temporal=False)


def _unlike_the_usual(column: Column, noun: str, least_share: float, is_temporal: bool) -> Iterator[Pattern]:
    shapes, instances = Counter[str](), dict[str, str]()
    for text, rows in zip(column.probe.texts(), column.probe.counts.tolist(), strict=True):
        shapes[shape := _shape(text, is_temporal)] += rows
        instances.setdefault(shape, text)
    usual, rows = shapes.most_common(1)[0]
    if rows >= least_share * column.probe.filled:
        description = f"{noun} are not written like the column's usual ones, such as {quoted(instances[usual])}."
        allowed = [usual] if is_temporal else [shape for shape in shapes if _is_another_level(shape, usual, shapes)]
        yield of_values(column, ErrorType.FORMAT, description, ~column.matching(f"^({'|'.join(allowed)})$"))


def _is_another_level(shape: str, usual: str, shapes: Counter[str]) -> bool:
    """The codes of a hierarchy have a part more or less, as `B-17929.01` does under `B-17929`."""
    is_nested = (shape.startswith(usual) or usual.startswith(shape)) and shape.endswith("+")
    return shape == usual or (is_nested and shapes[shape] >= max(3, 0.003 * shapes.total()))


def _shape(text: str, is_temporal: bool) -> str:
    """A regular expression for all the values that differ from this one only in their digits and letters."""
    shape = ""
    for token in _TOKEN.finditer(text):
        if token["digits"]:
            shape += r"\d+" if not is_temporal else r"\d\d?" if len(token[0]) <= 2 else r"\d{3,}"
        else:
            shape += r"\pL+" if token["letters"] else rf"\x{{{ord(token[0]):X}}}"
    return shape
