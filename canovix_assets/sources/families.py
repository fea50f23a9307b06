"""A family is the packages that publish one dataset again and again. This finds and ranks them."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import NamedTuple

from canovix_assets.digests import digest
from canovix_assets.normalize.names import fold
from canovix_assets.release_keys import release_order
from canovix_assets.sources.grouping import group_packages, name_fits_title, subject_words
from canovix_assets.sources.offer import looks_like_table
from canovix_assets.sources.packages import Package
from canovix_assets.sources.patterns import any_of, name_pattern


class Member(NamedTuple):
    package: Package
    release: str | None


@dataclass(frozen=True)
class Family:
    name: str
    #: Oldest first.
    members: tuple[Member, ...]
    #: The publisher's packages, which the family's pattern must tell apart.
    neighbours: Sequence[Package] = field(default=(), repr=False, compare=False)

    @property
    def newest(self) -> Package:
        return self.members[-1].package

    @property
    def title(self) -> str:
        return self.newest.title

    @property
    def publisher(self) -> str | None:
        return self.newest.publisher

    def mentions(self, words: str) -> bool:
        """Whether every word is in some package's name or title."""
        text = fold(" ".join(f"{one.name} {one.title}" for one, _ in self.members))
        return all(word in text for word in fold(words).split())

    @cached_property
    def source(self) -> dict[str, str]:
        """The `source:` of a config that follows this family, and takes in no other package."""
        if len(self.members) == 1 and self.members[0].release is None:
            return {"package": self.newest.name}
        patterns: list[str] = []
        for package, _ in reversed(self.members):
            if not (patterns and package.is_in(_whole_name(patterns))):
                patterns.append(self._pattern(package))
        publisher = {"publisher": self.newest.organization} if self.newest.organization else {}
        return {"family": _whole_name(patterns), **publisher}

    def _pattern(self, package: Package) -> str:
        """A pattern for the package's name in any period. A name that is junk, or too like another's, is literal."""
        own = {member.package.name for member in self.members}
        for name in package.names:
            pattern = name_pattern(name)
            taken = {other.name for other in self.neighbours if other.is_in(_whole_name([pattern]))}
            if package.name in taken and taken <= own and name_fits_title(name, package):
                return pattern
        return re.escape(package.name).replace("\\-", "-")

    @property
    def score(self) -> float:
        """Higher for many releases, a recent edit, a licence, and tables as a large share of the files."""
        packages = [member.package for member in self.members]
        editions = {member.release for member in self.members}
        years_idle = date.today().year - int(max(package.modified for package in packages)[:4] or 0)
        tabular = _count_tables(self.newest) / len(self.newest.resources)
        recency = 4 / (1 + max(years_idle, 0))
        return round(math.log2(1 + len(editions)) + recency + tabular + bool(self.newest.licence), 2)


def _whole_name(patterns: Iterable[str]) -> str:
    """A pattern for a whole name that fits any of these."""
    return any_of(patterns) + "$"


def _count_tables(package: Package) -> int:
    return sum(bool(one.url) and looks_like_table(one.file_name, one.format) for one in package.resources)


def discover(packages: Iterable[Package]) -> list[Family]:
    """The families of the packages that hold tables, best first."""
    by_publisher: dict[str, list[Package]] = {}
    for package in packages:
        by_publisher.setdefault(package.organization, []).append(package)
    families = []
    for own in by_publisher.values():
        with_tables = [package for package in own if _count_tables(package)]
        families += [_family(group, own) for group in group_packages(with_tables)]
    return sorted(_with_unique_names(families), key=lambda family: (-family.score, family.name))


def _family(packages: list[Package], neighbours: Sequence[Package]) -> Family:
    members = [Member(package, package.period.key if package.period else None) for package in packages]
    members.sort(key=lambda member: (release_order(member.release or "0000"), member.package.created))
    newest = members[-1].package
    words = subject_words(newest.title) or subject_words(newest.name) or [newest.name]
    return Family("-".join(words[:8]), tuple(members), neighbours)


def _with_unique_names(families: list[Family]) -> Iterable[Family]:
    """Add a suffix to repeated names. The oldest family keeps its own, so that names last as the portal grows."""
    taken = set()
    for family in sorted(families, key=lambda family: min((one.created, one.name) for one, _ in family.members)):
        first = min((one.created, one.id) for one, _ in family.members)
        name = family.name if family.name not in taken else f"{family.name}-{digest(first)[:6]}"
        taken.add(name)
        yield replace(family, name=name)
