"""Which encoding a text file has."""

import codecs
import re
from pathlib import Path

from canovix_assets.errors import Refused
from canovix_assets.reading.signatures import BINARY, NotATable

_CANDIDATES = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1250"]
_EVIDENCE_BYTES = 32_000
_ASCII = bytes(range(128))
_CHUNK_BYTES = 1 << 18
_ROMANIAN_IN_UTF8 = re.compile(b"|".join(letter.encode() for letter in "ăâîșşțţĂÂÎȘŞȚŢ"))


def detect_encoding(path: Path) -> str:
    evidence = _evidence(path)
    if not evidence:
        return "utf-8"
    import chardet

    guess = chardet.detect(evidence, max_bytes=len(evidence), include_encodings=_CANDIDATES, no_match_encoding="cp1250")
    found = guess["encoding"]
    if found is None:
        raise NotATable(BINARY())
    encoding = codecs.lookup(found).name
    # Windows-1250 decodes almost anything, so one bad byte would otherwise garble every accent of a UTF-8 file.
    if encoding == "cp1250" and len(_ROMANIAN_IN_UTF8.findall(evidence)) * 10 > len(evidence.translate(None, _ASCII)):
        raise Refused("The file mixes UTF-8 with bytes of another encoding. Save it again in one encoding.")
    return encoding


def _evidence(path: Path) -> bytes:
    """The lines that tell encodings apart, wherever in the file they are. Plain ASCII has none."""
    evidence = bytearray()
    with path.open("rb") as stream:
        head = stream.read(_EVIDENCE_BYTES)
        # NULs at the very end are an exporter's padding.
        if (
            head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            or head.rstrip(b"\0\r\n").count(0) > len(head) / 50
        ):
            return head
        stream.seek(0)
        while len(evidence) < _EVIDENCE_BYTES and (chunk := stream.read(_CHUNK_BYTES) + stream.readline(1 << 24)):
            if not chunk.isascii():
                evidence += b"".join(line for line in chunk.splitlines(keepends=True) if not line.isascii())
    return bytes(evidence).rstrip(b"\0")
