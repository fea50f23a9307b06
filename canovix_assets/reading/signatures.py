"""What a file is, told from its bytes and never from its name."""

import mmap
import re
import zipfile
from pathlib import Path

from canovix_assets.errors import Refused
from canovix_assets.problems import Problem, ProblemKind

ZIP, GZIP = (b"PK\x03\x04", b"PK\x05\x06"), b"\x1f\x8b"
_HEAD_BYTES = 8192
_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"

PASSWORD = ProblemKind("workbook_password", "The workbook is protected by a password. Save a copy without one.")
NOT_A_TABLE = ProblemKind(
    "not_a_table",
    "The file is {found}. Canovix reads tables in CSV, XLSX, XLS, ODS, HTML, JSON, XML or DBF, zipped or not.",
)
# What a file that holds no table is. Each also serves as the reason why an archive's member is skipped.
EMPTY = ProblemKind("file_empty", "empty")
BINARY = ProblemKind("file_binary", "binary data, not text")
PDF = ProblemKind("file_pdf", "a PDF document")
IMAGE = ProblemKind("file_image", "an image")
WORD = ProblemKind("file_word", "a Word document")
PRESENTATION = ProblemKind("file_presentation", "a presentation")
OTHER_OFFICE = ProblemKind("file_office", "an Office file that is not a workbook")
OTHER_ARCHIVE = ProblemKind("file_archive", "a RAR, 7z, XZ or tar archive, which must be unpacked first")
MHTML = ProblemKind("file_mhtml", "a web page saved as MHTML, which must be saved again as XLSX")
XLSB = ProblemKind("file_xlsb", "a binary workbook (XLSB), which must be saved again as XLSX")
PARQUET = ProblemKind("file_parquet", "a Parquet file")
JSON = ProblemKind("file_json", "JSON with no list of records")
OTHER_XML = ProblemKind("file_xml", "XML with no repeated records")
PAGE = ProblemKind("file_page", "an HTML page with no table")
HEADED_PAGE = ProblemKind(
    "file_page", "an HTML page with no table, headed {heading!r}", public="an HTML page with no table"
)

_NOT_TABLES = {
    PDF: rb"\s*%PDF-",
    IMAGE: rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|BM....\0{4}",
    WORD: rb"\{\\rtf",
    OTHER_ARCHIVE: rb"Rar!\x1a|7z\xbc\xaf|\xfd7zXZ|.{257}ustar[ \0]",
    MHTML: rb"MIME-Version:",
    PARQUET: rb"PAR1\x15",
}
_JSON = re.compile(rb"""(?:\[\s*)?\{\s*"[^"\n]*"\s*:|\[\s*\[\s*["\d-]|(?:\[\s*\]|\{\s*\})\s*$""")
#: A version, the day of the last change, the sizes, and then the first field: its name and its type.
_DBF = re.compile(
    rb"[\x02-\x05\x30-\x32\x43\x63\x83\x8b\xcb\xf5\xfb].[\0-\x0c][\0-\x1f].{28}[^\0].{9}\0[CNFDLMIBYTVGP]", re.S
)
_HTML = re.compile(rb"<(?:!doctype\s+html|html|head|body|table|meta|style|div|title)[\s>]", re.IGNORECASE)


class NotATable(Refused):
    """The file is of a kind that holds no table. Inside an archive it is skipped, where a damaged table is not."""

    def __init__(self, found: Problem) -> None:
        super().__init__(NOT_A_TABLE(found=found))
        #: What the file is instead.
        self.found = found


def identify(path: Path) -> str:
    """One of text, xlsx, xls, ods, html, xml (a workbook), json, xml_records, dbf, zip and gzip."""
    with path.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
    if len(head) < _HEAD_BYTES and not head.strip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"):
        raise NotATable(EMPTY())
    if head.startswith(ZIP):
        with zipfile.ZipFile(path) as archive:
            return identify_zip(archive)
    if head.startswith(GZIP):
        return "gzip"
    if head.startswith(_OFFICE):
        return _identify_office(path)
    for kind, signature in _NOT_TABLES.items():
        if re.match(signature, head, re.DOTALL):
            raise NotATable(kind())
    if _DBF.match(head) and int.from_bytes(head[8:10], "little") > 64 and head[12:14] == b"\0\0":
        return "dbf"
    return _identify_text(head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n"))


def _identify_text(head: bytes) -> str:
    """Markup is told by its tags, because a header such as `<25 ani` also starts with a bracket."""
    if not head.startswith(b"<"):
        return "json" if _JSON.match(head) else "text"
    if re.search(rb"<(?:\w+:)?Workbook\s", head) and b"office:spreadsheet" in head:
        return "xml"
    # Records may have a `<title>` or a `<table>` of their own. Only a page says that it is one, or has cells.
    is_declared = re.match(rb"<\?xml|<[\w:]+\s+xmlns", head)
    if _HTML.search(head) and (not is_declared or re.search(rb"(?i)<(?:html|t[dh])[\s>]", head)):
        return "html"
    is_element = re.match(rb"(?:<!--.*?-->\s*)?<[A-Za-z_][\w:.-]*(?:\s[^<>]*)?>\s*<", head, re.DOTALL)
    return "xml_records" if is_declared or is_element else "text"


def identify_zip(archive: zipfile.ZipFile) -> str:
    names = {name.lower().replace("\\", "/") for name in archive.namelist()}
    mimetype = archive.open("mimetype").read(100) if "mimetype" in archive.namelist() else b""
    if "xl/workbook.xml" in names:
        return "xlsx"
    if "xl/workbook.bin" in names:
        # It is no mere companion of the data, so an archive that holds one is refused too.
        raise Refused(NOT_A_TABLE(found=XLSB()))
    if b"opendocument.spreadsheet" in mimetype:
        return "ods"
    if "word/document.xml" in names or b"opendocument.text" in mimetype:
        raise NotATable(WORD())
    if "ppt/presentation.xml" in names or b"opendocument" in mimetype:
        raise NotATable(PRESENTATION())
    return "zip"


def _identify_office(path: Path) -> str:
    """The old Office container lists its streams by name, in UTF-16."""
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:

        def holds(name: str) -> bool:
            return content.find(f"{name}\0".encode("utf-16-le")) >= 0

        if holds("EncryptedPackage"):
            raise Refused(PASSWORD())
        if holds("WordDocument") and not holds("Workbook"):
            raise NotATable(WORD())
        if holds("PowerPoint Document") or (holds("Catalog") and not holds("Workbook")):
            raise NotATable(OTHER_OFFICE())
    return "xls"
