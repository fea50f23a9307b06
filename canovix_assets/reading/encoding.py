"""Which encoding a text file has."""

import codecs
import re
from pathlib import Path

from canovix_assets.errors import Refused
from canovix_assets.reading.signatures import NotATable

_CANDIDATES = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1250"]
_EVIDENCE_BYTES = 32_000
_CHUNK_BYTES = 1 << 18
_ACCENTED_WORD = re.compile(rb"[\x80-\xff][\x80-\xff\w]*+.?", re.DOTALL)
_ROMANIAN_IN_UTF8 = re.compile(b"|".join(letter.encode() for letter in "ăâîșşțţĂÂÎȘŞȚŢ"))


def detect_encoding(path: Path) -> str:
    evidence = _evidence(path)
    if not evidence:
        return "utf-8"
    import chardet

    found = chardet.detect(evidence, include_encodings=_CANDIDATES, no_match_encoding=None)["encoding"]
    if found is None:
        raise NotATable("binary data, or text that is not UTF-8, UTF-16 or Windows-1250 (set `format.encoding`)")
    encoding = codecs.lookup(found).name
    # Windows-1250 decodes almost anything, so one bad byte would otherwise garble every accent of a UTF-8 file.
    if encoding == "cp1250" and _ROMANIAN_IN_UTF8.search(evidence):
        raise Refused("The file mixes UTF-8 with bytes of another encoding. Save it again in one encoding.")
    return encoding


def _evidence(path: Path) -> bytes:
    """The bytes that tell encodings apart, wherever in the file they are. Plain ASCII has none."""
    evidence = bytearray()
    with path.open("rb") as stream:
        head = stream.read(_EVIDENCE_BYTES)
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or head.count(0) > len(head) / 50:
            return head
        stream.seek(0)
        while len(evidence) < _EVIDENCE_BYTES and (chunk := stream.read(_CHUNK_BYTES) + stream.readline(1 << 24)):
            if not chunk.isascii():
                evidence += b"".join(_ACCENTED_WORD.findall(chunk))
    return bytes(evidence)
