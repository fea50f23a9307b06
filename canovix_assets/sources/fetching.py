"""Downloading a whole file into a folder, or nothing at all."""

import errno
import re
import shutil
import uuid
from pathlib import Path

import httpx

from canovix_assets.errors import Refused, Unavailable
from canovix_assets.limits import check_file_size
from canovix_assets.settings import Settings
from canovix_assets.sources.offer import OfferedFile
from canovix_assets.sources.web import TransientError, Web, status_text


def fetch(file: OfferedFile, folder: Path, settings: Settings) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    require_room(file.name, file.size or 0, folder)
    target = folder / uuid.uuid4().hex
    try:
        _bring(file, target, settings)
    except BaseException as fault:
        target.unlink(missing_ok=True)
        if isinstance(fault, OSError):
            kind = Unavailable if fault.errno in (errno.ENOSPC, errno.EDQUOT) else Refused
            raise kind(f"{file.name} cannot be copied into {folder}: {fault}.") from None
        raise
    return target


def fetch_by_name(file: OfferedFile, folder: Path, settings: Settings) -> Path:
    """Under its published name, which refusals quote."""
    return fetch(file, folder, settings).rename(folder / (re.sub(r"[/\0]", "_", file.name)[-60:].lstrip(".") or "file"))


def _bring(file: OfferedFile, target: Path, settings: Settings) -> None:
    if file.path:
        shutil.copyfile(file.path, target)
    else:
        download(file, target, settings)


_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?<(!doctype html|html|head|body|h1)\b", re.S)


def download(file: OfferedFile, target: Path, settings: Settings) -> None:
    web = Web(settings, own_url=None if file.package else file.url, login=file.login)
    lengths: list[int] = []

    def attempt() -> None:
        # Always from the start: the portal offers ranges, and then answers with the whole file.
        with web.open(file.url) as response:
            length = _save(web, response, file, target)
        _require_data(file, target)
        if 0 < length < (file.size or 0) and _marks_its_end(response):
            # CKAN keeps the old size when a file is replaced through its API, but nothing tells that from a bad copy.
            raise TransientError(
                f"{file.url} came at {length:,} bytes, but the portal lists {file.size:,}, so it was not kept. If the "
                "file is whole and the listing is out of date, load it with --file and its URL."
            )
        if length < (file.size or 1):
            stated = f" of {file.size:,}" if file.size else ""
            raise TransientError(f"{file.url} was cut short at {length:,}{stated} bytes. It was not kept.")
        # With no length announced, a cut looks like the end. Only a second copy can tell them apart.
        if not (file.size or _marks_its_end(response) or length == max(lengths, default=None)):
            lengths.append(length)
            raise TransientError(f"{file.url} states no length and came at different lengths, so it may be cut short.")

    web.retrying(attempt)


def _marks_its_end(response: httpx.Response) -> bool:
    return "content-length" in response.headers or "chunked" in response.headers.get("transfer-encoding", "").lower()


def _save(web: Web, response: httpx.Response, file: OfferedFile, target: Path) -> int:
    if response.status_code != 200:
        raise Refused(f"{file.url} answered {status_text(response)}, and no file. The link may be dead or private.")
    require_room(file.name, int(response.headers.get("content-length", 0)), target.parent)
    with target.open("wb") as stream:
        for chunk in web.chunks(response):
            stream.write(chunk)
            require_room(file.name, stream.tell(), target.parent, written=stream.tell())
        return stream.tell()


def _require_data(file: OfferedFile, target: Path) -> None:
    """Some workbooks are really HTML tables. Any other web page stands in for a file that the server failed to send."""
    with target.open("rb") as stream:
        start = stream.read(1000**2).lower()
    if _PAGE.match(start) and (b"<table" not in start or file.name.lower().endswith((".csv", ".txt"))):
        title = re.search(rb"<(?:title|h1)[^>]*>([^<]{1,100})", start)
        heading = f" ({title[1].decode(errors='replace').strip()!r})" if title else ""
        raise TransientError(f"{file.url} sent an HTML page{heading}, probably an error page, in place of the data.")


#: Left free for the ledger, which must still be able to record the failure.
SPARE_BYTES = 100 * 1000**2


def require_room(name: str, size: int, folder: Path, written: int = 0) -> None:
    check_file_size(name, size)
    needed, free = size - written + SPARE_BYTES, shutil.disk_usage(folder).free
    if free < needed:
        raise Unavailable(
            f"There is no room for {name}: it needs {needed / 1e6:,.0f} MB, and the disk of {folder} has "
            f"{free / 1e6:,.0f} MB free. `canovix prune` frees space."
        )
