"""Onboarding a whole folder or portal, a file or a release at a time."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from canovix_assets.errors import Refused
from canovix_assets.onboarding.candidates import Candidate, in_folder, of_family
from canovix_assets.onboarding.onboarder import Onboarder, Result
from canovix_assets.settings import Settings
from canovix_assets.sources.families import discover
from canovix_assets.store import warehouse
from canovix_assets.store.home import Home


def folder_groups(folder: Path, settings: Settings, limit: int | None) -> list[list[Candidate]]:
    return [[candidate] for candidate in in_folder(folder, settings)[:limit]]


def portal_groups(
    settings: Settings, publisher: str | None, limit: int | None, note: Callable[[str], None]
) -> Iterator[list[Candidate]]:
    """The files of each family's newest release, best family first."""
    from canovix_assets.sources.mirror import portal_packages

    note(f"Listing {settings.portal_url}, with {settings.portal_delay:g} s between requests.")
    packages = [one for one in portal_packages(settings) if not publisher or one.is_by(publisher)]
    if not packages:
        raise Refused(f"The portal has no package{f' by {publisher!r}' if publisher else ''}: see `canovix discover`.")
    for family in discover(packages)[:limit]:
        try:
            yield of_family(family)
        except Refused as refusal:
            note(f"{family.name}: {refusal}")


def onboard_all(home: Home, groups: Iterable[list[Candidate]], settings: Settings, retry: bool) -> Iterator[Result]:
    with home.lock("onboarding"), warehouse.batched(home):
        onboarder = Onboarder(home, settings, retry)
        for group in groups:
            yield from onboarder.onboard(group)
