"""Spaces, invisible characters and null tokens."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.normalize.buffers import (
    Flags,
    arrow_flags,
    byte_set,
    byte_view,
    bytes_at,
    cells_holding,
    flags,
    only,
)

NULL_TOKENS = frozenset({"", "-", "–", ".", "n/a", "na", "n.a.", "null", "nan", "nedisponibil"})
#: What statisticians print for a value that is confidential, missing or not applicable.
STATISTICAL_MARKS = frozenset({"*", ":", "x", "…", "..."})

_INVISIBLE = (
    r"[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad"
    r"\x{200b}-\x{200f}\x{202a}-\x{202e}\x{2060}-\x{2064}\x{2066}-\x{2069}\x{feff}]"
)
_ODD_SPACES = r"[\t-\r\x85\p{Z}]{2,}|[\t-\r\x85\xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}]"
#: In UTF-8, every character above starts with one of these bytes. Romanian letters do not.
_SUSPECT_LEADS = byte_set(bytes([*range(0x20), 0x7F, 0xC2, 0xE1, 0xE2, 0xE3, 0xEF]))
_SPACE = 0x20


def repair_text(cells: pa.Array) -> tuple[pa.Array, Flags]:
    """The cells with plain single spaces and nothing invisible, and which of them that changed."""
    changed = _suspects(cells)
    if not changed.any():
        return cells, changed
    chosen = arrow_flags(changed)
    before = cells.filter(chosen)
    visible = pc.replace_substring_regex(before, _INVISIBLE, "")
    after = pc.utf8_trim(pc.replace_substring_regex(visible, _ODD_SPACES, " "), " ")
    changed[changed] = flags(pc.not_equal(before, after))
    return (pc.replace_with_mask(cells, chosen, after) if changed.any() else cells), changed


def _suspects(cells: pa.Array) -> Flags:
    offsets, data = byte_view(cells)
    if not len(data):
        return np.zeros(len(cells), bool)
    lowest, highest = data.min(), data.max()
    found = [np.zeros(0, np.intp)]
    if lowest < _SPACE or highest >= 0x7F:
        unusual = np.flatnonzero(data - np.uint8(_SPACE) >= 0x7F - _SPACE)
        leads = unusual[_SUSPECT_LEADS.take(data[unusual])]
        is_typed_mark = (data[leads] == 0xEF) & (bytes_at(data, leads + 1) == 0xB7)
        found.append(leads[~is_typed_mark])
    if lowest <= _SPACE:
        spaces = data == _SPACE
        found.append(np.flatnonzero(spaces[1:] & spaces[:-1]))
        found += [edge[spaces.take(edge, mode="clip")] for edge in (offsets[:-1], offsets[1:] - 1)]
    return cells_holding(offsets, np.concatenate(found).clip(0, len(data) - 1))


def is_one_of(text: pa.Array, words: Collection[str]) -> Flags:
    """Which cells are one of these short lower-case words, in any letter case."""
    offsets, data = byte_view(text)
    lengths = np.diff(offsets)
    spelled = [word.encode() for word in words]
    initials = byte_set(b"".join(word[:1] + word[:1].upper() for word in spelled))
    found = initials.take(bytes_at(data, offsets[:-1])) & (lengths <= max(map(len, spelled))) & (lengths > 0)
    if found.any():
        candidates = pc.ascii_lower(text.filter(arrow_flags(found)))
        found[found] = flags(pc.is_in(candidates, pa.array(list(words), pa.string())))
    return found | (lengths == 0) if "" in words else found


def without_null_tokens(text: pa.Array, listed: Collection[str] = ()) -> pa.Array:
    """Null for each null token, except those that a column lists as codes."""
    is_null = is_one_of(text, NULL_TOKENS)
    if codes := [code for code in listed if code and code.lower() in NULL_TOKENS]:
        is_null &= ~flags(pc.is_in(text, pa.array(codes)))
    return only(text, ~is_null) if is_null.any() else text


def clean_text(cells: pa.Array) -> pa.Array:
    return repair_text(cells)[0]


def present_text(cells: pa.Array) -> pa.Array:
    return without_null_tokens(clean_text(cells))
