"""Finding and masking personal numbers (CNP), alone or inside text."""

import hashlib
import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from canovix_assets.normalize import typed_cells
from canovix_assets.normalize.buffers import (
    Bytes,
    Flags,
    Offsets,
    arrow_flags,
    byte_view,
    cells_at,
    flags,
    from_bytes,
    present,
)
from canovix_assets.normalize.text import clean_text

Positions = NDArray[np.intp]

LENGTH = 13
MASK_PREFIX = b"CNP-"
#: 80 bits, so that no two people in the country share a mask.
_DIGEST_BYTES = 10
_WEIGHTS = (2, 7, 9, 1, 4, 6, 3, 5, 8, 2, 7, 9)
#: Counties, Bucharest's sectors, and the codes now issued nationwide.
_IS_OFFICE = np.isin(np.arange(100), [*range(1, 49), 51, 52, 70, 80, 81, 82, 83])
_DAYS_IN_MONTH = np.array([0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31] + [0] * 87, np.uint8)
_LONG_FRACTION = rf"^{typed_cells.NUMBER}?[-+]?\d{{1,12}}[.,]\d{{13}}([eE][-+]?\d+)?$"
#: Bytes searched at a time: few enough that every pass over them stays in the processor's cache.
_STRETCH = 1 << 17


def find_personal(text: pa.Array) -> tuple[Flags, Flags] | None:
    """Per cell: whether it holds a valid CNP, and whether it holds 13 digits that are not one. None if none do."""
    offsets, data = byte_view(text)
    starts, cells = _runs(text, data, offsets)
    if not len(starts):
        return None
    is_valid = _is_cnp(sliding_window_view(data, LENGTH)[starts])
    valid, other = np.zeros((2, len(text)), bool)
    valid[cells[is_valid]] = True
    other[cells[~is_valid]] = True
    return valid, other


def should_mask(valid: int, other: int) -> bool:
    """Whether a column holds people. In a column of barcodes a few pass the check by chance, and most fail it."""
    return valid > 0 and valid >= other


def mask(text: pa.Array, secret: bytes) -> pa.Array:
    """Replace each valid CNP by `CNP-` and 20 letters, which depend only on the number and the secret."""
    offsets, data = byte_view(text)
    starts, cells = _runs(text, data, offsets)
    if not len(starts):
        return text
    numbers = sliding_window_view(data, LENGTH)[starts]
    is_valid = _is_cnp(numbers)
    if not is_valid.any():
        return text
    masked = _spliced(data, offsets, starts[is_valid], _masks(numbers[is_valid], secret))
    is_masked = np.zeros(len(text), bool)
    is_masked[cells[is_valid]] = True
    # A workbook's number is text once it is masked, so it loses its mark.
    return pc.if_else(arrow_flags(is_masked), typed_cells.as_published(masked), text)


def mask_published(raw: pa.Array, secret: bytes) -> pa.Array:
    """For cells not yet cleaned. An invisible character among the digits would hide a number from `mask`."""
    shown = mask(raw, secret)
    cleaned = clean_text(shown)
    if cleaned is shown or (remasked := mask(cleaned, secret)) is cleaned:
        return shown
    return pc.if_else(pc.equal(remasked, cleaned), shown, remasked)


def redact(texts: Sequence[str]) -> list[str]:
    """Headers or messages with just `CNP` for each personal number, so that they read alike in every home."""
    found = find_personal(pa.array(texts, pa.string()))
    if found is None or not should_mask(found[0].sum(), found[1].sum()):
        return list(texts)
    return [re.sub("CNP-[a-p]{20}", "CNP", text) for text in mask(pa.array(texts), b"").to_pylist()]


def mask_text(text: str, secret: bytes) -> str:
    # A file name that is not UTF-8 reaches Python with surrogates, which Arrow refuses.
    return str(mask(pa.array([text.encode(errors="replace").decode()]), secret)[0].as_py())


def mask_typed(text: str, secret: bytes) -> str:
    """What a person typed, cleaned and masked as a cell would be."""
    cell = typed_cells.as_published(pa.array([text.encode(errors="replace").decode()]))
    return str(mask(clean_text(cell), secret)[0].as_py())


def _runs(text: pa.Array, data: Bytes, offsets: Offsets) -> tuple[Positions, Positions]:
    """Where each run of exactly 13 digits starts, and the cell that holds it."""
    if len(data) < LENGTH or np.diff(offsets).max() < LENGTH:
        return np.zeros(0, np.intp), np.zeros(0, np.intp)
    firsts = np.searchsorted(offsets, np.arange(0, len(data), _STRETCH, dtype=offsets.dtype))
    cuts = [*sorted(set(firsts.tolist()) - {len(text)}), len(text)]
    starts = np.concatenate([_starts(data, offsets[first : last + 1]) for first, last in pairwise(cuts)])
    if not len(starts):
        return starts, starts
    cells = cells_at(offsets, starts)
    is_run = present(text)[cells]
    after_mark = np.flatnonzero(np.isin(data[starts - 1], (ord("."), ord(","))))
    if len(after_mark):
        # The 13 decimals of a coordinate or a rate are no one's number.
        is_run[after_mark] &= ~flags(pc.match_substring_regex(text.take(cells[after_mark]), _LONG_FRACTION))
    return starts[is_run], cells[is_run]


def _starts(data: Bytes, offsets: Offsets) -> Positions:
    is_digit = data[offsets[0] : offsets[-1]] - np.uint8(ord("0")) < 10
    # Wherever 13 digits fall, they cover two neighbouring words of four bytes. Most text stops here.
    words = is_digit[: len(is_digit) // 4 * 4].view(np.uint32) == 0x01010101
    if not (words[:-1] & words[1:]).any():
        return np.zeros(0, np.intp)
    # joined[i] says that bytes i - 1 and i are digits of one cell.
    joined = np.zeros(len(is_digit) + 1, bool)
    np.logical_and(is_digit[:-1], is_digit[1:], out=joined[1:-1])
    joined[offsets - offsets[0]] = False
    twelve = joined
    for step in (1, 2, 4, 4):
        twelve = twelve[:-step] & twelve[step:]
    return np.flatnonzero(twelve[1:-1] > (joined[:-LENGTH] | joined[LENGTH:])) + int(offsets[0])


def _is_cnp(numbers: Bytes) -> Flags:
    """Check the sex digit, the birth date, the issuing office and the check digit of each row of 13 digits."""
    digits = np.ascontiguousarray(numbers.T) - np.uint8(ord("0"))
    year, month, day, office = (digits[at] * 10 + digits[at + 1] for at in (1, 3, 5, 7))
    is_date = (day >= 1) & (day <= _DAYS_IN_MONTH[month]) & ~((month == 2) & (day == 29) & (year % 4 != 0))
    remainder = sum(digit * np.uint16(weight) for digit, weight in zip(digits, _WEIGHTS, strict=False)) % 11
    is_checked = np.where(remainder == 10, 1, remainder) == digits[-1]
    return np.asarray(is_checked & is_date & (digits[0] != 0) & _IS_OFFICE[office])


def _masks(numbers: Bytes, secret: bytes) -> Bytes:
    """A keyed hash of each row, in letters alone, so that no later rule can read a number in it."""
    distinct, repeats = np.unique(np.ascontiguousarray(numbers).view(f"S{LENGTH}").ravel(), return_inverse=True)
    key = hashlib.sha256(secret).digest()
    hashed = b"".join(hashlib.blake2s(cnp, key=key, digest_size=_DIGEST_BYTES).digest() for cnp in distinct.tolist())
    digests = np.frombuffer(hashed, np.uint8).reshape(-1, _DIGEST_BYTES)
    prefixes = np.tile(np.frombuffer(MASK_PREFIX, np.uint8), (len(distinct), 1))
    return np.hstack([prefixes, (digests >> 4) + ord("a"), (digests & 15) + ord("a")])[repeats]


def _spliced(data: Bytes, offsets: Offsets, starts: Positions, masks: Bytes) -> pa.Array:
    growth = masks.shape[1] - LENGTH
    grown = np.insert(data, np.repeat(starts, growth), 0)
    sliding_window_view(grown, masks.shape[1], writeable=True)[starts + growth * np.arange(len(starts))] = masks
    return from_bytes(offsets + growth * np.searchsorted(starts, offsets), grown)
