"""The files that a web page links to, as releases."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from w3lib.encoding import html_to_unicode

from canovix_assets.config.dataset import Dataset, Releases
from canovix_assets.digests import digest
from canovix_assets.errors import Refused
from canovix_assets.problems import Problem, ProblemKind
from canovix_assets.settings import Settings
from canovix_assets.sources.addresses import site_at
from canovix_assets.sources.fetching import is_html
from canovix_assets.sources.links import FileLink, parse_page
from canovix_assets.sources.offer import (
    OTHER_FORMATS,
    Offer,
    OfferedFile,
    Site,
    SkippedFile,
    day_number,
)
from canovix_assets.sources.releases import DatedFile, arrange, is_legend, matches
from canovix_assets.sources.urls import dated_by_upload, with_distinct_names
from canovix_assets.sources.web import Web, status_text

MAX_PAGE_BYTES = 20 * 1000**2

NO_PAGE = ProblemKind(
    "no_page",
    "{url} answered {status}, and no page. It may have moved, or be private.",
    public="The page of links answered {status}. It may have moved, or be private.",
)
PAGE_TOO_LARGE = ProblemKind(
    "page_too_large",
    "{url} is over {megabytes} MB, which is no page of links. If it is the data, give it as `source.url`.",
    public="The page of links is over {megabytes} MB.",
)
NO_FILE_LINKS = ProblemKind(
    "no_file_links",
    "{url} links to no table. Its layout may have changed, or it may need JavaScript to show its links. "
    "If it is the data itself, give it as `source.url`.",
    public="The page links to no table. Its layout may have changed.",
)
NO_LINK_MATCHES = ProblemKind(
    "no_link_matches",
    "No link to a table on {url} matches source.resource {resource!r}. Its layout or its wording may have changed. "
    "It links to {links:r}.",
    public="No link to a table on the page matches source.resource {resource!r}. Its layout may have changed.",
)
UNDATED_LINKS = ProblemKind(
    "undated_links",
    "No link on {url} names a period in its text, its row or its file's name, and {dataset} has "
    "`releases: {releases}`. The layout may have changed. If the files have no period, use `releases: single`.",
    public="No link on the page names a period, and {dataset} has `releases: {releases}`. Its layout may have changed.",
)


@dataclass(frozen=True)
class Page:
    site: Site
    title: str
    links: Sequence[FileLink]

    def offered(self, link: FileLink) -> OfferedFile:
        # A page gives no size or time to go by, so a file is fetched again once a day, or when its row changes.
        token = digest(link.url, link.text, link.context, day_number())
        return OfferedFile(
            link.name, link.url, token, title=link.text, format=link.format, is_link=True, site=self.site
        )


def page_offer(dataset: Dataset, page: Page, settings: Settings, deadline: float = math.inf) -> Offer:
    """The releases that the page's links make."""
    legends = [DatedFile(link.period, page.offered(link)) for link in page.links if is_legend(dataset, link.name)]
    links = [link for link in page.links if not is_legend(dataset, link.name)]
    wanted = [link for link in links if matches(dataset.source.resource, link.text, link.name)]
    skipped = [SkippedFile(link.name, "not a table") for link in wanted if link.format in OTHER_FORMATS]
    dated = [DatedFile(link.period, page.offered(link)) for link in wanted if link.is_table]
    if not dated:
        raise Refused(_nothing_found(page, dataset.source.resource))
    if dataset.kind is not Releases.SINGLE and not any(period for period, _ in dated):
        if dataset.kind is not Releases.SNAPSHOT or len(dated) > 1:
            raise Refused(UNDATED_LINKS(dataset=dataset.id, releases=dataset.kind, cells={"url": page.site.url}))
        dated = dated_by_upload(dataset, [dated[0].file], Web(settings, deadline=deadline))
    if dataset.kind is Releases.SERIES:
        dated = _without_whole_years(dated, skipped)
    return arrange(dataset, with_distinct_names(dated + legends), skipped)


def _without_whole_years(dated: Sequence[DatedFile], skipped: list[SkippedFile]) -> list[DatedFile]:
    """Beside the months of a year, a file for the whole year would count their rows again."""
    parts = {period for period, _ in dated if period and not period.exceeds_half_a_year}
    kept = []
    for period, file in dated:
        if period and period.days >= 365 and any(period.holds(part) for part in parts):
            skipped.append(SkippedFile(file.name, "overlaps another period", period.key))
        else:
            kept.append(DatedFile(period, file))
    return kept


def _nothing_found(page: Page, resource: str | None) -> Problem:
    tables = [f"{link.text} ({link.name})" if link.text else link.name for link in page.links if link.is_table]
    if not tables:
        return NO_FILE_LINKS(cells={"url": page.site.url})
    return NO_LINK_MATCHES(resource=resource, cells={"url": page.site.url, "links": tables[:10]})


def is_web_page(address: str, settings: Settings) -> bool:
    """Whether an address that the user gave serves HTML. Only its first bytes are read."""
    site = site_at(address)
    web = Web(settings, site)

    def attempt() -> bool:
        with web.open(site.url) as response:
            is_declared = response.headers.get("content-type", "").startswith("text/html")
            return response.status_code == 200 and (is_declared or is_html(web.read(response, 2000)))

    return web.retrying(attempt)


def read_page(address: str, settings: Settings, deadline: float = math.inf) -> Page:
    """Fetch the page at an address that the user gave."""
    site = site_at(address, is_page=True)
    web = Web(settings, site, deadline)

    def attempt() -> Page:
        with web.open(site.url) as response:
            if response.status_code != 200:
                raise Refused(NO_PAGE(status=status_text(response), cells={"url": site.url}))
            body = web.read(response, MAX_PAGE_BYTES)
        if len(body) > MAX_PAGE_BYTES:
            raise Refused(PAGE_TOO_LARGE(megabytes=MAX_PAGE_BYTES // 1000**2, cells={"url": site.url}))
        _, markup = html_to_unicode(response.headers.get("content-type"), body, url=str(response.url))
        return Page(site, *parse_page(markup, response.url))

    return web.retrying(attempt)
