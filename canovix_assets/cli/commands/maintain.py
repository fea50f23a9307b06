"""`canovix verify`, `rebuild`, `prune`, `remove`, `backup` and `restore`."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from canovix_assets.cli.output import (
    FormatOption,
    JsonFlag,
    OutputFormat,
    chosen,
    note,
    print_records,
    progress_bar,
    say,
)
from canovix_assets.errors import Refused, Unavailable
from canovix_assets.phrases import counted

if TYPE_CHECKING:
    from canovix_assets.ingestion.options import Outcome

app = typer.Typer()
Ids = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="By default, every dataset.")]


@app.command()
def verify(ids: Ids = None, as_json: JsonFlag = False, form: FormatOption = None) -> None:
    """Check every checksum and reconciliation, and name what is damaged."""
    from canovix_assets.maintenance import verifying
    from canovix_assets.store import catalog
    from canovix_assets.store.home import Home

    home, form = Home.open(), chosen(as_json, form)
    verdict = verifying.verify(home, [catalog.dataset(home, name).id for name in ids] if ids else None, progress_bar)
    if form is not OutputFormat.TABLE:
        print_records([vars(damage) for damage in verdict.damage], form)
    else:
        for damage in verdict.damage:
            place = f" ({damage.path})" if damage.path else ""
            say(f"{damage.dataset_id or 'home'}: {damage.what}{place} {damage.problem}. {damage.remedy}")
        found = counted(len(verdict.damage), "fault") if verdict.damage else "no faults"
        say(f"Checked {counted(verdict.files, 'file')} and {counted(verdict.runs, 'run')}: {found}.")
    raise typer.Exit(1 if verdict.damage else 0)


@app.command()
def rebuild(ids: Ids = None) -> None:
    """Make every table again from the raw archive, offline."""
    from canovix_assets.ingestion.options import Options
    from canovix_assets.maintenance.rebuilding import rebuild_all
    from canovix_assets.store.home import Home

    outcomes = rebuild_all(Home.open(), ids, Options(progress=progress_bar, note=note))
    raise typer.Exit(0 if _print_rebuilt(outcomes) else 1)


def _print_rebuilt(outcomes: Iterable["Outcome"]) -> bool:
    """Print a line for each outcome, and return whether all are good."""
    all_ok = True
    for outcome in outcomes:
        if outcome.ok and outcome.run:
            say(f"{outcome.name}: rebuilt, {counted(outcome.run.rows_served or 0, 'row')}.")
        else:
            note(f"{outcome.name}: not rebuilt. {outcome.reason}")
            all_ok = False
    return all_ok


@app.command()
def prune(
    older_than: Annotated[float, typer.Option(metavar="HOURS", min=0, max=1e6, help="How long ago at least.")] = 24,
) -> None:
    """Delete the Parquet of runs superseded over a day ago. Raw files and reports stay."""
    from canovix_assets.maintenance import pruning
    from canovix_assets.store.home import Home

    freed = pruning.prune(Home.open(), timedelta(hours=older_than))
    say(f"Deleted {counted(freed.files, 'file')}, {freed.bytes / 1e6:,.1f} MB.")


@app.command()
def remove(
    dataset_id: Annotated[str, typer.Argument(metavar="ID")],
    release: Annotated[str | None, typer.Option(help="Only stop serving this release.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Take a dataset down everywhere: its tables, history, reports and raw files."""
    from canovix_assets.maintenance import removing
    from canovix_assets.store import catalog
    from canovix_assets.store.home import Home

    home = Home.open()
    if release is not None:
        catalog.dataset(home, dataset_id).release(release)
        _confirm(f"Stop serving release {release} of {dataset_id}?", yes)
        outcomes = removing.remove_release(home, dataset_id, release)
        say(f"{dataset_id} {release} is no longer served. It returns if the source still offers it.")
    else:
        if dataset_id not in catalog.removed(home):
            catalog.dataset(home, dataset_id)
        _confirm(
            f"Delete {dataset_id} with its history, reports, raw files and models? This cannot be undone.",
            yes,
        )
        models, outcomes = removing.remove(home, dataset_id)
        say(f"Removed {dataset_id}. Its config is untouched, but only `canovix ingest {dataset_id}` loads it again.")
        if models:
            say(f"The models made from it are gone too, until it is loaded again: {', '.join(models)}.")
    if faults := [outcome for outcome in outcomes if not outcome.ok]:
        raise Unavailable("\n".join(map(str, faults)))


def _confirm(question: str, yes: bool) -> None:
    with suppress(typer.Abort):
        if yes or typer.confirm(question, err=True):
            return
    raise Refused("Nothing was removed. Answer y, or give --yes.")


@app.command()
def backup(folder: Annotated[Path, typer.Argument(help="A new folder, or an earlier backup to update.")]) -> None:
    """Copy the home as it is at one moment. Loads can go on meanwhile."""
    from canovix_assets.maintenance.backup import back_up
    from canovix_assets.maintenance.verifying import remedy_for
    from canovix_assets.store.home import Home

    copied = back_up(Home.open(), folder, progress_bar)
    say(f"Backed up the ledger and {counted(copied.files, 'new file')} to {folder}.")
    if copied.earlier:
        say(f"The last backup had files that have been removed since. It is kept in {copied.earlier}.")
        say("If the removal was a mistake, restore from there. If it was meant, delete that folder.")
    for file in copied.damaged:
        note(f"{file.dataset_id or 'home'}: {file.role} is damaged, and is not in the backup. {remedy_for(file)}")
    raise typer.Exit(1 if copied.damaged else 0)


@app.command()
def restore(folder: Annotated[Path, typer.Argument(help="A folder that `canovix backup` wrote.")]) -> None:
    """Bring a backup back, into a new or empty home."""
    from canovix_assets.ingestion.options import Options
    from canovix_assets.maintenance.backup import restore as restore_backup
    from canovix_assets.maintenance.rebuilding import rebuild_all
    from canovix_assets.maintenance.verifying import remedy_for
    from canovix_assets.store.home import Home

    home = Home.open(is_restoring=True)
    copied = restore_backup(folder, home, progress_bar)
    say(f"Restored the ledger and {counted(copied.files, 'file')} to {home.path}.")
    for file in copied.damaged:
        remedy = remedy_for(file) if file.is_raw else "It is made again from the archive."
        note(f"{file.dataset_id or 'home'}: {file.role} is damaged in the backup. {remedy}")
    all_ok = not any(file.is_raw for file in copied.damaged)
    if owners := {file.dataset_id for file in copied.damaged if not file.is_raw}:
        # A table with no owner is made from every dataset.
        ids = None if "" in owners else sorted(owners)
        all_ok &= _print_rebuilt(rebuild_all(home, ids, Options(progress=progress_bar, note=note)))
    raise typer.Exit(0 if all_ok else 1)
