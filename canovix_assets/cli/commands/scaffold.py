"""`canovix scaffold`"""

from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

import typer

from canovix_assets.cli.hints import with_hints
from canovix_assets.cli.output import JsonFlag, OutputFormat, note, print_json, print_rows, say
from canovix_assets.errors import Refused
from canovix_assets.phrases import counted, shortened

if TYPE_CHECKING:
    from canovix_assets.onboarding.scaffold import Scaffolded

app = typer.Typer()

_PREVIEW_ROWS, _PREVIEW_COLUMNS, _PREVIEW_LETTERS = 5, 7, 22


@app.command()
@with_hints
def scaffold(
    source: Annotated[str, typer.Argument(metavar="FILE|URL|PACKAGE", help="What to draft configs for.")],
    hints: dict[str, Any],
    dataset_id: Annotated[str | None, typer.Option("--id", help="The dataset's id. Further tables add to it.")] = None,
    names: Annotated[str | None, typer.Option(help="Every column's name, in order, with commas between.")] = None,
    resource: Annotated[
        str | None, typer.Option(help="Only the files of a package or page that match this regex.")
    ] = None,
    family: Annotated[bool, typer.Option("--family", help="Follow the package's whole family.")] = False,
    wide: Annotated[bool, typer.Option("--wide", help="Keep columns of periods or age bands as columns.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a commented draft config for each table in a file or page of links, and preview it. Nothing is loaded."""
    from canovix_assets.onboarding.candidates import named
    from canovix_assets.onboarding.scaffold import scaffold
    from canovix_assets.settings import Settings

    settings = Settings.from_environment()
    listed = [name.strip() for name in names.split(",")] if names else []
    candidates = named(source, settings, resource, family, note)
    written = scaffold(candidates, settings, hints, dataset_id, listed, note, keep_wide=wide)
    if as_json:
        print_json([{"id": one.id, "file": str(one.file), "report": one.draft.report} for one in written])
    else:
        for one in written:
            _preview(one)
    if failing := [one for one in written if one.draft.gate_failure]:
        raise Refused(
            "\n".join(f"{one.id} needs an edit to pass the gate. {one.draft.gate_failure}" for one in failing)
        )
    note(
        f"Check the config{'s' if written[1:] else ''}, then run: canovix ingest {' '.join(one.id for one in written)}"
    )


def _preview(one: "Scaffolded") -> None:
    from canovix_assets.cli.summary import accounts

    draft = one.draft
    say(f"Wrote {one.file}\nRows: {accounts(draft.report)}. Key: {', '.join(draft.key) or 'none'}.")
    rows = islice(zip(*(column.sample for column in draft.columns[:_PREVIEW_COLUMNS]), strict=True), _PREVIEW_ROWS)
    names = [_short(column.name) for column in draft.columns[:_PREVIEW_COLUMNS]]
    print_rows(names, ([_short(value) for value in row] for row in rows), OutputFormat.TABLE)
    more = len(draft.columns) - _PREVIEW_COLUMNS
    say(f"and {counted(more, 'more column')}\n" if more > 0 else "")
    for warning in draft.report["warnings"]:
        note(f"Warning: {warning}")


def _short(value: Any) -> Any:
    return shortened(value, _PREVIEW_LETTERS) if isinstance(value, str) else value
