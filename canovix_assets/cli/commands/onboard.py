"""`canovix onboard` and `canovix queue`"""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from canovix_assets.cli.output import FormatOption, JsonFlag, OutputFormat, chosen, note, print_json, print_rows, say
from canovix_assets.errors import ConfigError
from canovix_assets.phrases import shortened

if TYPE_CHECKING:
    from canovix_assets.onboarding.onboard import FileOutcome

app = typer.Typer()


@app.command()
def onboard(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Without it, the portal is onboarded.")] = None,
    publisher: Annotated[str | None, typer.Option(help="Only this publisher: its short name, or words of it.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the best this many families, or first files.")] = None,
    retry: Annotated[bool, typer.Option("--retry", help="Try queued files again even if unchanged.")] = False,
    each: Annotated[bool, typer.Option("--each", help="Make a dataset of each file, and no series.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Draft and load a folder's files as series, or the newest release of each family. Resumes where it stopped."""
    if folder and publisher:
        raise ConfigError("--publisher chooses among the portal's packages, so it takes no folder.")
    if each and not folder:
        raise ConfigError("--each keeps the files of a folder apart, so it needs one: canovix onboard DIR --each")
    from canovix_assets.alerts.delivery import deliver
    from canovix_assets.onboarding.onboard import onboard_folder, onboard_portal
    from canovix_assets.settings import Settings
    from canovix_assets.steps import follow
    from canovix_assets.store.home import Home

    settings = Settings.from_environment()
    home, tell = Home.open(settings), note if as_json else say
    if folder:
        onboarding = onboard_folder(home, folder, settings, limit=limit, retry=retry, each=each, tell=tell)
    else:
        onboarding = onboard_portal(home, settings, publisher, limit, retry, note)
    results = []
    for result in onboarding:
        results.append(result)
        # A series is summed up in a few lines, however many files it has.
        if result.release is None or result.reason:
            tell(_line(result))
    for fault in follow(home, *dict.fromkeys(dataset_id for result in results for dataset_id in result.datasets)):
        note(str(fault))
    deliver(home, settings)
    if as_json:
        if folder:
            results.sort(key=lambda result: Path(result.package, result.resource))
        print_json([result._asdict() for result in results])
    counts = Counter(result.status for result in results)
    loaded, kept, queued = counts["loaded"], counts["kept"], counts["queued"]
    note(f"Files: {loaded:,} loaded, {kept:,} loaded before, {queued:,} in `canovix queue`.")


def _line(result: "FileOutcome") -> str:
    reason = shortened(result.reason, 110)
    if result.status == "queued":
        return f"queued  {result.resource}: {reason}"
    if result.copy_of:
        return f"copy    {result.resource} = {result.copy_of}"
    datasets = ", ".join(result.datasets[:3]) or "a config above"
    if len(result.datasets) > 3:
        datasets += f" and {len(result.datasets) - 3} more"
    also = f"\n        Not all of it: {reason} See `canovix scaffold`." if reason else ""
    return f"{result.status:7} {result.resource} → {datasets}{also}"


@app.command()
def queue(as_json: JsonFlag = False, form: FormatOption = None) -> None:
    """List the files that could not be onboarded, each with the reason and the command to try next."""
    from canovix_assets.onboarding.queue import Queued, read_queue
    from canovix_assets.settings import Settings

    entries = read_queue(Settings.from_environment().configs)
    if chosen(as_json, form) is not OutputFormat.TABLE:
        print_rows(Queued._fields, entries, chosen(as_json, form))
        return
    # A table would wrap the commands, which are there to be copied.
    for entry in entries:
        say(f"{entry.package}/{entry.resource}\n  Why:  {entry.reason}\n  Next: {entry.command}\n")
    note(f"{len(entries):,} in the queue.")
