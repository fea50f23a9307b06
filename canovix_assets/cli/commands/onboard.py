"""`canovix onboard` and `canovix queue`"""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from canovix_assets.cli.output import Format, FormatOption, JsonFlag, chosen, note, print_json, print_rows, say
from canovix_assets.errors import ConfigError, Refused

if TYPE_CHECKING:
    from canovix_assets.onboarding.candidates import Candidate
    from canovix_assets.onboarding.onboarder import Result
    from canovix_assets.settings import Settings

app = typer.Typer()


@app.command()
def onboard(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Without it, the portal is onboarded.")] = None,
    publisher: Annotated[str | None, typer.Option(help="Only this publisher: its short name, or words of it.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the best this many families, or first files.")] = None,
    retry: Annotated[bool, typer.Option("--retry", help="Try queued files again even if unchanged.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Draft and load each file of a folder, or the newest release of each family. Resumes where it stopped."""
    from canovix_assets.onboarding.candidates import in_folder
    from canovix_assets.settings import Settings

    if folder and publisher:
        raise ConfigError("--publisher chooses among the portal's packages, so it takes no folder.")
    settings = Settings.from_environment()
    groups = [[one] for one in in_folder(folder, settings)[:limit]] if folder else _releases(settings, publisher, limit)
    results = []
    for result in _onboard_all(groups, settings, retry):
        results.append(result)
        (note if as_json else say)(_line(result))
    if as_json:
        print_json([result._asdict() for result in results])
    counts = Counter(result.status for result in results)
    note(
        f"{counts['loaded']:,} files loaded, {counts['kept']:,} loaded before, {counts['queued']:,} in `canovix queue`."
    )


def _onboard_all(groups: Iterable[list["Candidate"]], settings: "Settings", retry: bool) -> Iterator["Result"]:
    from canovix_assets.alerts.delivery import deliver
    from canovix_assets.maintenance.following import follow
    from canovix_assets.onboarding.onboarder import Onboarder
    from canovix_assets.store.home import Home

    home = Home.open(settings)
    with home.lock("onboarding"):
        onboarder = Onboarder(home, settings, retry)
        for result in (result for group in groups for result in onboarder.onboard(group)):
            yield result
            for fault in (fault for dataset_id in result.datasets for fault in follow(home, dataset_id)):
                note(fault)
    deliver(home, settings)


def _releases(settings: "Settings", publisher: str | None, limit: int | None) -> Iterator[list["Candidate"]]:
    from canovix_assets.onboarding.candidates import of_family
    from canovix_assets.sources.families import discover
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


def _line(result: "Result") -> str:
    reason = result.reason if len(result.reason) <= 110 else f"{result.reason[:109]}…"
    if result.status == "queued":
        return f"queued  {result.resource}: {reason}"
    also = f"\n        Not all of it: {reason} See `canovix scaffold`." if reason else ""
    return f"{result.status:7} {result.resource} → {', '.join(result.datasets) or 'a config above'}{also}"


@app.command()
def queue(as_json: JsonFlag = False, form: FormatOption = None) -> None:
    """List the files that could not be onboarded, each with the reason and the command to try next."""
    from canovix_assets.onboarding.queue import Queued, read_queue
    from canovix_assets.settings import Settings

    entries = read_queue(Settings.from_environment().configs)
    if chosen(as_json, form) is not Format.TABLE:
        print_rows(Queued._fields, entries, chosen(as_json, form))
        return
    # A table would wrap the commands, which are there to be copied.
    for entry in entries:
        say(f"{entry.package}/{entry.resource}\n  Why:  {entry.reason}\n  Next: {entry.command}\n")
    note(f"{len(entries):,} in the queue.")
