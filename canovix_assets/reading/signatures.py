"""What a file is, told from its bytes and never from its name."""

import mmap
import re
import zipfile
from pathlib import Path

from canovix_assets.errors import Refused

ZIP, GZIP = (b"PK\x03\x04", b"PK\x05\x06"), b"\x1f\x8b"
_HEAD_BYTES = 8192
_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_NOT_TABLES = {
    "a PDF document": rb"\s*%PDF-",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|BM....\0{4}",
    "a Word document": rb"\{\\rtf",
    "a RAR, 7z, XZ or tar archive, which must be unpacked first": rb"Rar!\x1a|7z\xbc\xaf|\xfd7zXZ|.{257}ustar[ \0]",
    "a web page saved as MHTML, which must be saved again as XLSX": rb"MIME-Version:",
    "a Parquet file": rb"PAR1\x15",
    "JSON": rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:',
}
_HTML = re.compile(rb"<(?:!doctype\s+html|html|head|body|table|meta|style|div|title)[\s>]", re.IGNORECASE)


class NotATable(Refused):
    """The file is of a kind that holds no table. Inside an archive it is skipped, where a damaged table is not."""

    def __init__(self, kind: str) -> None:
        super().__init__(f"The file is {kind}. Canovix reads tables in CSV, XLSX, XLS, ODS or HTML, zipped or not.")
        self.kind = kind


def identify(path: Path) -> str:
    """One of text, xlsx, xls, ods, html, xml, zip and gzip."""
    with path.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
    if len(head) < _HEAD_BYTES and not head.strip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"):
        raise NotATable("empty")
    if head.startswith(ZIP):
        with zipfile.ZipFile(path) as archive:
            return identify_zip(archive)
    if head.startswith(GZIP):
        return "gzip"
    if head.startswith(_OFFICE):
        return _identify_office(path)
    for kind, signature in _NOT_TABLES.items():
        if re.match(signature, head, re.DOTALL):
            raise NotATable(kind)
    return _identify_text(head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n"))


def _identify_text(head: bytes) -> str:
    """Markup is told by its tags, because a header such as `<25 ani` also starts with a bracket."""
    if not head.startswith(b"<"):
        return "text"
    if re.search(rb"<(?:\w+:)?Workbook\s", head) and b"office:spreadsheet" in head:
        return "xml"
    if _HTML.search(head):
        return "html"
    if re.match(rb"<\?xml|<[\w:]+\s+xmlns", head):
        raise NotATable("XML that is not a spreadsheet")
    return "text"


def identify_zip(archive: zipfile.ZipFile) -> str:
    names = {name.lower().replace("\\", "/") for name in archive.namelist()}
    mimetype = archive.open("mimetype").read(100) if "mimetype" in archive.namelist() else b""
    if names & {"xl/workbook.xml", "xl/workbook.bin"}:
        return "xlsx"
    if b"opendocument.spreadsheet" in mimetype:
        return "ods"
    if "word/document.xml" in names or b"opendocument.text" in mimetype:
        raise NotATable("a Word document")
    if "ppt/presentation.xml" in names or b"opendocument" in mimetype:
        raise NotATable("a presentation")
    return "zip"


def _identify_office(path: Path) -> str:
    """The old Office container lists its streams by name, in UTF-16."""
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:

        def holds(name: str) -> bool:
            return content.find(f"{name}\0".encode("utf-16-le")) >= 0

        if holds("EncryptedPackage"):
            raise Refused("The workbook is protected by a password. Save a copy without one.")
        if holds("WordDocument") and not holds("Workbook"):
            raise NotATable("a Word document")
        if holds("PowerPoint Document") or (holds("Catalog") and not holds("Workbook")):
            raise NotATable("an Office file that is not a workbook")
    return "xls"
