"""Telling the header of a second list of words from a record, where there are no numbers for it to stand over."""

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.cells import Indexes, SheetCells
from canovix_assets.layout.features import OddRows
from canovix_assets.layout.neighbours import Neighbours

#: Two lists of words are compared by so many rows of each.
_SAMPLE = 50
#: The rows below go on with the list above if more than this share of their cells have come before.
_SHARED_CELLS = 0.2


def opens_another_list(odd: OddRows, index: int, header_words: float) -> bool:
    """Whether the row has a header's words, or it and the next two are words unlike the record above."""
    near, cells, row = odd.near, odd.cells, odd.rows[index]
    position = int(np.searchsorted(near.wide, row))
    previous, following = near.wide[position - 1], near.wide[position + 1 : position + 3]
    if header_words > 0.6:
        return True
    if header_words > 0.3 and not near.has_value[following].any():
        known = [column for column, text in enumerate(cells.texts(row)) if words.is_header_word(text)]
        if (cells.ids[:, known] == cells.ids[row, known]).sum(axis=0).max() <= 2:
            return True
    is_filled = cells.is_filled[row]
    if len(following) < 2 or near.has_value[following].any() or not cells.is_filled[following][:, is_filled].all():
        return False
    if ((cells.ids[following] == cells.ids[row]) & is_filled).any():
        return False
    if not near.has_value[previous] and _heads_a_list_as_wide(odd, int(row)):
        return True
    has_words_for_values = odd.fill[index] > 2 and (cells.is_text[row] & near.is_value[previous]).any()
    return bool(has_words_for_values or near.below.is_used[index].sum() * 2 <= cells.fill[previous])


def _heads_a_list_as_wide(odd: OddRows, row: int) -> bool:
    """Whether a row of words that no glossary has looks like the header above, or unlike the rows below it."""
    near, cells = odd.near, odd.cells
    earlier = np.setdiff1d(near.wide[near.wide < row], near.preamble)
    header, above, below = int(earlier[0]), earlier[1:][-_SAMPLE:], near.wide[near.wide > row][:_SAMPLE]
    columns = np.flatnonzero(cells.is_filled[row])
    own, before, after = (cells.ids[rows][..., columns] for rows in (row, above, below))
    if len(above) < 2 or (before == own).any() or (after == own).any():
        return False
    if (cells.ids[header, columns] == own).any():
        return True
    if _is_in_capitals(cells, header) and _is_in_capitals(cells, row) and not _is_in_capitals(cells, below[0]):
        return True
    if np.isin(after, before).mean() > _SHARED_CELLS:
        return False
    unlike = sum(_is_unlike_its_column(cells, row, below, column) for column in columns)
    return _has_first_caption(near, header, row) or unlike + any(map(_are_other_categories, before.T, after.T)) > 1


def _is_in_capitals(cells: SheetCells, row: int) -> bool:
    return all(text.isupper() for text in cells.texts(row) if text)


def _has_first_caption(near: Neighbours, header: int, row: int) -> bool:
    """Whether a line stands alone over the row, and none over the records above, as a section's label would."""
    *between, caption = near.filled[(near.filled > header) & (near.filled < row)].tolist()
    is_section = words.SECTION.search(near.cells.label(caption))
    return bool(not near.is_wide[caption] and near.is_wide[between].all() and not is_section)


def _is_unlike_its_column(cells: SheetCells, row: int, below: Indexes, column: np.intp) -> bool:
    """Whether the cell is capitalised words, over cells that each start in lower case or hold a digit or an `@`."""
    plainly_data = r"^(?-i:\p{Ll})|[\d@]"
    rows = np.append(row, below[:5])
    own, *others = cells.match(plainly_data, rows, np.full(len(rows), column))
    return not own and all(others)


def _are_other_categories(before: Indexes, after: Indexes) -> bool:
    """Whether a column repeats its values in both lists, and has none in common."""
    return len(set(before)) < len(before) and len(set(after)) < len(after) and set(before).isdisjoint(after)
