"""What is printed around a table: its captions, and the unit of its amounts."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.cells import Mask, SheetCells
from canovix_assets.layout.headers import HeaderPath
from canovix_assets.normalize.printed_units import unit_of_caption, unit_of_heading, unit_of_line

SEPARATOR = " > "


@dataclass(frozen=True)
class Captions:
    """The lines above a table, in paragraphs that blank rows part."""

    #: Those that stand over an earlier table and hold for this one too, such as the sheet's own title.
    inherited: tuple[str, ...] = ()
    own: tuple[str, ...] = ()
    unit: str | None = None
    #: Whether the unit is printed above the table's last caption, and so holds for the tables below.
    is_unit_shared: bool = False
    #: Whether they stand over a later block of rows, for which the units in the header no longer hold.
    overrules_header: bool = False

    @property
    def paragraphs(self) -> tuple[str, ...]:
        return self.inherited + self.own

    @property
    def title(self) -> str | None:
        return SEPARATOR.join(self.paragraphs) or None


def read_captions(cells: SheetCells, rows: Sequence[int], earlier: Captions) -> Captions:
    """The captions on these rows, given those of the table above.

    Boli infecțioase             stays, since the next table has only two paragraphs
    Infecția VHC                 replaced by `Infecția HIV`
    Prevalența după sex          replaced by `Prevalența după vârstă`
    """
    paragraphs: list[list[str]] = []
    unit, paragraphs_above_unit = None, 0
    for previous, row in pairwise([-2, *rows]):
        if row > previous + 1 or not paragraphs:
            paragraphs.append([])
        for text in filter(None, cells.texts(row)):
            if found := unit_of_line(text):
                unit, paragraphs_above_unit = found, sum(map(bool, paragraphs))
            else:
                paragraphs[-1].append(text)
    own = tuple(" ".join(paragraph) for paragraph in paragraphs if paragraph)
    standing = earlier.paragraphs
    inherited = standing[: max(len(standing) - max(len(own), 1), 0)]
    if unit:
        return Captions(inherited, own, unit, is_unit_shared=paragraphs_above_unit < len(own))
    for caption in reversed(inherited + own):
        if found := unit_of_caption(caption):
            return Captions(inherited, own, found)
    if earlier.is_unit_shared and inherited:
        return Captions(inherited, own, earlier.unit, is_unit_shared=True)
    return Captions(inherited, own)


def column_units(paths: Sequence[HeaderPath], is_amount: Mask, stated: str | None) -> dict[int, str]:
    """The unit of each column of amounts: the one in its own header, or else the one stated above the table."""
    units = {}
    # The corner over the labels may hold nothing but the table's unit.
    stated = stated or (unit_of_line(" ".join(paths[0])) if paths and not is_amount[0] else None)
    stated = stated or _unit_under_periods([path for path, is_own in zip(paths, is_amount, strict=True) if is_own])
    of_span = _units_of_spans(paths)
    for index, path in enumerate(paths):
        if not is_amount[index]:
            continue
        own = [unit_of_heading(heading) for heading in reversed(path)]
        shared = (of_span.get(path[0]) if path else None) or stated
        if unit := next(filter(None, own), None if shared and _has_own_kind(path, shared) else shared):
            units[index] = unit
    return units


def block_units(paths: Sequence[HeaderPath], is_amount: Mask, unit: str | None) -> dict[int, str]:
    """The units of a block that states its own, whatever the header gave the rows above it."""
    amounts = np.flatnonzero(is_amount).tolist()
    return {index: unit for index in amounts if unit and not _has_own_kind(paths[index], unit)}


def _has_own_kind(path: HeaderPath, unit: str) -> bool:
    """A rate is not in the table's unit, nor is a count in its currency."""
    header = " ".join(path)
    return bool(words.RATE.search(header) or (words.MONEY.search(unit) and words.COUNT.search(header)))


def _unit_under_periods(paths: Sequence[HeaderPath]) -> str | None:
    """A unit that is typed under just one of a row of years or months, and is that of them all."""
    units = [unit_of_line(path[1]) for path in paths if len(path) == 2]
    are_periods = all(0 < len(path) < 3 and words.PERIOD.search(path[0]) for path in paths)
    return units[0] if are_periods and len(units) == 1 else None


def _units_of_spans(paths: Sequence[HeaderPath]) -> dict[str, str]:
    """The headings that have a unit under their first column alone, as a merged cell has once it is saved as CSV.

    Under `Suma | Beneficiari`, the unit is only that of the column which names a measure.
    """
    units = {}
    for heading, span in groupby(filter(None, paths), key=lambda path: path[0]):
        first, *others = span
        unit = unit_of_line(first[-1]) if len(first) > 2 else None
        if unit and not words.MEASURE.search(first[-2]) and not any(unit_of_line(path[-1]) for path in others):
            units[heading] = unit
    return units
