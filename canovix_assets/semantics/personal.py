"""Finding and masking personal numbers (CNP), alone or inside text."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from urllib.parse import unquote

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
    byte_set,
    byte_view,
    bytes_at,
    cells_at,
    flags,
    from_bytes,
    present,
    spliced,
)
from canovix_assets.normalize.names import snake_case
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
#: Thirteen digits with one kind of separator among them. With a single point they are a decimal, such as a map's
#: 456789.1234567.
_IN_GROUPS = r"(?=[0-9]{1,12}(?P<gap>[ -]|\.(?=[0-9]+\.[0-9]))[0-9])[1-9](?:(?P=gap)?[0-9]){12}"
#: Other separators count only between the number's own fields, since `12345/12.03.2024` is a document and its date.
_IN_FIELDS = r"[1-9][ ./-]{1,2}[0-9]{6}[ ./-]{1,2}[0-9]{6}"
#: As a spreadsheet prints it when it takes it for an amount. The exponent's form leaves out a last zero.
_AS_AMOUNT = r"[1-9](?:,[0-9]{3}){4}|[1-9][.,][0-9]{11,12}[eE]\+?12"
#: Any of those, when it is not part of a longer number.
_SPREAD_OUT = re.compile(rf"(?<![0-9])(?<![0-9][.-])(?:{_IN_GROUPS}|{_IN_FIELDS}|{_AS_AMOUNT})(?![0-9]|[.,-][0-9])")
_MAY_HOLD_ONE = re.compile(r"[0-9](?:[ .,/-]{0,2}[0-9]){11}")
#: Two looser patterns, with which Arrow first picks the cells.
_HAS_A_GAP = rf"\d[ -]\d|\d\.\d+\.\d|{_IN_FIELDS}|{_AS_AMOUNT}"
_MAY_BE_SPREAD_OUT = (
    rf"(?:^|\D)(?:[1-9](?:(?: ?\d){{12}}|(?:\.?\d){{12}}|(?:-?\d){{12}})|{_IN_FIELDS}|{_AS_AMOUNT})(?:\D|$)"
)
#: The trade register's numbers since 2024: a letter, the year, a serial number, the county and a check digit.
_REGISTER_LETTERS = byte_set(b"JFC")
_BARCODES_PER_OTHER_NUMBER = 3
#: Bytes searched at a time: few enough that every pass over them stays in the processor's cache.
_STRETCH = 1 << 17


def find_personal(text: pa.Array) -> dict[str, Flags]:
    """Which cells hold a valid CNP (`cnp`), a barcode (`barcode`), a CNP that is none (`only_cnp`), or other 13 digits.

    Empty when no cell holds 13 digits.
    """
    suspects = _suspects(text)
    if not len(suspects):
        return {}
    numbers, _, cells = _long_numbers(_closed_up(text.take(suspects)))
    if not len(cells):
        return {}
    is_cnp, is_barcode = _is_cnp(numbers), _is_barcode(numbers)
    kinds = {"cnp": is_cnp, "barcode": is_barcode, "only_cnp": is_cnp & ~is_barcode, "no_barcode": ~is_barcode}
    found = {}
    for kind, is_kind in kinds.items():
        found[kind] = np.zeros(len(text), bool)
        found[kind][suspects[cells[is_kind]]] = True
    return found


def should_mask(rows: Mapping[str, int], header: str = "") -> bool:
    """Whether a column's valid CNPs are people's, from how many rows hold each kind that `find_personal` tells.

    They are, unless they are all barcodes too, in a column of barcodes: a few of those pass the CNP check by chance.
    One in ten of any numbers passes the barcode's check, so barcodes must also outnumber the other numbers.
    """
    if not rows.get("cnp"):
        return False
    others = max(rows["cnp"], rows["no_barcode"])
    are_barcodes = not rows["only_cnp"] and rows["barcode"] >= _BARCODES_PER_OTHER_NUMBER * others
    return not are_barcodes or "cnp" in snake_case(header).split("_")


def mask(text: pa.Array, secret: bytes) -> pa.Array:
    """Replace each valid CNP by `CNP-` and 20 letters, which depend only on the number and the secret."""
    suspects = _suspects(text)
    if not len(suspects):
        return text
    closed = _closed_up(text.take(suspects))
    numbers, starts, cells = _long_numbers(closed)
    is_valid = _is_cnp(numbers)
    if not is_valid.any():
        return text
    masked = _with_masks(closed, starts[is_valid], _masks(numbers[is_valid], secret))
    changed = np.unique(cells[is_valid])
    # A workbook's number is text once it is masked, so it loses its mark.
    return spliced(text, suspects[changed], typed_cells.as_published(masked.take(changed)))


def mask_published(raw: pa.Array, secret: bytes) -> pa.Array:
    """For cells not yet cleaned. An invisible character among the digits would hide a number from `mask`."""
    masked = mask(raw, secret)
    cleaned = clean_text(masked)
    if cleaned is masked or (remasked := mask(cleaned, secret)) is cleaned:
        return masked
    return pc.if_else(pc.equal(remasked, cleaned), masked, remasked)


def redact(texts: Sequence[str]) -> list[str]:
    """Headers or messages with just `CNP` for each personal number, so that they read alike in every home."""
    if not any(map(_MAY_HOLD_ONE.search, texts)):
        return list(texts)
    found = find_personal(pa.array(texts, pa.string()))
    if not should_mask({kind: int(flagged.sum()) for kind, flagged in found.items()}):
        return list(texts)
    return [re.sub("CNP-[a-p]{20}", "CNP", text) for text in mask(pa.array(texts), b"").to_pylist()]


def redact_address(address: str) -> str:
    """A file's URL or name with just `CNP` for each personal number. `%20` before one must not hide it."""
    plain = unquote(address)
    [redacted] = redact([plain])
    return address if redacted == plain else redacted


def redact_names(names: Sequence[str | None]) -> list[str | None]:
    """Names of sheets or archive members without their personal numbers. They are numbered, and so stay distinct."""
    redacted = redact([name or "" for name in names])
    return [
        masked.replace("CNP", f"CNP-{number}") if name and masked != name else name
        for number, (name, masked) in enumerate(zip(names, redacted, strict=True), 1)
    ]


def mask_text(text: str, secret: bytes) -> str:
    # A file name that is not UTF-8 reaches Python with surrogates, which Arrow refuses.
    return str(mask(pa.array([text.encode(errors="replace").decode()]), secret)[0].as_py())


def mask_typed(text: str, secret: bytes) -> str:
    """What a person typed, cleaned and masked as a cell would be."""
    cell = typed_cells.as_published(pa.array([text.encode(errors="replace").decode()]))
    return str(mask(clean_text(cell), secret)[0].as_py())


def _suspects(text: pa.Array) -> Positions:
    """The cells in which twelve bytes in a row may be digits or separators. Most text has none."""
    offsets, data = byte_view(text)
    is_long = np.diff(offsets) >= LENGTH
    if not is_long.any():
        return np.zeros(0, np.intp)
    starts = []
    for start in range(0, len(data), _STRETCH):
        stretch = data[start : start + _STRETCH + LENGTH]
        # `,`, `-`, `.`, `/` and the digits are neighbours in ASCII.
        is_part = (stretch - np.uint8(ord(",")) < 14) | (stretch == ord(" "))
        # Wherever 13 such bytes fall, they cover six neighbouring pairs.
        run = is_part[: len(is_part) // 2 * 2].view(np.uint16) == 0x0101
        for step in (1, 2, 2):
            run = run[:-step] & run[step:]
        starts.append(np.flatnonzero(run) * 2 + start)
    is_suspect = np.zeros(len(text), bool)
    is_suspect[cells_at(offsets, np.concatenate(starts))] = True
    return np.flatnonzero(is_suspect & is_long & present(text))


def _closed_up(text: pa.Array) -> pa.Array:
    """The cells with each CNP that is spread out, such as `1 850101 120011`, as its 13 digits alone."""
    cells = np.flatnonzero(flags(pc.match_substring_regex(text, _MAY_BE_SPREAD_OUT)))
    if len(cells):
        cells = cells[flags(pc.match_substring_regex(text.take(cells), _HAS_A_GAP))]
    if not len(cells):
        return text
    cell_texts = text.take(cells).to_pylist()
    candidates = list({found[0] for cell in cell_texts for found in _SPREAD_OUT.finditer(cell)})
    digits = [re.sub("[eE].*|[^0-9]", "", written).ljust(LENGTH, "0") for written in candidates]
    is_valid = _is_cnp(np.frombuffer("".join(digits).encode(), np.uint8).reshape(-1, LENGTH))
    valid = {written: number for written, number, is_cnp in zip(candidates, digits, is_valid, strict=True) if is_cnp}
    if not valid:
        return text
    closed = [_SPREAD_OUT.sub(lambda found: valid.get(found[0], found[0]), cell) for cell in cell_texts]
    return spliced(text, cells, pa.array(closed, pa.string()))


def _long_numbers(text: pa.Array) -> tuple[Bytes, Positions, Positions]:
    """Each run of exactly 13 digits that could be a person's: its digits, where it starts, and its cell."""
    offsets, data = byte_view(text)
    starts = _run_starts(data, offsets)
    cells = cells_at(offsets, starts)
    is_kept = ~_is_register_number(data, starts, offsets[cells])
    after_mark = np.flatnonzero(np.isin(data[starts - 1], (ord("."), ord(","))))
    if len(after_mark):
        # The 13 decimals of a coordinate or a rate are no one's number.
        is_kept[after_mark] &= ~flags(pc.match_substring_regex(text.take(cells[after_mark]), _LONG_FRACTION))
    return sliding_window_view(data, LENGTH)[starts[is_kept]], starts[is_kept], cells[is_kept]


def _is_register_number(data: Bytes, starts: Positions, cell_starts: Offsets) -> Flags:
    """Whether each run is that of `J2021001010407`: after a lone J, F or C, and starting with a year."""
    has_letter = (starts > cell_starts) & _REGISTER_LETTERS[bytes_at(data, starts - 1)]
    follows_a_letter = (starts - 1 > cell_starts) & ((bytes_at(data, starts - 2) | 0x20) - np.uint8(ord("a")) < 26)
    decade = (data[starts[:, None] + np.arange(3)] - np.uint8(ord("0"))) @ np.array([100, 10, 1])
    return np.asarray(has_letter & ~follows_a_letter & (decade >= 199) & (decade <= 204))


def _run_starts(data: Bytes, offsets: Offsets) -> Positions:
    """Where each run of exactly 13 digits starts."""
    is_digit = data - np.uint8(ord("0")) < 10
    # joined[i] says that bytes i - 1 and i are digits of one cell.
    joined = np.zeros(len(is_digit) + 1, bool)
    np.logical_and(is_digit[:-1], is_digit[1:], out=joined[1:-1])
    joined[offsets] = False
    twelve = joined
    for step in (1, 2, 4, 4):
        twelve = twelve[:-step] & twelve[step:]
    return np.flatnonzero(twelve[1:-1] > (joined[:-LENGTH] | joined[LENGTH:]))


def _is_cnp(numbers: Bytes) -> Flags:
    """Check the sex digit, the birth date, the issuing office and the check digit of each row of 13 digits."""
    digits = np.ascontiguousarray(numbers.T) - np.uint8(ord("0"))
    year, month, day, office = (digits[at] * 10 + digits[at + 1] for at in (1, 3, 5, 7))
    is_date = (day >= 1) & (day <= _DAYS_IN_MONTH[month]) & ~((month == 2) & (day == 29) & (year % 4 != 0))
    remainder = sum(digit * np.uint16(weight) for digit, weight in zip(digits, _WEIGHTS, strict=False)) % 11
    is_checked = np.where(remainder == 10, 1, remainder) == digits[-1]
    return np.asarray(is_checked & is_date & (digits[0] != 0) & _IS_OFFICE[office])


def _is_barcode(numbers: Bytes) -> Flags:
    """Check the EAN-13 check digit of each row of 13 digits."""
    digits = numbers - np.uint8(ord("0"))
    return np.asarray((digits[:, ::2].sum(axis=1) + 3 * digits[:, 1::2].sum(axis=1)) % 10 == 0)


def _masks(numbers: Bytes, secret: bytes) -> Bytes:
    """A keyed hash of each row, in letters alone, so that no later rule can read a number in it."""
    distinct, repeats = np.unique(np.ascontiguousarray(numbers).view(f"S{LENGTH}").ravel(), return_inverse=True)
    key = hashlib.sha256(secret).digest()
    hashed = b"".join(hashlib.blake2s(cnp, key=key, digest_size=_DIGEST_BYTES).digest() for cnp in distinct.tolist())
    digests = np.frombuffer(hashed, np.uint8).reshape(-1, _DIGEST_BYTES)
    prefixes = np.tile(np.frombuffer(MASK_PREFIX, np.uint8), (len(distinct), 1))
    return np.hstack([prefixes, (digests >> 4) + ord("a"), (digests & 15) + ord("a")])[repeats]


def _with_masks(text: pa.Array, starts: Positions, masks: Bytes) -> pa.Array:
    """The text with a mask in place of the 13 digits at each start."""
    offsets, data = byte_view(text)
    growth = masks.shape[1] - LENGTH
    grown = np.insert(data, np.repeat(starts, growth), 0)
    sliding_window_view(grown, masks.shape[1], writeable=True)[starts + growth * np.arange(len(starts))] = masks
    return from_bytes(offsets + growth * np.searchsorted(starts, offsets), grown)
