"""The files that could become datasets, each with the `source:` that a config would give for it."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from canovix_assets.config.dataset import Dataset
from canovix_assets.config.loading import parse
from canovix_assets.errors import ConfigError, Refused
from canovix_assets.normalize.names import snake_case
from canovix_assets.phrases import legible
from canovix_assets.settings import Settings
from canovix_assets.sources.families import Family, discover
from canovix_assets.sources.grouping import subject_words
from canovix_assets.sources.listing import is_url, offered_file
from canovix_assets.sources.local import local_file
from canovix_assets.sources.offer import OfferedFile
from canovix_assets.sources.packages import Package
from canovix_assets.sources.patterns import resource_pattern
from canovix_assets.sources.portal_offer import portal_offer

_LONGEST_ID = 60


@dataclass(frozen=True)
class Candidate:
    file: OfferedFile
    #: The id that its config would get.
    id: str
    #: The config's keys that say what the dataset is and where it comes from.
    keys: Mapping[str, Any]
    #: The package and resource of its line in the queue. For a local file, its folder and name.
    place: tuple[str, str]
    #: The arguments that name it to `canovix scaffold`.
    arguments: tuple[str, ...]
    #: The portal's packages that its source takes in.
    packages: Sequence[Package] = ()


def as_id(*words: str) -> str:
    name = re.sub(r"^col_(?=\d)", "data_", snake_case(" ".join(words))) or "dataset"
    return name if len(name) <= _LONGEST_ID else name[:_LONGEST_ID].rsplit("_", 1)[0]


def _stem(name: str) -> str:
    return re.sub(r"(\.[A-Za-z]{2,4}){1,2}$", "", name)


def named(place: str, settings: Settings, resource: str | None = None, is_family: bool = False) -> list[Candidate]:
    """The files that a path, a URL, or the name of a package or family stands for."""
    if is_url(place):
        page = re.fullmatch(rf"{re.escape(settings.portal_url)}(?:/[a-z]{{2}})?/dataset/([\w-]+)/?", place)
        if page:
            return named(page[1], settings, resource, is_family)
    path = Path(place).expanduser()
    if place and path.is_dir():
        raise ConfigError(f"{place} is a folder. `canovix onboard {place}` takes every file in it.")
    if path.exists() or not re.fullmatch(r"[a-z0-9_-]+", place):
        if resource or is_family:
            raise ConfigError("--resource and --family choose among the portal's packages, so they take no file.")
        return [_at_url(place) if is_url(place) else _on_disk(path, path.name, settings)]
    if is_family:
        return of_family(_find_family(place, settings), resource)
    from canovix_assets.sources.ckan import Portal

    package = Portal(settings).package(place)
    return _of_packages([package], {"package": package.name}, package.name, resource)


def _at_url(url: str) -> Candidate:
    file = offered_file(url)
    keys = {"title": _stem(file.name), "source": {"url": url}}
    return Candidate(file, as_id(_stem(file.name)), keys, (file.url, file.name), (url,))


def _on_disk(path: Path, name: str, settings: Settings) -> Candidate:
    path, configs = path.parent.resolve() / path.name, settings.configs.resolve()
    if (shown := legible(str(path))) != str(path):
        raise Refused(f"A config cannot name {shown}, since the name is not UTF-8. Rename it.")
    # A file inside the project moves with it.
    written = os.path.relpath(path, configs) if path.is_relative_to(configs.parent) else str(path)
    keys = {"title": _stem(name), "source": {"path": written}}
    return Candidate(local_file(path, path.name), as_id(_stem(name)), keys, (str(path.parent), path.name), (str(path),))


def in_folder(folder: Path, settings: Settings) -> list[Candidate]:
    """Every file below the folder, but for hidden files, Excel's lock files, and Canovix's own."""
    if not folder.is_dir():
        raise ConfigError(f"{folder} is not a folder. `canovix scaffold` takes a single file.")
    return [
        _on_disk(path, path.relative_to(folder).as_posix(), settings)
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and not any(part.startswith((".", "~$", "_manual_queue")) for part in path.relative_to(folder).parts)
        and path.suffix not in (".yaml", ".yml")
        and not path.resolve().is_relative_to(settings.home.resolve())
    ]


def _find_family(name: str, settings: Settings) -> Family:
    from canovix_assets.sources.ckan import portal_packages

    families = discover(portal_packages(settings))
    by_package = {member.package.name: family for family in families for member in family.members}
    if found := by_package.get(name) or next((family for family in families if family.name == name), None):
        return found
    raise Refused(f"The portal has no family or package of tables named {name!r}. `canovix discover` lists them.")


def of_family(family: Family, resource: str | None = None) -> list[Candidate]:
    return _of_packages([member.package for member in family.members], family.source, family.name, resource)


def _of_packages(packages: list[Package], source: dict[str, str], name: str, resource: str | None) -> list[Candidate]:
    """The files of the newest release."""
    probe = parse(Dataset, {"id": "probe", "source": {**source, "resource": resource}}, "--resource")
    files = portal_offer(probe, packages).releases[-1].files
    candidates = []
    for file in files:
        package = next(package for package in packages if package.name == file.package)
        label = _stem(file.title or file.name) if len(files) > 1 or resource else ""
        title = f"{package.title}: {label}" if label else package.title
        keys = {"title": title, "source": {**source, "resource": resource_pattern(file)}, "releases": "snapshot"}
        own_words = [word for word in subject_words(label) if word not in name.split("-")]
        arguments = (package.name, *(["--family"] if "family" in source else []), "--resource", _exactly(file.name))
        dataset_id = as_id(as_id(name)[:40], *own_words)
        candidates.append(Candidate(file, dataset_id, keys, (package.name, file.name), arguments, packages))
    return candidates


def _exactly(name: str) -> str:
    return f"^{re.escape(name)}$"
