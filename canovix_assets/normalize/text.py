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
    Integers,
    byte_set,
    byte_view,
    bytes_at,
    cells_at,
    flags,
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
#: Exporters write `="0123"`, so that a spreadsheet keeps a code's zeros.
_PROTECTED = r'^="([^"]*)"$'
#: Numbers on two lines of a cell, which a space would join into one: `215` over `340`.
_STACKED_NUMBERS = r"^-?\d{1,3}(?: \d{3})*\s*[\r\n\t]\s*\d{3}(?:\s+\d{3})*(?:[.,]\d+)?(?: ?\pL{3,4})?$"
_SPACE, _EQUALS = b" ="
#: In UTF-8, the first byte of a combining accent.
_COMBINING = 0xCC
#: Bytes tested at a time: few enough that every pass over them stays in the processor's cache.
_STRETCH = 1 << 18
_ONE_SPACE = pa.scalar(" ")
#: The two bytes that every typed cell starts with.
_MARK = typed_cells.NUMBER.encode()[:2]


def repair_text(cells: pa.Array) -> tuple[pa.Array, Flags]:
    """The cells with plain single spaces, composed accents, nothing invisible and no `="…"` around them.

    Also says which cells that changed.
    """
    changed = _suspects(cells)
    if not changed.any():
        return cells, changed
    suspects = np.flatnonzero(changed)
    before = cells.take(suspects)
    after = _tidied(before)
    changed[suspects] = flags(pc.not_equal(before, after))
    return (spliced(cells, suspects, after) if changed.any() else cells), changed


def _tidied(cells: pa.Array) -> pa.Array:
    """Apply the text rules to cells that may need them."""
    # A regular expression costs more to compile than a few cells do to clean, so each waits for a byte that needs it.
    data = byte_view(cells)[1]
    if _may_hide(data):
        cells = pc.replace_substring_regex(cells, _INVISIBLE, "")
    cells = pc.utf8_trim_whitespace(cells)
    if (data == _EQUALS).any():
        cells = pc.utf8_trim_whitespace(pc.replace_substring_regex(cells, _PROTECTED, r"\1"))
    if (data == _COMBINING).any():
        cells = pc.utf8_normalize(cells, "NFC")
    if (
        data.min(initial=_SPACE) < _SPACE
        and (is_stacked := pc.match_substring_regex(cells, _STACKED_NUMBERS)).true_count
    ):
        cells = pc.if_else(is_stacked, pc.replace_substring_regex(cells, r"\s*[\r\n\t]\s*", "; "), cells)
    return pc.binary_join(pc.utf8_split_whitespace(cells), _ONE_SPACE)


def _may_hide(data: Bytes) -> bool:
    """Whether the bytes may hold a control or invisible character."""
    first, second = data[:-1], data[1:]
    is_control = (data < 9) | (data - np.uint8(0x0E) < 0x12) | (data == 0x7F)
    is_latin = (first == 0xC2) & ((second < 0xA0) | (second == 0xAD))
    return bool(is_control.any() or is_latin.any() or ((first == 0xE2) | ((first == 0xEF) & (second == 0xBB))).any())


def _suspects(cells: pa.Array) -> Flags:
    """The cells that may need the text rules, found by cheap tests on their bytes. Most cells do not."""
    offsets, data = byte_view(cells)
    lowest, highest = data.min(initial=0x7E), data.max(initial=0)
    if lowest > _SPACE and highest < _EQUALS:
        return np.zeros(len(cells), bool)
    ends = offsets.astype(np.intp)
    initials = bytes_at(data, ends[:-1])
    is_suspect: Flags = initials == _EQUALS
    if lowest <= _SPACE:
        is_suspect |= (initials == _SPACE) | (bytes_at(data, ends[1:] - 1) == _SPACE)
    for start in range(0, len(data), _STRETCH):
        # One byte more, for the tests of pairs. If that is odd in itself, it is merely found twice.
        odd = _odd_bytes(data[start : start + _STRETCH + 1], int(lowest), int(highest))
        is_suspect[cells_at(offsets, odd + start)] = True
    return is_suspect & present(cells) if cells.null_count else is_suspect


def _odd_bytes(data: Bytes, lowest: int, highest: int) -> Integers:
    """Where a double space or an odd character may start. The bounds of the bytes spare most tests."""
    is_odd = np.zeros(len(data), bool)
    if lowest <= _SPACE:
        np.equal(np.maximum(data[:-1], data[1:]), _SPACE, out=is_odd[:-1])
    if lowest < _SPACE:
        is_odd |= data < _SPACE
    # In UTF-8, each other odd or invisible character starts with one of these bytes. No Romanian letter does.
    if highest >= 0x7F:
        is_odd |= data == 0x7F
        is_odd |= data == 0xC2
        is_odd |= data == _COMBINING
    if highest >= 0xE1:
        is_odd[:-1] |= (data[:-1] >= 0xE1) & ((data[:-1] != _MARK[0]) | (data[1:] != _MARK[1]))
    return np.flatnonzero(is_odd)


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
    """The words' lengths in bytes, their first bytes in either case, and the words themselves."""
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
    """The cells after the text rules."""
    return repair_text(cells)[0]


def present_text(cells: pa.Array) -> pa.Array:
    """The cells after the text rules, with null for each null token."""
    return without_null_tokens(clean_text(cells))
