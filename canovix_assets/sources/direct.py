"""The file that a `url` source names."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from email.utils import parsedate_to_datetime
from pathlib import PurePosixPath

import httpx

from canovix_assets.config.dataset import Dataset, Releases
from canovix_assets.digests import digest
from canovix_assets.errors import Refused
from canovix_assets.normalize.periods import period_key
from canovix_assets.release_keys import CURRENT
from canovix_assets.settings import Settings
from canovix_assets.sources.addresses import web_url
from canovix_assets.sources.offer import Offer, OfferedFile, Release
from canovix_assets.sources.web import TransientError, Web


def url_file(address: str) -> OfferedFile:
    url = web_url(address)
    login = (url.username, url.password) if url.userinfo else None
    bare = str(url.copy_with(userinfo=b"")) if login else address
    return OfferedFile(PurePosixPath(url.path).name or url.host, bare, token=None, login=login)


def url_offer(dataset: Dataset, address: str, settings: Settings) -> Offer:
    file = url_file(address)
    web = Web(settings, file.url, file.login)
    key = CURRENT if dataset.kind is Releases.SINGLE else period_key(web_url(file.url).path)
    headers = httpx.Headers()
    if key:
        # Many servers answer HEAD wrongly or not at all. If there is a real fault, the download reports it.
        with suppress(TransientError):
            headers = _headers(web, file.url, "HEAD")
    else:
        # The key depends on the answer, so it is asked in the way that every server knows. The body is not read.
        headers = web.retrying(lambda: _headers(web, file.url, "GET"))
        key = _uploaded_on(dataset, file, headers)
    return Offer((Release(key, (replace(file, token=_token(headers)),)),))


def _headers(web: Web, url: str, method: str) -> httpx.Headers:
    with web.open(url, method) as response:
        return response.headers if response.status_code == 200 else httpx.Headers()


def _token(headers: httpx.Headers) -> str | None:
    modified, now = _moment(headers, "last-modified"), _moment(headers, "date")
    # A date counts whole seconds, so a file that was only just written can change again under the same one.
    is_settled = modified and now and now.timestamp() - modified.timestamp() >= 2
    if "etag" in headers or is_settled:
        return digest([headers.get(name) for name in ("etag", "last-modified", "content-length")])
    return None


def _moment(headers: httpx.Headers, name: str) -> datetime | None:
    try:
        return parsedate_to_datetime(headers.get(name, ""))
    except ValueError:
        return None


def _uploaded_on(dataset: Dataset, file: OfferedFile, headers: httpx.Headers) -> str:
    # In a series, each new upload would count the same rows again.
    if dataset.kind is Releases.SNAPSHOT and (modified := _moment(headers, "last-modified")):
        return modified.date().isoformat()
    raise Refused(
        f"{file.url} has no period in its name or from its server, and {dataset.id} has `releases: {dataset.kind}`. "
        "Use `releases: single`, or load it with --file and --release."
    )
