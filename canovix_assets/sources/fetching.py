"""Bringing a whole file into a folder, or nothing at all."""

import errno
import re
import shutil
import uuid
from pathlib import Path

import httpx

from canovix_assets.errors import Refused, Unavailable
from canovix_assets.limits import check_file_size
from canovix_assets.problems import ProblemKind
from canovix_assets.settings import Settings
from canovix_assets.sources.offer import TABLE_FORMATS, OfferedFile, file_format
from canovix_assets.sources.web import TransientError, Web, status_text

#: Left free for the ledger, which must still be able to record the failure.
SPARE_BYTES = 100 * 1000**2
_HTML_START = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?<(!doctype html|html|head|body|h1)\b", re.DOTALL
)

CANNOT_COPY = ProblemKind(
    "cannot_copy", "{name} cannot be copied into {folder}: {cause}.", public="{name} cannot be copied to the archive."
)
NO_ROOM = ProblemKind(
    "no_room",
    "There is no room for {name}: it needs {needed:,} MB, and the disk of {folder} has {free:,} MB free. "
    "`canovix prune` frees space.",
    public="The server's disk has no room for {name}.",
)
DEAD_LINK = ProblemKind(
    "dead_link",
    "{url} answered {status}, and no file. The link may be dead or private.",
    public="The server answered {status}, and no file. The link may be dead or private.",
)
SHORTER_THAN_LISTED = ProblemKind(
    "shorter_than_listed",
    "{url} came at {length:,} bytes, but the portal lists {size:,}, so it was not kept. If the file is whole and the "
    "listing is out of date, load it with --file and its URL.",
    public="The file came at {length:,} bytes, but the portal lists {size:,}, so it was not kept.",
)
CUT_SHORT = ProblemKind(
    "cut_short",
    "The download of {url} was cut short at {length:,} of {size:,} bytes. It was not kept.",
    public="The download was cut short at {length:,} of {size:,} bytes. It was not kept.",
)
EMPTY_DOWNLOAD = ProblemKind("empty_download", "{url} sent an empty file.", public="The server sent an empty file.")
UNSURE_LENGTH = ProblemKind(
    "unsure_length",
    "{url} states no length and came at different lengths, so it may be cut short.",
    public="The server states no length, and the file came at different lengths, so it may be cut short.",
)
WEB_PAGE = ProblemKind(
    "web_page",
    "{url} sent an HTML page ({heading!r}), probably an error page, in place of the data. "
    "If it is a page of links to the files, give it as `source.page`.",
    public="The server sent an HTML page, probably an error page, in place of the data.",
)


def fetch(file: OfferedFile, folder: Path, settings: Settings) -> Path:
    """Copy or download the file into `folder`, under a new name. A failure leaves nothing behind."""
    folder.mkdir(parents=True, exist_ok=True)
    _require_room(file.name, file.size or 0, folder)
    target = folder / uuid.uuid4().hex
    try:
        if file.path:
            shutil.copyfile(file.path, target)
        else:
            _download(file, target, Web(settings, file.site))
    except BaseException as fault:
        target.unlink(missing_ok=True)
        if isinstance(fault, OSError):
            error = Unavailable if fault.errno in (errno.ENOSPC, errno.EDQUOT) else Refused
            raise error(CANNOT_COPY(name=file.name, cells={"folder": folder, "cause": fault})) from None
        raise
    return target


def fetch_by_name(file: OfferedFile, folder: Path, settings: Settings) -> Path:
    """Fetch the file under its published name, which refusals quote."""
    safe_name = re.sub(r"[/\0]", "_", file.name)[-60:].lstrip(".") or "file"
    return fetch(file, folder, settings).rename(folder / safe_name)


def _download(file: OfferedFile, target: Path, web: Web) -> None:
    """Download until the file is known to be whole."""
    lengths: list[int] = []
    cells = {"url": file.url}

    def attempt() -> None:
        # Always from the start: the portal offers ranges, and then answers with the whole file.
        with web.open(file.url) as response:
            length = _save(web, response, file, target)
        if length == 0:
            raise TransientError(EMPTY_DOWNLOAD(cells=cells))
        _refuse_web_page(file, target)
        if file.size and length < file.size:
            # CKAN keeps the old size when a file is replaced through its API, but nothing tells that from a bad copy.
            kind = SHORTER_THAN_LISTED if _marks_its_end(response) else CUT_SHORT
            raise TransientError(kind(length=length, size=file.size, cells=cells))
        # With no length announced, a cut looks like the end. Only a second copy can tell them apart.
        if not (file.size or _marks_its_end(response) or length == max(lengths, default=None)):
            lengths.append(length)
            raise TransientError(UNSURE_LENGTH(cells=cells))

    web.retrying(attempt)


def _marks_its_end(response: httpx.Response) -> bool:
    return "content-length" in response.headers or "chunked" in response.headers.get("transfer-encoding", "").lower()


def _save(web: Web, response: httpx.Response, file: OfferedFile, target: Path) -> int:
    """Write the body to `target`, and return its length."""
    if response.status_code != 200:
        raise Refused(DEAD_LINK(status=status_text(response), cells={"url": file.url}))
    _require_room(file.name, int(response.headers.get("content-length", 0)), target.parent)
    with target.open("wb") as stream:
        for chunk in web.chunks(response):
            stream.write(chunk)
            _require_room(file.name, stream.tell(), target.parent, written=stream.tell())
        return stream.tell()


def is_html(start: bytes) -> bool:
    return _HTML_START.match(start.lower()) is not None


def _refuse_web_page(file: OfferedFile, target: Path) -> None:
    """Some `.xls` files are HTML tables. Any other web page stands in for a file that the server failed to send."""
    with target.open("rb") as stream:
        start = stream.read(1000**2).lower()
    may_be_html = file_format(file.name) not in TABLE_FORMATS - {"xls"}
    if is_html(start) and not (may_be_html and b"<table" in start):
        title = re.search(rb"<(?:title|h1)[^>]*>([^<]{1,100})", start)
        heading = title[1].decode(errors="replace").strip() if title else "untitled"
        raise TransientError(WEB_PAGE(cells={"url": file.url, "heading": heading}))


def _require_room(name: str, size: int, folder: Path, written: int = 0) -> None:
    """Refuse a file that is over the size limit, or that would fill the disk."""
    check_file_size(name, size)
    needed, free = size - written + SPARE_BYTES, shutil.disk_usage(folder).free
    if free < needed:
        megabytes = {"needed": round(needed / 1e6), "free": round(free / 1e6)}
        raise Unavailable(NO_ROOM(name=name, cells={"folder": folder, **megabytes}))
