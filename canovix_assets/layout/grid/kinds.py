"""What kind of thing a cell's text is, judged by its shape alone."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from canovix_assets.layout.grid.arrays import Floats, Indexes
from canovix_assets.normalize import typed_cells
from canovix_assets.normalize.buffers import byte_set, byte_view, bytes_at, only
from canovix_assets.normalize.date_forms import DATE_LIKE, read_form
from canovix_assets.normalize.numbers import approximate_text
from canovix_assets.normalize.shapes import split_shapes
from canovix_assets.normalize.text import NULL_TOKENS, STATISTICAL_MARKS, is_one_of

EMPTY, MARK, TEXT, NUMBER, DATE = range(5)
_LONGEST_VALUE = 36
#: Yearbooks bracket their placeholders, which would otherwise read as units.
_MARKS = NULL_TOKENS | STATISTICAL_MARKS | {"(na)", "(x)", "(d)", "(s)", "(z)", "(-)", "(*)"}
#: A unit, although it reads as a loss in an accountant's brackets.
_THOUSANDS = {"(1,000)", "(1.000)", "(1 000)", "(1000)", "(000)"}
_ERROR = typed_cells.ERROR.encode()
_DATE_INITIALS = byte_set(b"0123456789" + typed_cells.DATE.encode()[:1])


def classify(cleaned: pa.Array) -> tuple[NDArray[np.int8], Floats]:
    """Each cell's kind, and its near value if it is a number."""
    offsets, data = byte_view(cleaned)
    starts, ends = offsets[:-1], offsets[1:]
    initials, is_short = bytes_at(data, starts), ends - starts <= _LONGEST_VALUE
    kinds = np.full(len(cleaned), TEXT, np.int8)
    kinds[is_one_of(cleaned, _MARKS) | ((initials == _ERROR[0]) & (bytes_at(data, starts + 2) == _ERROR[2]))] = MARK
    kinds[starts == ends] = EMPTY
    is_open = is_short & (kinds == TEXT) & ~is_one_of(cleaned, _THOUSANDS)
    numbers = approximate_text(only(cleaned, is_open))
    kinds[~np.isnan(numbers)] = NUMBER
    # A date starts with a digit, or ends as `May 5, 2023` does.
    ends_in_year = (bytes_at(data, ends - 5) == ord(" ")) & _DATE_INITIALS.take(bytes_at(data, ends - 4))
    is_open &= (kinds == TEXT) & (ends - starts > 5) & (_DATE_INITIALS.take(initials) | ends_in_year)
    kinds[_dates(cleaned, is_open.nonzero()[0])] = DATE
    return kinds, numbers


def _dates(cleaned: pa.Array, candidates: Indexes) -> Indexes:
    if not len(candidates):
        return candidates
    shaped = split_shapes(cleaned.take(candidates), DATE_LIKE)
    is_date = np.array([form.is_date and not form.could_be_code for form in map(read_form, shaped.shapes)])
    return np.asarray(candidates[is_date[shaped.codes]])
