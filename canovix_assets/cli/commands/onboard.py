"""`canovix onboard` and `canovix queue`"""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from canovix_assets.cli.output import Format, FormatOption, JsonFlag, chosen, note, print_json, print_rows, say
from canovix_assets.errors import ConfigError
from canovix_assets.phrases import shortened

if TYPE_CHECKING:
    from canovix_assets.onboarding.onboard import Result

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
    if folder and publisher:
        raise ConfigError("--publisher chooses among the portal's packages, so it takes no folder.")
    from canovix_assets.alerts.delivery import deliver
    from canovix_assets.onboarding.onboard import folder_groups, onboard_all, portal_groups
    from canovix_assets.settings import Settings
    from canovix_assets.steps import follow
    from canovix_assets.store.home import Home

    settings = Settings.from_environment()
    groups = folder_groups(folder, settings, limit) if folder else portal_groups(settings, publisher, limit, note)
    home, results = Home.open(settings), []
    for result in onboard_all(home, groups, settings, retry):
        results.append(result)
        (note if as_json else say)(_line(result))
        for fault in follow(home, *result.datasets):
            note(str(fault))
    deliver(home, settings)
    if as_json:
        print_json([result._asdict() for result in results])
    counts = Counter(result.status for result in results)
    loaded, kept, queued = counts["loaded"], counts["kept"], counts["queued"]
    note(f"Files: {loaded:,} loaded, {kept:,} loaded before, {queued:,} in `canovix queue`.")


def _line(result: "Result") -> str:
    reason = shortened(result.reason, 110)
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
