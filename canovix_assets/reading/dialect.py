"""How a text file is written: its encoding, delimiter and quotes."""

import codecs
import re
import shutil
import tempfile
from itertools import islice
from pathlib import Path

from canovix_assets import limits
from canovix_assets.config.table import Format
from canovix_assets.errors import Refused
from canovix_assets.problems import ProblemKind
from canovix_assets.reading.delimiters import detect_delimiter, detect_quote
from canovix_assets.reading.fixed_width import copy_with_tabs, find_cuts
from canovix_assets.reading.grid import Dialect, TextFile
from canovix_assets.reading.signatures import BINARY, NotATable

MIXED_ENCODINGS = ProblemKind(
    "mixed_encodings", "The file mixes UTF-8 with bytes of another encoding. Save it again in one encoding."
)
NOT_IN_ENCODING = ProblemKind("not_in_encoding", "The file is not valid {encoding}: it may be cut short.")

_CANDIDATES = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1250", "cp852"]
EVIDENCE_BYTES = 32_000
_ASCII = bytes(range(128))
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_CHUNK_BYTES = 1 << 18
_ROMANIAN_IN_UTF8 = re.compile(b"|".join(letter.encode() for letter in "ăâîșşțţĂÂÎȘŞȚŢ"))
_SAMPLE_BYTES = 64_000
_SAMPLE_LINES = 500
_SEP_LINE = re.compile(rb'"?sep=([\t -~])"?\1*(?:\r\n|\r|\n)', re.IGNORECASE)


def detect_encoding(path: Path) -> str:
    """Python's name for the file's encoding."""
    return encoding_of(_evidence(path))


def encoding_of(evidence: bytes) -> str:
    """Python's name for the encoding of a file with these lines."""
    if not evidence:
        return "utf-8"
    if _is_utf8_text(evidence):
        return "utf-8-sig" if evidence.startswith(codecs.BOM_UTF8) else "utf-8"
    import chardet

    guess = chardet.detect(evidence, max_bytes=len(evidence), include_encodings=_CANDIDATES, no_match_encoding="cp1250")
    found = guess["encoding"]
    if found is None:
        raise NotATable(BINARY())
    encoding = codecs.lookup(found).name
    # A code page decodes almost anything, so one bad byte would otherwise garble every accent of a UTF-8 file.
    if encoding in ("cp1250", "cp852") and len(_ROMANIAN_IN_UTF8.findall(evidence)) * 10 > len(
        evidence.translate(None, _ASCII)
    ):
        raise Refused(MIXED_ENCODINGS())
    return encoding


def _is_utf8_text(evidence: bytes) -> bool:
    """Whether it is plainly UTF-8, which spares loading the detector. UTF-16 and binary data have control bytes."""
    try:
        evidence.decode()
    except UnicodeDecodeError:
        return False
    return not _CONTROL.search(evidence)


def _evidence(path: Path) -> bytes:
    """The lines that tell encodings apart, wherever in the file they are. Plain ASCII has none."""
    evidence = bytearray()
    with path.open("rb") as stream:
        head = stream.read(EVIDENCE_BYTES)
        # NULs at the very end are an exporter's padding.
        if (
            head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            or head.rstrip(b"\0\r\n").count(0) > len(head) / 50
        ):
            return head
        stream.seek(0)
        while len(evidence) < EVIDENCE_BYTES and (chunk := stream.read(_CHUNK_BYTES) + stream.readline(1 << 24)):
            if not chunk.isascii():
                evidence += b"".join(line for line in chunk.splitlines(keepends=True) if not line.isascii())
    return bytes(evidence).rstrip(b"\0")


def open_text(path: Path, format: Format, scratch: Path) -> TextFile:
    """Detect what the config's `format` leaves unsaid. A file that must be rewritten first is copied to `scratch`."""
    encoding = format.encoding or detect_encoding(path)
    stored_encoding = "utf-8" if encoding == "utf-8-sig" else encoding
    if not _can_be_cut_at_any_line(stored_encoding):
        path, stored_encoding = copy_as_utf8(path, encoding, scratch), "utf-8"
    head = _read_head(path)
    start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
    delimiter = format.delimiter
    if sep_line := _SEP_LINE.match(head, start):
        start = sep_line.end()
        # The line outlives its meaning when the file is saved again with another delimiter.
        delimiter = delimiter or (sep_line[1].decode() if sep_line[1] in head[start:] else None)
    # Only the marks matter here. A byte that does not decode is refused when its row is read.
    text = head[start:].decode(stored_encoding, "replace")
    lines = list(islice(filter(None, text.replace("\r", "\n").split("\n")), _SAMPLE_LINES))
    dialect = _dialect("\n".join(lines), encoding, delimiter, format.quote)
    if not delimiter and (cuts := find_cuts(lines, dialect.delimiter)):
        try:
            path = copy_with_tabs(path, "utf-8-sig" if start else stored_encoding, cuts, scratch)
        except UnicodeError:
            raise Refused(NOT_IN_ENCODING(encoding=encoding)) from None
        return TextFile(path, Dialect(encoding, "\t", None), "utf-8", is_fixed_width=True)
    return TextFile(path, dialect, stored_encoding, start)


def _dialect(sample: str, encoding: str, delimiter: str | None, quote: str | None) -> Dialect:
    delimiter = delimiter or detect_delimiter(sample, '"' if quote is None else quote)
    quote = detect_quote(sample, delimiter) if quote is None else quote or None
    return Dialect(encoding, delimiter, quote)


def _read_head(path: Path) -> bytes:
    """The file's first whole lines. There are several even when they are very long."""
    with path.open("rb") as stream:
        head = stream.read(_SAMPLE_BYTES)
        if head.count(b"\n") + head.count(b"\r") < 10:
            head += stream.read(2 * limits.MAX_CELL_BYTES)
        is_whole = not stream.read(1)
    return head if is_whole else head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1 or None]


def _can_be_cut_at_any_line(encoding: str) -> bool:
    """Whether a line feed byte is always a line feed, as in UTF-8 and the single-byte code pages."""
    decoded = bytes(range(256)).decode(encoding, "replace")
    return encoding == "utf-8" or (len(decoded) == 256 and decoded[:128] == bytes(range(128)).decode())


def copy_as_utf8(path: Path, encoding: str, scratch: Path) -> Path:
    """Copy the file to `scratch` in UTF-8."""
    scratch.mkdir(parents=True, exist_ok=True)
    with (
        path.open(encoding=encoding, newline="") as source,
        tempfile.NamedTemporaryFile("w", encoding="utf-8", newline="", dir=scratch, delete=False) as copy,
    ):
        try:
            shutil.copyfileobj(source, copy)
        except UnicodeError:
            raise Refused(NOT_IN_ENCODING(encoding=encoding)) from None
    return Path(copy.name)
