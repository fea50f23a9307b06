"""What is printed around a table: its captions, and the unit of its amounts."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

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
    of_span = _units_of_spans(paths)
    for index, path in enumerate(paths):
        if not is_amount[index]:
            continue
        own = [unit_of_heading(heading) for heading in reversed(path)]
        header = " ".join(path)
        shared = (of_span.get(path[0]) if path else None) or stated
        # A rate is not in the table's unit, nor is a count in its currency.
        has_own_kind = words.RATE.search(header) or (
            shared and words.MONEY.search(shared) and words.COUNT.search(header)
        )
        if unit := next(filter(None, own), None if has_own_kind else shared):
            units[index] = unit
    return units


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
