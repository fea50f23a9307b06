"""Records whose labels read as a note's do: `Sursa A | 1200`, `3) Dobânzi`, `Curs de schimb | 4,93 | 4,95`."""

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.cells import DATE, Mask
from canovix_assets.layout.features import SENTENCE_LENGTH, OddRows

#: No currency that amounts are converted from costs this many lei, Romanian or Moldovan.
_HIGHEST_RATE = 30


def is_record_that_starts_as_note(odd: OddRows, index: int) -> bool:
    """Whether a row that starts as a footnote does has a record's other cells, or the next record's number."""
    cells, above = odd.cells, odd.near.above
    row, label, record = int(odd.rows[index]), odd.labels[index], int(above.nearest[index])
    if words.EXCHANGE_RATE.search(label):
        return _is_rate_among_records(odd, index)
    if words.ONLY_A_NOTE.search(label) or not words.NOTE.search(label):
        return False
    own, before = (words.ITEM_NUMBER.search(text) for text in (label, cells.label(record)))
    if own and before and int(own[1]) == int(before[1]) + 1 and odd.near.has_value[record]:
        return True
    is_misplaced = cells.is_text[row] & (above.holds_values[index] | ~above.is_used[index])
    if odd.is_lone[index] or is_misplaced.any():
        return False
    if (_amounts(odd, index) & ~cells.is_year[row]).any():
        return True
    # With no amount, it must be a few words that run straight on from the records.
    texts = list(filter(None, cells.texts(row)))
    is_brief = label[0].isalpha() and max(map(len, texts)) <= SENTENCE_LENGTH
    return is_brief and record == row - 1 and not any(map(words.NOTE.search, texts[1:]))


def is_record_that_reads_as_closing(odd: OddRows, row: int) -> bool:
    """Whether a row with a value is no signature: `Director, Școala 2 | 8000` is a salary, `Elaborat plan` a cost."""
    cells, label = odd.cells, odd.cells.label(row)
    if words.POST.search(label):
        return True
    if row not in odd.rows:
        return False
    index = int(np.searchsorted(odd.rows, row))
    if words.EXCHANGE_RATE.search(label):
        return _is_rate_among_records(odd, index)
    has_amount = (_amounts(odd, index) & ~cells.is_year[row]).any() and not words.TELEPHONE.search(cells.line(row))
    return bool(has_amount and words.WORK_DONE.search(label))


def _is_rate_among_records(odd: OddRows, index: int) -> bool:
    """Whether a row named for an exchange rate is a record, and not the rate at which the amounts were converted."""
    near, cells = odd.near, odd.cells
    row, record = int(odd.rows[index]), int(near.above.nearest[index])
    is_amount = _amounts(odd, index)
    has_stray_date = ((cells.kinds[row] == DATE) & cells.is_number[record]).any()
    if not is_amount.any() or has_stray_date or words.ONLY_A_NOTE.search(odd.labels[index]):
        return False
    rates = cells.numbers(row)[is_amount]
    # A gain or a loss on the exchange.
    if not ((rates > 0) & (rates < _HIGHEST_RATE)).all():
        return True
    is_thinner = (cells.is_text[record] & ~cells.is_filled[row]).any()
    if is_thinner or words.starts_as_total(cells.label(record)):
        return False
    headers = near.wide[near.wide < near.valued[0]].tolist()
    lists_indicators = any(words.INDICATORS.search(cells.line(header)) for header in headers)
    amounts = np.abs(cells.numbers(near.valued[near.valued < row])[:, is_amount])
    is_among_rates = (amounts < _HIGHEST_RATE).sum() * 2 >= amounts.size
    return bool(len(rates) > 1 or lists_indicators or is_among_rates)


def _amounts(odd: OddRows, index: int) -> Mask:
    """The row's numbers that stand past its label, where the records above have values."""
    cells, row = odd.cells, odd.rows[index]
    is_past_label = np.arange(cells.width) > cells.lead[row]
    return np.asarray(cells.is_number[row] & odd.near.above.holds_values[index] & is_past_label)
