"""`canovix records`: a dataset's stable records, their changes, and values set by hand."""

from typing import TYPE_CHECKING, Annotated

import typer

from canovix_assets.cli.decisions import print_decisions, split_assignment
from canovix_assets.cli.output import FormatOption, JsonFlag, OutputFormat, chosen, note, print_query, say
from canovix_assets.errors import ConfigError

if TYPE_CHECKING:
    from canovix_assets.store.home import Home

app = typer.Typer()


@app.command()
def records(
    dataset_id: Annotated[str, typer.Argument(metavar="ID")],
    as_of: Annotated[str | None, typer.Option(metavar="K", help="As things stood after this release.")] = None,
    changes: Annotated[bool, typer.Option("--changes", help="Show the changes, not the records.")] = False,
    key: Annotated[list[str] | None, typer.Option(help="Only this record. Repeat it for each key column.")] = None,
    assignment: Annotated[
        str | None, typer.Option("--set", metavar="FIELD=VALUE", help="Set a value by hand, with --key and --reason.")
    ] = None,
    reason: Annotated[str, typer.Option(help="Why the value is set.", show_default=False)] = "",
    decisions: Annotated[bool, typer.Option("--decisions", help="List the values set by hand.")] = False,
    undo: Annotated[int | None, typer.Option(metavar="N", help="Take back decision N.")] = None,
    as_json: JsonFlag = False,
    form: FormatOption = None,
) -> None:
    """Show the records of a keyed dataset, now or after any release, or set a value by hand."""
    if sum([changes or as_of is not None, assignment is not None, decisions, undo is not None]) > 1:
        raise ConfigError("--set, --undo and --decisions each go alone, without --as-of or --changes.")
    if reason and assignment is None:
        raise ConfigError("--reason goes with --set FIELD=VALUE.")
    from canovix_assets.store.home import Home

    if assignment is not None:
        _set(Home.open(), dataset_id, key or [], assignment, reason)
    elif undo is not None:
        from canovix_assets.history import editing

        editing.undo(Home.open(), dataset_id, undo)
        say(f"Decision {undo} is undone.")
        _rebuild_models(Home.open(), dataset_id)
    elif decisions:
        _list_decisions(Home.open(), dataset_id, chosen(as_json, form))
    else:
        _show(Home.open(), dataset_id, as_of, changes, key, chosen(as_json, form))


def _set(home: "Home", dataset_id: str, key: list[str], assignment: str, reason: str) -> None:
    from canovix_assets.history.editing import set_value

    number, cleared = set_value(home, dataset_id, key, *split_assignment(assignment), reason)
    say(f"Set, as decision {number}. To take it back: canovix records {dataset_id} --undo {number}")
    if cleared:
        say(f"Derived from the old value, and now empty until set too: {', '.join(cleared)}.")
    _rebuild_models(home, dataset_id)


def _rebuild_models(home: "Home", dataset_id: str) -> None:
    """Let the models that read the records follow a decision."""
    from canovix_assets.steps import rebuild_models

    for outcome in rebuild_models(home, [dataset_id]):
        note(f"{outcome.dataset_id}: {outcome.status}. {outcome.reason or ''}".strip())


def _list_decisions(home: "Home", dataset_id: str, form: OutputFormat) -> None:
    from canovix_assets.history.updating import update
    from canovix_assets.store import catalog, decisions

    built = update(home, catalog.dataset(home, dataset_id).id)
    applied = [number for stage in built.note["applied"] for number in stage] if built else []
    print_decisions(decisions.made(home, dataset_id), applied, form)


def _show(
    home: "Home", dataset_id: str, as_of: str | None, changes: bool, key: list[str] | None, form: OutputFormat
) -> None:
    from canovix_assets.history.reading import listing
    from canovix_assets.history.updating import update
    from canovix_assets.store.workbench import reader

    update(home, dataset_id)
    with reader(home) as connection:
        print_query(connection, listing(home, dataset_id, as_of, changes, key), form)
