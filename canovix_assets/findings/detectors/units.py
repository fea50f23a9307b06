"""Numbers written with a unit among plain ones, or with their unit in several ways."""

import re
from collections import Counter
from collections.abc import Iterator

from canovix_assets.findings.column import Column
from canovix_assets.findings.pattern import ErrorType, Pattern, of_values, quoted
from canovix_assets.normalize.buffers import Flags
from canovix_assets.semantics.units import dimension_of

_NUMBER = r"[-+]?\d+(?:[.,]\d+)*"
_AMOUNT = rf"^([$€£] ?)?{_NUMBER}( ?[^\d .,:/-].*)?$"
_FIRST_WORD = re.compile(r"[$€£%]|[^\W\d_]+(?:/\w+)?")
_SIGNS = {"$": "money", "€": "money", "£": "money", "%": "share"}
#: Other single letters after a number are mostly part of a name: `12A`, `320d`.
_ONE_LETTER_UNITS = ("g", "h", "l", "m", "t")


def find(column: Column) -> Iterator[Pattern]:
    probe = column.probe
    if column.heading.is_code or probe.share(probe.matching(_AMOUNT)) < 0.8:
        return
    is_amount = column.matching(_AMOUNT, column.is_spelled)
    has_unit = is_amount & ~column.matching(rf"^{_NUMBER}([eE][-+]?\d+)?$", is_amount)
    if not has_unit.any():
        return
    forms = _forms(probe)
    usual, rows = forms.most_common(1)[0]
    if not usual:
        yield from _among_plain_numbers(column, has_unit)
    elif rows >= 0.9 * probe.filled or (_one_dimension(forms) and rows >= 0.6 * probe.filled):
        before, after = usual.split("#", 1)
        is_usual = column.matching(f"^{re.escape(before)}{_NUMBER}{re.escape(after)}$")
        yield of_values(column, ErrorType.FORMAT, f"Values depart from the usual form, {quoted(usual)}.", ~is_usual)
    elif _one_dimension(forms):
        listed = ", ".join(quoted(form) for form, _ in forms.most_common(4) if form)
        description = f"Numbers carry a unit that is written in several ways, none of them usual: {listed}."
        yield of_values(column, ErrorType.FORMAT, description, has_unit)


def _forms(probe: Column) -> Counter[str]:
    """How many rows have each form, such as `# kg`. A plain number's form is empty."""
    forms = Counter[str]()
    for text, rows, is_amount in zip(probe.texts(), probe.counts.tolist(), probe.matching(_AMOUNT), strict=True):
        if is_amount:
            form = re.sub(_NUMBER, "#", text, count=1)
            forms["" if form == "#" else form] += rows
    return forms


def _among_plain_numbers(column: Column, has_unit: Flags) -> Iterator[Pattern]:
    marked = column.at(column.rows_with(has_unit)).probe
    forms = _forms(marked)
    if _one_dimension(forms):
        description = f"Numbers carry a unit, as in {quoted(forms.most_common(1)[0][0])}, among plain numbers."
        yield of_values(column, ErrorType.FORMAT, description, has_unit)


def _one_dimension(forms: Counter[str]) -> bool:
    """Whether nearly all the units measure one thing, so that they are units and not parts of names."""
    dimensions = Counter[str | None]()
    for form, rows in forms.most_common(30):
        if form:
            dimensions[_dimension(form)] += rows
    return any(name and rows >= 0.9 * (forms.total() - forms[""]) for name, rows in dimensions.items())


def _dimension(form: str) -> str | None:
    word = found[0].lower() if (found := _FIRST_WORD.search(form)) else ""
    if word in _SIGNS:
        return _SIGNS[word]
    return dimension_of(word) if len(word) > 1 or word in _ONE_LETTER_UNITS else None
