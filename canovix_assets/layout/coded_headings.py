"""Headings that have a code in a cell of its own, and so fill two cells where other section labels fill one.

A   | Lucrări noi |          a letter, over records that are numbered
1   | Pod         | 410
2   | Proiectare  |          a number that starts the codes below it
2.1 | Studii      | 912
"""

import re
from itertools import pairwise

import numpy as np

from canovix_assets.layout.cells import Indexes, Mask, SheetCells

_NAMED = r"(?:cap(?:itol(?:ul)?)?|titlul?|sec.iunea|partea|lot(?:ul)?|grupa|obiectivul)\.? ?[\dA-Z][\w.]*"
_CODE = rf"^(?:(?-i:[A-Z]|[IVX]+)[.)]?|{_NAMED}|\d{{1,2}}(?:\.\d{{1,2}})*\.?)$"
#: The codes of so many records are looked at.
_SAMPLE_RECORDS = 2000


def are_code_and_label(cells: SheetCells, rows: Indexes) -> Mask:
    """Which rows hold a code, then words, and nothing else. `A | B` only counts the columns off."""
    found = cells.said[rows] == 2
    pairs = rows[found]
    column = _label_column(cells, pairs)
    has_label = cells.is_text[pairs, column] & (column > cells.lead[pairs]) & (cells.lengths(pairs, column) > 1)
    found[found] = has_label & cells.match(_CODE, pairs)
    return np.asarray(found)


def coded_headings(cells: SheetCells, filled: Indexes) -> Indexes:
    """The rows of a code and a label that stand over fuller records, none of which has a code of the same level."""
    pairs, fuller = filled[are_code_and_label(cells, filled)], filled[cells.said[filled] > 2]
    if not len(fuller):
        return pairs[:0]
    columns = np.unique(cells.lead[pairs])
    found = [_in_column(cells, pairs[cells.lead[pairs] == column], fuller, column) for column in columns]
    return np.sort(np.concatenate([pairs[:0], *found]))


def _in_column(cells: SheetCells, pairs: Indexes, fuller: Indexes, column: np.intp) -> Indexes:
    """The headings among the pairs whose codes stand in one column."""
    records = fuller[cells.is_number[fuller, column:].any(axis=1)]
    # `A | B | 1` counts the columns off, and is no record.
    records = records[cells.lengths(records, np.full(len(records), column + 1)) != 1]
    if not len(records):
        return pairs[:0]
    sample = records[:_SAMPLE_RECORDS]
    of_records = set(map(_form, cells.take_texts(sample, np.full(len(sample), column)).unique().to_pylist()))
    below = fuller[np.minimum(np.searchsorted(fuller, pairs), len(fuller) - 1)]
    is_over_record = (below > pairs) & np.isin(below, records) & cells.is_text[below, _label_column(cells, pairs)]
    codes = cells.labels(pairs)
    codes_below = cells.take_texts(below, np.full(len(below), column)).to_pylist()
    is_outer = [
        _form(code) not in of_records and (not code[0].isdigit() or inner.startswith(f"{code.rstrip('.')}."))
        for code, inner in zip(codes, codes_below, strict=True)
    ]
    is_heading = is_over_record & is_outer
    # Below the last record, a heading is known by those above.
    forms = np.array(list(map(_form, codes)))
    return np.asarray(pairs[is_heading | ((below < pairs) & np.isin(forms, forms[is_heading]))])


def empty_headings(cells: SheetCells, headings: Indexes) -> Indexes:
    """The coded headings with no records: those below the last, and those that the next of their level follows."""
    is_empty = headings > np.flatnonzero(cells.said > 2).max(initial=-1)
    codes = [code.rstrip(".)") for code in cells.labels(headings)]
    for index, (row, following) in enumerate(pairwise(headings.tolist())):
        is_empty[index] |= not cells.said[row + 1 : following].any() and _are_peers(codes[index], codes[index + 1])
    return np.asarray(headings[is_empty])


def _label_column(cells: SheetCells, rows: Indexes) -> Indexes:
    """Each row's last column of words."""
    return np.asarray(cells.width - 1 - cells.is_text[rows, ::-1].argmax(axis=1))


def _are_peers(code: str, following: str) -> bool:
    if len(code) == len(following) == 1 and ord(following) == ord(code) + 1:
        return True
    is_roman, is_next_roman = (bool(re.fullmatch("[IVX]+", each)) for each in (code, following))
    return _form(code) == _form(following) and is_roman == is_next_roman


def _form(code: str) -> str:
    """What codes of one level share: `9.9` for `2.14`, and `A` for `B` and `IV`."""
    return re.sub(r"[A-Z]+", "A", re.sub(r"\d+", "9", code)).rstrip(".)")
