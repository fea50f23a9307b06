"""`canovix entities`: the register of organisations."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from canovix_assets.cli.decisions import print_decisions, split_assignment
from canovix_assets.cli.output import (
    FormatOption,
    JsonFlag,
    OutputFormat,
    chosen,
    note,
    print_json,
    print_query,
    print_rows,
    say,
)
from canovix_assets.phrases import counted

if TYPE_CHECKING:
    from canovix_assets.store.home import Home

app = typer.Typer(name="entities", no_args_is_help=True, help="Find an organisation, and all that is known of it.")

Reference = Annotated[str, typer.Argument(metavar="ENTITY", help="Its id or its CUI.")]
Reason = Annotated[str, typer.Option(help="Why, for whoever reads it later.")]


def _level_home() -> "Home":
    from canovix_assets.entities.updating import update
    from canovix_assets.store.home import Home

    if update(home := Home.open()) is None:
        note("The register is empty: no loaded dataset has an `entity` block in its config.")
    return home


@app.command()
def search(
    words: Annotated[list[str] | None, typer.Argument(help="Words of a name, a CUI or a domain.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=10**9, help="The most to show.")] = 50,
    as_json: JsonFlag = False,
    form: FormatOption = None,
) -> None:
    """List the organisations that match, the closest first."""
    from canovix_assets.entities import search
    from canovix_assets.entities.feeds import FIELDS

    found, form = search.search(_level_home(), " ".join(words or ()), limit), chosen(as_json, form)
    names = ("entity_id", "name", "cui", "county", "domain") if form is OutputFormat.TABLE else ("entity_id", *FIELDS)
    print_rows(names, ([entity[name] for name in names] for entity in found.entities), form)
    if found.total > limit:
        note(f"These are the first {limit:,} of {found.total:,}. Add a word, or raise --limit.")


@app.command()
def show(
    reference: Reference,
    rows: Annotated[int, typer.Option(min=0, max=10**9, help="The most rows to show of each dataset.")] = 100,
    as_json: JsonFlag = False,
) -> None:
    """Show an organisation's values, where each came from, and its rows in every dataset."""
    from canovix_assets.entities.profile import profile

    entity = profile(home := _level_home(), reference, rows)
    if entity["merged_into"]:
        note(f"{entity['entity_id']} was merged into {entity['merged_into']}.")
        entity = profile(home, entity["merged_into"], rows)
    (print_json if as_json else _say_profile)(entity)


def _say_profile(entity: dict[str, Any]) -> None:
    merged = f", with {', '.join(entity['duplicates'])} merged in" if entity["duplicates"] else ""
    say(f"{entity['name'] or 'No name'} ({entity['entity_id']}{merged})\n")
    values = [_provenance_row(row) for row in entity["provenance"]]
    print_rows(("field", "value", "as published", "from", "match"), values, OutputFormat.TABLE)
    for dataset in entity["datasets"]:
        shown = "" if len(dataset["rows"]) == dataset["total"] else f"{len(dataset['rows']):,} of "
        say(f"\n{dataset['dataset_id']}: {shown}{counted(dataset['total'], 'row')}")
        if rows := dataset["rows"]:
            names = ["_release", "_row", *(name for name in rows[0] if not name.startswith("_"))]
            print_rows(names, ([row[name] for name in names] for row in rows), OutputFormat.TABLE)


def _provenance_row(row: dict[str, Any]) -> list[object]:
    origin = f"decision {row['decision']}: {row['reason']}"
    return [
        row["field"] if row["is_held"] else "  also seen",
        row["value"],
        None if row["raw_value"] == row["value"] else row["raw_value"],
        origin if row["decision"] else f"{row['dataset_id']} {row['release']}, row {row['row']}",
        row["match_method"],
    ]


@app.command("set")
def set_value(
    reference: Reference, assignment: Annotated[str, typer.Argument(metavar="FIELD=VALUE")], reason: Reason
) -> None:
    """Set a value by hand, or add a phone or an e-mail address."""
    from canovix_assets.entities import editing

    _say_decided("Set", editing.set_value(_level_home(), reference, *split_assignment(assignment), reason))


@app.command()
def merge(duplicate: str, survivor: str, reason: Reason) -> None:
    """Make two entities one. The duplicate stays, pointing at the survivor."""
    from canovix_assets.entities import editing

    _say_decided("Merged", editing.merge(_level_home(), duplicate, survivor, reason))


def _say_decided(done: str, number: int) -> None:
    say(f"{done}, as decision {number}. To take it back: canovix entities undo {number}")


@app.command()
def undo(number: Annotated[int, typer.Argument(metavar="N")]) -> None:
    """Take back a merge, or a value set by hand."""
    from canovix_assets.entities import editing
    from canovix_assets.store.home import Home

    editing.undo(Home.open(), number)
    say(f"Decision {number} is undone.")


@app.command()
def decisions(as_json: JsonFlag = False, form: FormatOption = None) -> None:
    """List the merges and the values set by hand."""
    from canovix_assets.entities.updating import update
    from canovix_assets.store.decisions import made

    built = update(home := _level_home())
    print_decisions(made(home), built.note["applied"] if built else [], chosen(as_json, form))


@app.command()
def skipped(as_json: JsonFlag = False, form: FormatOption = None) -> None:
    """List the served rows that are linked to no organisation, each with its reason."""
    from canovix_assets.entities.search import opened

    with opened(_level_home()) as connection:
        select = "FROM entity_skips ORDER BY dataset_id, _release, _source_file_id, _sheet, _row"
        print_query(connection, select, chosen(as_json, form))
