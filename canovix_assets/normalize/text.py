"""Spaces, invisible characters and null tokens."""

from collections.abc import Collection
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.normalize import typed_cells
from canovix_assets.normalize.buffers import (
    Bytes,
    Flags,
    Offsets,
    byte_set,
    byte_view,
    cells_at,
    flags,
    from_bytes,
    only,
    present,
    spliced,
)

NULL_TOKENS = frozenset({"", "-", "–", ".", "n/a", "na", "n.a.", "null", "nan", "nedisponibil"})
#: What statisticians print for a value that is confidential, missing or not applicable.
STATISTICAL_MARKS = frozenset({"*", ":", "x", "…", "..."})

_INVISIBLE = (
    r"[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad"
    r"\x{200b}-\x{200f}\x{202a}-\x{202e}\x{2060}-\x{2064}\x{2066}-\x{2069}\x{feff}]"
)
_OTHER_SPACES = r"\t-\r\x85\xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}"
_ODD_SPACES = f"[ {_OTHER_SPACES}]{{2,}}|[{_OTHER_SPACES}]"
_SPACE = 0x20
#: The two bytes that every typed cell starts with.
_MARK = typed_cells.NUMBER.encode()[:2]


def repair_text(cells: pa.Array) -> tuple[pa.Array, Flags]:
    """The cells with plain single spaces and nothing invisible, and which of them that changed."""
    changed = _suspects(cells)
    if not changed.any():
        return cells, changed
    suspects = np.flatnonzero(changed)
    before = cells.take(suspects)
    after = pc.utf8_trim(before, " ")
    if _suspects(after).any():
        after = pc.utf8_trim(pc.replace_substring_regex(_visible(after), _ODD_SPACES, " "), " ")
    changed[suspects] = flags(pc.not_equal(before, after))
    return (spliced(cells, suspects, after) if changed.any() else cells), changed


def _visible(cells: pa.Array) -> pa.Array:
    # One search through all the bytes together is far quicker than one for each cell, and seldom finds anything.
    data = byte_view(cells)[1]
    is_there = pc.match_substring_regex(from_bytes(np.array([0, len(data)]), data), _INVISIBLE).true_count
    return pc.replace_substring_regex(cells, _INVISIBLE, "") if is_there else cells


def _suspects(cells: pa.Array) -> Flags:
    offsets, data = byte_view(cells)
    lowest, highest = data.min(initial=0x7E), data.max(initial=0)
    is_suspect = np.zeros(len(cells), bool)
    if lowest > _SPACE and highest < 0x7F:
        return is_suspect
    is_odd = _stray_spaces(offsets, data)
    # In UTF-8, each other odd or invisible character starts with one of these bytes. No Romanian letter does.
    if lowest < _SPACE:
        is_odd |= data < _SPACE
    if highest >= 0x7F:
        is_odd |= data == 0x7F
        is_odd |= data == 0xC2
    if highest >= 0xE1:
        is_odd[:-1] |= (data[:-1] >= 0xE1) & ((data[:-1] != _MARK[0]) | (data[1:] != _MARK[1]))
    is_suspect[cells_at(offsets, np.flatnonzero(is_odd))] = True
    return is_suspect & present(cells) if cells.null_count else is_suspect


def _stray_spaces(offsets: Offsets, data: Bytes) -> Flags:
    """The spaces at a cell's end, at its start, or before another."""
    spaces = data == _SPACE
    is_break = np.zeros(len(data) + 1, bool)
    is_break[offsets] = True
    is_stray: Flags = is_break[:-1] | is_break[1:]
    is_stray[:-1] |= spaces[1:]
    is_stray &= spaces
    return is_stray


def is_one_of(text: pa.Array, words: Collection[str]) -> Flags:
    """Which cells are one of these short lower-case words, in any letter case."""
    offsets, data = byte_view(text)
    lengths = offsets[1:] - offsets[:-1]
    sizes, initials, listed = _vocabulary(frozenset(words))
    is_sized = np.zeros(len(text), bool)
    for size in sizes:
        is_sized |= lengths == size
    cells = np.flatnonzero(is_sized)
    cells = cells[initials.take(data.take(offsets.take(cells)))]
    found = lengths == 0 if "" in words else np.zeros(len(text), bool)
    if len(cells):
        found[cells] = flags(pc.is_in(pc.ascii_lower(text.take(cells)), listed))
    return found


@lru_cache(maxsize=64)
def _vocabulary(words: frozenset[str]) -> tuple[set[int], Flags, pa.Array]:
    spelled = [word.encode() for word in words if word]
    initials = byte_set(b"".join(word[:1] + word[:1].upper() for word in spelled))
    return set(map(len, spelled)), initials, pa.array(list(words), pa.string())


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
