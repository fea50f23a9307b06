"""Dating the resources of a package, or of a family of packages, and choosing between packages of one period."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from functools import lru_cache

from canovix_assets.config.dataset import Dataset, Releases, Source
from canovix_assets.errors import Refused
from canovix_assets.normalize.periods import Period, is_correction, nested_period, read_period, undated_words
from canovix_assets.problems import Problem, ProblemKind
from canovix_assets.sources.grouping import are_titled_alike
from canovix_assets.sources.offer import Offer, OfferedFile, Site, SkippedFile, may_be_table
from canovix_assets.sources.packages import Package, Resource
from canovix_assets.sources.releases import DatedFile, arrange, is_legend, matches

#: A package that adds to another of the same period.
_CONTINUATION = re.compile(r"continuare|completare|partea", re.IGNORECASE)

NO_PACKAGE_MATCHES = ProblemKind(
    "no_package_matches",
    "No package on the portal matches {pattern!r}: it is misspelt, private or withdrawn. "
    "`canovix discover` lists what there is.",
)
NO_TABLE_IN_PACKAGE = ProblemKind("no_table_in_package", "The package {package} has no table. It holds {names:r}.")
NO_RESOURCE_MATCHES = ProblemKind(
    "no_resource_matches",
    "The package {package} has no table that matches source.resource {resource!r}. It holds {names:r}.",
)
UNDATED_PACKAGE = ProblemKind(
    "undated_package",
    "Nothing in the package {package} names a period, and {dataset} has `releases: {releases}`. "
    "Use `releases: snapshot` or `releases: single`.",
)


def matching(source: Source, packages: Iterable[Package]) -> list[Package]:
    """The packages that a `package` or `family` source names."""
    if source.family is None:
        return [package for package in packages if source.package in (package.name, package.id)]
    if source.publisher:
        packages = [package for package in packages if package.organization == source.publisher]
    return [package for package in packages if package.is_in(source.family)]


def portal_offer(dataset: Dataset, packages: Iterable[Package]) -> Offer:
    """The releases that the source's packages make."""
    source = dataset.source
    members = sorted(matching(source, packages), key=lambda package: (_is_correction(package), package.created))
    by_name = {package.name: package for package in members}
    skipped: list[SkippedFile] = []
    by_period: dict[Period | None, list[OfferedFile]] = {}
    # Apart from the data, so that a correction of the data does not replace the legend of the same name.
    legends: dict[Period | None, list[OfferedFile]] = {}
    for package in _without_miscopied_titles(members, skipped):
        wanted = _wanted_resources(dataset, package, skipped)
        own_legends = [one for one in package.resources if one.url and is_legend(dataset, one.file_name)]
        for found, resources in ((by_period, wanted), (legends, own_legends)):
            for period, files in _files_by_period(package, resources, source).items():
                found[period] = _add_package(found.get(period, []), files, package, by_name, skipped)
    if not by_period:
        raise Refused(_nothing_found(source, members))
    if list(by_period) == [None] and dataset.kind is not Releases.SINGLE:
        by_period = {_upload_day(dataset, members, by_period[None]): by_period[None]}

    site = Site(source.portal, is_portal=True) if source.portal else None
    dated = []
    for period, files in [*by_period.items(), *legends.items()]:
        dated += [DatedFile(period, replace(file, site=site)) for file in files]
    return arrange(dataset, dated, skipped)


def _is_correction(package: Package) -> bool:
    return is_correction(package.name) or is_correction(package.title)


def _without_miscopied_titles(members: Sequence[Package], skipped: list[SkippedFile]) -> list[Package]:
    """Leave out a package named for June, whose title was copied from May's, so that it does not replace May.

    A title normally wins over a name. It is doubted when its period has a package already, and the name's has none.
    """
    named = {package.name: read_period(package.name) for package in members}
    agreed = {package.period for package in members if package.period == named[package.name]}
    taken = {package.period for package in members}
    kept = []
    for package in members:
        own, titled = named[package.name], package.period
        if own and titled and titled in agreed and own not in taken and not own.holds(titled):
            skipped.append(SkippedFile(package.name, "its name and title give different periods", package.title))
        else:
            kept.append(package)
    return kept


def _wanted_resources(dataset: Dataset, package: Package, skipped: list[SkippedFile]) -> list[Resource]:
    wanted = []
    for resource in sorted(package.resources, key=lambda resource: resource.created):
        is_wanted = matches(dataset.source.resource, resource.title, resource.file_name)
        if not is_wanted or is_legend(dataset, resource.file_name):
            continue
        if resource.url and may_be_table(resource.file_name, resource.format):
            wanted.append(resource)
        else:
            reason = "not a table" if resource.url else "has no URL"
            skipped.append(SkippedFile(f"{package.name}/{resource.file_name}", reason))
    return wanted


def _files_by_period(
    package: Package, resources: Sequence[Resource], source: Source
) -> dict[Period | None, list[OfferedFile]]:
    """Date each resource by its own words, or else by its package."""
    outer = package.period
    periods = [_resource_period(resource, outer) for resource in resources]
    if source.family and outer and _is_one_release(outer, periods):
        periods = [outer] * len(periods)
    # Beside the quarters of a year, a file for the whole year would count their rows again.
    has_parts = outer is not None and any(period and outer.holds(period) for period in periods)
    fallback = None if has_parts else outer
    by_period: dict[Period | None, list[OfferedFile]] = {}
    for resource, period in zip(resources, periods, strict=True):
        by_period.setdefault(period or fallback, []).append(package.offered(resource))
    return by_period


def _resource_period(resource: Resource, outer: Period | None) -> Period | None:
    """The resource's period, where it says more than its package's does."""
    # A title is typed for readers. A file's name may be stale, or carry the day of an export.
    titled = read_period(resource.title, outer)
    named = nested_period([resource.file_name], titled or outer)
    period = titled or named
    if titled and named and titled.exceeds_half_a_year and titled.holds(named):
        period = named
    return None if period and outer and period.holds(outer) else period


def _is_one_release(outer: Period, periods: Sequence[Period | None]) -> bool:
    """In a family the package dates its files, unless they are the parts of its year, or plainly several releases."""
    named = {period for period in periods if period}
    if len(named) > 1:
        return False
    if named and outer.exceeds_a_quarter:
        return None not in periods and not any(outer.holds(period) for period in named)
    return True


def _add_package(
    earlier: list[OfferedFile],
    files: list[OfferedFile],
    package: Package,
    packages: dict[str, Package],
    skipped: list[SkippedFile],
) -> list[OfferedFile]:
    """The files of a period once a later package has brought `files` for it.

    A package under the same title, or marked as a correction, replaces the files that it brings again, or all of them
    if its files have new names. Any other adds to them, and the load compares their rows.
    """
    replaceable = []
    if not _CONTINUATION.search(f"{package.name} {package.title}"):
        replaceable = [old for old in earlier if are_titled_alike(packages[old.package or ""], package)]
        if _is_correction(package) and len({old.package for old in earlier}) == 1:
            replaceable = earlier
    counterparts = [_namesakes(file, replaceable) for file in files]
    replaced = [old for old in replaceable if not all(counterparts) or any(old in olds for olds in counterparts)]
    skipped += [SkippedFile(old.label, "replaced by a later package", package.name) for old in replaced]

    kept = [old for old in earlier if old not in replaced]
    taken = {old.name for old in kept}
    return kept + [replace(file, name=file.label) if file.name in taken else file for file in files]


def _namesakes(file: OfferedFile, others: Sequence[OfferedFile]) -> list[OfferedFile]:
    """The others that go by this file's name or title, periods and marks of correction aside."""
    named = [other for other in others if _undated(other.name) == _undated(file.name)]
    titled = [other for other in others if file.title and _undated(other.title) == _undated(file.title)]
    return [other for other in named if other in titled] or named or titled


@lru_cache(maxsize=50_000)
def _undated(name: str) -> str:
    words = " ".join(undated_words(name))
    return "".join(re.sub(r"#( (la|in|data|de|din|pe)\b)*", "", words).split())


def _upload_day(dataset: Dataset, members: Sequence[Package], files: Sequence[OfferedFile]) -> Period:
    """With no period anywhere, a snapshot goes by the day of its latest upload."""
    if dataset.kind is not Releases.SNAPSHOT:
        raise Refused(UNDATED_PACKAGE(package=files[0].package, dataset=dataset.id, releases=dataset.kind))
    urls = {file.url for file in files}
    times = []
    for package in members:
        times += [one.modified or one.created or package.modified for one in package.resources if one.url in urls]
    day = date.fromisoformat(max(times)[:10]) if max(times) else date.today()
    return Period(day, day)


def _nothing_found(source: Source, members: Sequence[Package]) -> Problem:
    if not members:
        return NO_PACKAGE_MATCHES(pattern=source.family or source.package)
    newest = members[-1]
    names = [resource.title or resource.file_name for resource in newest.resources[-10:]] or ["nothing"]
    if source.resource:
        return NO_RESOURCE_MATCHES(package=newest.name, resource=source.resource, names=names)
    return NO_TABLE_IN_PACKAGE(package=newest.name, names=names)
