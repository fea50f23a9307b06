"""The files that a `url` source names."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from email.utils import parsedate_to_datetime
from pathlib import PurePosixPath
from urllib.parse import unquote

import httpx

from canovix_assets.config.dataset import Dataset, Releases
from canovix_assets.digests import digest
from canovix_assets.errors import Refused
from canovix_assets.normalize.periods import Period, path_period
from canovix_assets.problems import ProblemKind
from canovix_assets.settings import Settings
from canovix_assets.sources.addresses import site_at, web_url
from canovix_assets.sources.offer import Offer, OfferedFile
from canovix_assets.sources.releases import DatedFile, arrange, is_legend
from canovix_assets.sources.web import TransientError, Web

UNDATED_URL = ProblemKind(
    "undated_url",
    "{url} has no period in its name or from its server, and {dataset} has `releases: {releases}`. "
    "Use `releases: single`, or load it with --file and --release.",
    public="The file names no period, and {dataset} has `releases: {releases}`.",
)
#: WordPress files an upload under the month that it was made in, whatever month it describes.
_UPLOAD_FOLDER = re.compile(r"/uploads/(?:sites/\d+/)?\d{4}/\d\d(?=/)")


def url_file(address: str) -> OfferedFile:
    """The file at an address that the user gave."""
    site = site_at(address)
    url = web_url(site.url)
    return OfferedFile(PurePosixPath(url.path).name or url.host, site.url, token=None, site=site)


def url_offer(dataset: Dataset, settings: Settings) -> Offer:
    """The releases that the addresses of a `url` source make. No file is downloaded."""
    addresses = dict.fromkeys(dataset.source.urls)
    dated = [_describe(dataset, url_file(address), settings) for address in addresses]
    if dataset.kind is Releases.SNAPSHOT and not any(period for period, _ in dated):
        dated = dated_by_upload(dataset, [file for _, file in dated], Web(settings))
    for period, file in dated:
        if period is None and dataset.kind is not Releases.SINGLE and not is_legend(dataset, file.name):
            raise Refused(UNDATED_URL(dataset=dataset.id, releases=dataset.kind, cells={"url": file.url}))
    return arrange(dataset, with_distinct_names(dated))


def _describe(dataset: Dataset, file: OfferedFile, settings: Settings) -> DatedFile:
    """The file's period, from its address, and its token, from the server's headers."""
    path = web_url(file.url).path
    period = path_period(path if dataset.kind is Releases.SNAPSHOT else _UPLOAD_FOLDER.sub("", path))
    if period or dataset.kind is Releases.SINGLE:
        # Many servers answer HEAD wrongly or not at all. If there is a real fault, the download reports it.
        with suppress(TransientError):
            file = replace(file, token=_token(_headers(Web(settings, file.site), file.url, "HEAD")))
    return DatedFile(period, file)


def dated_by_upload(dataset: Dataset, files: Sequence[OfferedFile], web: Web) -> list[DatedFile]:
    """Files that name no period, as one snapshot that goes by the day when the last of them was modified."""
    days, described = [], []
    for file in files:
        headers = _fetch_headers(replace(web, site=file.site), file.url)
        modified = _header_time(headers, "last-modified")
        if modified is None:
            raise Refused(UNDATED_URL(dataset=dataset.id, releases=dataset.kind, cells={"url": file.url}))
        days.append(modified.date())
        described.append(replace(file, token=_token(headers), is_link=False))
    return [DatedFile(Period(max(days), max(days)), file) for file in described]


def with_distinct_names(dated: Sequence[DatedFile]) -> list[DatedFile]:
    """Name `/alba/date.csv` and `/arad/date.csv` by their addresses, or one would pass for an edition of the other."""
    uses = Counter((period, file.name) for period, file in dated)
    renamed = []
    for period, file in dated:
        if uses[period, file.name] > 1:
            # A query or a host may hold a secret, so a digest stands for them.
            folder = unquote(web_url(file.url).path).strip("/").rpartition("/")[0]
            file = replace(file, name=f"{folder}/{digest(file.url)[:6]}/{file.name}".lstrip("/"))
        renamed.append(DatedFile(period, file))
    return renamed


def _fetch_headers(web: Web, url: str) -> httpx.Headers:
    """Ask with GET, which every server knows, and leave the body unread."""
    return web.retrying(lambda: _headers(web, url, "GET"))


def _headers(web: Web, url: str, method: str) -> httpx.Headers:
    with web.open(url, method) as response:
        return response.headers if response.status_code == 200 else httpx.Headers()


def _token(headers: httpx.Headers) -> str | None:
    """What changes when the file does, or None if the server gives nothing that can be relied on."""
    modified, now = _header_time(headers, "last-modified"), _header_time(headers, "date")
    # A date counts whole seconds, so a file that was only just written can change again under the same one.
    is_settled = modified and now and now.timestamp() - modified.timestamp() >= 2
    if "etag" in headers or is_settled:
        return digest([headers.get(name) for name in ("etag", "last-modified", "content-length")])
    return None


def _header_time(headers: httpx.Headers, name: str) -> datetime | None:
    try:
        return parsedate_to_datetime(headers.get(name, ""))
    except ValueError:
        return None
