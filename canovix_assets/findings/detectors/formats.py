"""Detectors of values that are not written like the rest of their column."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from canovix_assets.findings.column import SearchedColumn
from canovix_assets.findings.pattern import ErrorType, Pattern, of_values, quoted
from canovix_assets.normalize import typed_cells
from canovix_assets.normalize.buffers import Flags
from canovix_assets.problems import phrase
from canovix_assets.semantics.units import dimension_of

_NUMBER = r"[-+]?\d+(?:[.,]\d+)*"
_AMOUNT = rf"^([$€£] ?)?{_NUMBER}( ?[^\d .,:/-].*)?$"
_FIRST_WORD = re.compile(r"[$€£%]|[^\W\d_]+(?:/\w+)?")
_SIGNS = {"$": "money", "€": "money", "£": "money", "%": "share"}
#: Other single letters after a number are mostly part of a name: `12A`, `320d`.
_ONE_LETTER_UNITS = ("g", "h", "l", "m", "t")


def units(column: SearchedColumn) -> Iterator[Pattern]:
    """Find numbers written with a unit among plain ones, or with their unit in several ways."""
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
        yield of_values(
            column,
            ErrorType.FORMAT,
            phrase("Values depart from the usual form, {form}.", form=quoted(usual)),
            ~is_usual,
        )
    elif _one_dimension(forms):
        listed = ", ".join(quoted(form) for form, _ in forms.most_common(4) if form)
        description = phrase(
            "Numbers carry a unit that is written in several ways, none of them usual: {listed}.", listed=listed
        )
        yield of_values(column, ErrorType.FORMAT, description, has_unit)


def _forms(probe: SearchedColumn) -> Counter[str]:
    """How many rows have each form, such as `# kg`. A plain number's form is empty."""
    forms = Counter[str]()
    for text, rows, is_amount in zip(probe.texts(), probe.counts.tolist(), probe.matching(_AMOUNT), strict=True):
        if is_amount:
            form = re.sub(_NUMBER, "#", text, count=1)
            forms["" if form == "#" else form] += rows
    return forms


def _among_plain_numbers(column: SearchedColumn, has_unit: Flags) -> Iterator[Pattern]:
    marked = column.at(column.rows_with(has_unit)).probe
    forms = _forms(marked)
    if _one_dimension(forms):
        description = phrase(
            "Numbers carry a unit, as in {form}, among plain numbers.", form=quoted(forms.most_common(1)[0][0])
        )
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


_PAIRS = ("da|nu", "yes|no", "true|false", "1|0", "y|n", "d|n")


def booleans(column: SearchedColumn) -> Iterator[Pattern]:
    """Find yes and no said in a second way, such as `1` among `da` and `nu`."""
    any_pair = f"(?i)^({'|'.join(_PAIRS)})$"
    if column.probe.share(column.probe.matching(any_pair)) < 0.95:
        return
    pairs = {pair: column.matching(f"(?i)^({pair})$") for pair in _PAIRS}
    usual = max(pairs, key=lambda pair: column.share(pairs[pair]))
    yes, no = usual.split("|")
    description = phrase("Yes or no is written in another way than the column's usual {yes} or {no}.", yes=yes, no=no)
    yield of_values(column, ErrorType.FORMAT, description, column.matching(any_pair) & ~pairs[usual])


#: In an address, `12A` and `4-6` are as good as `12`.
_ADDRESS_PART = "nr|numar|numarul|number|bloc|scara|etaj|apartament|ap|house|floor"
_DECIMAL_POINT = r"^[-+]?(\d+\.(\d\d?|\d{4,})|0\.\d+|\d+(,\d{3})+\.\d+)$"
_DECIMAL_COMMA = r"^[-+]?(\d+,(\d\d?|\d{4,})|0,\d+|\d+(\.\d{3})+,\d+)$"
_GROUPED = r"^[-+]?\d{1,3}([., ]\d{3})+$"
_UNGROUPED = r"^[-+]?\d{4,}$"


def number_formats(column: SearchedColumn) -> Iterator[Pattern]:
    """Find text among numbers, and numbers written by two conventions."""
    if column.number_share < 0.85 or column.filled < 8:
        return
    is_text = np.isnan(column.numbers)
    if column.heading.says(_ADDRESS_PART) and column.probe.matching(r"^\d+ ?[A-Za-z]$").any():
        return
    # Among codes, letters that recur are a second kind of code.
    if not column.heading.is_code or column.share(is_text) <= 0.05:
        yield of_values(column, ErrorType.FORMAT, phrase("Values are not numbers, in a column of numbers."), is_text)
    if column.is_measure and column.mentions(r"[., ]"):
        yield from _conventions(column)


def _conventions(column: SearchedColumn) -> Iterator[Pattern]:
    """The numbers with the rarer decimal mark, or with the rarer way of writing thousands."""
    is_written = ~column.typed(typed_cells.NUMBER)
    spelled = is_written & column.is_spelled
    marks = {"point": column.matching(_DECIMAL_POINT, spelled), "comma": column.matching(_DECIMAL_COMMA, spelled)}
    rare, usual = sorted(marks, key=lambda name: column.share(marks[name]))
    if rare == "point":
        description = phrase("Numbers have a decimal point, where the column's others have a decimal comma.")
    else:
        description = phrase("Numbers have a decimal comma, where the column's others have a decimal point.")
    yield of_values(column, ErrorType.FORMAT, description, marks[rare])
    if not marks[usual].any() and (grouped := column.matching(_GROUPED, spelled)).any():
        forms = {"with": grouped, "without": column.matching(_UNGROUPED, is_written)}
        rare, usual = sorted(forms, key=lambda name: column.share(forms[name]))
        if rare == "with":
            description = phrase("Thousands are written with a separator, where the column's others are without one.")
        else:
            description = phrase("Thousands are written without a separator, where the column's others are with one.")
        yield of_values(column, ErrorType.FORMAT, description, forms[rare])


_TOKEN = re.compile(r"(?P<digits>[0-9]+)|(?P<letters>[^\W\d_]+)|.", re.DOTALL)
_TIME = r"\d:\d\d"
_EMAIL = r"[^ @]@[\pL\d-]+(\.[\pL\d-]+)*\.\pL{2,}"
_LEAST_CODES = 20


def shapes(column: SearchedColumn) -> Iterator[Pattern]:
    """Find values that lack the shape of the rest: a second date format, a broken code or e-mail address."""
    probe = column.probe
    if column.filled < 5 or column.number_share >= 0.85:
        return
    if probe.share(probe.matching(_EMAIL)) >= 0.85:
        description = phrase("Values are not e-mail addresses, in a column of them.")
        yield of_values(column, ErrorType.FORMAT, description, ~column.matching(_EMAIL))
    elif probe.share(probe.typed(typed_cells.DATE)) >= 0.6:
        description = phrase("Values are text or numbers, where the workbook holds the column's others as dates.")
        yield of_values(column, ErrorType.FORMAT, description, ~column.typed(typed_cells.DATE))
    elif max(column.date_share, probe.share(probe.matching(rf"^.{{0,14}}{_TIME}.{{0,14}}$"))) >= 0.6:
        yield from _unlike_the_usual(column, least_share=0.4, is_temporal=True)
    elif len(probe.values) > _LEAST_CODES and probe.share(probe.matching(r"^\S*\d\S*$")) >= 0.95:
        yield from _unlike_the_usual(column, least_share=0.95, is_temporal=False)


def _unlike_the_usual(column: SearchedColumn, least_share: float, is_temporal: bool) -> Iterator[Pattern]:
    """The values without the column's commonest shape, if at least `least_share` of its rows have that shape."""
    shapes, instances = Counter[str](), dict[str, str]()
    for text, rows in zip(column.probe.texts(), column.probe.counts.tolist(), strict=True):
        shapes[shape := _shape(text, is_temporal)] += rows
        instances.setdefault(shape, text)
    usual, rows = shapes.most_common(1)[0]
    if rows >= least_share * column.probe.filled:
        example = quoted(instances[usual])
        if is_temporal:
            description = phrase(
                "Dates or times are not written like the column's usual ones, such as {example}.", example=example
            )
            allowed = [usual]
        else:
            description = phrase(
                "Codes are not written like the column's usual ones, such as {example}.", example=example
            )
            allowed = [shape for shape in shapes if _is_another_level(shape, usual, shapes)]
        yield of_values(column, ErrorType.FORMAT, description, ~column.matching(f"^({'|'.join(allowed)})$"))


def _is_another_level(shape: str, usual: str, shapes: Counter[str]) -> bool:
    """Whether a shape is the usual one, or a recurring level above or below it: `B-17929.01` under `B-17929`."""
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
