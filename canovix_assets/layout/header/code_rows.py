"""A row that counts the columns off, such as `A B 1 2 3=1+2` or `C0 C1 C2`, belongs to the header."""

import re
from string import ascii_uppercase

import numpy as np

from canovix_assets.layout.grid.contrast import Contrast

_CODE = re.compile(
    r"\(?(?:(?P<prefix>c|col\.? ?|coloana )?(?P<number>\d{1,3})(?:\.0)?(?: ?[=(].*)?|(?P<letter>[a-z])\d?)[.)]?",
    re.IGNORECASE,
)
#: So many numbers in order are no record, even in a table of nothing but numbers.
SURE_LENGTH = 5


def is_code_row(contrast: Contrast, row: int) -> bool:
    return _counts_off(contrast, row) and not (row + 1 < contrast.cells.height and _counts_off(contrast, row + 1))


def _counts_off(contrast: Contrast, row: int) -> bool:
    cells = contrast.cells
    if cells.fill[row] < max(2, contrast.usual_fill / 2):
        return False
    found = [_CODE.fullmatch(text) for text in cells.texts(row) if text]
    codes = [code for code in found if code]
    if len(codes) < len(found) * 0.9:
        return False
    numbers = [int(code["number"]) for code in codes if code["number"]]
    if len(numbers) < 2:
        letters = "".join(code["letter"] or "" for code in codes)
        letters = letters.upper() if len(letters) > 1 else letters
        return numbers in ([], [1]) and ascii_uppercase.startswith(letters) and _stands_over_names(contrast, row)
    # Columns that were moved about keep their codes.
    if not any(order[0] <= 2 and (np.diff(order) == 1).mean() >= 0.75 for order in (numbers, sorted(numbers))):
        return False
    return len(numbers) >= SURE_LENGTH or all(code["prefix"] for code in codes) or _stands_over_names(contrast, row)


def _stands_over_names(contrast: Contrast, row: int) -> bool:
    """A letter or a number, where the rows below have words."""
    cells = contrast.cells
    below = np.flatnonzero(cells.fill[row + 1 :] > 1)[:5] + row + 1
    for column in np.flatnonzero(~contrast.holds_values & cells.is_filled[row])[:3]:
        names = [cells.text(other, column) for other in below if cells.is_text[other, column]]
        if names and (cells.is_number[row, column] or np.median(list(map(len, names))) > 2):
            return True
    return False
