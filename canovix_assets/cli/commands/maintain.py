"""`canovix verify`, `rebuild`, `prune` and `remove`."""

from contextlib import suppress
from datetime import timedelta
from typing import Annotated

import typer

from canovix_assets.cli.output import Format, FormatOption, JsonFlag, chosen, note, print_records, say
from canovix_assets.cli.progress import progress_bar
from canovix_assets.errors import Refused, Unavailable
from canovix_assets.phrases import counted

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
    if form is not Format.TABLE:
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

    all_ok = True
    for outcome in rebuild_all(Home.open(), ids, Options(progress=progress_bar, note=note)):
        name = f"{outcome.dataset_id} {outcome.release or ''}".strip()
        if outcome.ok and outcome.run:
            say(f"{name}: rebuilt, {counted(outcome.run.rows_served or 0, 'row')}.")
        else:
            note(f"{name}: not rebuilt. {outcome.reason}")
            all_ok = False
    raise typer.Exit(0 if all_ok else 1)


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
        faults = removing.remove_release(home, dataset_id, release)
        say(f"{dataset_id} {release} is no longer served. It returns if the source still offers it.")
    else:
        if dataset_id not in catalog.removed(home):
            catalog.dataset(home, dataset_id)
        _confirm(f"Delete {dataset_id} with its history, reports and raw files? This cannot be undone.", yes)
        faults = removing.remove(home, dataset_id)
        say(f"Removed {dataset_id}. Its config is untouched, but only `canovix ingest {dataset_id}` loads it again.")
    if faults:
        raise Unavailable("\n".join(map(str, faults)))


def _confirm(question: str, yes: bool) -> None:
    with suppress(typer.Abort):
        if yes or typer.confirm(question, err=True):
            return
    raise Refused("Nothing was removed. Answer y, or give --yes.")
