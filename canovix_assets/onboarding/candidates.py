"""The files that could become datasets, each with the `source:` that a config would give for it."""

import os
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from canovix_assets.config.base import parse
from canovix_assets.config.dataset import Dataset
from canovix_assets.errors import ConfigError, Refused
from canovix_assets.normalize.names import snake_case
from canovix_assets.normalize.periods import Period, is_correction, path_period
from canovix_assets.phrases import legible
from canovix_assets.semantics.personal import redact
from canovix_assets.settings import Settings
from canovix_assets.sources.ckan import Portal, portal_packages
from canovix_assets.sources.families import Family, discover
from canovix_assets.sources.grouping import subject_words
from canovix_assets.sources.links import FileLink
from canovix_assets.sources.listing import is_url, offered_file
from canovix_assets.sources.local import local_file
from canovix_assets.sources.offer import OfferedFile, looks_like_table
from canovix_assets.sources.packages import Package
from canovix_assets.sources.pages import Page, is_web_page, page_offer, read_page
from canovix_assets.sources.patterns import resource_pattern
from canovix_assets.sources.portal_offer import portal_offer
from canovix_assets.sources.releases import matches

_LONGEST_ID = 60
#: Each costs a download, and the requests to a site are ten seconds apart.
_MOST_TABLES_OF_A_PAGE = 20
#: Words of a link that say nothing about its table.
_LINK_WORDS = frozenset(("descarca", "descarcare", "download", "aici", "click", "fisier", "excel", "format", "get"))


@dataclass(frozen=True)
class Candidate:
    file: OfferedFile
    #: The id, the title and the `source:` that its config would get.
    id: str
    title: str
    source: Mapping[str, Any]
    #: The package and resource of its line in the queue. For a local file, its folder and name.
    place: tuple[str, str]
    #: The arguments that name it to `canovix scaffold`.
    arguments: tuple[str, ...]
    releases: str | None = None
    #: The portal's packages that its source takes in.
    packages: Sequence[Package] = ()
    #: For a file of a folder, its path below that folder.
    relative_name: str = ""

    @property
    def period(self) -> Period | None:
        """For a file of a folder, the period in its path."""
        return path_period(self.relative_name)


def as_id(*words: str) -> str:
    """A dataset's id from any words. Ids are public, so they keep no personal number."""
    name = re.sub(r"^col_(?=\d)", "data_", snake_case(redact([" ".join(words)])[0])) or "dataset"
    return name if len(name) <= _LONGEST_ID else name[:_LONGEST_ID].rsplit("_", 1)[0]


def without_extension(name: str) -> str:
    return re.sub(r"(\.[A-Za-z]{2,5}){1,2}$", "", name)


def named(
    place: str,
    settings: Settings,
    resource: str | None = None,
    is_family: bool = False,
    note: Callable[[str], None] = lambda text: None,
) -> list[Candidate]:
    """The files that a path, a URL, a page of links, or the name of a package or family stands for."""
    if is_url(place):
        on_portal = re.fullmatch(rf"{re.escape(settings.portal_url)}(?:/[a-z]{{2}})?/dataset/([\w-]+)/?", place)
        if on_portal:
            return named(on_portal[1], settings, resource, is_family)
        if not is_family and (page := _page_of_links(place, settings)):
            return _on_page(place, page, settings, resource, note)
    path = Path(place).expanduser()
    if place and path.is_dir():
        raise ConfigError(f"{place} is a folder. `canovix onboard {place}` takes every file in it.")
    if path.exists() or not re.fullmatch(r"[a-z0-9_-]+", place):
        if resource or is_family:
            raise ConfigError("--resource and --family choose among the files of packages and pages, so take no file.")
        return [_at_url(place) if is_url(place) else _on_disk(path, path.name, settings)]
    if is_family:
        return of_family(_find_family(place, settings), resource)
    package = Portal(settings).package(place)
    return _of_packages([package], {"package": package.name}, package.name, resource)


def _at_url(url: str) -> Candidate:
    file = offered_file(url)
    name = without_extension(file.name)
    return Candidate(file, as_id(name), name, {"url": url}, (file.url, file.name), (url,))


# Folders


def in_folder(folder: Path, settings: Settings) -> list[Candidate]:
    """Every file below the folder, but for hidden files, Excel's lock files, and Canovix's own."""
    if not folder.is_dir():
        raise ConfigError(f"{folder} is not a folder. `canovix scaffold` takes a single file.")
    home, candidates = settings.home.resolve(), []
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        is_hidden = any(part.startswith((".", "~$", "_manual_queue")) for part in name.parts)
        is_own = path.suffix in (".yaml", ".yml") or path.resolve().is_relative_to(home)
        if path.is_file() and not is_hidden and not is_own:
            candidates.append(_on_disk(path, name.as_posix(), settings))
    return candidates


def _on_disk(path: Path, name: str, settings: Settings) -> Candidate:
    path, configs = path.parent.resolve() / path.name, settings.configs.resolve()
    if (shown := legible(str(path))) != str(path):
        raise Refused(f"A config cannot name {shown}, since the name is not UTF-8. Rename it.")
    # A file inside the project moves with it.
    written = os.path.relpath(path, configs) if path.is_relative_to(configs.parent) else str(path)
    file, title, place = local_file(path, path.name), without_extension(name), (str(path.parent), path.name)
    return Candidate(file, as_id(title), title, {"path": written}, place, (str(path),), relative_name=name)


# The portal


def _find_family(name: str, settings: Settings) -> Family:
    families = discover(portal_packages(settings))
    by_package = {member.package.name: family for family in families for member in family.members}
    if found := by_package.get(name) or next((family for family in families if family.name == name), None):
        return found
    raise Refused(f"The portal has no family or package of tables named {name!r}. `canovix discover` lists them.")


def of_family(family: Family, resource: str | None = None) -> list[Candidate]:
    """The files of a family's newest release."""
    return _of_packages([member.package for member in family.members], family.source, family.name, resource)


def _of_packages(packages: list[Package], source: dict[str, str], name: str, resource: str | None) -> list[Candidate]:
    files = portal_offer(_probe({**source, "resource": resource}), packages).releases[-1].files
    candidates = []
    for file in files:
        package = next(package for package in packages if package.name == file.package)
        label = without_extension(file.title or file.name) if len(files) > 1 or resource else ""
        own_words = [word for word in subject_words(label) if word not in name.split("-")]
        follows_family = ["--family"] if "family" in source else []
        candidate = Candidate(
            file,
            id=as_id(as_id(name)[:40], *own_words),
            title=f"{package.title}: {label}" if label else package.title,
            source={**source, "resource": resource_pattern(file.title, file.name)},
            place=(package.name, file.name),
            arguments=(package.name, *follows_family, "--resource", f"^{re.escape(file.name)}$"),
            releases="snapshot",
            packages=packages,
        )
        candidates.append(candidate)
    return candidates


def _probe(source: Mapping[str, object], releases: str | None = None) -> Dataset:
    """A config with nothing but a source, to see what that would offer."""
    return parse(Dataset, {"id": "draft", "source": source, "releases": releases}, "--resource")


# Pages of links


def _page_of_links(url: str, settings: Settings) -> Page | None:
    """The page at this address, or None if it is a file, or a page that links to no table and so may hold one."""
    if looks_like_table(offered_file(url).name) or not is_web_page(url, settings):
        return None
    page = read_page(url, settings)
    return page if any(link.is_table for link in page.links) else None


def _on_page(
    url: str, page: Page, settings: Settings, resource: str | None, note: Callable[[str], None]
) -> list[Candidate]:
    """The newest file of each table that the page links to."""
    links = [link for link in page.links if link.is_table]
    patterns = [resource] if resource else _table_patterns(links)
    if len(patterns) > _MOST_TABLES_OF_A_PAGE:
        note(f"Only the first {_MOST_TABLES_OF_A_PAGE} of {len(patterns)} tables are drafted. --resource picks others.")
    candidates = []
    for pattern in patterns[:_MOST_TABLES_OF_A_PAGE]:
        source = {"page": url, "resource": pattern}
        is_dated = any(link.period for link in links if matches(pattern, link.text, link.name))
        releases = "series" if is_dated else "single"
        file = page_offer(_probe(source, releases), page, settings).releases[-1].files[0]
        words = _telling_words(file.title) or _telling_words(without_extension(file.name.rpartition("/")[2]))
        title = ": ".join(filter(None, (page.title, " ".join(words)))) or file.name
        dataset_id = as_id(*words or subject_words(page.title))
        candidates.append(Candidate(file, dataset_id, title, source, (page.site.url, file.name), (url,), releases))
    return candidates


def _telling_words(text: str) -> list[str]:
    return [word for word in subject_words(text) if word not in _LINK_WORDS and not word.isdigit()]


def _table_patterns(links: Sequence[FileLink]) -> list[str]:
    """A `source.resource` for each table, which takes its links for every period, by their text or their names."""
    patterns = []
    left = sorted(links, key=lambda link: link.period.last.toordinal() if link.period else 0, reverse=True)
    while left:
        link = left[0]
        choices = [resource_pattern(link.name)]
        if link.text:
            # A text such as `Descarcă` or `Martie` would also take a table that is added to the page later.
            by_text = [resource_pattern(link.text, link.name), resource_pattern(link.text)]
            choices = by_text + choices if _telling_words(link.text) else choices + by_text
        taken = {choice: [one for one in links if matches(choice, one.text, one.name)] for choice in choices}
        fitting = [choice for choice in choices if link in taken[choice] and _has_one_file_a_period(taken[choice])]
        fallback = choices[0] if link in taken[choices[0]] else f"^{re.escape(link.name)}$"
        patterns.append(max(fitting, key=lambda choice: len(taken[choice]), default=fallback))
        left = [one for one in left[1:] if not matches(patterns[-1], one.text, one.name)]
    return patterns


def _has_one_file_a_period(links: Sequence[FileLink]) -> bool:
    """The same file in two formats, or with its correction, still counts as one."""
    originals = [link for link in links if not is_correction(f"{link.text} {link.name}")]
    return max(Counter((link.period, link.format) for link in originals).values(), default=1) == 1
