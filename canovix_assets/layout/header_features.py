"""The features that make odd rows a header: at the top of a sheet, or where a second table starts."""

from collections.abc import Sequence

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.cells import Floats
from canovix_assets.layout.features import OddRows
from canovix_assets.layout.header_rows import HeaderCandidate, counts_off, declared_rows
from canovix_assets.layout.second_lists import opens_another_list
from canovix_assets.layout.weights import HEADER_REACH
from canovix_assets.reading.grid import Merge

#: A header over a list of words has at most this many rows.
_MOST_ROWS_OVER_WORDS = 5


def add_header_features(odd: OddRows, merges: Sequence[Merge], expected: Sequence[str]) -> None:
    """Add the features of headers. `expected` are the headers that a config declares."""
    near, features = odd.near, odd.features
    for zone in _zones(odd):
        _add_header_zone(odd, zone, merges)
    _add_header_words(odd)
    _add_strength_of_headings(odd)
    if expected and near.is_top:
        declared, spoiling = declared_rows(near, expected)
        features["is_declared"], features["spoils_declared"] = np.isin(odd.rows, declared), np.isin(odd.rows, spoiling)


def _add_strength_of_headings(odd: OddRows) -> None:
    """A second table needs more than a heading: many of them, or a blank row or a caption above."""
    near, features = odd.near, odd.features
    is_heading_row = features["heads_values"] & ~odd.is_lone
    covers_most = odd.is_heading.sum(axis=1) >= near.below.holds_values.sum(axis=1) * 0.6
    features["heads_most_values"] = is_heading_row & covers_most & (odd.headings > 1)
    features["heads_many_values"] = is_heading_row & covers_most & (odd.headings > 2)
    fits_below = (odd.cells.is_filled[odd.rows] == near.below.is_used).all(axis=1) & (near.below.fill == odd.fill)
    is_unlike_above = near.has_value[odd.rows - 1] & (np.abs(near.above.fill - odd.fill) > 1)
    features["heads_other_columns"] = features["heads_most_values"] & fits_below & is_unlike_above
    is_apart = ~near.is_wide[odd.rows - 1] & (odd.rows > near.start)
    is_varied = odd.headings >= np.minimum(odd.is_heading.sum(axis=1), 2)
    is_captioned = np.append(False, (odd.is_lone & odd.follows_gap)[:-1])
    has_enough = odd.headings >= np.clip(odd.cells.said[odd.rows] - 1, 1, 2)
    has_enough |= is_captioned | (odd.follows_gap & features["has_header_words"])
    features["heads_from_apart"] = is_heading_row & is_apart & is_varied & has_enough


def _zones(odd: OddRows) -> list[list[int]]:
    """The runs of odd rows that could hold a header, as indexes among the odd rows.

    A run starts at the top, at a row with headings or after a blank row. It ends with its first record, which could
    still be a header's row of numbers. Over words there is no such contrast, and it ends after a few wide rows.
    """
    near = odd.near
    could_start = ~odd.has_values & (odd.is_heading.any(axis=1) | ~near.is_wide[odd.rows - 1] | odd.is_lone)
    could_start[0] = True
    is_before_plain_rows = np.append(np.diff(np.searchsorted(near.filled, odd.rows)) > 1, True)
    is_last = (odd.has_values | np.isin(odd.rows, near.list_ends) | is_before_plain_rows).tolist()
    is_over_words = (~near.below.holds_values.any(axis=1) & ~odd.is_lone).tolist()
    is_over_gap = odd.precedes_gap.tolist()
    zones: list[list[int]] = []
    for start in np.flatnonzero(could_start & ~odd.features["is_preamble"]).tolist():
        if zones and start <= zones[-1][-1]:
            continue
        end, rows_of_words = start, is_over_words[start]
        while not is_last[end] and rows_of_words < (3 if is_over_gap[end] else _MOST_ROWS_OVER_WORDS):
            end += 1
            rows_of_words += is_over_words[end]
        zones.append([index for index in range(start, end + 1) if not odd.features["is_preamble"][index]])
    # A run of lone labels over a record is a section's, and needs no closer look.
    is_wordy = (~odd.is_lone & ~odd.has_values) | odd.is_heading.any(axis=1)
    return [zone for number, zone in enumerate(zones) if number == 0 or is_wordy[zone].any()]


def _add_header_zone(odd: OddRows, zone: list[int], merges: Sequence[Merge]) -> None:
    """Work upwards through a zone, since a row between two that are tied together is header too."""
    near, features = odd.near, odd.features
    for index in zone:
        features["counts_off"][index] = not odd.is_lone[index] and counts_off(near, index)
    opens_sheet = near.is_top and zone[0] == features["is_preamble"].argmin()
    is_tied_below = False
    for index, candidate in reversed(_candidates(odd, zone, merges).items()):
        if features["counts_off"][index] and candidate.numbers_divide_a_heading():
            features["counts_off"][index], odd.has_values[index] = False, True
        tie = candidate.tie_to_row_above(bool(odd.has_values[index]))
        if not tie and is_tied_below and candidate.above and not odd.has_values[index]:
            if odd.is_lone[index] or candidate.is_set_in:
                tie = "is_inside_header"
            elif odd.headings[index]:
                tie = "completes_header"
        is_tied_below = bool(tie or features["counts_off"][index])
        found = _header_features(odd, index, candidate, tie, opens_sheet)
        if found or features["counts_off"][index]:
            odd.has_values[index] = False
        for name in found:
            features[name][index] = True


def _candidates(odd: OddRows, zone: list[int], merges: Sequence[Merge]) -> dict[int, HeaderCandidate]:
    """The zone's rows by their indexes, each knowing the rows above and below it that could name columns."""
    zone = [index for index in zone if not odd.is_lone[index] or zone[-1] - index <= HEADER_REACH]
    top, bottom = odd.rows[zone[0]], odd.rows[zone[-1]]
    merges = [merge for merge in merges if merge.top <= bottom and merge.bottom >= top]
    candidates = {index: HeaderCandidate(odd.near, index, odd.is_heading[index], merges) for index in zone}
    is_wordy = ~odd.has_values & ~odd.features["counts_off"]
    naming = [each.row for index, each in candidates.items() if is_wordy[index] and each.could_name_columns]
    caption = _row_of_last_caption(odd, zone, naming)
    for candidate in candidates.values():
        start = caption if candidate.row >= caption else -1
        candidate.above = [row for row in naming if start < row < candidate.row]
        candidate.below = [row for row in naming if row > candidate.row]
    return candidates


def _row_of_last_caption(odd: OddRows, zone: list[int], naming: list[int]) -> int:
    """A line after a blank row parts a letterhead of two cells from a header that names its own labels."""
    cells, found = odd.cells, -1
    for index in zone:
        row = int(odd.rows[index])
        if odd.features["is_lone_label"][index] and odd.follows_gap[index]:
            is_letterhead = all(cells.fill[above] <= 2 for above in naming if above < row)
            if is_letterhead and cells.is_text[odd.rows[odd.following[index]], cells.lead[row]]:
                found = row
    return found


def _header_features(
    odd: OddRows, index: int, candidate: HeaderCandidate, tie: str | None, opens_sheet: bool
) -> list[str]:
    ties = [tie] if tie else []
    if odd.features["counts_off"][index]:
        return [] if candidate.above else ["numbers_as_names"]
    if not odd.has_values[index]:
        return candidate.place_features() + ties
    if candidate.above or not opens_sheet:
        return ties
    # With no words above it, a first row of numbers may be the header.
    if candidate.numbers_are_names():
        return ["numbers_as_names"]
    return ["words_and_numbers"] if candidate.has_words_and_numbers() else []


def _add_header_words(odd: OddRows) -> None:
    """What the glossary says of the rows that could start a header, and the lists of words that they open."""
    near, cells, rows, features = odd.near, odd.cells, odd.rows, odd.features
    is_wordy = ~odd.has_values & ~odd.is_lone & ~features["is_preamble"] & ~features["words_and_numbers"]
    is_first = is_wordy & (np.cumsum(is_wordy) <= 3) & near.is_top
    is_apart = is_wordy & (odd.follows_gap | (~near.is_wide[rows - 1] & cells.follows_gap(rows - 1)))
    shares = np.zeros(len(rows))
    for index in np.flatnonzero(is_first | is_apart | (is_wordy & (odd.headings > 0))).tolist():
        shares[index] = words.header_word_share(cells.texts(rows[index]))
    features["has_header_words"] = shares > 0.3
    is_lone_heading = features["has_header_words"] & (odd.headings == 1) & (odd.fill == 2) & near.has_value[rows - 1]
    for index in np.flatnonzero(is_lone_heading & odd.has_values[odd.following]).tolist():
        label, heading = filter(None, cells.texts(rows[index]))
        features["names_two_columns"][index] = words.is_header_word(label) and words.is_plain_heading(heading)

    could_give_way = is_wordy & (odd.precedes_gap | is_first) & ~features["heads_values"]
    could_give_way &= (cells.fill[rows - 1] < odd.fill) | (rows == near.filled[0])
    for index in np.flatnonzero(could_give_way & is_wordy[odd.following] & (rows[odd.following] > rows)).tolist():
        features["gives_way"][index] = _gives_way(odd, index, odd.following[index], shares)

    has_record_above = np.searchsorted(near.wide, rows) > len(near.preamble) + near.is_top
    for index in np.flatnonzero(is_apart & has_record_above & (odd.headings == 0)).tolist():
        is_signed = words.SIGNATURE.search(odd.labels[index]) or words.NOTE.search(odd.labels[index])
        has_rows_below = near.below.nearest[index] >= 0
        if has_rows_below and not is_signed and not near.is_one_column:
            features["heads_words"][index] = opens_another_list(odd, index, shares[index])

    for index in np.flatnonzero((~odd.has_values & (odd.headings == 0))[:3]).tolist():
        features["is_keyed"][index] = _is_keyed(odd, index)


def _gives_way(odd: OddRows, index: int, following: int, shares: Floats) -> bool:
    """Whether the next row is the likelier header: set apart and fuller, or made of a header's words."""
    if not odd.precedes_gap[index]:
        return bool(not odd.headings[index] and not shares[index] and shares[following] > 0.6)
    if odd.near.is_one_column:
        return not shares[index]
    is_named = odd.headings[following] > 0 and shares[following] > shares[index]
    return bool(odd.fill[following] + is_named > odd.fill[index])


def _is_keyed(odd: OddRows, index: int) -> bool:
    """Whether the row starts with a code of the same shape as those of the next rows, as `k11` above `k8`."""
    following = odd.near.filled[np.searchsorted(odd.near.filled, odd.rows[index], "right") :][:3]
    if len(following) > 1 and odd.cells.width == 2:
        # A legend gives its codes second: `Stocuri | I3` above `Creanțe | I4`.
        stems = {words.code_stem(odd.cells.text(row, 1)) for row in (odd.rows[index], *following)}
        if len(stems) == 1 and None not in stems:
            return True
    shape = words.code_shape(odd.labels[index])
    if not shape or len(following) < 2 or (odd.cells.lead[following] != odd.cells.lead[odd.rows[index]]).any():
        return False
    return all(words.code_shape(label) == shape for label in odd.cells.labels(following))
