"""`canovix findings`: the errors that load cleanly."""

from typing import TYPE_CHECKING, Annotated

import typer

from canovix_assets.cli.output import FormatOption, JsonFlag, OutputFormat, chosen, note, print_json, print_rows, say
from canovix_assets.phrases import counted

if TYPE_CHECKING:
    from canovix_assets.findings.analysis import Analysis

app = typer.Typer()

_FIELDS = ("column", "errorType", "description", "totalAffectedRows", "examples", "detector")


@app.command()
def findings(
    target: Annotated[str, typer.Argument(metavar="ID|FILE", help="A loaded dataset, or any file.")],
    release: Annotated[str | None, typer.Option(help="The release to analyse; by default the newest.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Analyse again, even if nothing has changed.")] = False,
    as_json: JsonFlag = False,
    form: FormatOption = None,
) -> None:
    """Find the error patterns in a dataset's files, as they were published."""
    analysis = _analyse(target, release, force)
    if (form := chosen(as_json, form)) is OutputFormat.JSON:
        print_json(analysis.as_json())
    elif form is OutputFormat.CSV and analysis.findings is not None:
        print_rows(_FIELDS, ([finding[field] for field in _FIELDS] for finding in analysis.findings), form)
    elif analysis.analysed:
        _present(analysis)
    for fault in analysis.faults:
        note(f"Did not finish: {fault}")
    if not analysis.analysed:
        note(f"Not analysed. {analysis.reason}")
        raise typer.Exit(1)


def _analyse(target: str, release: str | None, force: bool) -> "Analysis":
    # A dataset's id has no dot or slash, and nearly every file's path has one.
    if not target.isidentifier():
        from canovix_assets.config.table import TableSpec
        from canovix_assets.findings.detect import search_file
        from canovix_assets.pipeline.clean import file_at

        if release:
            raise typer.BadParameter("a file has no releases", param_hint="--release")
        return search_file(file_at(target), TableSpec()).analysis()
    from canovix_assets.findings.llm.settings import ModelSettings
    from canovix_assets.findings.stored import analyse_dataset
    from canovix_assets.store import catalog
    from canovix_assets.store.home import Home

    ModelSettings.from_environment()  # Here a wrong setting is an error. Under Dagster it is only recorded.
    home = Home.open()
    stored = catalog.dataset(home, target)
    if stored.is_model:
        raise typer.BadParameter(f"{stored.id} is a model, and has no files. Look for findings in its inputs.")
    return analyse_dataset(home, stored.id, release, force)


def _present(analysis: "Analysis") -> None:
    say(f"Release {analysis.release}: {analysis.summary}" if analysis.release else f"{analysis.summary}")
    places = {(example["file"], example["sheet"]) for finding in analysis.found for example in finding.examples}
    for finding in analysis.found:
        say(f"\n{finding.column}: {finding.error_type}, {counted(finding.rows, 'row')}")
        say(f"  {finding.description}")
        for example in finding.examples:
            place = "".join(f"{name}, " for name in (example["file"], example["sheet"]) if name and len(places) > 1)
            say(f"    {place}row {example['sourceRow']}: {example['value'] or '(empty)'}")
