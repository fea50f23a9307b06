"""Arranging the resources of a package, or of a family of packages, into releases."""

import re
from collections.abc import Iterable, Sequence
from datetime import date

from canovix_assets.config.dataset import Dataset, Releases, Source
from canovix_assets.errors import Refused
from canovix_assets.normalize.periods import Period, is_correction, nested_period, unaccented
from canovix_assets.sources.editions import editions_of, gather, single_offer
from canovix_assets.sources.offer import Offer, OfferedFile, may_be_table
from canovix_assets.sources.packages import Package, Resource

#: A package that adds to another of the same period, where any other would replace it.
_SEQUEL = re.compile(r"continuare|completare|partea", re.IGNORECASE)


def matching(source: Source, packages: Iterable[Package]) -> list[Package]:
    if source.family is None:
        return [package for package in packages if source.package in (package.name, package.id)]
    if source.publisher:
        packages = [package for package in packages if package.organization == source.publisher]
    return [package for package in packages if package.is_in(source.family)]


def portal_offer(dataset: Dataset, packages: Iterable[Package]) -> Offer:
    members = sorted(matching(dataset.source, packages), key=lambda package: (_corrects(package), package.created))
    skipped: list[str] = []
    by_key: dict[str, list[OfferedFile]] = {}
    for package in members:
        for key, files in _dated_files(package, _wanted(dataset.source, package, skipped), dataset.source).items():
            by_key[key] = _succeed(by_key.get(key, []), files, package, skipped)
    if not by_key:
        raise Refused(_nothing_found(dataset.source, members))
    if dataset.kind is Releases.SINGLE:
        return single_offer(dataset, _pairs(by_key), skipped)
    if list(by_key) == [""]:
        return gather(dataset, _pairs({_published_on(dataset, members, by_key[""]): by_key[""]}), skipped)
    skipped += [f"{file.package}/{file.name}: names no period of its own" for file in by_key.pop("", [])]
    return gather(dataset, _pairs(by_key), skipped)


def _pairs(by_key: dict[str, list[OfferedFile]]) -> list[tuple[str, OfferedFile]]:
    return [(key, file) for key, files in by_key.items() for file in files]


def _corrects(package: Package) -> bool:
    return is_correction(package.name) or is_correction(package.title)


def _wanted(source: Source, package: Package, skipped: list[str]) -> list[Resource]:
    is_wanted = re.compile(source.resource or "").search
    wanted = []
    for resource in sorted(package.resources, key=lambda resource: resource.created):
        if not any(map(is_wanted, (resource.title, resource.file_name, unaccented(resource.title)))):
            continue
        if resource.url and may_be_table(resource.file_name, resource.format):
            wanted.append(resource)
        else:
            skipped.append(f"{package.name}/{resource.file_name}: {'not a table' if resource.url else 'has no URL'}")
    return wanted


def _dated_files(package: Package, resources: Sequence[Resource], source: Source) -> dict[str, list[OfferedFile]]:
    """By release key, which is empty where nothing names a period."""
    outer = package.period
    # A resource's title is typed for readers. Its file's name may be stale, or carry the day of an export.
    own = [_own_period(resource, outer) for resource in resources]
    if source.family and outer and _is_one_edition(outer, own):
        own = [outer] * len(own)
    # Beside the quarters of a year, a file for the whole year would count their rows again.
    fallback = None if outer and any(period and outer.holds(period) for period in own) else outer
    by_key: dict[str, list[OfferedFile]] = {}
    for resource, period in zip(resources, own, strict=True):
        period = period or fallback
        by_key.setdefault(period.key if period else "", []).append(package.offered(resource))
    return by_key


def _own_period(resource: Resource, outer: Period | None) -> Period | None:
    titled = nested_period([resource.title], outer)
    named = nested_period([resource.file_name], titled or outer)
    period = named if not titled or (named and titled.days > 184 and titled.holds(named)) else titled
    return None if period and outer and period.holds(outer) else period


def _is_one_edition(outer: Period, own: Sequence[Period | None]) -> bool:
    """In a family the package dates its files, unless they are the parts of its year, or plainly several editions."""
    named = {period for period in own if period}
    if outer.days > 92 and any(outer.holds(period) for period in named):
        return False
    return len(named) < 2 and not (named and None in own and outer.days > 92)


def _succeed(
    earlier: list[OfferedFile], files: list[OfferedFile], package: Package, skipped: list[str]
) -> list[OfferedFile]:
    """A later package for a period replaces the earlier one, or just the files that it brings again."""
    if not earlier or _SEQUEL.search(f"{package.name} {package.title}"):
        return earlier + files
    counterparts = [editions_of(file, earlier) for file in files]
    replaced = {old for olds in counterparts for old in olds} if all(counterparts) else set(earlier)
    skipped += [
        f"{old.package}/{old.name}: replaced by the package {package.name}" for old in earlier if old in replaced
    ]
    return [old for old in earlier if old not in replaced] + files


def _published_on(dataset: Dataset, members: Sequence[Package], files: Sequence[OfferedFile]) -> str:
    """With no period anywhere, a snapshot goes by the day of its latest upload."""
    if dataset.kind is not Releases.SNAPSHOT:
        raise Refused(
            f"Nothing in the package {files[0].package} names a period, and {dataset.id} has "
            f"`releases: {dataset.kind}`. Use `releases: snapshot` or `releases: single`."
        )
    urls = {file.url for file in files}
    return max(
        (resource.modified or resource.created or package.modified)[:10] or date.today().isoformat()
        for package in members
        for resource in package.resources
        if resource.url in urls
    )


def _nothing_found(source: Source, members: Sequence[Package]) -> str:
    if not members:
        return (
            f"No package on the portal matches {source.family or source.package!r}: it is misspelt, private or "
            "withdrawn. `canovix discover` lists what there is."
        )
    newest = members[-1]
    names = ", ".join(repr(resource.title or resource.file_name) for resource in newest.resources[-10:]) or "nothing"
    narrowed = f" that matches source.resource {source.resource!r}" if source.resource else ""
    return f"The package {newest.name} has no table{narrowed}. It holds {names}."
