"""The records of a dBASE or FoxPro table, read by dbfread."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from dbfread import DBF, FieldParser

from canovix_assets.config.table import Format
from canovix_assets.errors import Refused
from canovix_assets.normalize.floats import without_binary_tails
from canovix_assets.normalize.typed_cells import BOOLEAN, DATE, ERROR, NUMBER
from canovix_assets.problems import ProblemKind
from canovix_assets.reading.dialect import EVIDENCE_BYTES, encoding_of
from canovix_assets.reading.records.spool import Batch, in_batches

DAMAGED = ProblemKind(
    "dbf_damaged",
    "The DBF file is damaged or cut short ({cause}). Download it again.",
    public="The DBF file is damaged or cut short.",
)
#: A memo's text is in a second file, which is not read. Such a cell is unknown, which is not the same as empty.
_MEMO = f"{ERROR}#MEMO (kept in a second file)"
_LOGICAL = {**dict.fromkeys("TtYy", f"{BOOLEAN}true"), **dict.fromkeys("FfNn", f"{BOOLEAN}false")}


def read(path: Path, format: Format, scratch: Path) -> Iterator[Batch]:
    try:
        # The header names a code page, but most programs leave it blank or wrong.
        encoding = format.encoding or encoding_of(_evidence(_open(path, "latin-1")))
        table = _open(path, encoding)
        fields = [field for field in table.fields if field.type != "0"]  # FoxPro's own flags for nulls.
        for records in in_batches(table):
            columns = dict(zip(table.fields, zip(*records, strict=True), strict=True))
            batch: Batch = {}
            for number, field in enumerate(fields, 1):
                # Names are cut to ten letters, so two may be alike.
                name = f"{field.name} ({number})" if field.name in batch else field.name
                batch[name] = _as_text(table, field, columns[field], encoding)
            yield batch
    except (ValueError, OverflowError, struct.error) as fault:
        raise Refused(DAMAGED(cells={"cause": str(fault)[:200]})) from None


def _open(path: Path, encoding: str) -> Any:
    table = DBF(path, encoding, ignorecase=False, recfactory=_values, raw=True, ignore_missing_memofile=True)
    header = table.header
    if path.stat().st_size < header.headerlen + header.numrecords * header.recordlen:
        raise ValueError(f"it is too short for its {header.numrecords:,} records")
    return table


def _values(record: list[tuple[str, bytes]]) -> list[bytes]:
    return [value for _, value in record]


def _evidence(table: Any) -> bytes:
    """The texts that tell encodings apart."""
    texts = [index for index, field in enumerate(table.fields) if field.type == "C"]
    evidence = bytearray()
    for record in table:
        line = b" ".join(record[index].strip(b" \0") for index in texts)
        if not line.isascii():
            evidence += line + b"\n"
        if len(evidence) >= EVIDENCE_BYTES:
            break
    return bytes(evidence)


def _as_text(table: Any, field: Any, values: tuple[bytes, ...], encoding: str) -> pa.Array:
    if field.type not in "CVNFDL":
        return pa.array([_binary_value(FieldParser(table), field, value) for value in values], pa.string())
    text = pc.utf8_trim(pa.array([value.decode(encoding) for value in values], pa.string()), " \0")
    if field.type in "NF":
        # A number too wide for its field, or a missing one, is written as stars.
        return pc.replace_substring_regex(without_binary_tails(text), r"^[-+.\d]", rf"{NUMBER}\0")
    if field.type == "D":
        dates = pc.replace_substring_regex(text, "^0+$", "")
        return pc.replace_substring_regex(dates, r"^(\d{4})(\d\d)(\d\d)$", rf"{DATE}\1-\2-\3")
    if field.type == "L":
        return pa.array(list(map(_LOGICAL.get, text.to_pylist())), pa.string())
    return text


def _binary_value(parser: Any, field: Any, stored: bytes) -> str | None:
    """FoxPro's integers, doubles, money and times, and memos."""
    if field.type in "MGP" or (field.type == "B" and len(stored) != 8):
        return _MEMO if stored.strip(b" 0\0") else None
    value = parser.parse(field, stored)
    if value is None:
        return None
    if field.type in "T@":
        return DATE + str(value.isoformat(" ", "seconds"))
    return f"{NUMBER}{value:.15g}" if isinstance(value, float) else f"{NUMBER}{value}"
