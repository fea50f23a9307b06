"""Sheets that hold more than one table: stacked, side by side, or counting the same things twice."""

import json
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from canovix_assets.errors import Refused
from canovix_assets.layout import words
from canovix_assets.layout.contrast import Contrast
from canovix_assets.layout.header import Header, HeaderSearch
from canovix_assets.layout.notes import Body
from canovix_assets.layout.sums import Indexes, Mask
from canovix_assets.layout.totals import Totals
from canovix_assets.layout.window import Window

MOST_SPELLED_OUT = 12
#: A second breakdown of a lesser part of the table is set aside with the totals. Of more than this, it is a block.
MOSTLY = 0.7


def refuse_stacked(window: Window, contrast: Contrast, header: Header, body: Body) -> None:
    """A new header further down, or the same one under a new caption, starts another table."""
    cells = window.cells
    starts = sorted({*_new_headers(contrast, body).tolist(), *_captioned_repeats(contrast, header, body)})
    headers, search = [header], HeaderSearch(window, contrast)
    for start in starts[:200]:
        if start > max(headers[-1].all_rows, default=-1):
            headers.append(search.grown_down([start]))
    if len(headers) == 1:
        return
    ends = []
    for following in headers[1:]:
        above = body.records[(body.records < following.rows[0]) & (cells.fill[body.records] > 1)]
        ends.append(int(above[-1]) if len(above) else following.rows[0] - 1)
    ends.append(int(np.flatnonzero(cells.fill)[-1]))
    formats = [
        window.keys(header_row=_header_key(block), last_row=end + 1)
        for block, end in zip(headers, ends, strict=True)
        if end > max(block.all_rows, default=-1)
    ]
    second = headers[1].rows[0]
    where = f"row {second + 1} is another header: {_quoted(cells.line(second))}"
    seen = f"it holds {len(headers)} tables, one under another ({where})"
    raise _refusal(window, seen, formats)


def _new_headers(contrast: Contrast, body: Body) -> Indexes:
    """Rows with no values, whose words stand over the values of the next rows."""
    cells = contrast.cells
    rows = np.sort(np.concatenate([body.records, body.notes]))
    rows = rows[cells.said[rows] > 1]
    is_value = cells.is_value & ~contrast.is_period
    has_values = is_value[rows].any(axis=1)
    valued, wordy = rows[has_values], rows[~has_values]
    wordy = wordy[wordy > (rows[0] if len(rows) else 0)]
    after_break = cells.fill[wordy - 1] <= 1
    below = np.append(valued, -1)[np.searchsorted(valued, wordy)]
    is_near = (below >= 0) & (np.searchsorted(rows, below) - np.searchsorted(rows, wordy) <= 3)
    is_heading = (cells.is_text[wordy] | contrast.is_period[wordy]) & is_value[below] & is_near[:, None]
    # Words that records also put in that column, such as `n/d`, stand in for a value.
    for column in np.flatnonzero(is_heading.any(axis=0)):
        is_heading[:, column] &= (
            ~np.isin(cells.ids[wordy, column], cells.ids[valued, column])
            | after_break & contrast.is_period[wordy, column]
        )
    count = is_heading.sum(axis=1)
    distinct = (np.diff(np.sort(np.where(is_heading, cells.ids[wordy], -1)), prepend=-1) > 0).sum(axis=1)
    is_over_all = count >= is_value[below].sum(axis=1) * 0.6
    is_over_values = (is_heading & contrast.holds_values).any(axis=1) | (cells.fill[wordy - 1] == 0)
    is_new = is_over_all & np.where(
        after_break & is_over_values,
        distinct >= np.minimum(count, 2).clip(1),
        (distinct > 1) & (distinct == count) & (is_heading & contrast.holds_values).any(axis=1),
    )
    is_new &= ~cells.match(words.NOTE, wordy, cells.lead[wordy])
    return np.concatenate([wordy[is_new], _glossary_headers(contrast, wordy[after_break & ~is_new], rows)])


def _glossary_headers(contrast: Contrast, candidates: Indexes, rows: Indexes) -> Indexes:
    """Where there are no values to contrast with: rows after a blank one that are made of column names."""
    cells, found = contrast.cells, []
    after_gap = (cells.fill[candidates - 1] == 0) | (cells.fill[candidates - 2] == 0)
    for row in candidates[after_gap & (np.searchsorted(rows, candidates) < len(rows) - 1)][:50]:
        texts = list(filter(None, cells.texts(row)))
        is_signed = cells.match(words.SIGNATURE, np.array([row]), cells.lead[[row]])[0]
        if not is_signed and sum(map(words.is_header_word, texts)) > len(texts) * 0.6:
            found.append(row)
    return np.array(found, np.intp)


def _captioned_repeats(contrast: Contrast, header: Header, body: Body) -> list[int]:
    """A page break repeats the header, and perhaps the title. A different caption makes a different table."""
    cells = contrast.cells
    if not len(body.repeated_headers) or not len(body.records):
        return []
    title = cells.ids[: header.all_rows[0]]
    captions = body.section_labels[~np.isin(cells.ids[body.section_labels, cells.lead[body.section_labels]], title)]
    repeats = body.repeated_headers[body.repeated_headers < body.records[-1]]
    previous = np.append(body.records, -1)[np.searchsorted(body.records, repeats) - 1]
    is_captioned = np.searchsorted(captions, repeats) > np.searchsorted(captions, previous)
    return [] if not is_captioned.any() else [int(row) for row in repeats[previous >= 0]]


def refuse_side_by_side(
    window: Window, contrast: Contrast, header: Header, headers: list[str], records: Indexes
) -> None:
    """Another table starts at a column of labels that follows an empty column, or that starts the header again."""
    cells = window.cells
    records = records[:2000]
    is_filled = cells.is_filled[records]
    is_used = is_filled.any(axis=0) | np.array([bool(name) for name in headers])
    used = np.flatnonzero(is_used)
    starts = [int(used[0])] if len(used) else []
    for previous, column in pairwise(used.tolist()):
        left = used[(used >= starts[-1]) & (used < column)]
        right = used[used >= column][: len(left)]
        if min(len(left), len(right)) < 2 or (cells.ids[records, column] == cells.ids[records, left[0]]).all():
            continue
        is_repeat = bool(headers[column]) and [headers[c] for c in left] == [headers[c] for c in right]
        has_labels = all(not contrast.holds_values[part[:2]].all() for part in (left, right))
        is_apart = column > previous + 1 and all(headers[c] for c in right[:2])
        if has_labels and (is_repeat or (is_apart and _is_own_table(contrast, is_filled, left, right))):
            starts.append(column)
    if len(starts) > 1:
        formats = [
            window.keys(
                header_row=_header_key(header),
                first_column=window.left + start + 1,
                last_column=window.left + int(used[used < stop][-1]) + 1,
            )
            for start, stop in pairwise([*starts, cells.width])
        ]
        where = f"column {window.left + starts[1] + 1} starts another: {_quoted(headers[starts[1]])}"
        raise _refusal(window, f"it holds {len(starts)} tables side by side ({where})", formats)


def _is_own_table(contrast: Contrast, is_filled: Mask, left: Indexes, right: Indexes) -> bool:
    """Both have labels and then values, or one of them ends before the other."""
    ends = {int(np.flatnonzero(is_filled[:, part].any(axis=1)).max(initial=0)) for part in (left, right)}
    has_values = all(contrast.holds_values[part[1:]].any() for part in (left, right))
    return bool(is_filled[:1, right[:2]].all()) and (has_values or len(ends) > 1)


def refuse_recounts(window: Window, header: Header, records: Indexes, totals: Totals) -> None:
    """Two runs of rows that both add up to one total count the same things, so any sum over the two is doubled."""
    is_counted_twice = np.zeros(len(records), bool)
    for first, last in {totals.tree.spans[total] for total, _, _ in totals.tree.recounts}:
        is_counted_twice[first : last + 1] = True
    if is_counted_twice.sum() <= len(records) * MOSTLY:
        return
    cuts = sorted({0, len(records), *(edge for _, first, last in totals.tree.recounts for edge in (first, last + 1))})
    starts = [max(header.all_rows, default=-1) + 1, *(int(records[cut - 1]) + 1 for cut in cuts[1:-1])]
    formats = [
        window.keys(header_row=_header_key(header), first_row=start + 1, last_row=int(records[stop - 1]) + 1)
        for start, stop in zip(starts, cuts[1:], strict=True)
    ]
    total, first, last = (int(records[index]) for index in min(totals.tree.recounts))
    label = _quoted(window.cells.text(total, window.cells.lead[total]))
    seen = (
        f"its blocks count the same things twice (row {total + 1}, {label}, is the total of its own block, "
        f"and rows {first + 1} to {last + 1} add up to it again)"
    )
    raise _refusal(window, seen, formats)


def _header_key(header: Header) -> int | list[int]:
    numbers = [row + 1 for row in header.rows] or [0]
    return numbers if len(numbers) > 1 else numbers[0]


def _quoted(text: str) -> str:
    return f"“{text[:57]}…”" if len(text) > 60 else f"“{text}”"


def _refusal(window: Window, seen: str, formats: Sequence[Mapping[str, object]]) -> Refused:
    ways = [f"`format: {spelled(keys)}`" for keys in formats[:MOST_SPELLED_OUT]]
    more = f", and {len(formats) - len(ways)} more" if len(formats) > len(ways) else ""
    return Refused(
        f"{window.subject} is not one table: {seen}. Load one block at a time, with {', '.join(ways)}{more}.",
        formats=formats,
    )


def spelled(keys: Mapping[str, object]) -> str:
    """As they are typed in a config."""
    return "{" + ", ".join(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items()) + "}"
